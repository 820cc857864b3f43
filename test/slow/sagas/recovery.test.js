import { randomUUID } from 'node:crypto';
import { NativeConnection, Worker } from '@temporalio/worker';
import { connect } from 'takeback/client';
import { operator } from 'takeback/operator';
import { describe, expect, inject, onTestFinished, test, vi } from 'vitest';
import { open, serve, states, unique, until } from '../../support/harness.js';
import { held, plan, startProvider } from '../../support/provider.js';

const by = { by: 'Ana', reason: 'on call' };

/** The provider has no keys, so anything sent twice shows in its record. */
async function setUp(contract = () => ({})) {
  const provider = await startProvider({ keys: false });
  const tools = [
    provider.tool('add', { idempotency: 'none', ...contract(provider) }),
    provider.tool('send', { idempotency: 'none', reversibility: 'irreversible' }),
  ];
  const served = await serve({ tools });
  const agent = unique('agent');
  return { provider, ...served, agent, start: (...steps) => served.takeback.start(plan(...steps), { agent }) };
}

describe('a finished plan', () => {
  test('is undone in parts, by any number of requests at once, and stays one saga', async () => {
    const { provider, start, ops, takeback, agent } = await setUp();
    const saga = await start('add:a', 'add:b', 'add:c');
    await saga.wait();
    expect(await ops.previewUndo(saga.id, { to: 'b' })).toMatchObject({
      undo: [{ step: 'c' }, { step: 'b' }],
      kept: [{ step: 'a' }],
    });
    expect(provider.items).toHaveLength(3);

    await ops.undo(saga.id, { to: 'c', ...by });
    expect(await saga.wait()).toMatchObject({ status: 'partly-undone', remaining: [{ step: 'a' }, { step: 'b' }] });
    await Promise.all([1, 2, 3, 4].map(() => ops.undo(saga.id, by)));
    expect((await saga.wait()).status).toBe('undone');
    expect((await ops.undo(saga.id, by)).status).toBe('undone');
    expect(provider.record).toEqual(['add a', 'add b', 'add c', 'remove c', 'remove b', 'remove a']);
    await until(async () => (await takeback.list({ agent }))[0]?.status === 'undone');
    expect(await takeback.list({ agent })).toHaveLength(1);
    expect((await takeback.list({ status: 'completed', agent })).map(({ id }) => id)).not.toContain(saga.id);
  });
});

describe('a terminated saga', () => {
  test('is abandoned with both effects listed, and undo unwinds them', async () => {
    const { provider, start, ops, handle, takeback } = await setUp();
    const saga = await start('add:a', 'add:b', 'send:c');
    await saga.wait();
    await handle(saga.id).terminate('by mistake');
    expect(await saga.wait()).toMatchObject({
      status: 'abandoned',
      gates: [],
      remaining: [{ step: 'a' }, { step: 'b' }],
    });
    await until(async () => (await takeback.list({ status: 'abandoned' })).some(({ id }) => id === saga.id));

    await ops.undo(saga.id, by);
    expect(states(await saga.wait())).toEqual(['undone', 'undone', 'pending']);
    expect(provider.record).toEqual(['add a', 'add b', 'remove b', 'remove a']);
  });

  test('settles the call that was in flight without resending it, also when its recovery is terminated too', async () => {
    const { provider, start, ops, handle, takeback } = await setUp(({ lookup, items }) => ({
      idempotency: 'key',
      lookup,
      verifyUndo: ({ args }) => !items.includes(args.name),
    }));
    const [call, undo] = [held(), held()];
    provider.fail('add b', call);
    provider.fail('remove a', undo);
    const saga = await start('add:a', 'add:b');
    await call.arrived;
    await handle(saga.id).terminate();
    expect((await saga.ledger()).remaining).toMatchObject([{ certain: true }, { certain: false }]);
    call.release();
    await until(() => provider.items.length === 2);

    await ops.undo(saga.id, by);
    await undo.arrived;
    const query = `WorkflowId STARTS_WITH '${saga.id}~'`;
    const followUp = await until(
      async () => (await takeback.temporal.workflow.list({ query })[Symbol.asyncIterator]().next()).value,
    );
    await handle(followUp.workflowId).terminate();
    expect(await saga.ledger()).toMatchObject({ status: 'abandoned', remaining: [{ step: 'a', certain: false }] });
    undo.release();
    await ops.undo(saga.id, by);
    expect((await saga.wait()).status).toBe('undone');
    expect(provider.requests.filter(({ op }) => op === 'add')).toHaveLength(2);
    expect(provider.items).toEqual([]);
  });

  test('is recovered although its workflow was stalled', async () => {
    const provider = await startProvider();
    const config = {
      tools: [provider.tool('add'), provider.tool('send', { reversibility: 'irreversible' })],
      taskQueue: unique('queue'),
    };
    const first = await open(config);
    const { id } = await first.takeback.start(plan('add:a', 'send:b'));
    await first.takeback.get(id).wait();
    await first.takeback.disconnect();

    const connection = await NativeConnection.connect(inject('temporal'));
    const workflowsPath = new URL('./broken-workflow.js', import.meta.url).pathname;
    const broken = await Worker.create({ connection, taskQueue: config.taskQueue, workflowsPath });
    const client = await connect(inject('temporal'));
    onTestFinished(() => client.disconnect());
    await broken.runUntil(async () => {
      await client.temporal.workflow.getHandle(id).signal('cancel');
      await expect(client.get(id).wait()).rejects.toMatchObject({ code: 'stalled' });
      await client.temporal.workflow.getHandle(id).terminate();
    });
    await connection.close();

    await serve(config);
    await operator(client).undo(id, by);
    expect((await client.get(id).wait()).status).toBe('undone');
    expect(provider.record).toEqual(['add a', 'remove a']);
  });
});

