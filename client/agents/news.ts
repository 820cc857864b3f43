// What becomes of an action after the model was told that it waits: that it is stuck, and how it ends.
import { hasEnded } from '../../contract/ledger.js';
import type { UndoReply } from '../../contract/live.js';
import { answerTo } from '../../workflows/machine/index.js';
import type { Link } from '../link.js';
import { type LiveSaga, originOf } from '../live.js';
import { watch } from '../watch.js';
import { type AgentResult, callResult, planResult, undoResult } from './results.js';
import type { News } from './updates.js';

export function newsOfCall(live: LiveSaga, step: string, heard: AgentResult): News {
  return async function* (signal) {
    if (heard.status !== 'unknown') {
      const reply = await live.wait(step, { signal });
      yield callResult(reply);
      if (!reply.live?.stuck) return;
    }
    yield callResult(await live.wait(step, { until: 'end', signal }));
  };
}

export function newsOfPlan(link: Link, id: string, heard: AgentResult): News {
  return async function* (signal) {
    for await (const ledger of watch(link, id, { until: 'end', signal })) {
      const update = planResult(ledger);
      if (hasEnded(ledger.status) || (ledger.stuck && update.message !== heard.message)) yield update;
    }
  };
}

/** An undo that waits for an operator goes on by itself once they have acted. */
export function newsOfUndo(live: LiveSaga, digest: string, heard: AgentResult): News {
  return async function* (signal) {
    for await (const ledger of watch(originOf(live).link, live.id, { until: 'end', signal })) {
      const undo = ledger.live?.undos.find((each) => each.digest === digest);
      if (undo?.done && undo.reply && undo.reply.message !== heard.message)
        yield undoResult(answerTo(ledger, digest) as UndoReply);
      if (!undo || undo.done) return;
    }
  };
}
