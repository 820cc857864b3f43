import type { Ledger, Setup, Stuck, Time } from '../../../contract/ledger/ledger.js';
import type { Work } from '../../../contract/protocol/work.js';

/** All that the machine takes from outside. */
export interface Env {
  now: number;
  /** A number from 0 up to 1. */
  random: () => number;
  /** Temporal's `patched`: false while it replays a history from before the named change. The default is true. */
  patched?: (change: string) => boolean;
}

/** False only while a format 1 history from before the change replays. It adds a marker, so ask only where the change matters. */
export function hasChange({ format }: Ledger, env: Pick<Env, 'patched'>, change: string): boolean {
  return format > 1 || (env.patched?.(change) ?? true);
}

/** What a step, or a saga, needs next. */
export type Move =
  | { kind: 'work'; work: Work }
  /** `why` is a timer's summary. A `lazy` wait may end early, at no cost. */
  | { kind: 'wait'; until: number; why: string; lazy?: true }
  /** It waits for work under way, for another step or for a person. */
  | { kind: 'busy' }
  | { kind: 'stuck'; stuck: Omit<Stuck, 'since' | 'owed'> }
  | { kind: 'done' };

export type StuckMove = Extract<Move, { kind: 'stuck' }>;

export const DONE: Move = { kind: 'done' };
export const BUSY: Move = { kind: 'busy' };

/** Formatting is slow, and one move asks for the same time many times. */
let lastTime = { millis: NaN, text: '' };

export function timeOf(millis: number): Time {
  if (millis !== lastTime.millis) lastTime = { millis, text: new Date(millis).toISOString() };
  return lastTime.text;
}

export function setupOf(saga: Ledger): Setup {
  if (!saga.setup) throw new Error(`Saga ${saga.id} has steps but was never checked.`);
  return saga.setup;
}
