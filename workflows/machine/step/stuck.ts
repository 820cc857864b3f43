// Every way in which a saga gets stuck: its cause, its facts, and the repairs that a person is offered.
// To add one: write its function here, its text in contract/wording/stuck.ts, and a new cause in contract/ledger/stuck.ts.
import type {
  Attempt,
  Check,
  Ledger,
  Repair,
  Resolution,
  Step,
  Stop,
  Stuck,
  ToolSettings,
  Track,
  Undo,
} from '../../../contract/ledger/ledger.js';
import {
  type Advice,
  adviceText,
  type Discrepancy,
  discrepancyText,
  type RepairHint,
  repairText,
} from '../../../contract/wording/stuck.js';
import { acceptedAttempt, acknowledged, foundChange, landsBy, latestReads, thisRound, unanswered } from './attempts.js';
import { mayHaveEffect, stepsFrom, surelyHasEffect, undoFoundNothing } from './effects.js';
import { type StuckMove, timeOf } from './move.js';
import { endedAtPart, hasSeenPart } from './part.js';
import { mayFinish } from './rest.js';

interface Problem extends Pick<Stuck, 'cause' | 'on' | 'expected' | 'found'> {
  discrepancy: Discrepancy;
  advice?: Advice;
  /** In the order that they are shown. ../repair.ts and ../request-undo.ts carry them out. */
  repairs: (Repair | false | undefined)[];
}

function stuckOn(step: Step | undefined, { cause, discrepancy, advice, repairs, ...facts }: Problem): StuckMove {
  const stuck = {
    cause,
    ...(step && { step: step.id, tool: step.tool, owner: step.terms.owner, roles: step.terms.roles }),
    ...facts,
    discrepancy: discrepancyText(discrepancy),
    ...(advice && { advice: adviceText(advice) }),
    repairs: repairs.flatMap((repair) => repair || []),
  };
  return { kind: 'stuck', stuck };
}

const retry = (hint: RepairHint): Repair => ({ action: 'retry', meaning: repairText(hint) });
const force = (hint: RepairHint): Repair => ({ action: 'undo', force: true, meaning: repairText(hint) });
const resolve = (as: Resolution, hint: RepairHint): Repair => ({
  action: 'resolve',
  as,
  ...((as === 'happened' || as === 'partly') && { takesResult: true }),
  meaning: repairText(hint),
});

const UNDONE = resolve('undone', { code: 'undone' });
const KEPT = resolve('kept', { code: 'kept' });
const UNDO_NOT_HAPPENED = resolve('not-happened', { code: 'undo-not-happened' });
const UNDO_PARTLY = resolve('partly', { code: 'undo-partly' });
const UNDO_ALL: Repair = { action: 'undo', meaning: repairText({ code: 'undo-all' }) };

export function callUnknown(saga: Ledger, step: Step): StuckMove {
  const read = latestReads(step).at(-1);
  const found = read?.answer === 'partly' ? undefined : read?.found;
  // Format 1 histories hold the repairs without it.
  const takesPart = saga.format > 1 || step.terms.resumable === true || hasSeenPart(step);
  const staysOpen = saga.live !== undefined && !saga.stop;
  return stuckOn(step, {
    cause: 'unknown-outcome',
    on: 'call',
    discrepancy: unansweredRequest('call-unanswered', step, step),
    ...(found !== undefined && { expected: step.before, found }),
    advice: missingDeclarations(step, step, ['lookup']),
    repairs: [
      retry({ code: 'look-up-again' }),
      resolve('happened', { code: 'call-happened', unwinding: saga.stop !== undefined }),
      resolve('not-happened', { code: step.part ? 'rest-not-happened' : 'call-not-happened' }),
      resolve('undone', { code: 'call-undone', staysOpen }),
      resolve('kept', { code: 'call-kept', staysOpen }),
      !saga.stop && !step.part && resolve('skipped', { code: 'call-skipped' }),
      takesPart && resolve('partly', { code: 'call-partly', finishes: mayFinish(saga, step) }),
    ],
  });
}

