// What on-call can do: retry, resolve and undo. Each returns why it does not count, if so.
import { mayBeArchived } from '../../contract/archive.js';
import { jsonBytes } from '../../contract/json.js';
import {
  type Decision,
  hasEnded,
  type Ledger,
  type Step,
  type Stop,
  type Stuck,
  type Track,
} from '../../contract/ledger.js';
import type { Command } from '../../contract/messages.js';
import {
  isUndoable,
  keep,
  wasTakenBackByOthers,
  listSteps,
  placeOf,
  pointOfNoReturn,
  stepsFrom,
} from './step/effects.js';
import { gateOf } from './step/gate.js';
import { type Env, stepOf, stepsOf } from './step/move.js';
import { confirm } from './step/outcome.js';
import { markUndone } from './step/undo-outcome.js';
import { frontier } from './plan/plan.js';
import { acceptedAttempt, acknowledged, newRound, renewKey, sent, unanswered } from './step/track.js';
import { force as markForced, undoAgain, undoOf } from './step/undo.js';

type Repairing = Extract<Command, { action: 'retry' | 'resolve' }>;
type Resolving = Extract<Command, { action: 'resolve' }>;

/** What a repair is aimed at. Naming the step keeps one that comes late, or twice, from landing on the next. */
function stuckAt(saga: Ledger, step: string | undefined): Stuck | string {
  const stuck = stepsOf(saga).find(({ id }) => id === step)?.live?.stuck ?? saga.stuck;
  if (!stuck) return `the saga is ${saga.status}, not stuck`;
  if (step === undefined || step === stuck.step) return stuck;
  return `the saga is stuck on ${stuck.step ?? 'no step'}, not on ${step}; read it again with \`takeback show\``;
}

export function repair(saga: Ledger, command: Repairing, decision: Decision, env: Env): string | undefined {
  const stuck = stuckAt(saga, command.step);
  if (typeof stuck === 'string') return stuck;
  const as = command.action === 'resolve' ? command.as : undefined;
  const offered = stuck.repairs.find((each) => each.action === command.action && each.as === as);
  if (!offered) {
    const ways = stuck.repairs.map((each) => [each.action, each.as && `--as ${each.as}`, each.force && '--force']);
    return `that does not apply to this ${stuck.cause}; choose from: ${ways.map((way) => way.filter(Boolean).join(' ')).join(', ')}`;
  }
  if (command.action === 'resolve' && command.result !== undefined && !offered.takesResult) {
    return 'a result goes only with "happened"';
  }
  if (as === 'happened' && stuck.on === 'undo' && (command as Resolving).result === undefined) return 'give the result';

  decision.step = stuck.step;
  unpark(saga, stuck.step);
  if (saga.stop && (stuck.cause === 'past-point-of-no-return' || stuck.cause === 'reset')) chooseCourse(saga, command);
  else if (command.action === 'resolve') resolve(stepOf(saga, stuck.step ?? ''), stuck, command, env);
  else retry(stepOf(saga, stuck.step ?? ''), stuck);
  return undefined;
}

/** Clears what is stuck, on one step of a live saga or on all. Whatever still holds is worked out again. */
export function unpark(saga: Ledger, only?: string): void {
  delete saga.stuck;
  for (const { id } of stepsOf(saga).filter(({ id, live }) => live?.stuck && id === (only ?? id))) {
    delete stepOf(saga, id).live?.stuck;
  }
}

export function forceUndo(step: Step): void {
  const undo = undoOf(step);
  markForced(undo);
  newRound(undo);
  renewKey(undo);
}

function retry(step: Step, stuck: Stuck): void {
  const track = stuck.on === 'undo' ? undoOf(step) : step;
  newRound(track);
  renewKey(track);
}

function ruleOut(track: Track): void {
  for (const attempt of [...unanswered(track), ...acknowledged(track)]) attempt.ruledOut = 'person';
}

function resolve(step: Step, stuck: Stuck, { as, result, by, reason }: Resolving, env: Env): void {
  const word = `${by}: ${reason}`;
  // The `after` of an accepted call is what it should leave, which nobody has seen.
  const awaited = step.state === 'submitted' && acceptedAttempt(step) !== undefined;
  if (awaited) delete step.after;
  switch (as) {
    case 'happened':
      if (awaited && result === undefined) result = step.result;
      else step.resultByHand = true;
      if (step.undo) newRound(step.undo);
      return confirm(step, { result, after: step.after, bytes: jsonBytes(result) });
    case 'undone':
      markUndone(step, false, env.now);
      undoOf(step).byHand = true;
      step.reason ??= `undone by hand (${word})`;
      return;
    case 'kept':
      return keep(step, `kept by ${word}`, { onPurpose: true });
    case 'not-happened':
      if (stuck.on === 'undo') {
        ruleOut(undoOf(step));
        return retry(step, stuck);
      }
      ruleOut(step);
      Object.assign(step, { state: 'failed', reason: `it did not happen (${word})` });
      return;
    case 'skipped':
      ruleOut(step);
      Object.assign(step, { state: 'skipped', reason: `skipped by ${word}` });
  }
}

