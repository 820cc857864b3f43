// Reading a saga or a step, of a plan or a live saga, now or once it has moved.
import type { Ledger } from '../../contract/ledger/ledger.js';
import type { CallReply } from '../../contract/ledger/live.js';
import { excerpt } from '../../contract/common/text.js';
import { replyFor } from '../../workflows/machine/index.js';
import { wholeValue } from '../../client/blobs.js';
import { callResult, isWaiting } from '../../client/agents/results.js';
import { ApiError } from './errors.js';
import { route } from './route.js';
import { requests } from './schemas.js';
import { sagaView, stepView } from './views.js';

function entry(ledger: Ledger, step: string): CallReply {
  const reply = replyFor(ledger, step);
  if (reply) return reply;
  throw new ApiError('not-found', `The saga has no step ${excerpt(step)}, or no longer holds it.`);
}

function isFinishedOrStuck(ledger: Ledger, step: string): boolean {
  // A plan has no steps until a worker has checked it.
  if (!ledger.setup) return false;
  const reply = entry(ledger, step);
  if (ledger.live ? reply.live?.stuck : ledger.stuck) return true;
  if (reply.state === 'undoing' || reply.gate) return false;
  return ledger.live ? reply.live?.settledAt !== undefined : !isWaiting(callResult(reply));
}

export const statusRoutes = [
  route({
    operationId: 'getSaga',
    method: 'get',
    path: '/sagas/{id}',
    summary: 'The status of a plan or a live saga',
    purposes: ['agent'],
    params: requests.treePath,
    query: requests.sagaQuery,
    response: 'Saga',
    handle: async ({ params, query, bearer, sagas, signal }) =>
      sagaView(await sagas.poll(bearer, await sagas.find(bearer, params.id), { ...query, signal })),
  }),
  route({
    operationId: 'getStep',
    method: 'get',
    path: '/sagas/{id}/steps/{step}',
    summary: 'The status of a step. With wait, once it has finished or is stuck',
    purposes: ['agent'],
    params: requests.stepPath,
    query: requests.stepQuery,
    response: 'Step',
    async handle({ params: { id, step }, query, bearer, sagas, signal }) {
      const isReady = (ledger: Ledger): boolean => isFinishedOrStuck(ledger, step);
      const found = await sagas.find(bearer, id);
      const { ledger } = await sagas.poll(bearer, found, { ...query, until: 'end', signal, isReady });
      const reply = entry(ledger, step);
      return stepView({ ...reply, result: reply.result && (await wholeValue(sagas.link, reply.result)) });
    },
  }),
];
