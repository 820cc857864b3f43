// The ledger's states, in words and colours.
import type {
  AttemptOutcome,
  CheckAnswer,
  Decision,
  Repair,
  Resolution,
  Status,
  StepState,
  StuckCause,
} from '../../../contract/ledger/ledger.js';

export type Tone = 'plain' | 'good' | 'warn' | 'bad' | 'info';
export type Label = [text: string, tone: Tone];

export const STATUS: Record<Status, Label> = {
  running: ['Running', 'info'],
  unwinding: ['Unwinding', 'info'],
  'awaiting-approval': ['Awaiting approval', 'warn'],
  paused: ['Paused', 'warn'],
  stuck: ['Stuck', 'bad'],
  completed: ['Completed', 'good'],
  invalid: ['Invalid', 'plain'],
  undone: ['Undone', 'plain'],
  'partly-undone': ['Partly undone', 'warn'],
  abandoned: ['Abandoned', 'bad'],
};

export const STATE: Record<StepState, Label> = {
  pending: ['Not attempted', 'plain'],
  'awaiting-approval': ['Awaiting approval', 'warn'],
  rejected: ['Rejected', 'bad'],
  skipped: ['Skipped', 'plain'],
  submitted: ['Sent, outcome unknown', 'warn'],
  confirmed: ['Done', 'good'],
  failed: ['Failed', 'bad'],
  undoing: ['Undo not finished', 'warn'],
  undone: ['Undone', 'info'],
  kept: ['Kept', 'warn'],
};

/** A deferred call or undo. */
export const SUBMITTED: Label = ['Submitted, answer to come', 'warn'];

export const OUTCOME: Record<AttemptOutcome, Label> = {
  'in-flight': ['No answer yet', 'info'],
  ok: ['Acknowledged', 'good'],
  refused: ['Refused', 'bad'],
  unavailable: ['Unavailable', 'bad'],
  conflict: ['Conflict', 'bad'],
  'not-sent': ['Not sent', 'plain'],
  unknown: ['Outcome unknown', 'warn'],
  partly: ['Stopped halfway', 'warn'],
};

export const ANSWER: Record<CheckAnswer, Label> = {
  found: ['Has taken effect', 'good'],
  partly: ['A part is done', 'warn'],
  absent: ['No sign of it', 'plain'],
  changed: ['State has changed', 'warn'],
  pending: ['Still pending', 'info'],
  error: ['Could not check', 'bad'],
  blind: ['No way to tell', 'plain'],
};

export const TIER: Record<number, Label> = {
  0: ['Read or draft', 'plain'],
  1: ['Can be undone', 'plain'],
  2: ['Irreversible', 'warn'],
  3: ['Catastrophic', 'bad'],
};

export const CAUSE: Record<StuckCause, string> = {
  'unknown-outcome': 'Outcome unknown',
  'undo-failed': 'Undo failed',
  conflict: 'Conflict',
  'undo-objected': 'A guard objects',
  'undo-expired': 'Undo window closed',
  'past-point-of-no-return': 'Past the point of no return',
  reset: 'Workflow was reset',
};

export const DECIDED: Record<Decision['action'], string> = {
  approve: 'Approved',
  reject: 'Rejected',
  confirm: 'Confirmed',
  decline: 'Declined',
  open: 'Opened again',
  close: 'Closed',
  expire: 'Gate expired',
  withdraw: 'Gate withdrawn',
  cancel: 'Cancelled',
  retry: 'Retried',
  resolve: 'Resolved',
  undo: 'Undo asked for',
  pause: 'Paused',
  resume: 'Resumed',
};

const RESOLVE: Record<Resolution, string> = {
  happened: 'It happened',
  'not-happened': 'It did not happen',
  undone: 'Undone by hand',
  kept: 'Keep it',
  skipped: 'Skip it',
  partly: 'It stopped halfway',
};

export function repairName({ action, as, force }: Repair): string {
  if (as) return RESOLVE[as];
  return action === 'retry' ? 'Retry' : force ? 'Force the undo' : 'Undo';
}

/** A first word that may be a name, such as `billing.charge` or one of `names`, keeps its spelling. */
export function sentence(text: string, names: string[] = []): string {
  if (names.includes(text.split(/[,:]? /)[0] ?? '')) return text;
  return text.replace(/^[a-z](?=[a-z]*[,:]? )/, (first) => first.toUpperCase());
}
