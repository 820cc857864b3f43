// A provider whose reads lag behind its writes, and which gives no bound on requests in flight.
import { Unavailable } from 'takeback';
import { expect, test } from 'vitest';
import { inMemory } from '../../support/in-memory.js';

const by = 'Ana';

/** Reads show each write only `lag` milliseconds later. `fields` gets the read. */
async function lagging(lag, fields) {
  const writes = [];
  // Each hook is given 30 s, so its deadline tells the time.
  const write = (value) => (context) => void writes.push({ value, showsAt: context.notAfter.getTime() + lag[value] });
  const read = ({ notAfter }) => writes.findLast(({ showsAt }) => showsAt <= notAfter.getTime())?.value ?? 'closed';
  const tool = {
    name: 'open',
    reversibility: 'compensable',
    run: write('open'),
    undo: write('closed'),
    ...fields(read, write),
  };
  const { takeback, ops } = await inMemory({ tools: [tool] });
  async function undone() {
    const saga = await takeback.start([{ tool: 'open' }]);
    await saga.wait();
    await ops.undo(saga.id, { by });
    return saga.wait();
  }
  return { takeback, ops, undone, values: () => writes.map(({ value }) => value) };
}

const byLookup = (read) => ({ lookup: (context) => (read(context) === 'open' ? { result: 1 } : null) });
const bySnapshot = (read) => ({ snapshot: read });
const byVerify = (read) => ({ verifyUndo: (context) => read(context) === 'closed' });
const byPending = (read) => ({
  verifyUndo: (context) => read(context) === 'closed' || Promise.reject(new Unavailable()),
});
const spanOf = (checks) => Date.parse(checks.at(-1).startedAt) - Date.parse(checks[0].startedAt);

test.each([undefined, { attempts: 1 }])(
  'a lost call that shows after 25 s needs no person, with retry %j',
  async (retry) => {
    const { takeback, values } = await lagging({ open: 25_000 }, (read) => ({ ...byLookup(read), retry }));
    takeback.fault('open', 'lost-answer');
    const { status, steps } = await (await takeback.start([{ tool: 'open' }])).wait();
    expect([status, steps[0].result, values()]).toEqual(['completed', 1, ['open']]);
  },
);

test('a lost call that never shows is looked for 8 times in a minute, and is never ruled out', async () => {
  const { takeback, values } = await lagging({ open: Infinity }, byLookup);
  takeback.fault('open', 'lost-answer');
  const { stuck, remaining, steps } = await (await takeback.start([{ tool: 'open' }])).wait();
  const [{ checks, attempts }] = steps;
  expect([stuck.cause, remaining[0].certain, values()]).toEqual(['unknown-outcome', false, ['open']]);
  expect([checks.length, Math.floor(spanOf(checks) / 10_000), attempts[0].ruledOut]).toEqual([8, 6, undefined]);
});

test.each([
  ['a snapshot', bySnapshot],
  ['verifyUndo', byVerify],
  ['a verifyUndo that says "pending"', byPending],
  ['a snapshot, within settleWithin', (read) => ({ snapshot: read, settleWithin: '26s' })],
])('an acknowledged undo that shows in %s after 25 s is undone', async (_, fields) => {
  const { undone, values } = await lagging({ open: 0, closed: 25_000 }, fields);
  expect(await undone()).toMatchObject({ status: 'undone', remaining: [], steps: [{ undo: { verified: true } }] });
  expect(values()).toEqual(['open', 'closed']);
});

test('an undo whose answer is lost, and which shows after 25 s, is undone', async () => {
  const { takeback, undone, values } = await lagging({ open: 0, closed: 25_000 }, bySnapshot);
  takeback.fault('open', 'lost-answer', { on: 'undo' });
  expect([(await undone()).status, values()]).toEqual(['undone', ['open', 'closed']]);
});

test('an undo that shows only after its lock has ended is not claimed, since anyone may have restored the state', async () => {
  const retry = { initial: '10m' };
  const { undone } = await lagging({ open: 0, closed: 25_000 }, (read) => ({ snapshot: read, retry }));
  expect(await undone()).toMatchObject({ steps: [{ state: 'kept' }], remaining: [{ certain: false }] });
});

test.each([
  [undefined, 61],
  ['10s', 10],
  [0, 0],
])(
  'an acknowledged undo that never shows, with settleWithin %s, is stuck after %i s',
  async (settleWithin, seconds) => {
    const { undone, values } = await lagging({ open: 0, closed: Infinity }, (read) => ({
      snapshot: read,
      settleWithin,
    }));
    const { stuck, steps } = await undone();
    expect([stuck.cause, values()]).toEqual(['undo-failed', ['open', 'closed']]);
    expect(Math.floor(spanOf(steps[0].undo.checks) / 1000)).toBe(seconds);
  },
);

