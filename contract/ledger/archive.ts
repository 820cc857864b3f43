// A long live saga keeps its older steps in the blob store, so that its ledger stays small and they stay undoable.
import type { BlobRef } from '../blobs.js';
import type { Step, Time } from './step.js';
import type { Branch, Turn } from './tree.js';

/** The `step` of an entry in `remaining` or `kept` that counts archived steps. Their blobs are pinned under it too. */
export const ARCHIVED = 'archived steps';

/** What the ledger knows of its archive. `ledger()` reads the steps back in, and so has none, unless it cannot read them. */
export interface Archive {
  /** @internal The children that are only in the archive, so that no other agent takes the name of one. */
  children?: [id: string, agent: string | null][];
  /** How many steps it holds. Each has an effect, or may have. */
  steps: number;
  /** How many of them could be undone when they were archived. */
  undoable: number;
  /** @internal Whether each effect is known to be there. */
  certain: boolean;
  /** @internal The lowest and the highest number among the steps. */
  range: [first: number, last: number];
  /** @internal When the latest of them was sent, in milliseconds since 1970. */
  lastSentAt: number;
  /** @internal Their tools. Whoever forces an unwind needs a role of each. */
  tools: [tool: string, roles: string[] | null][];
  /** @internal Names the pages that hold the steps. */
  index: BlobRef;
  /** @internal The saga cannot go on without archived steps. It continues as new, and the next run loads them. */
  wanted?: true;
  /** @internal The steps that the unwind may undo in this run, and whether more follow. */
  unwind?: { steps: string[]; more: boolean };
  /** @internal An unwind was asked for again, and archived steps have not had their new try yet. */
  reopen?: true;
  /** @internal When a step in the ledger last expired. Archived steps that were due by then have expired too. */
  expiredAt?: Time;
}

export interface ArchiveContents {
  steps: Step[];
  /** For each long undo, the steps that follow its present batch. */
  queues: { digest: string; steps: string[] }[];
  /** Those that only archived steps belong to. */
  branches?: Branch[];
  turns?: Turn[];
}

/** Why the effect of a step that has left the ledger stays. `unsure`: it may or may not be there. */
export type RetiredCause = 'late' | 'too-deep' | 'irreversible' | 'lost' | 'unsure' | 'other';

/** The N of a live saga's `step-N`, or NaN for any other id. */
export function stepNumber(id: string): number {
  return Number(/^step-([1-9]\d*)$/.exec(id)?.[1]);
}

export function mayBeArchived(archive: Archive | undefined, id: string): boolean {
  return archive !== undefined && stepNumber(id) >= archive.range[0] && stepNumber(id) <= archive.range[1];
}
