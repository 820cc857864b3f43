// A live saga: each call and each undo moves by itself, and waits only for others on the same resources.
import type { Ledger, Step } from '../../../contract/ledger/ledger.js';
import type { Live, UndoRequest } from '../../../contract/ledger/live.js';
import { waitText } from '../../../contract/wording/waits.js';
import { editStep } from '../step/draft.js';
import { numberOf } from '../step/effects.js';
import { expireGates } from '../step/gate.js';
import { BUSY, DONE, type Env, type Move } from '../step/move.js';
import { endSaga, updateStatus } from '../step/status.js';
import { reachesArchive } from './archive.js';
import { waitsForBatches } from './batches.js';
import { advanceLiveCall } from './calls.js';
import { expireOldSteps } from './lifecycle.js';
import { advanceUndoRequest, mayChoose } from './undos.js';

const MAX_AT_ONCE = 50;
/** However short `keepUndoFor` is, a pause in a conversation does not close its saga. */
const MIN_IDLE = 3_600_000;

/** Returns the first work that can start, or else the nearest wait. */
export function advanceLive(saga: Ledger, live: Live, env: Env): Move {
  expireGates(saga, env);
  const asked = new Set(live.undos.flatMap(({ done, choice }) => (done ? [] : (choice?.steps ?? []))));
  const open = saga.steps
    .filter((step) => !step.live?.settledAt || asked.has(step.id))
    .map(({ id }) => editStep(saga, id));
  const atLimit = open.filter(({ engine }) => engine.busy).length >= MAX_AT_ONCE;

  let next: Move | undefined;
  const consider = (move: Move): void => {
    if (move.kind === 'work' || (move.kind === 'wait' && move.until < (next?.kind === 'wait' ? next.until : Infinity)))
      next = move;
  };
  const mayGoOn = (): boolean => !atLimit && next?.kind !== 'work';
  // An undo can withdraw a call or free its resources, and a call that finishes can let an undo choose its steps.
  for (let last = ''; mayGoOn();) {
    const present = progress(open, live);
    if (present === last) break;
    last = present;
    next = undefined;
    for (const step of open)
      if (mayGoOn() && !step.live?.settledAt && !waitsForBatches(saga, live, step))
        consider(advanceLiveCall(saga, live, step, open, env));
    for (const undo of live.undos) if (mayGoOn() && !undo.done) consider(advanceRequest(saga, live, undo, open, env));
  }

  expireOldSteps(saga, live, env.now);
  updateStatus(saga);
  const allDone = open.every((step) => step.live?.settledAt) && live.undos.every(({ done }) => done);
  const idleAt = Date.parse(live.lastActiveAt) + Math.max(live.keepUndoFor, MIN_IDLE);
  if (allDone && env.now >= idleAt) live.closing ??= 'idle';
  if (allDone && live.closing) return endSaga(saga, 'completed', env.now);
  return (
    next ?? (env.now < idleAt ? { kind: 'wait', until: idleAt, why: waitText({ code: 'idle' }), lazy: true } : DONE)
  );
}

/** A request that may select archived steps gets its choice when the next run loads them. */
function advanceRequest(saga: Ledger, live: Live, request: UndoRequest, open: Step[], env: Env): Move {
  const { archive } = live;
  const earlier = (): Step[] => saga.steps.filter((step) => numberOf(step) <= request.afterCalls);
  if (!archive || request.choice || !reachesArchive(archive, earlier(), request.select))
    return advanceUndoRequest(saga, live, request, open, env);
  const unsettled = open.filter((step) => !step.live?.settledAt);
  if (mayChoose(saga, live, request, unsettled)) archive.wanted = true;
  return BUSY;
}

/** Changes whenever a pass has done something that may let another call or undo move. */
function progress(open: Step[], { undos }: Live): string {
  const steps = open.map(({ state, live }) => `${state}${live?.settledAt}${live?.heldBy}${live?.stuck?.since}`);
  return `${steps.join()} ${undos.map(({ done, choice, reply }) => (done ? '' : `${!choice}${!reply}`)).join()}`;
}
