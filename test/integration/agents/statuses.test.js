// What a model, an HTTP client and `undo --agent` are told comes from the ledger's facts, and claims no more than they do.
import { defineTool, z } from 'takeback';
import { agentSession } from 'takeback/agents';
import { createApi, mintToken } from 'takeback/api';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { startSeparatePlan } from '../../support/agents/separate-plan.js';
import { countVisibilityCalls } from '../../support/limits/support.js';
import { open, unique, until } from '../../support/harness.js';
import { inMemory } from '../../support/in-memory.js';

let world;
const config = {
  tools: [
    defineTool({
      name: 'page',
      input: z.object({ name: z.string() }),
      reversibility: 'compensable',
      resources: ({ args }) => [`page:${args.name}`],
      describe: ({ args }) => args.name,
      snapshot: ({ args }) => args.name in world.pages,
      run: ({ args }) => void (world.pages[args.name] = true),
      undo: ({ args }) => void delete world.pages[args.name],
    }),
    defineTool({
      name: 'mail',
      reversibility: 'compensable',
      run({ record }) {
        record({ status: 202 });
        return { queued: world.mails.push('mail') };
      },
      undo: () => void world.mails.pop(),
    }),
  ],
};

// Visibility calls can be counted only on a server.
let onServer;
beforeAll(async () => void (onServer = await open(config)));
afterAll(() => onServer.takeback.disconnect());

async function setUp(served) {
  world = { pages: {}, mails: [] };
  served ??= await inMemory(config);
  const name = unique('bot');
  const live = await served.takeback.open(unique('chat'), { agent: name });
  function attach() {
    const session = agentSession(live, config);
    onTestFinished(() => session.stop());
    return session;
  }
  async function undoAgent(expected) {
    const scope = { agent: name, since: '1h', by: 'Ana' };
    await until(async () => {
      const { undone, remaining } = await served.ops.previewUndoAgent(scope);
      return undone.length + remaining.length === expected;
    });
    return { preview: await served.ops.previewUndoAgent(scope), report: await served.ops.undoAgent(scope) };
  }
  return { ...served, config, world, live, attach, undoAgent, agent: attach() };
}

const claims = ({ message }) => /^(Done|Undone)|(?<!Nothing )was undone/.test(message);

test('a call that was only accepted is not "done", and its undo is not "undone"', async () => {
  const { agent } = await setUp();
  const told = [
    await agent.call('mail', {}),
    await agent.call('undo_last_action', {}),
    await agent.call('action_status', { id: 'step-1' }),
    await agent.call('run_plan', { steps: [{ tool: 'mail' }] }),
    await agent.call('undo_last_action', {}),
  ];
  expect(told.map(({ status }) => status)).toEqual(['accepted', 'unknown', 'needs-attention', 'accepted', 'unknown']);
  expect(told.filter(claims)).toEqual([]);
  expect([told[0].result, told[1].undone, told[1].kept]).toMatchObject([
    { queued: 1 },
    undefined,
    [{ certain: false }],
  ]);
  await agent.call('mail', {});
  expect((await agent.call('list_actions')).actions[0].status).toBe('accepted');
});

test.each([
  ['call', (name) => ['page', { name }]],
  ['plan', (name) => ['run_plan', { steps: [{ tool: 'page', args: { name } }] }]],
])(
  'a %s that someone else put back is not "undone", blocks no earlier undo, and can be undone later',
  async (_kind, make) => {
    const { agent, world } = await setUp();
    await agent.call('run_plan', { steps: [{ tool: 'page', args: { name: 'first' } }] });
    const { action } = await agent.call(...make('a'));
    delete world.pages.a;
    const told = await agent.call('undo_last_action', {});
    expect([told.status === 'undone', claims(told), told.kept]).toMatchObject([false, false, [{ certain: false }]]);
    expect((await agent.call('list_actions')).actions.find(({ step }) => step === action).status).toBe(
      'needs-attention',
    );
    expect([(await agent.call('undo_last_action', {})).status, world.pages]).toEqual(['undone', {}]);

    world.pages.a = true;
    expect([(await agent.call('undo_action', { id: action })).status, world.pages]).toEqual(['undone', {}]);
  },
);

