import { operator } from 'takeback/operator';
import { expect, test } from 'vitest';
import { carryOver } from '../../../dist/workflows/machine/index.js';
import { by, openShop } from '../../support/live/shop.js';

async function stepsKeptAfterUndo(fault) {
  const { live, takeback, write, read } = await openShop();
  await write('home', 'first');
  await write('home', 'second');
  if (fault) takeback.fault('write', fault, { on: 'undo' });
  // What a user undoes is kept anyway, for a redo.
  await operator(takeback).undo(live.id, { to: 'step-2', ...by });
  await takeback.advance('5m');
  expect(read('home')).toBe('first');
  for (const name of ['a', 'b']) await live.call('read', { name });
  return carryOver(await live.ledger(), undefined, 0, 1).ledger.steps.map(({ id }) => id);
}

test('a long saga keeps a step whose unanswered undo may still bring back an earlier write', async () => {
  expect(await stepsKeptAfterUndo('late')).toEqual(['step-1', 'step-2', 'step-4']);
});

test('a long saga drops a step whose undo was answered', async () => {
  expect(await stepsKeptAfterUndo()).toEqual(['step-1', 'step-4']);
});