test('a call that does not show yet is not taken for one that changed nothing', async () => {
  const { undone, ops, takeback, values } = await lagging({ open: 25_000, closed: 0 }, bySnapshot);
  const { id, stuck, remaining } = await undone();
  // Nothing says that the new state is the call's own, so a person decides.
  expect([stuck?.cause, stuck?.found, remaining.length, values()]).toEqual(['conflict', 'open', 1, ['open']]);
  await ops.undo(id, { by, force: true });
  expect([(await takeback.get(id).wait()).status, values()]).toEqual(['undone', ['open', 'closed']]);
});

test('with `intended`, an undo waits for the call to show, and needs no person', async () => {
  const fields = (read) => ({ snapshot: read, idempotency: 'natural', intended: () => 'open' });
  const { undone, values } = await lagging({ open: 25_000, closed: 25_000 }, fields);
  expect(await undone()).toMatchObject({ status: 'undone', remaining: [] });
  expect(values()).toEqual(['open', 'closed']);
});

const byWrote = (read, write) => ({ snapshot: read, run: (call) => (write('open')(call), void call.wrote('open')) });
const byIntended = (read) => ({ snapshot: read, intended: () => 'open' });
const secondsToUndo = ({ undo, attempts }) =>
  Math.floor((Date.parse(undo.endedAt) - Date.parse(attempts[0].endedAt)) / 1000);

test.each([
  [61, {}],
  [15, { settleWithin: '1m', undoWindow: '20s' }],
])('a call that has not shown after %i s, with %o, is not said to be gone for certain', async (seconds, fields) => {
  const { undone, values } = await lagging({ open: 600_000 }, (read) => ({ snapshot: read, ...fields }));
  const { status, remaining, steps } = await undone();
  expect([status, steps[0].undo.verified, values()]).toEqual(['partly-undone', false, ['open']]);
  expect(remaining).toMatchObject([{ certain: false, reason: expect.stringContaining('no undo was sent') }]);
  expect(Math.abs(secondsToUndo(steps[0]) - seconds)).toBeLessThanOrEqual(1);
});

test.each([undefined, { attempts: 1 }])(
  'after `wrote()`, an early undo waits for the write, with retry %j',
  async (retry) => {
    const { undone, values } = await lagging({ open: 25_000, closed: 0 }, (...given) => ({
      ...byWrote(...given),
      retry,
    }));
    expect(await undone()).toMatchObject({ status: 'undone', remaining: [] });
    expect(values()).toEqual(['open', 'closed']);
  },
);

test('after `wrote()`, a write that shows is undone at once', async () => {
  const { undone, values } = await lagging({ open: 0, closed: 0 }, byWrote);
  expect([secondsToUndo((await undone()).steps[0]), values()]).toEqual([0, ['open', 'closed']]);
});

test('after `wrote()` with `shown`, the old state is at once taken as the work of someone else', async () => {
  const run = ({ wrote }) => void wrote('open', { shown: true });
  const { steps } = await (await lagging({}, (read) => ({ snapshot: read, run }))).undone();
  expect([secondsToUndo(steps[0]), steps[0].reason]).toEqual([0, expect.stringMatching(/^someone else had/)]);
});

test.each([
  ['wrote()', byWrote],
  ['intended', byIntended],
])('with %s, a write that shows after the wait is kept, blames nobody, and can be undone', async (_, fields) => {
  const { undone, takeback, ops, values } = await lagging({ open: 600_000, closed: 0 }, fields);
  const { id, remaining } = await undone();
  expect(remaining).toMatchObject([{ certain: false, reason: expect.stringMatching(/^its change does not show/) }]);
  await takeback.advance('10m');
  await ops.undo(id, { by });
  expect([(await takeback.get(id).wait()).status, values()]).toEqual(['undone', ['open', 'closed']]);
});

test.each([
  ['wrote()', byWrote],
  ['intended', byIntended],
])('with %s, the wait for a write ends inside a short undo window', async (_, fields) => {
  const short = (...given) => ({ ...fields(...given), undoWindow: '20s' });
  const { undone, values } = await lagging({ open: 5000, closed: 0 }, short);
  expect([(await undone()).status, values()]).toEqual(['undone', ['open', 'closed']]);
});

test.each([
  [10, { settleWithin: '10s' }],
  [0, { intended: () => 'closed' }],
  [0, { settleWithin: 0 }],
  [0, { run: ({ wrote, before }) => void wrote(before) }],
  [0, { idempotency: 'natural', intended: () => 'closed' }],
])('a call that did change nothing is undone after %i s with %o, and no undo is sent', async (seconds, fields) => {
  const { undone, values } = await lagging({}, (read) => ({ snapshot: read, run() {}, ...fields }));
  const { status, steps } = await undone();
  const waited = Date.parse(steps[0].undo.endedAt) - Date.parse(steps[0].attempts[0].endedAt);
  expect([status, Math.floor(waited / 1000), values()]).toEqual(['undone', seconds, []]);
});
