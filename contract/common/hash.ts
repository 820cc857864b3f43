import { createHash } from 'node:crypto';

/** In hex. */
export function sha256(content: string | Uint8Array): string {
  return createHash('sha256').update(content).digest('hex');
}

/** The first 128 bits of `sha256`, for a name or a fingerprint. */
export function shortHash(text: string): string {
  return sha256(text).slice(0, 32);
}
