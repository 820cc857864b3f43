// Ways in which a saga once could lie, repeat itself or stall.
import { randomUUID } from 'node:crypto';
import { defineTool } from 'takeback';
import { expect, inject, onTestFinished, test, vi } from 'vitest';
import { serve, unique, until } from '../../support/harness.js';
import { plan, startProvider } from '../../support/provider.js';

const by = { by: 'Ana', reason: 'on call' };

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
