// A seeded slice of the trees. For a longer search: npm run simulate -- --trees
import { expect, test } from 'vitest';
import { describeFailure, search } from '../search.js';

const WANTED = [
  ...['plan', 'child', 'saga', 'redo', 'set aside', 'unwound branch', 'archived branch'].map((what) => `tree: ${what}`),
  ...['undo of a turn', 'undo of a branch', 'approval over a total'].map((what) => `tree: ${what}`),
  ...['completed', 'undone', 'partly-undone', 'stuck'].map((status) => `branch: ${status}`),
  'redo: redone',
  'stuck: undo-objected',
  'continued as new',
];

test('every invariant holds for conversations with turns, plans, children, nested sagas and redo', async () => {
  const steer = { tree: true, count: 1 };
  const onFailure = async (seed) => expect.fail(await describeFailure(seed, steer));
  let missing = WANTED;
  for (let seed = 1; seed < 400 && missing.length > 0; seed += 60) {
    const { counts } = await search({ seed, until: seed + 60, steer, onFailure });
    missing = missing.filter((what) => !counts[what]);
  }
  expect(missing).toEqual([]);
});
