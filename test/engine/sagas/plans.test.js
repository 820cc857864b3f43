import { defineTool, Refused, Unavailable, z } from 'takeback';
import { describe, expect, test } from 'vitest';
import { states } from '../../support/harness.js';
import { plan, startProvider } from '../../support/provider.js';
import { inMemory } from '../../support/in-memory.js';

describe('a plan', () => {
  test('unwinds last-in-first-out when a step is refused', async () => {
    const provider = await startProvider();
    provider.fail('add c', 402);
    const { takeback } = await inMemory({ tools: [provider.tool('add')] });
    const ledger = await (await takeback.start(plan('add:a', 'add:b', 'add:c', 'add:d'))).wait();

    expect(ledger).toMatchObject({ status: 'undone', reason: 'c (add): HTTP 402', remaining: [] });
    expect(states(ledger)).toEqual(['undone', 'undone', 'failed', 'pending']);
    expect(provider.record).toEqual(['add a', 'add b', 'remove b', 'remove a']);
    expect(new Set(provider.requests.map(({ key }) => key)).size).toBe(5);
  });

  test('retries with the same key and the same bytes', async () => {
    const provider = await startProvider();
    provider.fail('add a', 429, 'lose');
    const { takeback } = await inMemory({ tools: [provider.tool('add')] });
    const ledger = await (await takeback.start(plan('add:a'))).wait();

    expect(ledger.steps[0].attempts.map(({ outcome }) => outcome)).toEqual(['unavailable', 'unknown', 'ok']);
    expect(provider.requests).toEqual(Array(3).fill(provider.requests[0]));
    expect(provider.requests[0].key).toMatch(/^[\w-]{1,64}$/);
    expect(provider.record).toEqual(['add a']);
  });

  test('fails a step whose retries are spent, as `onError` reads the errors', async () => {
    const provider = await startProvider();
    provider.fail('add b', 503, 503, 503);
    const onError = (error) => (error.status === 503 ? new Unavailable('down') : undefined);
    const { takeback } = await inMemory({ tools: [provider.tool('add', { idempotency: 'none', onError })] });
    const ledger = await (await takeback.start(plan('add:a', 'add:b'))).wait();

    expect(ledger).toMatchObject({ status: 'undone', reason: 'b (add): down (3 attempts)' });
    expect(provider.record).toEqual(['add a', 'remove a']);
  });

  test('is stopped by a guard before the call, and rolled back by a postcondition after it', async () => {
    const provider = await startProvider();
    const guards = { 'not b': ({ args }) => args.name === 'b' && 'b is forbidden' };
    const postconditions = {
      'not c': ({ result }) => result.name === 'c' && 'c came out wrong',
      fragile: ({ result }) => result.name === 'd' && result.no.such,
    };
    const { takeback } = await inMemory({ tools: [provider.tool('add', { guards, postconditions })] });
    const run = async (...steps) => (await takeback.start(plan(...steps))).wait();

    expect(await run('add:a', 'add:b')).toMatchObject({
      status: 'undone',
      reason: 'b (add): guard "not b": b is forbidden',
    });
    expect(await run('add:c', 'add:a')).toMatchObject({
      status: 'undone',
      reason: 'c (add): postcondition "not c": c came out wrong',
    });
    expect((await run('add:d')).steps[0]).toMatchObject({
      state: 'undone',
      result: { name: 'd' },
      reason: expect.stringContaining('could not be checked'),
    });
    expect(provider.record).toEqual(['add a', 'remove a', 'add c', 'remove c', 'add d', 'remove d']);
  });

  test('takes its tier from the call where the tool says so, and never undoes a read', async () => {
    const provider = await startProvider();
    let reads = 0;
    const flaky = defineTool({
      name: 'read',
      reversibility: 'read',
      retry: { initial: 1 },
      run: () => (++reads < 3 ? Promise.reject(new Error('flaky')) : new Date(0)),
    });
    const chosen = provider.tool('add', {
      reversibility: ({ args }) => (args.name === 'big' ? 'irreversible' : 'staged'),
    });
    const { takeback } = await inMemory({ tools: [flaky, chosen] });
    const saga = await takeback.start(plan('read:r', 'add:small', 'add:big'));
    expect((await saga.wait()).gates).toMatchObject([{ step: 'big', tier: 2, rejectionUndoes: ['small'] }]);
    await saga.cancel();
    const ledger = await saga.wait();

    expect(states(ledger)).toEqual(['confirmed', 'undone', 'pending']);
    expect(ledger.steps[0].result).toBe('1970-01-01T00:00:00.000Z');
    expect(provider.items).toEqual([]);
  });
});

describe('a bad plan', () => {
  test('is refused whole, before its first effect', async () => {
    const provider = await startProvider();
    const { takeback } = await inMemory({ tools: [provider.tool('add')] });
    const steps = [...plan('add:a').steps, { tool: 'addd' }, { tool: 'add', args: { name: [] } }];
    const ledger = await (await takeback.start({ steps })).wait();

    expect(ledger.status).toBe('invalid');
    expect(ledger.faults.map(({ path }) => path)).toEqual(['steps[1].tool', 'steps[2].args.name']);
    expect(provider.requests).toEqual([]);
  });

  test('whose reference finds nothing at run time stops there, and unwinds', async () => {
    const provider = await startProvider();
    const strict = defineTool({
      name: 'no',
      input: z.object({ id: z.string() }),
      reversibility: 'read',
      run: () => Promise.reject(new Refused('called')),
    });
    const { takeback } = await inMemory({ tools: [provider.tool('add'), strict] });
    const ledger = await (
      await takeback.start([...plan('add:a').steps, { tool: 'no', args: { id: { $from: 'a.missing' } } }])
    ).wait();

    expect(ledger).toMatchObject({ status: 'undone', reason: expect.stringContaining('missing') });
    expect(ledger.steps[1].attempts).toEqual([]);
    expect(provider.items).toEqual([]);
  });
});
