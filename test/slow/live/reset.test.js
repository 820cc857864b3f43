import { randomUUID } from 'node:crypto';
import { expect, inject, test } from 'vitest';
import { serve, unique } from '../../support/harness.js';
import { startProvider } from '../../support/provider.js';

test.each([0, 2, -1])(
  'a live saga that is reset to workflow task %i repeats nothing, and is undone',
  async (task) => {
    const provider = await startProvider({ keys: false });
    const { takeback, ops, handle } = await serve({ tools: [provider.tool('add', { idempotency: 'none' })] });
    const live = await takeback.open(unique('chat'), { agent: 'bot' });
    for (const name of 'ab') await live.call('add', { name });

    const { events } = await handle(live.id).fetchHistory();
    await takeback.temporal.workflowService.resetWorkflowExecution({
      namespace: inject('temporal').namespace,
      workflowExecution: { workflowId: live.id, runId: (await handle(live.id).describe()).runId },
      workflowTaskFinishEventId: events.filter((event) => event.workflowTaskCompletedEventAttributes).at(task).eventId,
      requestId: randomUUID(),
    });
    expect(await live.ledger()).toMatchObject({ status: 'stuck', stuck: { cause: 'reset' } });

    await ops.undo(live.id, { by: 'Ana' });
    expect((await takeback.get(live.id).wait({ until: 'end' })).status).toBe('undone');
    expect(provider.record).toEqual(['add a', 'add b', 'remove b', 'remove a']);
  },
  40_000,
);
