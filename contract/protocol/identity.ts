import { z } from 'zod';
import type { Fault } from '../errors.js';
import { jsonBytes } from '../common/json.js';
import type { Identity } from '../ledger/ledger.js';
import { formatBytes, LIMITS } from '../limits.js';
import { clip } from '../common/text.js';

const name = z.string().min(1).max(LIMITS.nameLength).optional();
const schema = z.strictObject({
  agent: name,
  user: name,
  context: z
    .record(z.string(), z.json())
    .refine((context) => jsonBytes(context) <= LIMITS.contextBytes, `larger than ${formatBytes(LIMITS.contextBytes)}`)
    .optional(),
});

export function readIdentity(input: unknown): { identity: Identity; faults: Fault[] } {
  try {
    const parsed = schema.safeParse(JSON.parse(JSON.stringify(input ?? {})));
    if (parsed.success) return { identity: parsed.data, faults: [] };
    const faults = parsed.error.issues.map(({ path, message }) => ({
      path: ['options', ...path].join('.'),
      message: clip(message, 300),
    }));
    return { identity: {}, faults };
  } catch {
    return { identity: {}, faults: [{ path: 'options.context', message: 'must be plain JSON' }] };
  }
}
