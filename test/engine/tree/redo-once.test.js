// A redo never doubles an effect, writes over a change, or brings back what an operator took away.
import { expect, test } from 'vitest';
import { until } from '../../support/harness.js';
import { by, openShop } from '../../support/live/shop.js';
import { add, whenIt } from '../../support/tree/support.js';

test('a call that was made again, undone and redone is not redone a second time', async () => {
  const { live, provider } = await openShop();
  for (let round = 0; round < 2; round++) {
    await live.call('add', { name: 'a' });
    await live.undo();
  }
  await live.redo();
  expect([(await live.redo()).message, provider.items]).toEqual([expect.stringContaining('made again'), ['a']]);
});

test('two calls that were alike from the start are both redone', async () => {
  const { live, provider } = await openShop();
  for (let count = 0; count < 2; count++) await live.call('add', { name: 'a' });
  for (let count = 0; count < 2; count++) await live.undo();
  for (let count = 0; count < 2; count++) await live.redo();
  expect(provider.items).toEqual(['a', 'a']);
});

const asCall = (live) => live.call('add', { name: 'a' });
const asPlan = (live) => live.plan([add('a')]);

test.each([
  ['a plan that was run again', asPlan, asPlan],
  ['a plan whose step was made as a call', asPlan, asCall],
  ['a call that a plan has made again', asCall, asPlan],
])('%s is not redone', async (_, first, second) => {
  const { live, provider } = await openShop();
  await first(live);
  await live.undo();
  await second(live);
  expect([(await live.redo()).message, provider.items]).toEqual([expect.stringContaining('made again'), ['a']]);
});

test.each([1, 2])('a redo of %i steps that an operator has undone stays undone', async (count) => {
  const { live, ops, provider } = await openShop();
  for (const name of 'ab'.slice(0, count)) await live.call('add', { name });
  await live.undo({ all: true });
  await live.redo();
  await ops.undo(live.id, by);
  await until(async () => (await live.ledger()).steps.every(({ state }) => state === 'undone'));
  expect([(await live.redo()).status, provider.items]).toEqual(['not-redone', []]);
});

test('no part is redone of a redo that an operator has cancelled', async () => {
  const { live, ops, takeback, provider } = await openShop();
  await live.call('add', { name: 'a' });
  await live.call('careful', { name: 'home', text: '1' });
  await live.undo({ all: true });
  const { plan } = await live.redo();
  await ops.cancel(plan, by);
  await whenIt(takeback, plan, 'undone');
  expect([(await live.redo()).status, provider.items]).toEqual(['not-redone', []]);
});

test('a change since the undo is seen after a redo that was dropped at its gate', async () => {
  const { live, put, read } = await openShop();
  await live.confirm((await live.call('careful', { name: 'home', text: 'mine' })).gate.code);
  await live.undo();
  await live.redo();
  await live.undo();
  put('home', 'theirs');
  expect([(await live.redo()).message, read('home')]).toEqual([expect.stringContaining('changed since'), 'theirs']);
});

test("a redo's plan never takes the id of a child", async () => {
  const { live, provider } = await openShop();
  const child = await live.child('redo-3');
  for (const name of 'ab') await live.call('add', { name });
  await live.undo({ all: true });
  await live.redo();
  expect([(await child.undo()).undone, provider.items]).toEqual([[], ['a', 'b']]);
});
