// A live saga: each call and each undo moves by itself, and waits only for others on the same resources.
import type { Ledger, Step } from '../../../contract/ledger.js';
import type { Live, UndoRequest } from '../../../contract/live.js';
import { expireGates } from '../step/gate.js';
import { BUSY, DONE, type Env, type Move, stepsOf } from '../step/move.js';
import { end } from '../plan/plan.js';
import { reachesArchive } from './archive.js';
import { waitsForBatches } from './batches.js';
import { driveLiveCall } from './calls.js';
import { expireOldSteps, showLive } from './lifecycle.js';
import { numberOf } from './turns.js';
import { driveUndoRequest, mayChoose } from './undos.js';

const MAX_AT_ONCE = 50;
/** However short `keepUndoFor` is, a pause in a conversation does not close its saga. */
const MIN_IDLE = 3_600_000;

/** Returns the first work that can start, or else the nearest wait. */
export function driveLive(saga: Ledger, live: Live, env: Env): Move {
  expireGates(saga, env);
  const steps = stepsOf(saga);
  const asked = new Set(live.undos.flatMap(({ done, choice }) => (done ? [] : (choice?.steps ?? []))));
  // The steps that are not at rest for good. These are drafts, so each sees what has just been decided for the others.
  const open = steps.flatMap((step, index): Step[] =>
    step.live?.settledAt && !asked.has(step.id) ? [] : [saga.steps[index] as Step],
  );
  const crowded = open.filter(({ engine }) => engine.busy).length >= MAX_AT_ONCE;

  let next: Move | undefined;
  const consider = (move: Move): void => {
    if (move.kind === 'work' || (move.kind === 'wait' && move.until < (next?.kind === 'wait' ? next.until : Infinity)))
      next = move;
  };
  const mayGoOn = (): boolean => !crowded && next?.kind !== 'work';
  // An undo can withdraw a call or free its resources, and a call that comes to rest can let an undo choose.
  for (let before = ''; mayGoOn() && before !== (before = progress(open, live));) {
    next = undefined;
    for (const step of open)
      if (mayGoOn() && !step.live?.settledAt && !waitsForBatches(saga, live, step))
        consider(driveLiveCall(saga, live, step, open, env));
    for (const undo of live.undos) if (mayGoOn() && !undo.done) consider(driveRequest(saga, live, undo, open, env));
  }

  expireOldSteps(saga, live, env.now);
  showLive(saga);
  const atRest = open.every((step) => step.live?.settledAt) && live.undos.every(({ done }) => done);
  const idleAt = Date.parse(live.lastActiveAt) + Math.max(live.keepUndoFor, MIN_IDLE);
  if (atRest && env.now >= idleAt) live.closing ??= 'idle';
  if (atRest && live.closing) return end(saga, 'completed', env.now);
  return next ?? (env.now < idleAt ? { kind: 'wait', until: idleAt, why: 'Open for calls', lazy: true } : DONE);
}

/** A request that may mean archived steps gets its choice when the next run loads them. */
function driveRequest(saga: Ledger, live: Live, request: UndoRequest, open: Step[], env: Env): Move {
  const { archive } = live;
  const earlier = (): Step[] => stepsOf(saga).filter((step) => numberOf(step) <= request.afterCalls);
  if (!archive || request.choice || !reachesArchive(archive, earlier(), request.select))
    return driveUndoRequest(saga, live, request, open, env);
  const unsettled = open.filter((step) => !step.live?.settledAt);
  if (mayChoose(saga, live, request, unsettled)) archive.wanted = true;
  return BUSY;
}

function progress(open: Step[], { undos }: Live): string {
  const steps = open.map(({ state, live }) => `${state}${live?.settledAt}${live?.heldBy}${live?.stuck?.since}`);
  return `${steps.join()} ${undos.map(({ done, choice, reply }) => (done ? '' : `${!choice}${!reply}`)).join()}`;
}
