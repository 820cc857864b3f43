// A read-only request to a worker: read a stuck step's state now, and compare it.
import type { Comparison } from '../ledger/comparison.js';
import type { RunRef } from './messages.js';
import type { Declinable } from './routing.js';

/** It names a step and no more. The worker reads the rest from history, so a caller cannot choose what is read. */
export interface CompareRequest {
  run: Required<RunRef>;
  step: string;
  /** The tool's task queue. */
  queue: string;
}

export type CompareAnswer = Declinable<{ comparison?: Comparison; problem?: string }>;

/** In milliseconds. A person is waiting, so both are short. */
export const COMPARE_WAIT = { forWorker: 6000, total: 25_000 };
