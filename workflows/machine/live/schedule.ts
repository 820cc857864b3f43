// A live saga: each call and each undo moves by itself, and waits only for others on the same resources.
import type { Ledger, Step } from '../../../contract/ledger/ledger.js';
import type { Live, UndoRequest } from '../../../contract/ledger/live.js';
import { waitText } from '../../../contract/wording/waits.js';
import { editStep } from '../step/draft.js';
import { expireGates } from '../step/gate.js';
import { BUSY, DONE, type Env, type Move } from '../step/move.js';
import { endSaga, updateStatus } from '../step/status.js';
import { advanceBranches } from '../tree/advance.js';
import { isActive, isUnfinished } from '../tree/branches.js';
import { reachesArchive } from './archive.js';
import { waitsForBatches } from './batches.js';
import { advanceLiveCall } from './calls.js';
import { applyCorrections } from './covered.js';
import { expireOldSteps } from './lifecycle.js';
import { resumeRepaired } from './set-aside.js';
import { advanceUndoRequest, mayChoose } from './undos.js';

const MAX_AT_ONCE = 50;
/** However short `keepUndoFor` is, a pause in a conversation does not close its saga. */
const MIN_IDLE = 3_600_000;

/** Returns the first work that can start, or else the nearest wait. */
export function advanceLive(saga: Ledger, live: Live, env: Env): Move {
  expireGates(saga, env);
  resumeRepaired(saga, live);
  const asked = new Set(live.undos.flatMap(({ done, choice }) => (done ? [] : (choice?.steps ?? []))));
  const open = saga.steps.filter((step) => isActive(step) || asked.has(step.id)).map(({ id }) => editStep(saga, id));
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
    advanceBranches(saga, live, open, env);
    for (const step of open)
      if (mayGoOn() && isActive(step) && !waitsForBatches(saga, live, step))
        consider(advanceLiveCall(saga, live, step, open, env));
    // An undo must not take the moment between two steps of a plan for its end.
    advanceBranches(saga, live, open, env);
    for (const undo of live.undos) if (mayGoOn() && !undo.done) consider(advanceRequest(saga, live, undo, open, env));
  }

  expireOldSteps(saga, live, env.now);
  updateStatus(saga);
  const callsDone = open.every((step) => step.live?.settledAt) && !live.branches?.some(isUnfinished);
  const allDone = callsDone && live.undos.every(({ done }) => done) && !saga.steps.some((step) => step.live?.setAside);
  const idleAt = Date.parse(live.lastActiveAt) + Math.max(live.keepUndoFor, MIN_IDLE);
  if (allDone && env.now >= idleAt) live.closing ??= 'idle';
  if (allDone && live.closing) return endSaga(saga, 'completed', env.now);
  return (
    next ?? (env.now < idleAt ? { kind: 'wait', until: idleAt, why: waitText({ code: 'idle' }), lazy: true } : DONE)
  );
}

/** A request that may select archived steps gets its choice, or has it checked again, when the next run loads them. */
function advanceRequest(saga: Ledger, live: Live, request: UndoRequest, open: Step[], env: Env): Move {
  const { archive } = live;
  if (archive && request.corrected) {
    archive.wanted = true;
    return BUSY;
  }
  // The archive can have been lost.
  applyCorrections(saga, request, env);
  if (!archive || request.choice || !reachesArchive(saga, request.select, request))
    return advanceUndoRequest(saga, live, request, open, env);
  if (mayChoose(saga, live, request, open.filter(isActive))) archive.wanted = true;
  return BUSY;
}

/** Changes whenever a pass has done something that may let another call or undo move. */
function progress(open: Step[], { undos, branches = [] }: Live): string {
  const steps = open.map(
    ({ state, live }) => `${state}${live?.settledAt}${live?.heldBy}${live?.stuck?.since}${live?.queued}`,
  );
  const stops = branches.filter(isUnfinished).map(({ stop, unwind }) => `${!stop}${!unwind}`);
  return `${steps.join()} ${stops.join()} ${undos.map(({ done, choice, reply }) => (done ? '' : `${!choice}${!reply}`)).join()}`;
}
