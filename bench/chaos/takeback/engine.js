// How an application and an operator use takeback: the public SDK and nothing else.
import { connect } from 'takeback/client';
import { operator } from 'takeback/operator';
import { TASK_QUEUE } from '../terms.js';
import { converse } from '../trees/converse.js';

const by = 'the harness';

function unlessRefused(error) {
  if (error.code !== 'refused') throw error;
}

export async function open(cluster) {
  const takeback = await connect({ ...cluster.target, taskQueue: TASK_QUEUE });
  const ops = operator(takeback);
  return {
    temporal: takeback.temporal,
    start({ id, kind, steps }) {
      const all = steps.map(({ id, effect, args }) => ({ id, tool: `${kind}.${effect}`, args }));
      const parallel = all.filter(({ args }) => args.together);
      return takeback.start({
        id,
        steps: [...(parallel.length > 0 ? [{ parallel }] : []), ...all.slice(parallel.length)],
      });
    },
    wait: (id, timeout) => takeback.get(id).wait({ timeout }),
    decide: (id, { gates }, approve) =>
      ops[approve ? 'approve' : 'reject'](id, { gate: gates[0].code, by }).catch(unlessRefused),
    undo: (id) => ops.undo(id, { by }).catch(unlessRefused),
    retry: (id) => ops.retry(id, { by }).catch(unlessRefused),
    converse: (conversation) => converse(takeback, conversation),
    close: () => takeback.disconnect(),
  };
}
