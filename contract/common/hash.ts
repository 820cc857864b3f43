import { createHash } from 'node:crypto';
import { canonical } from './json.js';

/** In hex. */
export function sha256(content: string | Uint8Array): string {
  return createHash('sha256').update(content).digest('hex');
}

/** The first 128 bits of `sha256`, for a name or a fingerprint. */
export function shortHash(text: string): string {
  return sha256(text).slice(0, 32);
}

/** The hash by which a live saga recognises a request, or equal arguments. */
export function requestDigest(...parts: unknown[]): string {
  return createHash('sha256').update(canonical(parts)).digest('base64url').slice(0, 22);
}
