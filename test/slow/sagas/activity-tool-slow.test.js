// An activity that is still running when something else happens to its saga.
import { writeFileSync } from 'node:fs';
import { ApplicationFailure } from '@temporalio/common';
import { activityTool, Refused } from 'takeback';
import { expect, inject, test } from 'vitest';
import { newStock, reserving, warehouse } from '../../support/activities/stock.js';
import { open, reaches, serve, until } from '../../support/harness.js';
import { inMemory } from '../../support/in-memory.js';

const by = 'Ana';
const onError = (error) => (error.type === 'OutOfStock' ? new Refused(error.message) : undefined);
const isDeferred = ({ steps }) => steps[0]?.attempts.at(-1)?.deferred;

async function running(fields, wait, start = serve) {
  const stock = newStock();
  const config = { tools: [activityTool({ ...stock.fields, onError, ...fields })] };
  const opened = await start(config);
  await warehouse({ ...inject('temporal'), ...stock });
  const saga = await opened.takeback.start(reserving({ sku: 'a', wait }));
  const token = Buffer.from(await until(() => stock.held()[0]), 'base64');
  return { ...opened, config, stock, saga, token, go: () => writeFileSync(`${stock.file}.go`, '') };
}

test.each([
  ['OutOfStock', 'failed'],
  ['Crashed', 'submitted'],
])('a deferred activity that fails with %s leaves its step %s, at once', async (type, state) => {
  const { takeback, saga, token, stock } = await running({ timeout: '2h' }, 'token');
  await reaches(saga, isDeferred);
  await takeback.temporal.activity.fail(token, ApplicationFailure.nonRetryable('no', type));
  const { steps } = await reaches(saga, ({ stuck, steps }) => stuck ?? steps[0].state === 'failed');
  expect([steps[0].state, steps[0].attempts.length, stock.world()]).toEqual([state, 1, ['reserve a']]);
});

test('after a terminate, the undo waits for the activity', async () => {
  const { takeback, ops, handle, saga, stock, go } = await running({}, 'before');
  await handle(saga.id).terminate();
  await ops.undo(saga.id, { by });
  await reaches(takeback.get(saga.id), ({ steps }) => steps[0].checks.length > 0);
  expect(stock.world()).toEqual([]);
  go();
  expect((await takeback.get(saga.id).wait()).steps[0].state).toBe('undone');
  expect(stock.world()).toEqual(['reserve a', 'release a']);
});

test('a worker that is stopping still reads the state that its call left', async () => {
  const { takeback, config, taskQueue, saga, go } = await running({ snapshotActivity: 'count' }, 'before', open);
  const stopped = takeback.disconnect();
  const next = await serve({ tools: [], taskQueue: `${taskQueue}-other` });
  go();
  await stopped;
  await serve({ ...config, taskQueue });
  expect((await next.takeback.get(saga.id).wait()).steps[0]).toMatchObject({ state: 'confirmed', before: 0, after: 1 });
});

test('in memory, a deferred activity that fails is ruled out by a lookup, and sent again', async () => {
  const [world, failing] = [[], []];
  const fields = { timeout: '2h', resources: ['stock'], lookupActivity: 'find', settleWithin: '10s' };
  const activities = {
    reserve: () => (failing.length > 0 ? world.push('reserve') : new Promise((_, reject) => failing.push(reject))),
    find: () => null,
  };
  const { takeback } = await inMemory({ tools: [activityTool({ ...newStock().fields, ...fields })] }, { activities });
  const saga = await takeback.start(reserving({}));
  await takeback.advance('1h');
  failing[0](new Error('500'));
  await takeback.advance('1m');
  expect([(await saga.ledger()).status, world]).toEqual(['completed', ['reserve']]);
  const other = await takeback.start(reserving({}));
  expect((await other.wait()).steps[0].attempts).toMatchObject([{ outcome: 'ok' }]);
});

test('in memory, a slow call and a slow undo are deferred, and keep their lock until they end', async () => {
  const [world, waiting] = [[], []];
  const slowly = (line) => (args) =>
    args.slow ? new Promise((resolve) => waiting.push(() => resolve(world.push(line)))) : world.push('other');
  const tool = activityTool({ ...newStock().fields, timeout: '2h', resources: ['stock'] });
  const activities = { reserve: slowly('reserve'), release: slowly('release') };
  const { takeback, ops } = await inMemory({ tools: [tool] }, { activities });
  const saga = await takeback.start(reserving({ slow: true }));
  await takeback.advance('1h');
  expect(isDeferred(await saga.ledger())).toBeTruthy();
  const other = await takeback.start(reserving({}));
  await takeback.advance('1m');
  waiting.shift()();
  expect([(await other.wait()).status, world]).toEqual(['completed', ['reserve', 'other']]);

  await ops.undo(saga.id, { by });
  await takeback.advance('1h');
  expect((await saga.ledger()).steps[0].state).toBe('undoing');
  waiting.shift()();
  await takeback.advance('1s');
  expect([(await saga.wait()).status, world]).toEqual(['undone', ['reserve', 'other', 'release']]);
});
