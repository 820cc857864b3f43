import { ServiceError, WorkflowNotFoundError } from '@temporalio/client';
import { connect } from 'takeback/client';
import { expect, inject, onTestFinished, test, vi } from 'vitest';
import { serve, unique, until } from '../../support/harness.js';
import { startProvider } from '../../support/provider.js';

const { address, namespace } = inject('temporal');

test("a call is sent again while Temporal refuses Updates because the saga's first task keeps failing", async () => {
  const taskQueue = unique('queue');
  const takeback = await connect({ address, namespace, taskQueue });
  onTestFinished(() => takeback.disconnect());
  const live = await takeback.open(unique('chat'));
  // To the server, this is a worker that is too busy to finish the task.
  const service = takeback.temporal.workflowService;
  const poll = () => service.pollWorkflowTaskQueue({ namespace, taskQueue: { name: taskQueue }, identity: 'busy' });
  for (let times = 0; times < 2; times++) {
    const { taskToken } = await takeback.temporal.withDeadline(Date.now() + 30_000, poll);
    await service.respondWorkflowTaskFailed({ namespace, taskToken });
  }
  const described = () => takeback.temporal.workflow.getHandle(live.id).describe();
  await until(async () => (await described()).raw.pendingWorkflowTask?.attempt >= 3);

  const updates = vi.spyOn(service, 'updateWorkflowExecution');
  const called = live.call('add', { name: 'a' });
  await until(() => updates.mock.settledResults.some(({ value }) => value?.code === 9));
  const provider = await startProvider();
  await serve({ tools: [provider.tool('add')], taskQueue });
  expect([(await called).state, provider.items]).toEqual(['confirmed', ['a']]);
});

test('24 sagas that are opened and called at once on a cold worker all get their answers', async () => {
  const provider = await startProvider();
  const { takeback } = await serve({ tools: [provider.tool('add')] });
  const names = Array.from({ length: 24 }, () => unique('chat'));
  const steps = await Promise.all(names.map(async (name) => (await takeback.open(name)).call('add', { name })));
  expect(steps.map(({ state }) => state)).toEqual(names.map(() => 'confirmed'));
  expect(provider.items.toSorted()).toEqual(names.toSorted());
});

const fromServer = (code) => new ServiceError('Failed', { cause: Object.assign(new Error('why'), { code }) });

test.each([
  ...[1, 2, 4, 8, 9, 10, 13, 14].map((status) => ['no-server', fromServer(status)]),
  ['usage', fromServer(3)],
  ['not-found', new WorkflowNotFoundError('gone', 'id')],
  ['internal', new TypeError('unexpected')],
])('an error of Temporal reaches the caller with a code: %s (%#)', async (code, cause) => {
  const takeback = await connect({ address, namespace });
  onTestFinished(() => takeback.disconnect());
  vi.spyOn(takeback.temporal.workflow, 'start').mockRejectedValue(cause);
  await expect(takeback.open(unique('chat'))).rejects.toMatchObject({ name: 'TakebackError', code, cause });
});
