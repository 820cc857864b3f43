// The saga state machine. Each function returns the next ledger and leaves its input alone; none reads a clock or does I/O.
import { current, isDraft, produce } from 'immer';
import { isObject } from '../../contract/json.js';
import { type Decision, FORMAT, hasEnded, type Ledger, type Step } from '../../contract/ledger.js';
import type { CheckedPlan, Outcome, Work } from '../../contract/messages.js';
import { REDACTED } from '../../contract/secrets.js';
import { clip, excerpt, plural } from '../../contract/text.js';
import { applyCommand, readCommand } from './command.js';
import { stands } from './step/effects.js';
import { driveLive } from './live/drive.js';
import { DONE, type Env, type Move, timeOf } from './step/move.js';
import { applyOutcome } from './step/outcome.js';
import { drivePlan } from './plan/plan.js';
import { markReset, markTerminated } from './recover.js';
import { keyOf } from './step/work.js';

export { mayGoAhead, workAhead } from './plan/ahead.js';
export { wasTakenBackByOthers } from './step/effects.js';
export { isGuarded, statementFor, verifyRequest } from './authority.js';
export { readCommand } from './command.js';
export { compact } from './live/compact.js';
export { noteLateAnswer } from './step/late.js';
export { CLOSED_IDLE, isKnown, take, trialOf } from './live/intake.js';
export { answerTo, checkReply, replyFor, undoable, undoDryRun, undoReply } from './live/replies.js';
export { isOfSession, offer, senderOf } from './live/sessions.js';
export { shareResources } from './live/turns.js';
export type { Env, Move } from './step/move.js';
export { noAnswer } from './step/outcome.js';
export { isHeld } from './pause.js';
export { previewUnwind, type UndoPreview } from './preview.js';

const MAX_IGNORED = 100;

/** The ledger of a saga whose plan has not been checked yet. */
export function unchecked(id: string, startedAt: number): Ledger {
  const lists = { steps: [], gates: [], remaining: [], faults: [], decisions: [], ignored: [] };
  return { format: FORMAT, id, revision: 0, status: 'running', startedAt: timeOf(startedAt), ...lists };
}

export function begin(
  id: string,
  { format = 1, identity, goal, steps, terms, faults, setup, limits }: CheckedPlan,
  now: number,
): Ledger {
  const ledger: Ledger = { ...unchecked(id, now), format, ...identity, goal, setup };
  if (faults.length > 0) {
    const reason = `the plan has ${plural(faults.length, 'fault')}; nothing was run`;
    return { ...ledger, status: 'invalid', reason, faults, endedAt: timeOf(now) };
  }
  if (limits) return { ...ledger, live: { ...limits, calls: 0, lastActiveAt: timeOf(now), undos: [] } };
  const termsOf = new Map(terms);
  const toStep = ({ id, tool, args, group }: CheckedPlan['steps'][number], index: number): Step => {
    const terms = termsOf.get(tool);
    if (!terms) throw new Error(`The checked plan has no terms for ${tool}.`);
    return {
      id,
      tool,
      args,
      group,
      state: 'pending',
      key: keyOf(setup.keySeed, index),
      attempts: [],
      checks: [],
      terms,
      engine: {},
    };
  };
  return { ...ledger, steps: steps.map(toStep) };
}

/** What to do next. Work that it returns is already noted in the ledger, which must be stored no later than it starts. */
export function advance(ledger: Ledger, env: Env): { ledger: Ledger; move: Move } {
  let move = DONE;
  const next = produce(ledger, (saga) => {
    // A live saga that has been stopped unwinds as a plan does.
    move = saga.live && !saga.stop ? DONE : drivePlan(saga, env);
    if (saga.live && !saga.stop && !hasEnded(saga.status)) move = driveLive(saga, saga.live, env);
    if (move.kind === 'work') move = { kind: 'work', work: detach(move.work) };
  });
  return { ledger: next, move };
}

/** A draft is revoked when its transition ends, so none may leave inside the work. */
function detach(work: Work): Work {
  const plain = <T>(value: T): T => (isDraft(value) ? (current<unknown>(value) as T) : value);
  const fields = Object.entries(work).map(([field, value]) => [field, plain<unknown>(value)]);
  const lock = work.lock && { ...work.lock, resources: plain(work.lock.resources) };
  const approval = work.approval && { ...work.approval, proofs: plain(work.approval.proofs) };
  return { ...(Object.fromEntries(fields) as Work), lock, approval };
}

/** The steps whose effect is in the world, or may be. */
export function effectsOf({ steps }: Ledger): Step[] {
  return steps.filter(stands);
}

export function record(ledger: Ledger, work: Work, outcome: Outcome, now: number): Ledger {
  return produce(ledger, (saga) => applyOutcome(saga, work, outcome, now));
}

/** Applies whatever a signal or an Update holds, or says why it counts for nothing. */
export function decide(
  ledger: Ledger,
  data: unknown,
  via: Decision['via'],
  env: Env,
): { ledger: Ledger } | { refusal: string } {
  const command = readCommand(data);
  if (typeof command === 'string') return { refusal: command };
  let refusal: string | undefined;
  const next = produce(ledger, (saga) => {
    refusal = applyCommand(saga, command, via, env);
  });
  return refusal === undefined ? { ledger: next } : { refusal };
}

export function ignore(ledger: Ledger, signal: string, data: unknown, why: string, now: number): Ledger {
  // No step holds a result that was refused, so nothing could tell later which of its values are secret.
  const said = isObject(data) && data.result !== undefined ? { ...data, result: REDACTED } : data;
  const entry = { at: timeOf(now), signal: clip(signal, 100), data: excerpt(said, 100), why: clip(why, 300) };
  return { ...ledger, ignored: [...ledger.ignored, entry].slice(-MAX_IGNORED) };
}

export function terminated(ledger: Ledger, how: string, now: number): Ledger {
  return produce(ledger, (saga) => markTerminated(saga, how, now));
}

export function reset(ledger: Ledger, now: number): Ledger {
  return produce(ledger, (saga) => markReset(saga, now));
}

export {
  unchecked as emptyLedger,
  begin as createLedger,
  record as applyOutcome,
  decide as applyCommand,
  ignore as noteIgnoredSignal,
  terminated as markTerminated,
  reset as markReset,
};
export { take as acceptRequest, trialOf as scratchLedger, isKnown as hasRequest } from './live/intake.js';
export { isHeld as isHeldByPause } from './pause.js';
export { offer as offerCandidate } from './live/sessions.js';
export { isGuarded as needsSignature, verifyRequest as authorizationRequest } from './authority.js';
export {
  isUndoable,
  listSteps,
  owed as stepsToUndo,
  pointOfNoReturn,
  remaining as remainingEffects,
  stands as mayHaveEffect,
  surelyStands as surelyHasEffect,
} from './step/effects.js';
export { windowHasClosed as undoWindowHasClosed } from './step/undo.js';
export { isUnmade as isWaitingToRun } from './live/calls.js';
export { whyKept } from './live/choose.js';
export { parkedBy as blockingStep } from './live/turns.js';
export { KEPT_IN_FULL } from './live/compact.js';
export { carryOver } from './live/carry-over.js';
export { unarchive, withAllOwed, withoutArchive } from './live/unarchive.js';
export { fit as matchScore } from './live/matching.js';
