import { defineTool } from 'takeback';
import { expect, test } from 'vitest';
import { all, linkOf, listenTo, outcomes } from '../../support/events.js';
import { inMemory } from '../../support/in-memory.js';
import { add } from '../../support/tree/support.js';

test('none is lost or repeated across new runs, the archive, and a close and reopen', async () => {
  const items = new Set();
  const [run, undo] = [({ args }) => void items.add(args.name), ({ args }) => void items.delete(args.name)];
  const { takeback } = await inMemory({
    tools: [defineTool({ name: 'add', reversibility: 'compensable', run, undo })],
  });
  const live = await takeback.open('chat', { agent: 'bot' });
  const page = listenTo(live);
  await live.turn('Many');
  await live.plan({ goal: 'Early', steps: [add('p')] });
  for (let n = 0; n < 350; n++) await live.call('add', { name: `n${n}` });
  const { backend } = linkOf(takeback);
  expect((await (await backend.readRun(await backend.locate(live.id))).sagaLedger()).live.archive).toBeDefined();
  await live.close();
  await page.ended;
  const again = await takeback.open(live.id, { agent: 'bot' });
  await again.undo({ all: true });
  await again.close();
  const events = [...page.seen, ...(await all(live.events({ after: page.seen.at(-1).id })))];

  expect(items.size).toBe(0);
  const expected = Array.from({ length: 351 }, (_, n) => `step-${n + 1}`);
  expect(outcomes(events).filter((line) => !line.startsWith('saga'))).toEqual([
    'turn Many',
    ...expected.flatMap((step, n) => [`${step} done`, ...(n === 0 ? ['branch Early completed'] : [])]),
    ...expected.toReversed().map((step) => `${step} undone`),
    'branch Early undone',
    'undo undone',
  ]);
  expect(await all(live.events())).toEqual(events);
  for (let index = 0; index < events.length; index += 199)
    expect(await all(live.events({ after: events[index].id }))).toEqual(events.slice(index + 1));

  // Retention deletes the first run.
  const { readRun } = backend;
  const { firstRunId } = await backend.describe(live.id);
  backend.readRun = (run) => readRun(run.runId === firstRunId ? { ...run, runId: 'gone' } : run);
  const [gap, ...rest] = await all(live.events());
  expect(gap.type).toBe('gap');
  expect(rest).toEqual(events.slice(-rest.length));
  expect(await all(live.events({ after: gap.id }))).toEqual(rest);
});
