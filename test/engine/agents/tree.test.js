// The model's tools and the app act on one tree.
import { AIMessage, HumanMessage } from '@langchain/core/messages';
import { ToolNode } from '@langchain/langgraph/prebuilt';
import { defineTool, z } from 'takeback';
import { agentSession } from 'takeback/agents';
import { aiTools } from 'takeback/ai';
import { anthropicTools } from 'takeback/anthropic';
import { langchainTools } from 'takeback/langchain';
import { chatTools } from 'takeback/openai';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startSeparatePlan } from '../../support/agents/separate-plan.js';
import { unique, until } from '../../support/harness.js';
import { inMemory } from '../../support/in-memory.js';

for (const name of Object.keys(process.env)) if (/^LANG(SMITH|CHAIN)_TRACING/.test(name)) delete process.env[name];

const planOf = (...steps) => ({
  steps: steps.map((step) => step.split(':')).map(([tool, name]) => ({ id: name, tool, args: { name } })),
});

async function setUp() {
  const [pages, told, slow] = [{}, [], {}];
  const tool = (name, contract) =>
    defineTool({
      name,
      input: z.object({ name: z.string() }),
      reversibility: 'compensable',
      resources: ({ args }) => [args.name],
      snapshot: ({ args }) => pages[args.name] ?? null,
      run: ({ args }) => void (pages[args.name] = 'made'),
      undo: ({ args }) => void delete pages[args.name],
      ...contract,
    });
  async function runSlowly({ args }) {
    await new Promise((resolve) => (slow.finish = resolve));
    pages[args.name] = 'made';
  }
  const tools = [tool('add'), tool('ask', { confirm: true }), tool('gated'), tool('slow', { run: runSlowly })];
  const config = { tools, gates: { careful: 'gated' } };
  const served = await inMemory(config);
  const live = await served.takeback.open(unique('chat'), { agent: 'bot' });
  const controller = new AbortController();
  const options = { signal: controller.signal };
  const agent = agentSession(live, config, { onUpdate: (update) => told.push(update) });
  onTestFinished(() => [agent.stop(), controller.abort()]);
  return {
    ...served,
    config,
    options,
    live,
    agent,
    pages,
    told,
    slow,
    names: () => Object.keys(pages).sort().join(''),
  };
}

test("a model's plan has its gate in the conversation, and is what the app's undo takes back", async () => {
  const { agent, live, ops, names, told } = await setUp();
  await agent.call('add', { name: 'a' });
  const { action } = await agent.call('run_plan', planOf('add:b', 'gated:c'));
  await ops.approve(live.id, { gate: (await live.ledger()).gates[0].code, by: 'Ana' });
  await until(() => told.length > 0);
  expect(told).toMatchObject([{ action, status: 'done', result: { b: null, c: null } }]);
  await live.undo();
  expect(names()).toBe('a');
  expect(await agent.call('action_status', { id: action })).toMatchObject({
    status: 'undone',
    message: 'Undone: nothing of the plan remains.',
  });
});

test('an undelivered "done" of a plan is dropped once the plan is undone', async () => {
  const { agent, live, ops, told } = await setUp();
  const { action } = await agent.call('run_plan', planOf('gated:a'));
  await ops.approve(live.id, { gate: (await live.ledger()).gates[0].code, by: 'Ana' });
  await until(() => told.length > 0);
  const { status, updates, ...rest } = await agent.call('undo_last_action', {});
  expect([status, rest.action, updates]).toEqual(['undone', action, undefined]);
});

test('"undo everything you just did" and "put it back" each act once, and the redo asks the user again', async () => {
  const { agent, live, names } = await setUp();
  await live.turn();
  await agent.call('add', { name: 'a' });
  await live.turn();
  await agent.call('ask', { name: 'b' }, { confirm: () => true });
  await agent.call('run_plan', planOf('add:c', 'add:d'));
  await live.turn();
  for (const callId of ['u', 'u'])
    expect([(await agent.call('undo_last_turn', {}, { callId })).status, names()]).toEqual(['undone', 'a']);
  expect([(await agent.call('redo_action', {}, { callId: 'r' })).status, names()]).toEqual([
    'awaiting-confirmation',
    'a',
  ]);
  const redone = await agent.call('redo_action', {}, { callId: 'r', confirm: () => true });
  expect([redone.status, names()]).toEqual(['done', 'abcd']);
  expect((await agent.call('redo_action', {})).status).toBe('stopped');
});

test.each([
  ['has no turns', undefined],
  ['is shared by sessions', 'one'],
])('where the saga %s, only the latest action is undone, and the model is told so', async (_name, session) => {
  const { agent, live, names } = await setUp();
  if (session) await live.turn();
  const { action } = await agent.call('run_plan', planOf('add:a'), { session });
  await agent.call('add', { name: 'b' }, { session });
  for (const callId of ['u', 'u'])
    expect(await agent.call('undo_last_turn', {}, { session, callId })).toMatchObject({
      status: 'undone',
      message: expect.stringMatching(/only the latest action.*1 earlier action can/),
      candidates: [{ step: action, tool: 'run_plan' }],
    });
  expect(names()).toBe('a');
});

test('"never mind" gives up an undo that met a conflict, and nothing else', async () => {
  const { agent, live, pages } = await setUp();
  const { action } = await agent.call('add', { name: 'a' });
  expect((await agent.call('keep_action', { id: action })).status).toBe('needs-attention');
  pages.a = 'edited';
  expect((await agent.call('undo_last_action', {})).next).toContain(`give ${action} to keep_action`);
  expect((await agent.call('keep_action', { id: action })).status).toBe('done');
  expect(await live.ledger()).toMatchObject({ status: 'running', decisions: [{ as: 'kept', by: 'bot' }] });
  expect(pages).toEqual({ a: 'edited' });
});

