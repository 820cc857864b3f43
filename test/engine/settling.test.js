import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { serve, states, unique, until } from '../support/harness.js';
import { held, plan, startProvider } from '../support/provider.js';

const by = { by: 'Ana', reason: 'checked the dashboard' };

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

  test('is sent again only once an empty lookup counts', async () => {
    const { provider, start } = await setUp(({ lookup }) => ({ lookup, timeout: '1s', settleWithin: '500ms' }));
    provider.fail('add a', 500);
    const [{ attempts, state }] = (await (await start('add:a')).wait()).steps;
    expect([state, attempts[0].ruledOut]).toEqual(['confirmed', 'check']);
    expect(Date.parse(attempts[1].startedAt)).toBeGreaterThanOrEqual(Date.parse(attempts[0].notAfter) + 500);
    expect(provider.record).toEqual(['add a']);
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

  test('is never ruled out by a lookup without settleWithin', async () => {
    const { provider, start } = await setUp(({ lookup }) => ({ lookup }));
    provider.fail('add a', 500);
    const { stuck } = await (await start('add:a')).wait();
    expect(stuck).toMatchObject({ cause: 'unknown-outcome', advice: expect.stringContaining('settleWithin') });
    expect(provider.requests).toHaveLength(1);
  });

  test('is not cleared by a refusal of the resend', async () => {
    const { provider, start } = await setUp(undefined, { keys: true });
    provider.fail('add a', 'lose', 401);
    const ledger = await (await start('add:a')).wait();
    expect(ledger).toMatchObject({ status: 'stuck', remaining: [{ step: 'a', certain: false }] });
    expect(provider.items).toEqual(['a']);
  });

  test('is never resent once the provider has forgotten the key', async () => {
    const { provider, start } = await setUp(() => ({ keyLifetime: '1200ms' }), { keys: true });
    provider.fail('add a', async (commit) => {
      commit();
      await sleep(1200);
      provider.answers.clear();
      return 500;
    });
    expect((await (await start('add:a')).wait()).stuck.cause).toBe('unknown-outcome');
    expect(provider.requests).toHaveLength(1);
  });

  test.each([
    ['happened', 'lose', 'completed', ['add a', 'add b', 'add c']],
    ['not-happened', 500, 'undone', ['add a', 'remove a']],
    ['skipped', 500, 'completed', ['add a', 'add c']],
    ['kept', 'lose', 'partly-undone', ['add a', 'add b', 'remove a']],
  ])('with no way to settle it waits for a person, who resolves it as %s', async (as, fault, status, record) => {
    const { provider, start, ops } = await setUp(() => ({ owner: 'payments' }));
    provider.fail('add b', fault);
    const saga = await start('add:a', 'add:b', 'add:c');
    const parked = await saga.wait();
    expect(parked.stuck).toMatchObject({ cause: 'unknown-outcome', step: 'b', owner: 'payments', owed: ['a'] });
    expect(states(parked)).toEqual(['confirmed', 'submitted', 'pending']);
    await until(async () => (await ops.stuck()).some(({ id }) => id === saga.id));

    await expect(ops.resolve(saga.id, { as, step: 'a', ...by })).rejects.toThrow(/stuck on b/);
    await ops.resolve(saga.id, { as, ...by });
    expect(await saga.wait()).toMatchObject({ status, decisions: [{ action: 'resolve', as, step: 'b', ...by }] });
    expect(provider.record).toEqual(record);
  });

  test("with onUnknown: 'undo' is undone without a result, and listed as remaining", async () => {
    const { provider, start } = await setUp(() => ({ onUnknown: 'undo', timeout: '1s' }));
    provider.fail('add b', 'lose');
    const ledger = await (await start('add:a', 'add:b')).wait();
    expect(ledger).toMatchObject({ status: 'partly-undone', remaining: [{ step: 'b', certain: false }] });
    expect(provider.record).toEqual(['add a', 'add b', 'remove b', 'remove a']);
  });
});

describe('a result that cannot be stored', () => {
  const cycle = {};
  cycle.self = cycle;
  test.each([
    ['more than 64 MiB', 'x'.repeat(2 ** 26)],
    ['a BigInt', { id: 1n }],
    ['a cycle', cycle],
  ])('(%s) is one effect, with an honest account of its undo', async (_name, value) => {
    const { provider, start, ops } = await setUp(({ ask }) => ({
      run: (context) => ask('add', context).then(() => value),
    }));
    provider.fail('add b', 400);
    const saga = await start('add:a', 'add:b');
    const ledger = await saga.wait();
    expect(ledger.steps[0]).toMatchObject({ state: 'confirmed', resultLost: expect.stringMatching(/its result is/) });
    expect(ledger.stuck).toMatchObject({ cause: 'undo-failed', step: 'a' });
    expect(provider.record).toEqual(['add a']);

    await ops.resolve(saga.id, { as: 'happened', result: { id: 'item-1' }, ...by });
    expect((await saga.wait()).status).toBe('undone');
    expect(provider.items).toEqual([]);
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

  test('wait while an unanswered one can still land, and no longer', async () => {
    const resource = unique('x');
    const { provider, start } = await setUp(() => ({ resources: [resource], timeout: '500ms' }), {
      queueTimeout: '1m',
    });
    provider.fail('add a', 500);
    const [first] = (await (await start('add:a')).wait()).steps[0].attempts;
    const second = await (await start('add:b')).wait();
    expect(second.status).toBe('completed');
    expect(Date.parse(second.steps[0].attempts.at(-1).endedAt)).toBeGreaterThan(Date.parse(first.notAfter));
  });
});
