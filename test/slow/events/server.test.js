import { randomUUID } from 'node:crypto';
import { expect, inject, onTestFinished, test, vi } from 'vitest';
import { all, lines, listenTo, outcomes } from '../../support/events.js';
import { openShop } from '../../support/live/shop-on-temporal.js';

test('on a server, none is lost or repeated across continue-as-new, a reopening and a reset', async () => {
  vi.stubEnv('TAKEBACK_HISTORY_EVENTS', '40');
  onTestFinished(() => vi.unstubAllEnvs());
  const { live, takeback, provider } = await openShop();
  const page = listenTo(live);
  const names = ['a', 'b', 'c', 'd', 'e', 'f'];
  for (const name of names) await live.call('add', { name });
  await live.close();
  await page.ended;
  const { runId, raw } = await takeback.temporal.workflow.getHandle(live.id).describe();
  expect(runId).not.toBe(raw.workflowExecutionInfo.firstRunId);
  expect(outcomes(page.seen)).toEqual([...names.map((_, n) => `step-${n + 1} done`), 'saga completed']);

  const again = await takeback.open(live.id, { agent: 'bot' });
  const later = listenTo(again, { after: page.seen.at(-1).id });
  await again.undo();
  await later.sees('undo undone');
  expect(provider.items).toEqual(names.slice(0, -1));

  const { workflowId, firstRunId } = await takeback[Symbol.for('takeback.link')].backend.locate(live.id);
  const { events: history } = await takeback.temporal.workflow.getHandle(workflowId, firstRunId).fetchHistory();
  await takeback.temporal.workflowService.resetWorkflowExecution({
    namespace: inject('temporal').namespace,
    workflowExecution: { workflowId, runId: firstRunId },
    workflowTaskFinishEventId: history.find((event) => event.workflowTaskCompletedEventAttributes).eventId,
    requestId: randomUUID(),
  });
  await later.sees('saga stuck');
  expect(outcomes(later.seen).filter((line) => !line.startsWith('saga'))).toEqual(['step-6 undone', 'undo undone']);

  const events = [...page.seen, ...later.seen];
  const untilStuck = async function* (after) {
    for await (const event of live.events({ after })) {
      yield event;
      if (lines([event])[0] === 'saga stuck') return;
    }
  };
  expect(await all(untilStuck())).toEqual(events);
  for (let index = 0; index < events.length - 1; index += 6)
    expect(await all(untilStuck(events[index].id))).toEqual(events.slice(index + 1));
});
