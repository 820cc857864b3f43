// A conversation's tree: turns, plans, children, redo and keep. A branch's id works wherever a saga's does.
import type { RedoSelector } from '../../contract/ledger/live.js';
import { branchId } from '../../contract/ledger/tree.js';
import { readAndHashPlan } from '../../contract/plan/plan.js';
import { invalidPlan } from '../../contract/plan/faults.js';
import { branchIds } from './ids.js';
import { onSaga } from './live-routes.js';
import { route } from './route.js';
import { requests } from './schemas.js';
import { sagaView, stepView } from './views.js';

export const treeRoutes = [
  route({
    ...onSaga,
    operationId: 'beginTurn',
    method: 'post',
    path: '/sagas/{id}/turns',
    summary: 'Begin a turn. Later calls belong to it, until the next',
    body: requests.turn,
    response: 'Turn',
    handle: async ({ params, body: { title, callId }, bearer, sagas }) =>
      (await sagas.attach(bearer, params.id)).live.turn(title, { callId }),
  }),
  route({
    ...onSaga,
    operationId: 'runPlan',
    method: 'post',
    path: '/sagas/{id}/plans',
    summary:
      'Run a plan as one entry of a live saga. It answers once the plan has ended, or waits for a person or a provider',
    query: requests.runPlanQuery,
    body: 'plan',
    response: 'Saga',
    async handle({ params, query, bytes, bearer, sagas }) {
      const { live } = await sagas.attach(bearer, params.id);
      const ledger = await live.plan(readAndHashPlan(bytes).plan as object, query);
      if (ledger.status === 'invalid') throw invalidPlan(ledger.faults);
      return sagaView({ id: branchIds(params.id, bearer.identity).out(ledger.id), kind: 'plan', ledger });
    },
  }),
  route({
    ...onSaga,
    operationId: 'openChild',
    method: 'put',
    path: '/sagas/{id}/children/{name}',
    summary: "Open a child for a sub-agent, or attach to the one that has this name. It acts as the token's agent",
    params: requests.childPath,
    // Hooks trust a call's agent and context, so only the host, which signs the token, may choose them.
    body: requests.nothing,
    response: 'Saga',
    async handle({ params: { id, name }, bearer, sagas }) {
      await (await sagas.attach(bearer, id)).live.child(name);
      return sagaView(await sagas.find(bearer, branchId(id, name)));
    },
  }),
  route({
    ...onSaga,
    operationId: 'redo',
    method: 'post',
    path: '/sagas/{id}/redo',
    summary: 'Do again what the latest undo took back, or what is selected, through the same guards and gates',
    body: requests.redo,
    response: 'Redo',
    async handle({ params, body, bearer, sagas }) {
      const ids = branchIds(params.id, bearer.identity);
      const { live } = await sagas.attach(bearer, params.id);
      // `redo` refuses a body with two selectors.
      const reply = await live.redo({ ...body, step: ids.in(body.step) } as RedoSelector);
      return { ...reply, steps: reply.steps.map(stepView), plan: ids.out(reply.plan) };
    },
  }),
  route({
    ...onSaga,
    operationId: 'keep',
    method: 'post',
    path: '/sagas/{id}/steps/{step}/keep',
    summary: "Give up the user's undo that has met a conflict. The step stays as it is",
    params: requests.stepPath,
    body: requests.keep,
    response: 'Step',
    async handle({ params, body: { reason }, bearer, sagas }) {
      const { live } = await sagas.attach(bearer, params.id);
      // The end user has not been asked here, so the record names the agent.
      return stepView(await live.keep(params.step, { by: bearer.identity.agent, reason }));
    },
  }),
];
