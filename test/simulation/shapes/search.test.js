// A seeded slice of the providers in this folder. For a longer search: npm run simulate -- --shapes
import { expect, test } from 'vitest';
import { describeFailure, search } from '../search.js';
import { SHAPES } from './scenario.js';

const WANTED = [
  ...['early', 'slow', 'overdue', 'refused'].map((how) => `fault: job ${how}`),
  ...['twice', 'late', 'lost'].map((how) => `fault: completion ${how}`),
  ...['accepted', 'repeated'].map((status) => `completion: ${status}`),
  ...['call', 'undo'].flatMap((kind) => [`fault: ${kind} stops halfway`, `shape: already-done, 409 to the ${kind}`]),
  ...['deferred', 'activity', 'batch'].map((shape) => `stop: ${shape}, unknown-outcome of the call`),
  'fault: the other worker is away',
  'fault: read lags',
  'repair: unknown-outcome, partly',
  'shape: upsert, intended state found',
];

test('every invariant holds for providers that defer, lag or stop halfway, and for other workers', async () => {
  const onFailure = async (seed) => expect.fail(await describeFailure(seed, SHAPES));
  let missing = WANTED;
  for (let seed = 1; seed < 800 && missing.length > 0; seed += 40) {
    const { counts } = await search({ seed, until: seed + 40, steer: SHAPES, onFailure });
    missing = missing.filter((what) => !counts[what]);
  }
  expect(missing).toEqual([]);
});
