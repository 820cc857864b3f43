import { createReadStream } from 'node:fs';
import { messageOf, TakebackError, type Fault } from '../../contract/errors.js';
import type { Json } from '../../contract/common/json.js';
import { formatBytes, LIMITS } from '../../contract/limits.js';
import { parseJson } from '../../contract/plan/read/json.js';

const WHY_UNREADABLE: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a directory',
  EACCES: 'permission denied',
};

/** The bytes of a plan's file, or of stdin for `-`. Reading stops at the limit, so endless input is refused too. */
export async function readPlanBytes(path: string): Promise<Buffer> {
  if (path === '-' && process.stdin.isTTY) {
    throw new TakebackError(
      'usage',
      '`-` reads the plan from stdin, which is a terminal. Pipe a plan in, or name a file.',
    );
  }
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of (path === '-' ? process.stdin : createReadStream(path)) as AsyncIterable<Buffer>) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > LIMITS.planFileBytes) break;
    }
  } catch (error) {
    const why = WHY_UNREADABLE[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error);
    throw new TakebackError('usage', `Cannot read the plan ${path}: ${why}.`, { cause: error });
  }
  if (size <= LIMITS.planFileBytes) return Buffer.concat(chunks);
  const message = `the plan's file is larger than the limit of ${formatBytes(LIMITS.planFileBytes)}`;
  throw new TakebackError('invalid-plan', 'The plan is invalid. Nothing was run.', { faults: [{ path: '', message }] });
}

/** Reads JSON that a person typed. `place` names the flag or the question. */
export function jsonArgument(place: string, text: string): Json {
  try {
    return parseJson(text);
  } catch (error) {
    const faults = error instanceof TakebackError ? error.faults : [{ path: '', message: messageOf(error) }];
    throw new TakebackError('usage', `${place} takes JSON, such as '{"id": "42"}'.`, { faults });
  }
}

export function contextFlag({ context }: { context?: string }): Json | undefined {
  return context === undefined ? undefined : jsonArgument('--context', context);
}

/** The faults of an `invalid-plan` error. Any other error is thrown again. */
export function planFaults(error: unknown): Fault[] {
  if (!(error instanceof TakebackError) || error.code !== 'invalid-plan') throw error;
  return error.faults.length > 0 ? error.faults : [{ path: '', message: error.message }];
}
