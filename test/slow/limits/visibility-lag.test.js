// Temporal's list lags behind its histories: by about a second, and by much more when the server is busy.
import { randomUUID } from 'node:crypto';
import { WorkflowClient } from '@temporalio/client';
import { expect, inject, onTestFinished, test, vi } from 'vitest';
import { serve, states, unique } from '../../support/harness.js';
import { plan, startProvider } from '../../support/provider.js';

const by = { by: 'ana' };

/** Until the returned function is called, no list or count in this process finds anything. */
function lag() {
  const list = vi.spyOn(WorkflowClient.prototype, 'list').mockImplementation(async function* () {});
  const count = vi.spyOn(WorkflowClient.prototype, 'count').mockResolvedValue({ count: 0, groups: [] });
  const end = () => [list, count].forEach((spy) => spy.mockRestore());
  onTestFinished(end);
  return { count, end };
}

test('each of three resets knows what was undone since the one before', async () => {
  const provider = await startProvider();
  const { takeback, ops, handle } = await serve({ tools: [provider.tool('add')] });
  const saga = await takeback.start(plan('add:a', 'add:b', 'add:c'));
  await saga.wait();
  const first = handle(saga.id);
  const [{ runId }, { events }] = [await first.describe(), await first.fetchHistory()];
  const reset = () =>
    takeback.temporal.workflowService.resetWorkflowExecution({
      namespace: inject('temporal').namespace,
      workflowExecution: { workflowId: saga.id, runId },
      workflowTaskFinishEventId: events.filter((event) => event.workflowTaskCompletedEventAttributes)[1].eventId,
      requestId: randomUUID(),
    });

  lag();
  for (const to of ['c', 'b']) {
    await reset();
    await ops.undo(saga.id, { to, ...by });
    await saga.wait();
  }
  await reset();
  expect(states(await saga.wait())).toEqual(['confirmed', 'undone', 'undone']);
  await ops.undo(saga.id, by);
  expect((await saga.wait()).status).toBe('undone');
  expect(provider.record).toEqual(['add a', 'add b', 'add c', 'remove c', 'remove b', 'remove a']);
});

test("undoing an agent's work waits for the list, and is not complete if the list stays behind", async () => {
  const provider = await startProvider();
  const { takeback, ops } = await serve({ tools: [provider.tool('add')] });
  const scope = { agent: unique('bot'), since: '1h' };
  await (await takeback.open(unique('chat'), { agent: scope.agent })).call('add', { name: 'a' });

  const { count, end } = lag();
  expect(await ops.previewUndoAgent(scope)).toMatchObject({ complete: false, gaps: [expect.stringMatching(/behind/)] });
  count.mockClear();
  const undoing = ops.undoAgent({ ...scope, ...by });
  await expect.poll(() => count.mock.calls.length, { timeout: 40_000 }).toBeGreaterThan(1);
  end();
  expect([(await undoing).complete, provider.items]).toEqual([true, []]);
});
