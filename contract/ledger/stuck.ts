// What a stuck saga stores. workflows/machine/step/stuck.ts says when each cause arises, and which repairs it offers.
import type { Json } from '../common/json.js';
import type { Time } from './track.js';

export const STUCK_CAUSES = [
  /** A call or an undo got no clear answer, and the tool cannot find out whether it happened. */
  'unknown-outcome',
  /** An undo was refused, used all its attempts, or could not be verified. */
  'undo-failed',
  /** Someone else changed the state after the call, so the undo would overwrite their change. */
  'conflict',
  /** One of the tool's `undoGuards` gave a reason not to undo, so no undo was sent. */
  'undo-objected',
  /** The tool's `undoWindow` has passed, so no undo was sent. */
  'undo-expired',
  /** The saga had to stop after a call that cannot be undone. */
  'past-point-of-no-return',
  /** Someone reset the workflow in Temporal. */
  'reset',
] as const;
export type StuckCause = (typeof STUCK_CAUSES)[number];

/** Whether a stopped saga with this cause waits for a choice between keeping and undoing all its steps. */
export function concernsWholeSaga(cause: StuckCause): boolean {
  switch (cause) {
    case 'past-point-of-no-return':
    case 'reset':
      return true;
    case 'unknown-outcome':
    case 'undo-failed':
    case 'conflict':
    case 'undo-objected':
    case 'undo-expired':
      return false;
  }
}

export const RESOLUTIONS = ['happened', 'not-happened', 'undone', 'kept', 'skipped', 'partly'] as const;
export type Resolution = (typeof RESOLUTIONS)[number];

/** One way out of a stuck saga. */
export interface Repair {
  action: 'retry' | 'resolve' | 'undo';
  as?: Resolution;
  force?: true;
  /** Whether `--result` belongs with it. */
  takesResult?: true;
  /** When to choose it, and what follows. */
  meaning: string;
}

export interface Stuck {
  cause: StuckCause;
  /** Absent only when no single step is at fault: after a reset, or a cancel with no step left. */
  step?: string;
  tool?: string;
  /** Whether the step's call or its undo is in question. */
  on?: 'call' | 'undo';
  /** Exactly what is not known, or not as it should be. */
  discrepancy: string;
  expected?: Json;
  found?: Json;
  /** What the tool could declare so that no person is needed next time. */
  advice?: string;
  owner?: string;
  /** Whoever repairs it needs one of these. */
  roles?: string[];
  since: Time;
  /** The other steps whose undo waits behind this one, in the order that they would be undone. */
  owed: string[];
  repairs: Repair[];
}
