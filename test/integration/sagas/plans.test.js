import { defineTool } from 'takeback';
import { describe, expect, test } from 'vitest';
import { serve, states, unique, until } from '../../support/harness.js';
import { held, plan, startProvider } from '../../support/provider.js';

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
  test.each([[null], [42], [undefined]])('of %s from a plain Temporal client ends invalid at once', async (value) => {
    const { takeback, taskQueue } = await serve({
      tools: [defineTool({ name: 'x', reversibility: 'read', run() {} })],
    });
    const options = { workflowId: unique('plain'), taskQueue, args: value === undefined ? [] : [value] };
    expect(await takeback.temporal.workflow.execute('takebackPlan', options)).toMatchObject({ status: 'invalid' });
    expect((await takeback.get(options.workflowId).ledger()).faults).toHaveLength(1);
  });
});
