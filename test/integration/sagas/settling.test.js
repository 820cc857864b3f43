import { describe, expect, test } from 'vitest';
import { serve, unique, until } from '../../support/harness.js';
import { held, plan, startProvider } from '../../support/provider.js';

/** A provider without keys, and the tool `add` with `contract(provider)` laid over it. */
async function setUp(contract = () => ({}), { keys = false, ...config } = {}) {
  const provider = await startProvider({ keys });
  const tools = [provider.tool('add', { idempotency: keys ? 'key' : 'none', ...contract(provider) })];
  const served = await serve({ tools, ...config });
  return { provider, ...served, start: (...steps) => served.takeback.start(plan(...steps)) };
}

describe('an unanswered call', () => {
  test('is found by lookup, and not sent again', async () => {
    const { provider, start } = await setUp(({ lookup }) => ({ lookup }));
    provider.fail('add a', 'lose');
    const ledger = await (await start('add:a')).wait();
    expect(ledger).toMatchObject({
      status: 'completed',
      steps: [{ result: { name: 'a' }, checks: [{ answer: 'found' }] }],
    });
    expect(provider.requests).toHaveLength(1);
  });

  test('that times out and lands late is undone after it lands', async () => {
    const { provider, start } = await setUp(({ lookup }) => ({ lookup, timeout: '1s', settleWithin: '1m' }));
    const late = held();
    provider.fail('add b', late);
    const saga = await start('add:a', 'add:b');
    await late.arrived;
    await saga.cancel();
    await until(async () => (await saga.ledger()).steps[1].checks.some(({ answer }) => answer === 'absent'));
    expect(provider.record).toEqual(['add a']);
    late.release();
    expect((await saga.wait()).status).toBe('undone');
    expect(provider.record).toEqual(['add a', 'add b', 'remove b', 'remove a']);
  });
});

describe('a tool on a queue of its own', () => {
  test('is reported when that queue has no worker, and the saga unwinds', async () => {
    const provider = await startProvider();
    const [taskQueue, queue] = [unique('queue'), unique('nobody')];
    const tools = [provider.tool('add'), provider.tool('far', { queue })];
    const { takeback } = await serve({ tools, taskQueue, queueTimeout: '3s' }, { queues: [taskQueue] });
    const ledger = await (await takeback.start(plan('add:a', 'far:b'))).wait();
    expect(ledger).toMatchObject({
      status: 'undone',
      reason: expect.stringContaining(`no worker took it from task queue "${queue}"`),
    });
    expect(provider.record).toEqual(['add a', 'remove a']);
  });
});

describe('calls without idempotency', () => {
  test('take turns on a resource across sagas and workers, whatever order they name them in', async () => {
    const [x, y] = [unique('x'), unique('y')];
    const world = { count: 0, inside: 0, most: 0 };
    const provider = await startProvider();
    const bump = provider.tool('bump', {
      idempotency: 'none',
      resources: ({ args }) => (args.name === 'a' ? [x, y] : [y, x]),
      async run(context) {
        world.most = Math.max(world.most, ++world.inside);
        const read = world.count;
        await provider.ask('add', context);
        world.count = read + 1;
        world.inside--;
      },
    });
    const config = { tools: [bump], taskQueue: unique('queue') };
    const [{ takeback }] = await Promise.all([serve(config), serve(config)]);
    const sagas = await Promise.all([...'ababab'].map((name) => takeback.start(plan(`bump:${name}`))));
    for (const saga of sagas) expect((await saga.wait()).status).toBe('completed');
    expect(world).toEqual({ count: 6, inside: 0, most: 1 });
  });
});
