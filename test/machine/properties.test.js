// For a longer search: TAKEBACK_CASES=100000 TAKEBACK_SEED=7 npx vitest run test/machine/properties
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { STATUSES } from '../../contract/ledger.js';
import * as machine from '../../workflows/machine/index.js';
import { cases, groupCases } from './model/cases.js';
import { simulate } from './model/simulate.js';

const numRuns = Number(process.env.TAKEBACK_CASES ?? 1200);
const seed = Number(process.env.TAKEBACK_SEED ?? 1);

const STEP_STATES = 'pending awaiting-approval rejected skipped submitted confirmed failed undoing undone kept';
const REPAIRS = {
  'unknown-outcome': 'retry happened not-happened undone kept skipped',
  'undo-failed': 'retry happened not-happened undone kept undo',
  conflict: 'retry not-happened undone kept undo',
  'undo-expired': 'undone kept undo',
  'past-point-of-no-return': 'retry skipped kept undo',
  reset: 'kept undo',
};

test('every invariant holds under random plans, faults, commands and time', { timeout: numRuns * 200 }, async () => {
  const reached = new Set();
  const property = fc.asyncProperty(cases, async (given) => {
    for (const each of (await simulate(machine, given)).seen) reached.add(each);
  });
  await fc.assert(property, { seed, numRuns, includeErrorInReport: true });

  // The cases prove something only if they go everywhere.
  const wanted = [
    ...STATUSES,
    ...STEP_STATES.split(' ').map((state) => `step ${state}`),
    ...Object.entries(REPAIRS).flatMap(([cause, ways]) => ways.split(' ').map((way) => `repair ${cause}: ${way}`)),
  ];
  expect(wanted.filter((each) => !reached.has(each))).toEqual([]);
});

test(
  'every invariant holds for parallel groups, with their work done in any order',
  { timeout: numRuns * 200 },
  async () => {
    const reached = new Set();
    const property = fc.asyncProperty(groupCases, async (given) => {
      for (const each of (await simulate(machine, given)).seen) reached.add(each);
    });
    await fc.assert(property, {
      seed,
      numRuns: Math.ceil(numRuns / 3),
      includeErrorInReport: true,
      endOnFailure: true,
    });
    expect(['together', ...STATUSES, ...Object.keys(REPAIRS)].filter((each) => !reached.has(each))).toEqual([]);
  },
);