test('keep_action on a branch gives up each of its undos that met a conflict', async () => {
  const { agent, live, pages } = await setUp();
  const child = await live.child('helper');
  for (const name of 'ab') await child.call('add', { name });
  Object.assign(pages, { a: 'edited', b: 'edited' });
  for (const step of ['step-2', 'step-1']) await live.undo({ step });
  expect((await agent.call('keep_action', { id: child.id })).status).toBe('done');
  const { status, steps } = await live.ledger();
  expect([status, steps.map(({ state }) => state)]).toEqual(['running', ['kept', 'kept']]);
  expect(pages).toEqual({ a: 'edited', b: 'edited' });
});

test('a slow plan is in progress, and its outcome comes later', async () => {
  const { agent, told, names, slow } = await setUp();
  const timers = vi.spyOn(globalThis, 'setTimeout');
  onTestFinished(() => timers.mockRestore());
  const answer = agent.call('run_plan', planOf('add:a', 'slow:b'));
  await until(() => slow.finish);
  const [timeIsUp] = timers.mock.calls.find(([, millis]) => millis === 20_000);
  timeIsUp();
  const { status, action, next } = await answer;
  expect([status, next, names()]).toEqual(['in-progress', expect.stringContaining('Do not call it again'), 'a']);
  slow.finish();
  await until(() => told.length > 0);
  expect([told, names()]).toMatchObject([[{ action, status: 'done' }], 'ab']);
});

test('a plan that is a saga of its own is listed, is not run again by a resend, and can be undone', async () => {
  const { agent, live, takeback, names } = await setUp();
  const action = await startSeparatePlan(takeback, live, planOf('add:a'), 'c1');
  expect(await agent.call('run_plan', planOf('add:a'), { callId: 'c1' })).toMatchObject({ action, status: 'done' });
  expect((await agent.call('list_actions')).actions).toMatchObject([{ step: action, status: 'done' }]);
  expect([(await agent.call('undo_last_action', {})).status, names()]).toEqual(['undone', '']);
  expect((await live.ledger()).steps).toEqual([]);
});

/** Each makes new tools for each call, as a server without state does. `said` are the user's messages so far. */
const CALLERS = {
  ai: ({ config, options }, live, said, id, name, args) =>
    aiTools(live, config, options)[name].execute(args, {
      toolCallId: id,
      messages: said.map((content) => ({ role: 'user', content })),
    }),
  async langgraph({ config, options }, live, said, id, name, args) {
    const messages = [
      ...said.map((text) => new HumanMessage(text)),
      new AIMessage({ content: '', tool_calls: [{ id, name, args }] }),
    ];
    return JSON.parse(
      (await new ToolNode(langchainTools(live, config, options)).invoke({ messages })).messages[0].content,
    );
  },
};

test.each(Object.entries(CALLERS))('%s begins one turn for each user message', async (_name, caller) => {
  const place = await setUp();
  const { live, names } = place;
  const add = (said, name) => caller(place, live, said, `id-${name}`, 'add', { name });
  const titled = await live.turn('From the host');
  await add(['my password is hunter2'], 'a');
  await Promise.all(['b', 'c'].map((name) => add(['more', 'more'], name)));
  await add(['my password is hunter2'], 'a');
  await add(['more', 'more'], 'd');
  // A host that sends no history can send the same message twice.
  await add(['my password is hunter2'], 'e');
  const ledger = await live.ledger();
  expect(ledger.steps.map((step) => step.live.turn)).toEqual([titled.id, 'turn-2', 'turn-2', 'turn-2', 'turn-3']);
  expect(JSON.stringify(ledger)).not.toContain('hunter2');
  await caller(place, live, ['undo all that'], 'u1', 'undo_last_turn', {});
  await caller(place, live, ['and that'], 'u2', 'undo_last_turn', {});
  expect(names()).toBe('a');
});

test.each(
  Object.entries({
    ...CALLERS,
    async chat({ config, options }, live, _said, id, name, args) {
      const call = { id, function: { name, arguments: JSON.stringify(args) } };
      return JSON.parse((await chatTools(live, config, options).dispatch(call)).content);
    },
    anthropic: async ({ config, options }, live, _said, id, name, input) =>
      JSON.parse((await anthropicTools(live, config, options).dispatch({ id, name, input })).content),
  }),
)("%s takes a child's handle, and reaches nothing outside it", async (_name, caller) => {
  const place = await setUp();
  const { live, agent, names } = place;
  const child = await live.child('research', { agent: 'helper' });
  const call = (name, args = {}) => caller(place, child, ['Go.'], unique('id'), name, args);
  const { action } = await call('run_plan', planOf('add:b', 'add:c'));
  const outside = await agent.call('add', { name: 'a' });
  expect((await call('list_actions')).actions).toMatchObject([{ step: action, status: 'done' }]);
  expect((await call('undo_action', { id: outside.action })).status).toBe('not-undone');
  expect([(await call('undo_last_turn')).status, names()]).toEqual(['undone', 'a']);
  expect([(await call('redo_action')).status, names()]).toEqual(['done', 'abc']);
  expect((await agent.call('list_actions')).actions.at(-1)).toMatchObject({
    step: child.id,
    tool: 'child',
    status: 'done',
  });
  expect([(await agent.call('undo_action', { id: child.id })).status, names()]).toEqual(['undone', 'a']);
});
