// For a longer search: TAKEBACK_CASES=20000 TAKEBACK_SEED=7 npx vitest run test/machine/live-properties
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { STATUSES } from '../../contract/ledger.js';
import { cases } from './model/cases.js';
import { LiveRun } from './model/live.js';
import { act } from './model/operator.js';

const numRuns = Number(process.env.TAKEBACK_CASES ?? 300);
const seed = Number(process.env.TAKEBACK_SEED ?? 1);

const among = (list, n) => list[n % list.length];
const stepAt = (run, n) => `step-${1 + (n % (run.ledger.live.calls || 1))}`;
const gateAt = (run, n) => among(run.ledger.gates, n);

/** What can happen next, and how often. */
const EVENTS = {
  work: [40, (run, n) => run.out.length > 0 && run.work(n % run.out.length)],
  rest: [10, (run) => run.rest()],
  call: [26, (run) => run.call()],
  resend: [2, (run, n) => run.requests.length > 0 && run.ask(among(run.requests, n))],
  undo: [8, (run, n) => run.undo(among([{}, {}, { step: stepAt(run, n) }, { to: stepAt(run, n) }, { all: true }], n))],
  allow: [10, (run, n) => gateAt(run, n) && run.allow(gateAt(run, n))],
  refuse: [1, (run, n) => run.command({ action: among(['reject', 'decline'], n), gate: gateAt(run, n)?.code })],
  repair: [8, (run, n) => run.ledger.stuck && run.out.length === 0 && act(run, { kind: 'repair', n })],
  edit: [2, (run, n) => act(run, { kind: 'edit', n })],
  time: [2, (run, n) => run.wake(run.world.now + 2 ** n * 100)],
  continueAsNew: [5, (run, n) => run.out.length === 0 && run.continueAsNew(1 + (n % 2))],
  pause: [3, (run) => act(run, { kind: run.ledger.paused ? 'resume' : 'pause' })],
  open: [4, (run) => run.command({ action: 'open' })],
  operator: [1, (run, n) => act(run, { kind: 'undo', n, force: n > 8 })],
  stop: [
    2,
    (run, n) => {
      const how = among(['cancel', 'close', 'cancel', 'terminate', 'close', 'reset'], n);
      return how === 'cancel' || how === 'close' ? run.command({ action: how }) : run.cutOff(how);
    },
  ],
};

const kinds = Object.entries(EVENTS).flatMap(([kind, [weight]]) => Array(weight).fill(kind));
const liveCases = fc.noBias(
  fc.record({
    plans: fc.array(cases, { minLength: 1, maxLength: 4 }),
    confirmed: fc.nat(9),
    limits: fc.constantFrom({}, {}, { undoDepth: 2 }, { keepUndoFor: 30_000 }),
    events: fc.array(fc.tuple(fc.constantFrom(...kinds), fc.nat(11)), { maxLength: 120, size: 'max' }),
  }),
);

test('every invariant holds under random calls, undos, faults and commands', { timeout: numRuns * 1000 }, async () => {
  const reached = new Set();
  const property = fc.asyncProperty(liveCases, async ({ plans, confirmed, limits, events }) => {
    const specs = plans.flatMap(({ steps }) => steps).map((step, index) => ({ ...step, confirm: index === confirmed }));
    const { seen } = await LiveRun.play(specs, limits, async (run) => {
      run.call();
      for (const [kind, n] of events) await EVENTS[kind][1](run, n);
      await run.toTheEnd();
    });
    for (const each of seen) reached.add(each);
  });
  // Shrinking takes minutes, and the error tells the story.
  await fc.assert(property, { seed, numRuns, includeErrorInReport: true, endOnFailure: true });

  // The cases prove something only if they go everywhere.
  const states = 'pending awaiting-approval rejected skipped submitted confirmed failed undoing undone kept'.split(' ');
  const wanted = [
    ...STATUSES.filter((status) => status !== 'invalid'),
    ...states.map((state) => `step ${state}`),
    ...'idle asked retired concurrent unknown-outcome undo-failed conflict past-point-of-no-return reset'.split(' '),
    ...['batches', 'undo from the archive', 'unwind from the archive'],
  ];
  expect(wanted.filter((each) => !reached.has(each))).toEqual([]);
});