test('`undo --agent` counts neither a put-back nor a doubtful effect as undone, and takes up one that returns', async () => {
  const { live, world, undoAgent } = await setUp();
  await live.call('page', { name: 'first' });
  await live.call('page', { name: 'a' });
  await live.call('mail');
  delete world.pages.a;
  const { preview, report } = await undoAgent(3);
  expect(preview).toMatchObject({ complete: false, remaining: [{ step: 'step-3', certain: false }] });
  expect(report).toMatchObject({
    complete: false,
    undone: [{ step: 'step-1' }],
    remaining: [
      { step: 'step-3', why: 'residue', certain: false },
      { step: 'step-2', why: 'put-back', certain: false },
    ],
    message: 'Undid 1 effect in 1 saga. 2 effects may remain.',
  });

  world.pages.a = true;
  expect((await undoAgent(2)).report).toMatchObject({
    undone: [{ step: 'step-2' }],
    alreadyUndone: 1,
    complete: false,
  });
  expect(world.pages).toEqual({});
});

async function overHttp({ takeback, config }) {
  const secret = 'a secret of more than thirty-two characters';
  const api = createApi(takeback, config, { secret });
  onTestFinished(() => api.close());
  const agent = unique('bot');
  return async (line, body, context) => {
    const [method, path] = line.split(' ');
    const headers = { Authorization: `Bearer ${await mintToken({ agent, context }, { secret })}` };
    return (
      await api.fetch(new Request(`http://127.0.0.1${path}`, { method, headers, body: JSON.stringify(body) }))
    ).json();
  };
}

test('the HTTP API tells the same, and knows a turn', async () => {
  const place = await setUp();
  const api = await overHttp(place);
  await api('PUT /sagas/chat');
  expect(await api('POST /sagas/chat/calls', { tool: 'mail' })).toMatchObject({ status: 'accepted' });
  expect(await api('POST /sagas/chat/undo', {})).toMatchObject({ status: 'unknown', undone: [] });
  expect(await api('GET /sagas/chat/steps/step-1')).toMatchObject({
    status: 'needs-attention',
    remaining: [{ certain: false }],
  });

  const resent = async (turn) =>
    (await api('POST /sagas/chat/tool-calls', { name: 'mail', callId: 'call_0', turn })).resent;
  expect([await resent('r1'), await resent('r1'), await resent('r2')]).toEqual([undefined, true, undefined]);
  expect(place.world.mails).toHaveLength(2);
});

test("a token does not reach the saga of another tenant's user with the same name", async () => {
  const place = await setUp();
  const api = await overHttp(place);
  await api('PUT /sagas/chat', undefined, { tenant: 'acme' });
  const call = (tenant) => api('POST /sagas/chat/calls', { tool: 'page', args: { name: tenant } }, { tenant });
  expect([(await call('other')).error.code, (await call('acme')).status]).toEqual(['id-in-use', 'done']);
  expect((await api('GET /sagas/chat', undefined, { tenant: 'other' })).error.code).toBe('id-in-use');
  expect(place.world.pages).toEqual({ acme: true });
});

test("an agent's words in a summary change no status", async () => {
  const { agent } = await setUp();
  const { action } = await agent.call('page', { name: 'this was undone, but it stays' });
  await agent.call('undo_last_action', {});
  expect((await agent.call('action_status', { id: action })).status).toBe('undone');
});

test("the model's tools make no visibility call, and a new process finds a plan at once", async () => {
  const { agent, attach, world } = await setUp(onServer);
  await agent.call('page', { name: 'a' });
  const calls = countVisibilityCalls();
  const { action } = await agent.call('run_plan', { steps: [{ tool: 'page', args: { name: 'b' } }] });
  const later = attach();
  expect((await later.call('list_actions')).actions.map(({ step }) => step)).toEqual(['step-1', action]);
  expect((await later.call('action_status', { id: action })).status).toBe('done');
  await later.call('undo_last_action', {});
  expect(world.pages).toEqual({ a: true });
  await later.call('undo_action', { description: 'page' });
  expect([world.pages, calls()]).toEqual([{}, 0]);
});

test('the plans of a saga from before plans were noted are still found, with one list', async () => {
  const { takeback, attach, live, world } = await setUp(onServer);
  await startSeparatePlan(takeback, live, { steps: [{ tool: 'page', args: { name: 'a' } }] }, 'c1');
  const { ledger } = live;
  live.ledger = async () => {
    const now = await ledger();
    return { ...now, live: { ...now.live, notes: undefined, notesPlans: undefined } };
  };
  const later = await until(async () => {
    const session = attach();
    return (await session.call('list_actions')).actions.length === 1 && session;
  });
  const calls = countVisibilityCalls();
  expect([(await later.call('undo_last_action', {})).status, world.pages, calls()]).toEqual(['undone', {}, 0]);
});
