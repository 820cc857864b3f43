import { expect, test } from 'vitest';
import { until } from '../../support/harness.js';
import { held } from '../../support/provider.js';
import { by, openShop } from '../../support/live/shop.js';

const stepsOf = (actions) => actions.map(({ step }) => step);

test('"undo that" waits for a call that is still on its way', async () => {
  const { live, write, read, provider } = await openShop();
  const slow = held();
  provider.fail('add a', slow);
  await write('home', 'one');
  const call = live.call('add', { name: 'a' });
  await slow.arrived;
  const undo = live.undo();
  await until(async () => (await live.ledger()).live.undos.length === 1);
  slow.release();
  await call;
  expect(stepsOf((await undo).undone)).toEqual(['step-2']);
  expect([provider.record, read('home')]).toEqual([['add a', 'remove a'], 'one']);
});

test('an irreversible latest effect is named with its correction, and nothing else is undone', async () => {
  const { live, write, read } = await openShop({ config: { waivers: { mail: 'send' } } });
  await write('home', 'one');
  await live.call('send', { name: 'mail' });
  expect(await live.undo()).toMatchObject({
    undone: [],
    kept: [{ step: 'step-2', correction: 'add' }],
    message: 'Nothing was undone: the step to add mail stays, as it cannot be taken back, though add can correct it.',
  });
  expect(read('home')).toBe('one');
  expect(await live.undo({ all: true })).toMatchObject({ undone: [{ step: 'step-1' }], kept: [{ step: 'step-2' }] });
  expect(read('home')).toBe(null);
});

test('an earlier step is picked by id or description, unless a later one shares its resources', async () => {
  const { live, write, read } = await openShop();
  for (const [name, text] of [
    ['price', '1'],
    ['home', '1'],
    ['home', '2'],
    ['about', '1'],
  ])
    await write(name, text);

  expect((await live.undo({ step: 'step-2' })).message).toMatch(
    /^Nothing was undone: .*a later step \(to write the home page/,
  );
  expect(await live.undo({ matching: 'the home page' })).toMatchObject({
    undone: [],
    candidates: [{ step: 'step-3' }, { step: 'step-2' }],
  });
  expect(await live.undo({ matching: 'the careers page' })).toMatchObject({ undone: [], candidates: { length: 4 } });
  expect((await live.undo({ step: 'step-9' })).message).toContain('there is no step');
  await expect(live.undo({ matchng: 'home' })).rejects.toMatchObject({ code: 'usage' });
  expect(stepsOf((await live.undo({ matching: 'pricing' })).undone)).toEqual(['step-1']);
  expect([read('price'), read('home'), read('about')]).toEqual([null, '2', '1']);

  expect(stepsOf((await live.undo({ to: 'step-3' })).undone)).toEqual(['step-4', 'step-3']);
  expect([read('home'), read('about')]).toEqual(['1', null]);
});

test('steps expire by depth, but never one that is stuck', async () => {
  const { live, ops, write, read, put } = await openShop({ undoDepth: 2 });
  await write('home', 'one');
  put('home', 'theirs');
  await live.undo();
  for (const name of 'abc') await write(name, 'x');
  expect(stepsOf(await live.undoable())).toEqual(['step-4', 'step-3']);
  expect((await live.undo({ step: 'step-2' })).message).toContain('only the last 2 actions');
  await ops.undo(live.id, { force: true, step: 'step-1', ...by });
  await until(() => read('home') === null);
  expect(read('a')).toBe('x');
});

test('steps expire by age', async () => {
  const { live, takeback, write, read } = await openShop({ keepUndoFor: '1h' });
  const { undoableUntil } = await write('home', 'one');
  await takeback.advance('61m');
  expect(takeback.now().getTime()).toBeGreaterThan(Date.parse(undoableUntil));
  expect(await live.undoable()).toEqual([]);
  expect((await live.undo()).message).toContain('the time to undo it has passed');
  expect([read('home'), (await live.step('step-1')).expired]).toEqual(['one', true]);
});

test('"undo that" drops a latest call that still waits, and leaves the effect before it', async () => {
  const { live, write, read, provider } = await openShop();
  await write('home', 'one');
  const gated = await live.call('send', { name: 'mail' });
  expect(await live.undo()).toMatchObject({ undone: [], message: 'Undone: drop the waiting step to add mail.' });
  expect([(await live.step(gated.id)).state, (await live.ledger()).gates]).toEqual(['skipped', []]);
  expect([read('home'), provider.requests]).toEqual(['one', []]);
});