describe('a reset', () => {
  /** Resets to the `nth` completed workflow task of the workflow's first run. */
  async function reset({ takeback, handle }, id, nth) {
    const runId = (await handle(id).describe()).raw.workflowExecutionInfo.firstRunId;
    const { events } = await takeback.temporal.workflow.getHandle(id, runId).fetchHistory();
    await takeback.temporal.workflowService.resetWorkflowExecution({
      namespace: inject('temporal').namespace,
      workflowExecution: { workflowId: id, runId },
      workflowTaskFinishEventId: events.filter((event) => event.workflowTaskCompletedEventAttributes).at(nth).eventId,
      requestId: randomUUID(),
    });
  }

  test.each([0, 1, 2, -1])('to task %i of a completed saga repeats nothing, and can be closed', async (nth) => {
    const served = await setUp();
    const { provider, start, ops, handle } = served;
    const saga = await start('add:a', 'send:b', 'add:c');
    await handle(saga.id).signal('approve', { gate: (await saga.wait()).gates[0].code });
    await saga.wait();
    await reset(served, saga.id, nth);

    const parked = await saga.wait();
    expect([parked.stuck.cause, states(parked)]).toEqual(['reset', ['confirmed', 'confirmed', 'confirmed']]);
    await expect(ops.retry(saga.id, by)).rejects.toMatchObject({ code: 'refused' });
    await ops.resolve(saga.id, { as: 'kept', ...by });
    expect((await saga.wait()).status).toBe('completed');
    expect(provider.record).toEqual(['add a', 'add b', 'add c']);
  });

  test('made twice, with an undo between, undoes nothing twice', async () => {
    const served = await setUp();
    const { provider, start, ops } = served;
    const saga = await start('add:a', 'add:b');
    await saga.wait();
    await reset(served, saga.id, 1);
    await ops.undo(saga.id, { to: 'b', ...by });
    await saga.wait();
    await reset(served, saga.id, 1);
    expect(states(await saga.wait())).toEqual(['confirmed', 'undone']);
    await ops.undo(saga.id, by);
    expect((await saga.wait()).status).toBe('undone');
    expect(provider.record).toEqual(['add a', 'add b', 'remove b', 'remove a']);
  });

  test('of a plan that a follow-up has undone yields to that follow-up', async () => {
    const served = await setUp();
    const { provider, start, ops, handle } = served;
    const saga = await start('add:a');
    await saga.wait();
    await ops.undo(saga.id, by);
    await saga.wait();
    await reset(served, saga.id, 0);
    expect(await handle(saga.id).result()).toEqual({ continuedIn: expect.stringContaining(saga.id) });
    expect((await saga.ledger()).status).toBe('undone');
    expect(provider.record).toEqual(['add a', 'remove a']);
  });
});

describe('continue-as-new', () => {
  test('loses nothing of a long plan, a long retry loop, an open gate or a large ledger', async () => {
    vi.stubEnv('TAKEBACK_HISTORY_EVENTS', '40');
    onTestFinished(() => vi.unstubAllEnvs());
    const { provider, start, ops, handle } = await setUp(({ ask }) => ({
      retry: { attempts: 20, initial: 0 },
      run: async (context) => ({ ...(await ask('add', context)), padding: 'é'.repeat(8000) }),
    }));
    // Each result is just small enough to stay in the ledger, and together they are more than one page of it.
    const names = ['a', 'b', ...Array.from({ length: 68 }, (_, index) => `n${index}`)];
    provider.fail('add b', ...Array(15).fill(429));
    const saga = await start(...names.map((name) => `add:${name}`), 'send:z');
    const [gate] = (await saga.wait()).gates;
    const { runId } = await handle(saga.id).describe();
    for (let count = 0; count < 50; count++) await handle(saga.id).signal('noise');
    await until(async () => (await handle(saga.id).describe()).runId !== runId);
    await handle(saga.id).signal(`reject send (${gate.code})`, { by: 'Ana' });

    const ledger = await saga.wait();
    expect(ledger).toMatchObject({ status: 'undone', ignored: { length: 50 } });
    expect(ledger.steps[1].attempts).toHaveLength(16);
    expect(new Set(ledger.steps[1].attempts.map(({ key }) => key)).size).toBe(1);
    expect(ledger.steps.slice(0, -1).map(({ result }) => result.padding.length)).toEqual(names.map(() => 8000));
    const { events } = await handle(saga.id).fetchHistory();
    const scheduled = events.map((event) => event.activityTaskScheduledEventAttributes?.activityType.name);
    expect(scheduled.filter((name) => name === 'takeback:load').length).toBeGreaterThan(1);
    expect(provider.record).toEqual([
      ...names.map((name) => `add ${name}`),
      ...names.toReversed().map((name) => `remove ${name}`),
    ]);
    expect((await ops.previewUndo(saga.id)).undo).toEqual([]);
  });
});

test('with no worker, the ledger can be read, and waiting or deciding says what is missing', async () => {
  const client = await connect({ ...inject('temporal'), taskQueue: unique('nobody') });
  onTestFinished(() => client.disconnect());
  const saga = await client.start(plan('add:a'));
  expect((await saga.ledger()).status).toBe('running');
  await expect(saga.wait({ timeout: 50 })).rejects.toMatchObject({ code: 'timeout' });
  await Promise.all(
    [saga.wait(), saga.cancel()].map((request) => expect(request).rejects.toMatchObject({ code: 'no-worker' })),
  );
  await expect(client.get("no 'such' \\ saga").ledger()).rejects.toMatchObject({ code: 'not-found' });
  await client.temporal.workflow.getHandle(saga.id).terminate();
});
