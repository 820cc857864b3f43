// A seeded slice of the providers in this folder. For a longer search: npm run simulate -- --shapes
import { expect, test } from 'vitest';
import { describeFailure, search } from '../search.js';

const stop = (shape) => `stop: ${shape}, unknown-outcome of the call`;
const WANTED = {
  deferred: [
    ...['early', 'slow', 'overdue', 'refused'].map((how) => `fault: job ${how}`),
    ...['twice', 'late', 'lost'].map((how) => `fault: completion ${how}`),
    ...['accepted', 'repeated'].map((status) => `completion: ${status}`),
    stop('deferred'),
  ],
  activity: ['fault: the other worker is away', 'fault: call dropped', 'fault: call very-slow', stop('activity')],
  batch: ['fault: call stops halfway', 'fault: undo stops halfway', 'repair: unknown-outcome, partly', stop('batch')],
  'per-call': ['decision: edit', stop('per-call')],
  lagging: ['fault: read lags'],
  'already-done': ['call', 'undo'].map((kind) => `shape: already-done, 409 to the ${kind}`),
  upsert: ['shape: upsert, intended state found'],
};

test.each(Object.keys(WANTED))('every invariant holds for the provider "%s"', async (shape) => {
  const steer = { shapes: true, shape, short: true, faulty: true };
  const onFailure = async (seed) => expect.fail(await describeFailure(seed, steer));
  let missing = WANTED[shape];
  for (let seed = 1; seed < 400 && missing.length > 0; seed += 5) {
    const { counts } = await search({ seed, until: seed + 5, steer, onFailure });
    missing = missing.filter((what) => !counts[what]);
  }
  expect(missing).toEqual([]);
});
