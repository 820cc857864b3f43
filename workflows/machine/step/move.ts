import { current, isDraft } from 'immer';
import type { Ledger, Setup, Step, Stuck, Time } from '../../../contract/ledger.js';
import type { Work } from '../../../contract/messages.js';

/** All that the machine takes from outside. */
export interface Env {
  now: number;
  /** A number from 0 up to 1. */
  random: () => number;
}

/** What a step needs next. */
export type Move =
  | { kind: 'work'; work: Work }
  /** `why` is fit to show as a timer's summary. A `lazy` wait may end early, at no cost. */
  | { kind: 'wait'; until: number; why: string; lazy?: true }
  | { kind: 'busy' }
  | { kind: 'stuck'; stuck: Trouble }
  | { kind: 'done' };

export type Trouble = Omit<Stuck, 'since' | 'owed'>;

export const DONE: Move = { kind: 'done' };
export const BUSY: Move = { kind: 'busy' };

export function timeOf(millis: number): Time {
  return new Date(millis).toISOString();
}

export function setupOf(saga: Ledger): Setup {
  if (!saga.setup) throw new Error(`Saga ${saga.id} has steps but was never checked.`);
  return saga.setup;
}

/** The steps, for reading only. Scanning the draft itself would wrap each of them in a proxy. */
export function stepsOf(saga: Ledger): readonly Step[] {
  return isDraft(saga.steps) ? current(saga.steps) : saga.steps;
}

/** The step with this id, for changing. */
export function stepOf(saga: Ledger, id: string): Step {
  const step = saga.steps[stepsOf(saga).findIndex((each) => each.id === id)];
  if (!step) throw new Error(`Saga ${saga.id} has no step ${id}.`);
  return step;
}
