import { defineTool, Refused, Unavailable, z } from 'takeback';
import { describe, expect, test } from 'vitest';
import { serve, states, unique, until } from '../support/harness.js';
import { held, plan, startProvider } from '../support/provider.js';

describe('a plan', () => {
  test('runs its steps in order, and passes results on by reference', async () => {
    const provider = await startProvider();
    const { takeback, handle } = await serve({ tools: [provider.tool('add')] });
    const steps = [...plan('add:a').steps, { tool: 'add', args: { name: { $join: ['after ', { $from: 'a.id' }] } } }];
    const saga = await takeback.start({ steps }, { agent: 'bot', user: 'u1', context: { tenant: 't' } });
    const ledger = await saga.wait();

    expect(ledger).toMatchObject({
      status: 'completed',
      agent: 'bot',
      user: 'u1',
      context: { tenant: 't' },
      remaining: [],
    });
    expect(ledger.steps[0].attempts).toMatchObject([{ outcome: 'ok', requestId: 'req-1', status: 200 }]);
    expect(provider.record).toEqual(['add a', 'add after item-1']);
    expect(await handle(saga.id).result()).toEqual(ledger);
  });

  test('unwinds last-in-first-out when a step is refused', async () => {
    const provider = await startProvider();
    provider.fail('add c', 402);
    const { takeback } = await serve({ tools: [provider.tool('add')] });
    const ledger = await (await takeback.start(plan('add:a', 'add:b', 'add:c', 'add:d'))).wait();

    expect(ledger).toMatchObject({ status: 'undone', reason: 'c (add): HTTP 402', remaining: [] });
    expect(states(ledger)).toEqual(['undone', 'undone', 'failed', 'pending']);
    expect(provider.record).toEqual(['add a', 'add b', 'remove b', 'remove a']);
    expect(new Set(provider.requests.map(({ key }) => key)).size).toBe(5);
  });

  test('has the compensation in history before the effect starts', async () => {
    const provider = await startProvider();
    const request = held();
    provider.fail('add a', request);
    const { takeback, handle } = await serve({
      tools: [provider.tool('add', { snapshot: () => [...provider.items] })],
    });
    const saga = await takeback.start(plan('add:a'));
    await request.arrived;

    const { events } = await handle(saga.id).fetchHistory();
    const scheduled = events.find(
      (event) => event.activityTaskScheduledEventAttributes,
    ).activityTaskScheduledEventAttributes;
    const [step] = (await saga.ledger()).steps;
    expect(scheduled.activityType.name).toBe('add');
    expect(JSON.parse(Buffer.from(scheduled.input.payloads[0].data))).toMatchObject({
      before: [],
      key: step.key,
      otherKey: `${step.key}_undo`,
    });
    expect(step.state).toBe('submitted');
    expect(provider.record).toEqual([]);
    request.release();
    expect((await saga.wait()).status).toBe('completed');
  });

  test('retries with the same key and the same bytes', async () => {
    const provider = await startProvider();
    provider.fail('add a', 429, 'lose');
    const { takeback } = await serve({ tools: [provider.tool('add')] });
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
    const { takeback } = await serve({ tools: [provider.tool('add', { idempotency: 'none', onError })] });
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
    const { takeback } = await serve({ tools: [provider.tool('add', { guards, postconditions })] });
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

  test('cancelled during step 3, and again during the unwind, undoes 3, 2 and 1 once each', async () => {
    const provider = await startProvider({ keys: false });
    const [call, undo] = [held(), held()];
    provider.fail('add c', call);
    provider.fail('remove b', undo);
    const { takeback, handle } = await serve({ tools: [provider.tool('add', { idempotency: 'none' })] });
    const saga = await takeback.start(plan('add:a', 'add:b', 'add:c', 'add:d'));
    await call.arrived;
    await handle(saga.id).cancel();
    await until(async () => (await saga.ledger()).status === 'unwinding');
    call.release();
    await undo.arrived;
    await handle(saga.id).cancel();
    await saga.cancel({ by: 'Ana' });
    undo.release();

    expect(states(await saga.wait())).toEqual(['undone', 'undone', 'undone', 'pending']);
    expect(provider.record).toEqual(['add a', 'add b', 'add c', 'remove c', 'remove b', 'remove a']);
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
    const { takeback } = await serve({ tools: [flaky, chosen] });
    const saga = await takeback.start(plan('read:r', 'add:small', 'add:big'));
    expect((await saga.wait()).gates).toMatchObject([{ step: 'big', tier: 2, rejectionUndoes: ['small'] }]);
    await saga.cancel();
    const ledger = await saga.wait();

    expect(states(ledger)).toEqual(['confirmed', 'undone', 'pending']);
    expect(ledger.steps[0].result).toBe('1970-01-01T00:00:00.000Z');
    expect(provider.items).toEqual([]);
  });

  test('with an id runs once, and no other plan can take that id', async () => {
    const provider = await startProvider();
    const { takeback } = await serve({ tools: [provider.tool('add')] });
    const id = unique("it's");
    const sagas = await Promise.all([1, 2, 3].map(() => takeback.start({ id, ...plan('add:a') })));
    await sagas[0].wait();
    const again = await takeback.start(`steps: [{ args: { name: a }, tool: add, id: a }]\nid: ${id}`);

    expect(sagas.filter(({ attached }) => !attached)).toHaveLength(1);
    expect(await again.wait()).toMatchObject({ id, status: 'completed' });
    await expect(takeback.start({ id, ...plan('add:b') })).rejects.toMatchObject({ code: 'id-in-use' });
    expect(provider.record).toEqual(['add a']);
  });
});

describe('a bad plan', () => {
  test('is refused whole, before its first effect', async () => {
    const provider = await startProvider();
    const { takeback } = await serve({ tools: [provider.tool('add')] });
    const steps = [...plan('add:a').steps, { tool: 'addd' }, { tool: 'add', args: { name: [] } }];
    const ledger = await (await takeback.start({ steps })).wait();

    expect(ledger.status).toBe('invalid');
    expect(ledger.faults.map(({ path }) => path)).toEqual(['steps[1].tool', 'steps[2].args.name']);
    expect(provider.requests).toEqual([]);
  });

  test.each([[null], [42], [undefined]])('of %s from a plain Temporal client ends invalid at once', async (value) => {
    const { takeback, taskQueue } = await serve({
      tools: [defineTool({ name: 'x', reversibility: 'read', run() {} })],
    });
    const options = { workflowId: unique('plain'), taskQueue, args: value === undefined ? [] : [value] };
    expect(await takeback.temporal.workflow.execute('takebackPlan', options)).toMatchObject({ status: 'invalid' });
    expect((await takeback.get(options.workflowId).ledger()).faults).toHaveLength(1);
  });

  test('whose reference finds nothing at run time stops there, and unwinds', async () => {
    const provider = await startProvider();
    const strict = defineTool({
      name: 'no',
      input: z.object({ id: z.string() }),
      reversibility: 'read',
      run: () => Promise.reject(new Refused('called')),
    });
    const { takeback } = await serve({ tools: [provider.tool('add'), strict] });
    const ledger = await (
      await takeback.start([...plan('add:a').steps, { tool: 'no', args: { id: { $from: 'a.missing' } } }])
    ).wait();

    expect(ledger).toMatchObject({ status: 'undone', reason: expect.stringContaining('missing') });
    expect(ledger.steps[1].attempts).toEqual([]);
    expect(provider.items).toEqual([]);
  });
});
