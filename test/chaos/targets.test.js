import { expect, test } from 'vitest';
import { EDIT, FAULTS, INTERVENTIONS, scenariosOf } from '../../bench/chaos/scenarios.js';
import { missesOf, tally } from '../../bench/chaos/tally.js';
import { SETTLE_WITHIN } from '../../bench/chaos/terms.js';
import { World } from '../../bench/chaos/world.js';

/** 100 sagas with keys and 100 with lookup, each a charge that met a rate limit. The first few are stuck. */
function evidence({ stuck = 0 } = {}) {
  const steps = [{ id: 'a', effect: 'charge', args: {} }];
  const scenarios = Array.from({ length: 201 }, (_, id) => ({ id, kind: id < 100 ? 'keys' : 'lookup', steps }));
  const ledgerOf = (id) => (id < stuck ? { status: 'stuck', remaining: [{ step: 'a' }] } : { status: 'completed' });
  return {
    scenarios,
    stories: scenarios.map(({ id }) => ({ id, restedAt: 0, reports: [{ ledger: ledgerOf(id) }] })),
    commits: scenarios.map(({ id }) => ({ at: 0, saga: id, step: 'a', op: 'call' })),
    requests: [],
    strikes: [
      ...scenarios.map(({ id }) => ({ saga: id, fault: 'rate limit' })),
      ...FAULTS.map((fault) => ({ saga: 200, fault })),
    ],
    continued: 1,
  };
}

test('a run passes when 99 of 100 sagas need no person, and fails at 98', () => {
  expect(missesOf(tally(evidence({ stuck: 1 })))).toEqual([]);
  expect(missesOf(tally(evidence({ stuck: 2 })))).toEqual(['Only 98 of 100 sagas (keys) needed no person']);
});

test.each([EDIT, ...INTERVENTIONS])('a saga that met a %s is outside that share', (fault) => {
  const run = evidence({ stuck: 1 });
  run.strikes.push({ saga: 0, fault });
  expect(tally(run).kinds.keys).toMatchObject({ transient: 99, unaided: 99 });
});

test('one finding fails a run', () => {
  const run = evidence();
  run.commits.push(run.commits[7]);
  expect(missesOf(tally(run))).toEqual(['Duplicated effects: 7 (keys): a took effect 2 times']);
});

test('a fault that never struck fails a run', () => {
  const run = evidence();
  run.strikes = run.strikes.filter(({ fault }) => fault !== 'outage');
  expect(missesOf(tally(run))).toEqual(['This fault never struck: outage']);
});

test('a takeover runs from the kill to the next request of a saga whose write was open', () => {
  const run = evidence();
  run.strikes.push({ saga: 0, fault: 'worker SIGKILL', signal: 'SIGKILL', worker: 'one', at: 100 });
  run.requests = [
    { saga: 0, op: 'call', worker: 'one', at: 90, closedAt: 101 },
    { saga: 1, op: 'call', worker: 'one', at: 90, closedAt: 95 },
    { saga: 1, op: 'call', worker: 'two', at: 200 },
    { saga: 0, op: 'find', worker: 'two', at: 7100 },
  ];
  expect(tally(run).takeovers).toEqual([{ saga: 0, ms: 7000, alone: false }]);
});

test('the seed alone fixes the plans and their faults', () => {
  expect(scenariosOf('1', 60)).toEqual(scenariosOf('1', 60));
  expect(scenariosOf('1', 60)).not.toEqual(scenariosOf('2', 60));
});

test('the provider commits nothing past settleWithin, and deduplicates only with keys', () => {
  const world = new World();
  const charge = (kind, notAfter) => world.write({ kind, key: kind, resource: kind, op: 'call', notAfter }).status;
  expect(charge('keys', Date.now() - SETTLE_WITHIN)).toBe(408);
  expect(world.commits).toEqual([]);
  for (const kind of ['keys', 'keys', 'lookup', 'lookup']) charge(kind, Infinity);
  expect(world.commits.map(({ resource }) => resource)).toEqual(['keys', 'lookup', 'lookup']);
});
