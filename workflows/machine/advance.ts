// The machine's main loop. A saga moves forward as a plan or as a live saga; once it has stopped, either kind unwinds.
import { hasEnded, type Ledger } from '../../contract/ledger/ledger.js';
import { advanceLive } from './live/schedule.js';
import { advancePlan } from './plan/schedule.js';
import { edit } from './step/draft.js';
import { expireGates } from './step/gate.js';
import { DONE, type Env, type Move } from './step/move.js';
import { markStuck, updateStatus } from './step/status.js';
import { unwind } from './unwind.js';

/** The next thing to do. Work is already registered in the returned ledger, which must be persisted no later than the work starts. */
export function advance(ledger: Ledger, env: Env): { ledger: Ledger; move: Move } {
  if (hasEnded(ledger.status)) return { ledger, move: DONE };
  let move = DONE;
  const next = edit(ledger, (saga) => (move = nextMove(saga, env)));
  // Format 1 histories have a journal entry for each move of a stuck live saga, even for one that changed nothing.
  const isStuckLive = next.format === 1 && next.live && next.stuck && !next.stop;
  return { ledger: isStuckLive ? { ...next } : next, move };
}

function nextMove(saga: Ledger, env: Env): Move {
  while (!hasEnded(saga.status)) {
    if (saga.live && !saga.stop) return advanceLive(saga, saga.live, env);
    if (saga.stuck) break;
    expireGates(saga, env);
    const move = saga.stop ? unwind(saga, saga.stop, env) : advancePlan(saga, env);
    if (move.kind === 'done') continue;
    if (move.kind === 'stuck') markStuck(saga, move, env.now);
    else updateStatus(saga);
    return move;
  }
  return DONE;
}
