import { expect, onTestFinished, test, vi } from 'vitest';
import {
  BLOCK,
  EDIT,
  FAULTS,
  HIDDEN,
  INTERVENTIONS,
  OUT_OF_ORDER,
  PUT_BACK,
  scenariosOf,
} from '../../../bench/chaos/scenarios.js';
import { missesOf, tally } from '../../../bench/chaos/tally.js';
import { SETTLE_WITHIN } from '../../../bench/chaos/terms.js';
import { World } from '../../../bench/chaos/world.js';

/** 100 sagas with keys and 100 with lookup, each a charge that met a rate limit. The first few are stuck. */
function evidence({ stuck = 0 } = {}) {
  const steps = [{ id: 'a', effect: 'charge', args: {} }];
  const scenarios = Array.from({ length: 201 }, (_, id) => ({ id, kind: id < 100 ? 'keys' : 'lookup', steps }));
  const ledgerOf = (id) => (id < stuck ? { status: 'stuck', remaining: [{ step: 'a' }] } : { status: 'completed' });
  return {
    scenarios,
    stories: scenarios.map(({ id }) => ({ id, restedAt: 0, reports: [{ at: 0, ledger: ledgerOf(id) }] })),
    commits: scenarios.map(({ id }) => ({ at: 0, saga: id, step: 'a', op: 'call' })),
    requests: [],
    strikes: [
      ...scenarios.map(({ id }) => ({ saga: id, fault: 'rate limit' })),
      ...FAULTS.map((fault) => ({ saga: 200, fault })),
    ],
    continued: 1,
  };
}

test('one stop for a person fails a run, where the provider has keys and no fault lasted', () => {
  expect(missesOf(tally(evidence()))).toEqual([]);
  expect(missesOf(tally(evidence({ stuck: 1 })))).toEqual([
    'Needless stops for a person: 0 (keys): it was left stuck, although no fault lasted',
  ]);
});

test('with neither keys nor a lookup a stop is right, unless the tool only blocked its own worker', () => {
  const run = evidence({ stuck: 1 });
  Object.assign(run.scenarios[0], { kind: 'neither', alone: true });
  expect(tally(run).kinds.neither).toMatchObject({ stopped: 0, statuses: { stuck: 1 } });
  run.strikes[0].fault = BLOCK;
  expect(tally(run).kinds.neither.stopped).toBe(1);
  expect(tally(run).faults[BLOCK]).toEqual({ struck: 2, wrong: 1, stuck: 1 });
});

test('an undo of a shared record counts as a fault by what the record held when it was asked for', () => {
  const run = { ...evidence(), strikes: [] };
  const write = (saga, at, replaced, value) => ({ saga, at, step: 'a', op: 'call', resource: 'r', replaced, value });
  run.commits.push(write(0, 1, 'original', 'a'), write(1, 3, 'a', 'b'), write(2, 5, 'b', 'original'));
  run.scenarios[0].group = 'r';
  const struckAt = (time) => {
    run.stories[0].undoAskedAt = [time];
    return [OUT_OF_ORDER, PUT_BACK].filter((fault) => tally(run).faults[fault].struck);
  };
  expect([2, 4, 6].map(struckAt)).toEqual([[], [OUT_OF_ORDER], [PUT_BACK]]);
});

test.each([EDIT, HIDDEN, ...INTERVENTIONS])('a saga may stop for a person after: %s', (fault) => {
  const run = evidence({ stuck: 1 });
  run.strikes.push({ saga: 0, fault });
  expect(tally(run).kinds.keys).toMatchObject({ transient: 99, unaided: 99, stopped: 0 });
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

test('the provider applies a write that it answered 202 once, and not before its time', () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const world = new World();
  const charge = { kind: 'keys', key: 'k', resource: 'r', op: 'call', notAfter: Infinity };
  expect([world.write(charge, { applyAt: Date.now() + 10 }).status, world.write(charge).status]).toEqual([202, 202]);
  world.applyQueued();
  expect([world.commits, world.find(charge)]).toEqual([[], null]);
  vi.advanceTimersByTime(10);
  world.applyQueued();
  expect([world.write(charge).status, world.valueOf(charge)]).toEqual([200, 1]);
});
