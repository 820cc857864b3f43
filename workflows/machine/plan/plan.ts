// A plan: its steps in order and, once it stops, their undos in reverse.
import { hasEnded, type Ledger, type Status, type Step, type Stop } from '../../../contract/ledger.js';
import { driveCall } from '../step/call.js';
import { isUndoable, keep, owed, pointOfNoReturn, remaining, stands } from '../step/effects.js';
import { expireGates } from '../step/gate.js';
import { groupOf, isOpen } from './group.js';
import { unwindNeedsArchive } from '../live/archive.js';
import { dropUndos } from '../live/replies.js';
import { BUSY, DONE, type Env, type Move, stepOf, stepsOf, timeOf, type Trouble } from '../step/move.js';
import { whyPaused } from '../pause.js';
import { pastPointOfNoReturn, wasReset } from '../step/trouble.js';
import { driveUndo } from '../step/undo.js';

/** Moves the saga on until it needs work done, time to pass or a person, or ends. */
export function drivePlan(saga: Ledger, env: Env): Move {
  if (hasEnded(saga.status) || saga.stuck) return DONE;
  expireGates(saga, env);
  for (;;) {
    const move = saga.stop ? backward(saga, saga.stop, env) : forward(saga, env);
    if (hasEnded(saga.status) || (saga.live && !saga.stop)) return DONE;
    if (move.kind === 'done') continue;
    if (move.kind === 'stuck') park(saga, move.stuck, env.now);
    else showProgress(saga);
    return move;
  }
}

function isPassed({ state, broken, passedOver }: Step): boolean {
  return passedOver === true || state === 'skipped' || (state === 'confirmed' && !broken);
}

/** The first step that the plan has not got past. In a group, one that has gone wrong comes before the others. */
export function frontier(saga: Ledger): Step | undefined {
  if (saga.live) return stepsOf(saga).find(({ live, state }) => !live?.settledAt || state === 'undoing');
  const first = stepsOf(saga).find((step) => !isPassed(step));
  const wrong = first ? groupOf(saga, first).filter((step) => !isPassed(step) && !isOpen(step)) : [];
  return wrong.find(({ id }) => id === saga.stop?.step) ?? wrong[0] ?? first;
}

function isUnderWay(step: Step): boolean {
  return (isOpen(step) && step.state !== 'pending') || step.engine.busy === 'prepare';
}

/** The saga parks for one of these steps only when none of the others can move. */
function driveTogether(saga: Ledger, steps: Step[], env: Env): Move {
  let wait: Extract<Move, { kind: 'wait' }> | undefined;
  let stuck: Move | undefined;
  for (const { id } of steps.filter(({ engine }) => !engine.busy)) {
    const move = driveCall(saga, stepOf(saga, id), env);
    if (move.kind === 'work' || move.kind === 'done') return move;
    if (move.kind === 'stuck') stuck ??= move;
    if (move.kind === 'wait' && move.until < (wait?.until ?? Infinity)) wait = move;
  }
  return wait ?? (steps.some(({ engine }) => engine.busy) ? BUSY : (stuck ?? BUSY));
}

function forward(saga: Ledger, env: Env): Move {
  const step = frontier(saga);
  if (!step) return end(saga, 'completed', env.now);
  if (isOpen(step)) return driveTogether(saga, groupOf(saga, step).filter(isOpen), env);

  let cause: Stop['cause'] = 'failed';
  if (step.state === 'rejected') {
    cause =
      saga.decisions.findLast((decision) => decision.step === step.id)?.action === 'expire' ? 'expired' : 'rejected';
  }
  saga.stop = { cause, step: step.id, reason: `${step.id} (${step.tool}): ${step.reason}` };
  return DONE;
}

