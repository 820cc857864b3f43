import { expect, test } from 'vitest';
import { until } from '../../support/harness.js';
import { by, openShop } from '../../support/live/shop-on-temporal.js';

const stepsOf = (actions) => actions.map(({ step }) => step);

test('"undo that" takes the latest effect, passing over reads and failures, and then the one before', async () => {
  const { live, write, read } = await openShop();
  await write('home', 'one');
  await write('home', 'two');
  await live.call('read', { name: 'home' });
  await write('home', 'rude');
  expect(stepsOf(await live.undoable())).toEqual(['step-2', 'step-1']);
  expect((await live.undo({ dryRun: true })).message).toBe('This would restore the home page.');
  expect(read('home')).toBe('two');

  expect(await live.undo()).toMatchObject({
    undone: [{ step: 'step-2' }],
    kept: [],
    candidates: [],
    message: 'Undone: restore the home page.',
  });
  expect(read('home')).toBe('one');
  await live.undo();
  expect(read('home')).toBe(null);
  expect((await live.undo()).message).toBe('Nothing was undone: there is nothing to undo.');
});

test('an operator undoes an open saga, and it stays open', async () => {
  const { live, ops, write, read, put } = await openShop();
  await write('home', 'one');
  put('home', 'theirs');
  await ops.undo(live.id, { force: true, ...by });
  await until(() => read('home') === null);
  expect((await write('home', 'two')).state).toBe('confirmed');
});
