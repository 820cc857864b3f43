// Starting a plan, and taking one back.
import { TakebackError } from '../../contract/errors.js';
import { readAndHashPlan, withId } from '../../contract/plan/plan.js';
import { checkPlan } from '../../contract/plan/check.js';
import { invalidPlan } from '../../contract/plan/faults.js';
import { idForCaller } from '../../client/attach.js';
import { startPlan } from '../../client/start.js';
import { sendIdsOf } from '../../client/agents/call-ids.js';
import { Plans } from '../../client/agents/plans.js';
import { faultsOf } from './errors.js';
import { route } from './route.js';
import { requests } from './schemas.js';
import { sagaView } from './views.js';

export const planRoutes = [
  route({
    operationId: 'startPlan',
    method: 'post',
    path: '/plans',
    summary: 'Start a plan. The same plan under the same id attaches to its saga, and runs nothing again',
    purposes: ['agent'],
    query: requests.planQuery,
    body: 'plan',
    response: 'Saga',
    async handle({ bytes, query, bearer, sagas, catalog, signal }) {
      const { plan, id: own, hash } = readAndHashPlan(bytes);
      const given = query.id ?? own ?? bearer.saga;
      const sagaIdOf = (id: string): string => sagas.idFor(bearer, id);
      if (given !== undefined) {
        const named = requests.sagaPath.safeParse({ id: given });
        if (!named.success) throw invalidPlan(faultsOf(named.error));
        // It throws for a token that is for another saga.
        sagaIdOf(given);
      }
      // A faulty plan does not use up its id.
      const { faults } = await checkPlan(plan, catalog, bearer.identity);
      if (faults.length > 0) throw invalidPlan(faults);

      const id = given ?? (await idForCaller(sagas.link, { hash, identity: bearer.identity }, sagaIdOf)).id;
      const { runId } = await startPlan(sagas.link, withId(plan, sagaIdOf(id)), bearer.identity);
      const found = await sagas.find(bearer, id);
      // The plan has started, and its sender must learn its id even if no worker takes it.
      const settled = await sagas.poll(bearer, found, { ...query, until: 'stop', signal }).catch((error: unknown) => {
        if (error instanceof TakebackError) return found;
        throw error;
      });
      return { ...sagaView(settled), ...(runId === undefined && { attached: true as const }) };
    },
  }),
  route({
    operationId: 'undoPlan',
    method: 'post',
    path: '/plans/{id}/undo',
    summary: 'Undo a whole plan, unless it is stuck or past its point of no return',
    purposes: ['agent'],
    params: requests.sagaPath,
    body: requests.undoPlan,
    response: 'Outcome',
    async handle({ params, body, bearer, sagas }) {
      const { ledger } = await sagas.find(bearer, params.id, 'plan');
      const plans = new Plans(sagas.link, ledger.id, bearer.identity);
      return { ...(await plans.undo(ledger, sendIdsOf(body))), action: undefined };
    },
  }),
];