export function undoUnknown(step: Step, undo: Undo): StuckMove {
  return stuckOn(step, {
    cause: 'unknown-outcome',
    on: 'undo',
    discrepancy: unansweredRequest('undo-unanswered', step, undo),
    advice: missingDeclarations(step, undo, ['verifyUndo', 'snapshot']),
    repairs: [
      retry({ code: 'look-up-again' }),
      resolve('undone', { code: 'undo-happened' }),
      UNDO_NOT_HAPPENED,
      KEPT,
      step.terms.resumable && UNDO_PARTLY,
    ],
  });
}

export function conflict(step: Step, undo: Undo, seen: Attempt | Check): StuckMove {
  const open = unanswered(undo).length > 0;
  const mayResend = !open || step.terms.idempotency !== 'none';
  return stuckOn(step, {
    cause: 'conflict',
    on: 'undo',
    discrepancy: { code: 'conflict', step, seen, unanswered: open },
    expected: step.after,
    found: seen.found,
    advice: step.after === undefined ? { code: 'report-state' } : undefined,
    repairs: [
      KEPT,
      mayResend ? force({ code: 'overwrite' }) : UNDO_NOT_HAPPENED,
      UNDONE,
      retry({ code: 'compare-again' }),
      open && step.terms.resumable && UNDO_PARTLY,
    ],
  });
}

export function undoObjected(step: Step, undo: Undo, why: string | undefined): StuckMove {
  return stuckOn(step, {
    cause: 'undo-objected',
    on: 'undo',
    discrepancy: { code: 'undo-objected', step, why },
    repairs: [
      KEPT,
      force({ code: 'force-past-guard', overwrites: foundChange(undo) }),
      UNDONE,
      retry({ code: 'ask-guards-again' }),
    ],
  });
}

export function undoFailed(step: Step, undo: Undo): StuckMove {
  const certain = !step.inDoubt && !step.accepted && !undoFoundNothing(step);
  return stuckOn(step, {
    cause: 'undo-failed',
    on: 'undo',
    discrepancy: { code: 'undo-failed', step, undo, attempts: thisRound(undo).length, certain },
    repairs: [retry({ code: 'undo-again' }), UNDONE, KEPT],
  });
}

export function undoNotVerified(step: Step, undo: Undo): StuckMove {
  const read = latestReads(undo).at(-1);
  return stuckOn(step, {
    cause: 'undo-failed',
    on: 'undo',
    discrepancy: { code: 'undo-not-verified', step, read, acknowledgedAt: acknowledged(undo).at(-1)?.endedAt },
    ...(read?.found !== undefined && read.answer !== 'partly' && { expected: step.before, found: read.found }),
    repairs: [retry({ code: 'verify-again' }), UNDONE, KEPT, UNDO_NOT_HAPPENED, step.terms.resumable && UNDO_PARTLY],
  });
}

export function resultMissing(step: Step, undo: Undo, why = step.resultLost): StuckMove {
  return stuckOn(step, {
    cause: 'undo-failed',
    on: 'undo',
    discrepancy:
      unanswered(undo).length > 0
        ? unansweredRequest('undo-unanswered', step, undo)
        : { code: 'result-missing', step, why },
    advice: step.resultLost ? { code: 'return-less' } : undefined,
    repairs: [
      resolve('happened', { code: 'give-result' }),
      force({ code: 'force-without-result', overwrites: foundChange(undo) }),
      UNDONE,
      KEPT,
    ],
  });
}

export function partNotUnderstood(step: Step, undo: Undo): StuckMove {
  return stuckOn(step, {
    cause: 'undo-failed',
    on: 'undo',
    discrepancy: { code: 'part-not-understood', step },
    advice: { code: 'resumable' },
    repairs: [force({ code: 'force-with-part', overwrites: foundChange(undo) }), UNDONE, KEPT],
  });
}

