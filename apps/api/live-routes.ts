// A live saga: one call at a time, as the agent's own code or its model asks.
import { defineAgentTools, INSTRUCTIONS } from '../../client/agents/definitions.js';
import { openLive } from '../../client/open.js';
import { statusOfUndo } from '../../client/agents/results.js';
import { route } from './route.js';
import { requests } from './schemas.js';
import { sagaView, stepView } from './views.js';

const onSaga = { purpose: 'agent', params: requests.sagaPath } as const;

export const liveRoutes = [
  route({
    operationId: 'listTools',
    method: 'get',
    path: '/tools',
    summary: 'The tools and the instructions to give to a model',
    purpose: 'agent',
    response: 'Tools',
    handle: ({ catalog }) => ({ instructions: INSTRUCTIONS, tools: defineAgentTools(catalog) }),
  }),
  route({
    ...onSaga,
    operationId: 'openSaga',
    method: 'put',
    path: '/sagas/{id}',
    summary: 'Open a live saga, or attach to the one that has this id',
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
    summary: 'Call a tool. It answers once the call has finished or waits for a person',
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
      const reply = await (await sagas.attach(bearer, params.id)).live.undo(body);
      return { ...reply, status: body.dryRun ? undefined : statusOfUndo(reply) };
    },
  }),
  route({
    ...onSaga,
    operationId: 'listUndoable',
    method: 'get',
    path: '/sagas/{id}/undoable',
    summary: 'What can be undone and until when, the latest first',
    response: 'Undoable',
    handle: async ({ params, bearer, sagas }) => ({
      actions: await (await sagas.attach(bearer, params.id)).live.undoable(),
    }),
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
