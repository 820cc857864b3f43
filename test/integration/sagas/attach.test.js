// Which starts of a plan with no id share a saga.
import { connect } from 'takeback/client';
import { expect, inject, onTestFinished, test } from 'vitest';
import { startApi } from '../../support/api/client.js';
import { serve } from '../../support/harness.js';

const plan = [{ tool: 'pay' }, { tool: 'send' }];

/** The plan pays, then waits at a gate. */
async function setUp(target) {
  const paid = [];
  const tools = [
    { name: 'pay', reversibility: 'compensable', target, run: ({ saga }) => void paid.push(saga), undo() {} },
    { name: 'send', reversibility: 'irreversible', run() {} },
  ];
  const { takeback, taskQueue } = await serve({ tools });
  async function client() {
    const { address, namespace } = inject('temporal');
    const other = await connect({ address, namespace, taskQueue });
    onTestFinished(() => other.disconnect());
    return other;
  }
  return { takeback, taskQueue, tools, client, paid };
}

test('clients that start the same plan at the same moment share one saga, until it has ended', async () => {
  const { client, paid } = await setUp();
  async function race() {
    const clients = await Promise.all([client(), client(), client()]);
    const sagas = await Promise.all(clients.map((each) => each.start(plan)));
    expect(new Set(sagas.map(({ id }) => id)).size).toBe(1);
    expect(sagas.map(({ attached }) => attached).sort()).toEqual([false, true, true]);
    await sagas[0].wait();
    await sagas[0].cancel();
    return (await sagas[0].wait({ until: 'end' })).id;
  }
  const ids = [await race(), await race()];
  expect([paid, new Set(ids).size]).toEqual([ids, 2]);
});

test('one client that starts a plan three times runs it three times', async () => {
  const { takeback, paid } = await setUp();
  const sagas = await Promise.all([1, 2, 3].map(() => takeback.start(plan)));
  await Promise.all(sagas.map((saga) => saga.wait()));
  expect([new Set(paid).size, sagas.some(({ attached }) => attached)]).toEqual([3, false]);
});

test('another user or context is another plan, and another trace is not', async () => {
  const { client } = await setUp();
  const attaches = async (options) => (await (await client()).start(plan, options)).attached;
  const trace = (digit) => `00-${digit.repeat(32)}-${digit.repeat(16)}-01`;
  expect(await attaches({ user: 'ana', traceparent: trace('1') })).toBe(false);
  expect(await attaches({ user: 'ana', traceparent: trace('2') })).toBe(true);
  expect(await attaches({ user: 'bo' })).toBe(false);
  expect(await attaches({ user: 'ana', context: { tenant: 'acme' } })).toBe(false);
});

test('the same plan for another target is another plan', async () => {
  const { takeback, taskQueue, tools } = await setUp('bank A');
  await takeback.start(plan);
  const other = await serve({ taskQueue, tools: [{ ...tools[0], target: 'bank B' }, tools[1]] });
  expect((await other.takeback.start(plan)).attached).toBe(false);
});

test('a POST of a plan that is sent again attaches, and says so', async () => {
  const { api, provider } = await startApi();
  const steps = ['add', 'send'].map((tool) => ({ tool, args: { name: tool } }));
  const first = await api('POST /plans?wait=30', { steps });
  expect(first).not.toHaveProperty('attached');
  expect(await api('POST /plans?wait=30', { steps })).toMatchObject({ id: first.id, attached: true });
  expect(provider.items).toEqual(['add']);
});
