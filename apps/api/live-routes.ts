// A live saga: one call at a time, as the agent's own code or its model asks.
import type { UndoSelector } from '../../contract/ledger/live.js';
import { defineAgentTools, INSTRUCTIONS } from '../../client/agents/definitions.js';
import { openLive } from '../../client/open.js';
import { statusOfUndo } from '../../client/agents/undo-results.js';
import { branchIds } from './ids.js';
import { route } from './route.js';
import { requests } from './schemas.js';
import { actionView, sagaView, stepView } from './views.js';

/** For a route that an agent calls on a saga or a branch. */
export const onSaga = { purposes: ['agent'], params: requests.treePath } as const;

export const liveRoutes = [
  route({
    operationId: 'listTools',
    method: 'get',
    path: '/tools',
    summary: 'The tools and the instructions to give to a model',
    purposes: ['agent'],
    response: 'Tools',
    handle: ({ catalog }) => ({ instructions: INSTRUCTIONS, tools: defineAgentTools(catalog) }),
  }),
  route({
    ...onSaga,
    operationId: 'openSaga',
    method: 'put',
    path: '/sagas/{id}',
    summary: 'Open a live saga, or attach to the one that has this id',
    params: requests.sagaPath,
    // An agent that could set the undo limits could make its own effects permanent.
    body: requests.nothing,
    response: 'Saga',
    async handle({ params: { id }, bearer, sagas }) {
      await openLive(sagas.link, sagas.idFor(bearer, id), bearer.identity);
      return sagaView(await sagas.find(bearer, id));
    },
  }),
  route({
    ...onSaga,
    operationId: 'call',
    method: 'post',
    path: '/sagas/{id}/calls',
    summary: 'Call a tool. It answers once the call has finished, or waits for a person or a provider',
    body: requests.call,
    response: 'Step',
    async handle({ params, body: { tool, args, callId }, bearer, sagas }) {
      const { live } = await sagas.attach(bearer, params.id);
      return stepView(await live.call(tool, args as object, { callId }));
    },
  }),
  route({
    ...onSaga,
    operationId: 'check',
    method: 'post',
    path: '/sagas/{id}/checks',
    summary: 'Say what a call would need, and change nothing',
    body: requests.check,
    response: 'Check',
    handle: async ({ params, body, bearer, sagas }) =>
      (await sagas.attach(bearer, params.id)).live.check(body.tool, body.args as object),
  }),
  route({
    ...onSaga,
    operationId: 'undo',
    method: 'post',
    path: '/sagas/{id}/undo',
    summary: 'Undo the latest effect, or those selected',
    body: requests.undo,
    response: 'Undo',
    async handle({ params, body, bearer, sagas }) {
      const ids = branchIds(params.id, bearer.identity);
      // `undo` refuses a body with two selectors.
      const options = { ...body, step: ids.in(body.step) } as UndoSelector;
      const reply = await (await sagas.attach(bearer, params.id)).live.undo(options);
      const candidates = reply.candidates.map((action) => actionView(action, ids.out));
      return { ...reply, candidates, status: body.dryRun ? undefined : statusOfUndo(reply) };
    },
  }),
  route({
    ...onSaga,
    operationId: 'listUndoable',
    method: 'get',
    path: '/sagas/{id}/undoable',
    summary: 'What can be undone and until when, the latest first',
    response: 'Undoable',
    async handle({ params, bearer, sagas }) {
      const { out } = branchIds(params.id, bearer.identity);
      const actions = await (await sagas.attach(bearer, params.id)).live.undoable();
      return { actions: actions.map((action) => actionView(action, out)) };
    },
  }),
  route({
    ...onSaga,
    operationId: 'runToolCall',
    method: 'post',
    path: '/sagas/{id}/tool-calls',
    summary: "Run a model's tool call. The answer is the tool result to give back to the model",
    body: requests.toolCall,
    response: 'Outcome',
    handle: async ({ params, body: { name, args, callId, ...response }, bearer, sagas }) =>
      (await sagas.attach(bearer, params.id)).session.call(name, args, { toolCallId: callId, ...response }),
  }),
];