export function undoExpired(step: Step, undo: Undo, closedAt: number): StuckMove {
  const certain = surelyHasEffect(step) && !step.accepted;
  return stuckOn(step, {
    cause: 'undo-expired',
    on: 'undo',
    discrepancy: { code: 'window-closed', step, closedAt: timeOf(closedAt), certain },
    repairs: [UNDONE, KEPT, force({ code: 'force-past-window', overwrites: foundChange(undo) })],
  });
}

/** `step` is where the saga stopped, and `past` the step that cannot be undone. */
export function pastPointOfNoReturn(saga: Ledger, stop: Stop, step: Step | undefined, past: Step): StuckMove {
  const mayRunAgain = !step || (['pending', 'failed', 'rejected'].includes(step.state) && !wasPassed(saga, step));
  return stuckOn(step ?? past, {
    cause: 'past-point-of-no-return',
    on: 'call',
    discrepancy: { code: 'cannot-unwind', stop, past },
    repairs: [
      !saga.live && mayRunAgain && retry({ code: 'run-again', step }),
      !saga.live && step && mayGoOnFromPart(saga, step) && retry({ code: 'send-rest', step }),
      !saga.live && step && resolve('skipped', { code: 'next-step', step }),
      resolve('kept', { code: 'stop-and-keep' }),
      UNDO_ALL,
    ],
  });
}

function mayGoOnFromPart(saga: Ledger, step: Step): boolean {
  const isUntouched = step.state === 'confirmed' && !step.undo;
  return isUntouched && endedAtPart(step) && step.terms.resumable === true && !wasPassed(saga, step);
}

/** The plan went on, and a correction then said that this step never happened. To run it now would be out of order. */
function wasPassed(saga: Ledger, { id }: Step): boolean {
  const wasCorrected = saga.decisions.some(({ step, corrects }) => step === id && corrects !== undefined);
  return wasCorrected && stepsFrom(saga, id).some((step) => (step.id !== id || !step.part) && mayHaveEffect(step));
}

/** A live call that broke a postcondition and has no undo. */
export function brokenIrreversible(step: Step, saga: Ledger): StuckMove {
  return stuckOn(step, {
    cause: 'past-point-of-no-return',
    on: 'call',
    discrepancy: { code: 'broken-irreversible', step },
    repairs: [
      resolve('kept', { code: 'dealt-with' }),
      UNDONE,
      endedAtPart(step) && mayFinish(saga, step) && retry({ code: 'send-rest', step }),
    ],
  });
}

export function workflowReset(): StuckMove {
  return stuckOn(undefined, {
    cause: 'reset',
    discrepancy: { code: 'reset' },
    repairs: [resolve('kept', { code: 'close-and-keep' }), UNDO_ALL],
  });
}

function unansweredRequest(code: 'call-unanswered' | 'undo-unanswered', step: Step, track: Track): Discrepancy {
  const until = acceptedAttempt(track) ? undefined : landsBy(track, step.terms);
  const [attempt, read] = [unanswered(track).at(-1), latestReads(track).at(-1)];
  return { code, step, track, attempt, read, landsBy: until === undefined ? undefined : timeOf(until) };
}

/** What the tool lacks to settle this by itself. Any one of `hooks` is enough. */
function missingDeclarations({ terms }: Step, track: Track, hooks: ToolSettings['hooks']): Advice | undefined {
  // No declaration settles a job that has failed.
  if (unanswered(track).at(-1)?.deferred?.failed) return undefined;
  const fields: string[] = hooks.some((hook) => terms.hooks.includes(hook)) ? [] : hooks.slice(0, 1);
  if (terms.settleWithin === undefined) fields.push('settleWithin');
  return fields.length > 0 ? { code: 'declare', fields, orKey: terms.idempotency === 'none' } : undefined;
}
