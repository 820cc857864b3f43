// Reads a request strictly: it refuses a number that would lose digits, a duplicate key and an unknown field.
import type { z } from 'zod';
import { TakebackError } from '../../contract/errors.js';
import { formatBytes } from '../../contract/limits.js';
import { decode } from '../../contract/plan/read/decode.js';
import { parseJson } from '../../contract/plan/read/json.js';
import { ApiError, faultsOf } from './errors.js';

export async function readBytes({ headers, body }: Request, limit: number): Promise<Uint8Array> {
  const tooLarge = new ApiError('too-large', `The body is past the limit of ${formatBytes(limit)}. Nothing was run.`);
  if (Number(headers.get('content-length')) > limit) throw tooLarge;
  const chunks: Uint8Array[] = [];
  let size = 0;
  // Cancelling the stream would close the connection before the refusal is sent.
  for await (const chunk of (body?.values({ preventCancel: true }) ?? []) as AsyncIterable<Uint8Array>) {
    if ((size += chunk.length) > limit) throw tooLarge;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

export function readPart<T>(place: string, schema: z.ZodType<T>, value: unknown): T {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  throw new TakebackError('usage', `The ${place} cannot be used. Nothing was run.`, { faults: faultsOf(parsed.error) });
}

export function readJson(bytes: Uint8Array): unknown {
  try {
    const text = decode(bytes);
    return text.trim() === '' ? {} : parseJson(text);
  } catch (error) {
    if (!(error instanceof TakebackError)) throw error;
    throw new TakebackError('usage', 'The body cannot be read as JSON. Nothing was run.', { faults: error.faults });
  }
}