/** Past the point of no return, or after a reset, a person sets the course of the whole saga. */
function chooseCourse(saga: Ledger, command: Repairing): void {
  if (command.action === 'resolve' && command.as === 'kept') {
    if (saga.stop) saga.stop.choice = 'keep';
    return;
  }
  const at = frontier(saga);
  delete saga.stop;
  if (!at) return;
  const step = stepOf(saga, at.id);
  if (command.action === 'retry') {
    step.state = 'pending';
    step.engine = { bytes: step.engine.bytes };
    delete step.reason;
    delete step.approval;
    delete step.confirmation;
    newRound(step);
    renewKey(step);
  } else if (step.state === 'pending' || step.state === 'failed' || step.state === 'rejected') {
    Object.assign(step, { state: 'skipped', reason: `skipped by ${command.by}: ${command.reason}` });
  } else {
    step.passedOver = true;
  }
}

export function requestUndo(saga: Ledger, command: Extract<Command, { action: 'undo' }>): string | undefined {
  const { to, force, by, reason } = command;
  const ids = stepsOf(saga).map(({ id }) => id);
  if (saga.faults.length > 0) return 'the plan was invalid, so nothing ran';
  const archive = saga.live?.archive;
  if (to !== undefined && !ids.includes(to) && !mayBeArchived(archive, to))
    return `there is no step ${to}; the steps are ${listSteps(ids)}`;
  const stuck = command.step === undefined ? saga.stuck : stuckAt(saga, command.step);
  if (typeof stuck === 'string') return stuck;
  const { stop } = saga;
  const ended = hasEnded(saga.status);

  // On a saga that is stuck on one undo, force covers that undo alone: the person has seen no other conflict.
  if (stuck?.on === 'undo' && stuck.step !== undefined) {
    if (!force || !stuck.repairs.some((each) => each.force)) {
      return `the unwind is already under way, and stuck on ${stuck.step}; \`takeback show\` gives the ways on`;
    }
    forceUndo(stepOf(saga, stuck.step));
    unpark(saga, stuck.step);
    return undefined;
  }
  const undoingLive = (): boolean | undefined =>
    saga.live && (saga.live.undos.some(({ done }) => !done) || stepsOf(saga).some(isRollingBack));
  const undoing = stop ? !ended && !stuck && !stop.force : undoingLive();
  if (force && undoing) return 'an unwind is under way; force an undo once it is stuck, and you have seen why';
  // A live saga stays open, and takes it as it would take its agent's.
  if (saga.live && !stop && !ended) {
    const request = { digest: `operator-${saga.revision}-${saga.decisions.length}`, afterCalls: saga.live.calls };
    saga.live.undos.push({ ...request, select: to === undefined ? { all: true } : { to }, force: force || undefined });
    return undefined;
  }

  // Two requests at once add up: the one that goes further back wins.
  const earlier = ended || stuck?.cause === 'reset' ? undefined : unwindUnderWay(saga);
  const reach = (id: string | undefined): number => placeOf(saga, id);
  const furthest = earlier && reach(earlier.to) < reach(to) ? earlier.to : to;
  // Force goes no further back than the request that it came with.
  const forced = [command, earlier].some((request) => request?.force && reach(request.to) === reach(furthest));
  const asked = `undo asked for${by ? ` by ${by}` : ''}${reason ? `: ${reason}` : ''}`;
  saga.stop = {
    ...(stop && !ended ? stop : { cause: 'undo', reason: asked, recovering: stop?.recovering }),
    choice: 'undo',
    to: furthest,
    force: forced || undefined,
  };
  if (ended || stuck?.cause === 'reset') {
    for (const { id } of stepsFrom(saga, to)) reopen(stepOf(saga, id), force === true);
    if (archive) archive.reopen = true;
  }
  delete archive?.unwind;
  saga.status = 'unwinding';
  delete saga.stuck;
  delete saga.endedAt;
  return undefined;
}

/** A live call that went wrong is undone with no request. */
function isRollingBack({ undo, live }: Step): boolean {
  return undo !== undefined && !live?.settledAt;
}

/** How far back the saga is already set to go. Past the point of no return, that is only a step that went wrong. */
function unwindUnderWay(saga: Ledger): Pick<Stop, 'to' | 'force'> | undefined {
  const { stop } = saga;
  if (!stop || stop.choice === 'keep') return undefined;
  if (stop.choice === 'undo' || !pointOfNoReturn(saga)) return stop;
  const begun = stepsOf(saga).find((step) => step.state === 'undoing' || gateOf(saga, step)?.kind === 'undo');
  return begun && { to: begun.id };
}

/** Gives a step of a saga that had ended another go. */
export function reopen(step: Step, force: boolean): void {
  if (step.state === 'kept') {
    if (!isUndoable(step) || step.expired || (step.keptOnPurpose && !force)) return;
    if (wasTakenBackByOthers(step)) return undoAgain(step);
    const undoBegun = step.undo !== undefined && sent(step.undo).length > 0;
    step.state = undoBegun ? 'undoing' : step.inDoubt ? 'submitted' : 'confirmed';
    if (!undoBegun) delete step.inDoubt;
    delete step.reason;
    delete step.keptOnPurpose;
  }
  if (step.state === 'submitted') newRound(step);
  if (step.undo && step.state !== 'undone') {
    if (force) markForced(step.undo);
    else delete step.undo.forced;
    newRound(step.undo);
    renewKey(step.undo);
  }
}
