import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { states, unique, until } from '../../support/harness.js';
import { plan, startProvider } from '../../support/provider.js';
import { inMemory } from '../../support/in-memory.js';

const by = { by: 'Ana', reason: 'checked the dashboard' };

/** A provider without keys, and the tool `add` with `contract(provider)` laid over it. */
async function setUp(contract = () => ({}), { keys = false, ...config } = {}) {
  const provider = await startProvider({ keys });
  const tools = [provider.tool('add', { idempotency: keys ? 'key' : 'none', ...contract(provider) })];
  const served = await inMemory({ tools, ...config });
  return { provider, ...served, start: (...steps) => served.takeback.start(plan(...steps)) };
}

describe('an unanswered call', () => {
  test('is sent again only once an empty lookup counts', async () => {
    const { provider, start } = await setUp(({ lookup }) => ({ lookup, timeout: '1s', settleWithin: '500ms' }));
    provider.fail('add a', 500);
    const [{ attempts, state }] = (await (await start('add:a')).wait()).steps;
    expect([state, attempts[0].ruledOut]).toEqual(['confirmed', 'check']);
    expect(Date.parse(attempts[1].startedAt)).toBeGreaterThanOrEqual(Date.parse(attempts[0].notAfter) + 500);
    expect(provider.record).toEqual(['add a']);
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

describe('calls without idempotency', () => {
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
