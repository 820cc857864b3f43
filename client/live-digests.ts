// A live saga takes each request once, by its digest.
import { requestDigest as digestOf, sha256 } from '../contract/common/hash.js';
import type { UndoSelector } from '../contract/ledger/live.js';
import { readName } from '../contract/protocol/live-input.js';

/** The same call id in two branches names two requests. */
export const digestIn = (branch: string | undefined, ...parts: unknown[]): string =>
  digestOf(...parts, ...(branch ? [branch] : []));

export const undoDigest = (callId: string, select: UndoSelector = {}, branch?: string): string =>
  digestIn(branch, 'undo', readName('callId', callId), select);

/** The digest of a plan's request, and the name of its branch. */
export function planKeys(callId: string, hash: string, branch?: string): { digest: string; name: string } {
  const digest = digestIn(branch, 'plan', readName('callId', callId), hash);
  return { digest, name: `plan-${sha256(digest).slice(0, 12)}` };
}
