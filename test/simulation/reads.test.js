import { expect, test } from 'vitest';
import { READS } from './reads.js';
import { search } from './search.js';

test.each([
  ['plans', { ...READS, kind: 'plan' }],
  ['conversations', { ...READS, tree: true }],
])('every invariant holds for consecutive reads in %s', { timeout: 120_000 }, async (_, steer) => {
  const { failures, counts } = await search({ seed: 1, sagas: 100, steer });
  expect(failures).toEqual([]);
  expect(counts['reached: consecutive reads side by side']).toBeGreaterThan(0);
});
