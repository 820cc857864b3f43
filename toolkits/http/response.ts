// What an answer holds, and what its status says about the world.
import { type Decoded, decodeText, hasInvalidBytes } from '../../contract/common/charset.js';
import { formatBytes } from '../../contract/limits.js';
import { numberFault } from '../../contract/plan/values.js';
import { isThrottled } from '../../platform/http/rate-limit.js';
import type { Meaning } from './options.js';

const REFUSALS = new Set([400, 401, 402, 403, 404, 405, 406, 410, 411, 413, 414, 415, 422, 428, 431]);
const REQUEST_IDS = ['request-id', 'x-request-id', 'x-amzn-requestid', 'x-amz-request-id', 'x-github-request-id'];

/** A 5xx can follow a commit, a 409 can mean that the first attempt is still running, and a 3xx can mean done. */
export function meaningOf({ status, headers }: Response): Meaning {
  if (status >= 200 && status < 300) return 'ok';
  if (status === 412) return 'conflict';
  if (status === 408 || status === 425 || isThrottled(status, headers)) return 'unavailable';
  return REFUSALS.has(status) ? 'refused' : 'unknown';
}

export function requestIdOf(headers: Headers): string | undefined {
  return REQUEST_IDS.map((name) => headers.get(name)).find(Boolean) ?? undefined;
}

export async function readText(response: Response, limit: number, signal: AbortSignal): Promise<Decoded> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  const sink = new WritableStream<Uint8Array>({
    write(chunk) {
      size += chunk.length;
      if (size > limit) throw new Error(`it is larger than ${formatBytes(limit)} (maxResponseBytes)`);
      chunks.push(chunk);
    },
  });
  await response.body?.pipeTo(sink, { signal });
  const bytes = Buffer.concat(chunks);
  const decoded = decodeText(
    bytes,
    /charset\s*=\s*["']?([\w.:-]+)/i.exec(response.headers.get('content-type') ?? '')?.[1],
  );
  if (hasInvalidBytes(bytes, decoded)) throw new Error(`it is not valid ${decoded.charset}`);
  return decoded;
}

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** The first number in the JSON `text` that parsing could not keep exactly, and that is part of `kept`. */
export function inexactNumber(text: string, kept: unknown): string | undefined {
  const held = new Set(JSON.stringify(kept ?? null).match(STRING_OR_NUMBER));
  return text.match(STRING_OR_NUMBER)?.find((token) => {
    const isInexact = !token.startsWith('"') && numberFault(Number(token), token) !== undefined;
    return isInexact && (held.has(`"${token}"`) || held.has(String(Number(token))));
  });
}

/** JSON where the answer says that it is, and else text. */
export function parseBody(text: string, headers: Headers): unknown {
  if (text === '') return null;
  if (!/[/+]json\b/i.test(headers.get('content-type') ?? '')) return text;
  try {
    JSON.parse(text);
  } catch {
    // The parser's own message quotes the text, which may hold a credential.
    throw new Error('it is not valid JSON');
  }
  // An id past 2^53 would be rounded, and the undo would then name another record.
  const exact = text.replace(STRING_OR_NUMBER, (token) =>
    /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${token}"` : token,
  );
  return JSON.parse(exact);
}