function backward(saga: Ledger, stop: Stop, env: Env): Move {
  if (stop.choice === 'keep') return keepEverything(saga, env);
  if (stop.cause === 'reset' && !stop.choice) return { kind: 'stuck', stuck: wasReset() };

  // Nothing is undone until the steps in hand are settled.
  const inHand = stepsOf(saga).find(isUnderWay);
  if (inHand) return driveTogether(saga, groupOf(saga, inHand).filter(isUnderWay), env);
  if (stepsOf(saga).some(({ engine }) => engine.busy)) return BUSY;

  const past = stop.choice ? undefined : pointOfNoReturn(saga);
  const next = past ? wentWrong(owed(saga)) : owed(saga)[0];
  if (past && !next) return { kind: 'stuck', stuck: pastPointOfNoReturn(saga, stop, frontier(saga), past) };
  const archive = saga.live?.archive;
  if (archive && !past && unwindNeedsArchive(archive, next)) {
    archive.wanted = true;
    return BUSY;
  }
  if (next) return driveUndo(saga, stepOf(saga, next.id), env);

  for (const { id, call } of stepsOf(saga).filter(
    (step) => stands(step) && !isUndoable(step) && step.state !== 'kept',
  )) {
    keep(stepOf(saga, id), `it is ${call?.reversibility}`);
  }
  return end(saga, 'undone', env.now);
}

/** Past the point of no return, only a last step that went wrong itself is undone without a person. */
function wentWrong(steps: Step[]): Step | undefined {
  const group = steps[0]?.group;
  const last = group === undefined ? steps.slice(0, 1) : steps.filter((step) => step.group === group);
  return last.find(({ passedOver, broken, inDoubt }) => !passedOver && (broken ?? inDoubt));
}

function keepEverything(saga: Ledger, env: Env): Move {
  if (saga.setup && !frontier(saga)) {
    if (saga.live) {
      dropUndos(saga, saga.live);
      saga.live.closing = 'asked';
    }
    delete saga.stop;
    return DONE;
  }
  for (const { id } of stepsOf(saga).filter((step) => stands(step) && step.state !== 'kept')) {
    keep(stepOf(saga, id), 'a person chose to keep it');
  }
  return end(saga, 'undone', env.now);
}

export function showProgress(saga: Ledger): void {
  const [gate] = saga.gates;
  const paused = whyPaused(saga);
  saga.status = gate ? 'awaiting-approval' : saga.stop ? 'unwinding' : paused ? 'paused' : 'running';
  saga.reason = gate ? `${gate.step} (${gate.tool}) needs approval: ${gate.why}` : (saga.stop?.reason ?? paused);
  if (saga.remaining.length > 0) saga.remaining = [];
}

export function park(saga: Ledger, trouble: Trouble, now: number): void {
  // A person may take days, so what a group has prepared and not sent is prepared again.
  for (const { id } of stepsOf(saga).filter(({ engine }) => engine.fresh)) delete stepOf(saga, id).engine.fresh;
  const behind = owed(saga).filter(({ id }) => id !== trouble.step);
  saga.stuck = { ...trouble, since: timeOf(now), owed: behind.map(({ id }) => id) };
  saga.status = 'stuck';
  saga.reason = saga.stop?.reason ?? `${trouble.step} (${trouble.tool}): its outcome is unknown`;
  saga.remaining = remaining(saga, (step) =>
    isUndoable(step) ? 'it has not been undone' : `it is ${step.call?.reversibility}`,
  );
  delete saga.endedAt;
}

/** `undone` is earned: with anything remaining, the saga ends `partly-undone`. */
export function end(saga: Ledger, status: Status, now: number): Move {
  const notAsked =
    status === 'completed' ? undefined : `it comes before ${saga.stop?.to}, where the undo was asked to stop`;
  // What a live saga did is meant to stay, whether or not it can still be undone.
  saga.remaining = saga.live && status === 'completed' ? [] : remaining(saga, () => notAsked);
  saga.status = status === 'undone' && saga.remaining.length > 0 ? 'partly-undone' : status;
  saga.reason = saga.stop?.reason;
  saga.endedAt = timeOf(now);
  // A live saga can be opened again, and that is no way round a pause.
  if (!saga.live) delete saga.paused;
  return DONE;
}
