// Ways in which a saga once could lie, repeat itself or stall.
import { randomUUID } from 'node:crypto';
import { defineTool, Unavailable, z } from 'takeback';
import { expect, inject, onTestFinished, test, vi } from 'vitest';
import { reaches, serve, unique, until } from '../support/harness.js';
import { held, plan, startProvider } from '../support/provider.js';

const by = { by: 'Ana', reason: 'on call' };

test('an approved call that waited for its lock is stopped by what has changed meanwhile', async () => {
  const provider = await startProvider({ keys: false });
  const slow = held();
  provider.fail('add a', slow);
  const refund = provider.tool('refund', {
    reversibility: 'irreversible',
    idempotency: 'none',
    resources: [unique('account')],
    guards: { once: () => provider.items.length > 0 && 'nothing is left to refund' },
  });
  const { takeback, ops } = await serve({ tools: [refund] });
  const [first, second] = await Promise.all(['refund:a', 'refund:b'].map((step) => takeback.start(plan(step))));
  const approve = async (saga) => ops.approve(saga.id, { gate: (await saga.wait()).gates[0].code, ...by });
  await approve(first);
  await slow.arrived;
  await approve(second);
  await reaches(second, ({ steps }) => steps[0].state === 'submitted');
  slow.release();

  expect(await second.wait()).toMatchObject({ status: 'undone', reason: expect.stringContaining('nothing is left') });
  expect(provider.record).toEqual(['add a']);
});

test('force covers the conflict that was seen, however often it is sent', async () => {
  const world = { a: 'old', b: 'old' };
  const set = defineTool({
    name: 'set',
    reversibility: 'compensable',
    snapshot: ({ args }) => world[args.name],
    run: ({ args }) => void (world[args.name] = 'new'),
    undo: ({ args, before }) => void (world[args.name] = before),
  });
  const { takeback, ops, handle } = await serve({ tools: [set] });
  const saga = await takeback.start(plan('set:a', 'set:b'));
  await saga.wait();
  Object.assign(world, { a: 'theirs', b: 'theirs' });
  await ops.undo(saga.id, by);
  await saga.wait();
  await Promise.allSettled([1, 2, 3].map(() => ops.undo(saga.id, { force: true, step: 'b', ...by })));
  expect((await saga.wait()).stuck.step).toBe('a');
  expect(world).toEqual({ a: 'theirs', b: 'old' });
  expect((await handle(saga.id).describe()).status.name).toBe('COMPLETED');
});

test.each([[undefined], [{ ID: 'oops' }]])(
  'an undo is not aimed by a result of %o that a person gave',
  async (result) => {
    const provider = await startProvider({ keys: false });
    provider.fail('add a', 'lose');
    const undo = (context) => provider.ask('remove', { ...context, args: context.result });
    const { takeback, ops } = await serve({
      tools: [provider.tool('add', { idempotency: 'none', output: z.object({ name: z.string() }), undo })],
    });
    const saga = await takeback.start(plan('add:a'));
    await saga.wait();
    await ops.resolve(saga.id, { as: 'happened', result, ...by });
    await saga.wait();
    await ops.undo(saga.id, by);
    expect((await saga.wait()).stuck).toMatchObject({
      cause: 'undo-failed',
      discrepancy: expect.stringContaining('was not sent'),
    });
    await ops.resolve(saga.id, { as: 'happened', result: { name: 'a' }, ...by });
    expect((await saga.wait()).status).toBe('undone');
    expect(provider.record).toEqual(['add a', 'remove a']);
  },
);

test('an undo that is told to come back in a month names a person instead', async () => {
  const provider = await startProvider();
  provider.fail('add b', 400);
  const undo = () => Promise.reject(new Unavailable('rate limited', { retryAfter: '30d' }));
  const { takeback } = await serve({ tools: [provider.tool('add', { undo })] });
  expect((await (await takeback.start(plan('add:a', 'add:b'))).wait()).stuck.cause).toBe('undo-failed');
  expect(provider.items).toEqual(['a']);
});

test('a history page of over 4 MiB is read', async () => {
  const big = defineTool({ name: 'big', reversibility: 'read', run: () => 'x'.repeat(16_000) });
  const { takeback, handle } = await serve({
    tools: [big, defineTool({ name: 'gate', reversibility: 'irreversible', run() {} })],
  });
  const saga = await takeback.start(plan('big:a', 'gate:b'));
  await saga.wait();
  for (let count = 0; count < 4; count++) await handle(saga.id).signal('noise', 'x'.repeat(1_500_000));
  expect((await saga.wait()).ignored).toHaveLength(4);
});

async function atGate(options) {
  const provider = await startProvider({ keys: false });
  const tools = [
    provider.tool('add', { idempotency: 'none' }),
    provider.tool('send', { reversibility: 'irreversible' }),
  ];
  const served = await serve({ tools });
  const workflowId = unique('plain');
  const { workflow, workflowService } = served.takeback.temporal;
  await workflow.start('takebackPlan', {
    workflowId,
    taskQueue: served.taskQueue,
    args: [plan('add:a', 'add:b', 'add:c', 'add:d', 'send:e', 'send:f')],
    ...options,
  });
  const saga = served.takeback.get(workflowId);
  const execution = { namespace: inject('temporal').namespace, workflowExecution: { workflowId } };
  return { ...served, provider, saga, workflowService, execution };
}

test('a signal whose data cannot be decoded is ignored', async () => {
  const { saga, workflowService, execution } = await atGate();
  await saga.wait();
  const payloads = [{ metadata: { encoding: Buffer.from('json/plain') }, data: Buffer.from('{gate: ABC}') }];
  await workflowService.signalWorkflowExecution({ ...execution, signalName: 'approve', input: { payloads } });
  expect(await saga.wait()).toMatchObject({ status: 'awaiting-approval', ignored: [{ signal: 'approve' }] });
});

test('a retry policy on the workflow repeats nothing, also after continue-as-new', async () => {
  vi.stubEnv('TAKEBACK_HISTORY_EVENTS', '20');
  onTestFinished(() => vi.unstubAllEnvs());
  const { saga, provider, handle } = await atGate({
    workflowRunTimeout: '8s',
    retry: { initialInterval: 10, maximumAttempts: 2 },
  });
  await until(async () => (await handle(saga.id).describe()).status.name === 'COMPLETED');
  const ledger = await saga.ledger();
  expect(ledger.status).toBe('abandoned');
  expect(provider.record).toEqual([...new Set(provider.record)]);
  expect(ledger.remaining.map(({ step }) => step)).toEqual(expect.arrayContaining(provider.items));
});

test('a reset that reapplies no Update parks the saga all the same', async () => {
  const { saga, ops, handle, workflowService, execution, provider } = await atGate();
  await ops.approve(saga.id, { gate: (await saga.wait()).gates[0].code, ...by });
  await saga.wait();
  const { events } = await handle(saga.id).fetchHistory();
  const accepted = events.findIndex((event) => event.workflowExecutionUpdateAcceptedEventAttributes);
  const task = events.slice(0, accepted).findLast((event) => event.workflowTaskCompletedEventAttributes);
  const UPDATES = 2;
  await workflowService.resetWorkflowExecution({
    ...execution,
    workflowTaskFinishEventId: task.eventId,
    requestId: randomUUID(),
    resetReapplyExcludeTypes: [UPDATES],
  });
  expect((await saga.wait()).stuck.cause).toBe('reset');
  expect(provider.record).toHaveLength(5);
});
