// A provider that answers a repeat with "409, already refunded".
import { AlreadyDone, z } from 'takeback';
import { expect, test } from 'vitest';
import { states } from '../../support/harness.js';
import { inMemory } from '../../support/in-memory.js';

const by = 'Ana';

async function bank(fields = () => ({})) {
  const world = { refundedBy: null, writes: 0 };
  function set(refundedBy) {
    if (Boolean(refundedBy) === Boolean(world.refundedBy)) throw Object.assign(new Error('HTTP 409'), { status: 409 });
    Object.assign(world, { refundedBy, writes: world.writes + 1 });
    return { id: 're_1' };
  }
  const tool = {
    name: 'refund',
    reversibility: 'compensable',
    idempotency: 'natural',
    settleWithin: '1s',
    run: ({ key }) => set(key),
    undo: ({ result }) => result.id && set(null),
    onError: ({ status }) => status === 409 && new AlreadyDone('already refunded', { result: { id: 're_1' } }),
    ...fields(world),
  };
  const { takeback, ops } = await inMemory({ tools: [tool] });
  const refund = async () => (await takeback.start([{ tool: 'refund' }])).wait();
  async function undo({ id }) {
    await ops.undo(id, { by });
    return takeback.get(id).wait();
  }
  return { takeback, ops, world, refund, undo };
}

test.each(['lost-answer', 'crash'])('on the resend after a %s it means success, and can be undone', async (fault) => {
  const { takeback, world, refund, undo } = await bank();
  takeback.fault('refund', fault);
  const ledger = await refund();
  expect([ledger.status, ledger.steps[0].result, world.writes]).toEqual(['completed', { id: 're_1' }, 1]);
  expect([(await undo(ledger)).status, world.refundedBy]).toEqual(['undone', null]);
});

test.each([0, 1])("after %i attempts that did nothing it is someone else's, and is not undone", async (times) => {
  const { takeback, world, refund } = await bank();
  world.refundedBy = 'Bo';
  if (times) takeback.fault('refund', 'unavailable');
  const ledger = await refund();
  expect([states(ledger), ledger.remaining, world]).toEqual([['failed'], [], { refundedBy: 'Bo', writes: 0 }]);
  expect(ledger.steps[0].reason).toContain('someone else had already done it: already refunded');
});

test.each([
  [null, 'confirmed'],
  ['Bo', 'failed'],
])('a lookup decides whose it is: with a refund by %s, the step is %s', async (other, state) => {
  const { takeback, world, refund } = await bank((seen) => ({
    lookup: ({ key }) => (seen.refundedBy === key ? { result: { id: 're_1' } } : null),
  }));
  world.refundedBy = other;
  takeback.fault('refund', 'lost-answer');
  const ledger = await refund();
  expect([states(ledger), world.refundedBy]).toEqual([[state], other ?? ledger.steps[0].key]);
});

test('with no result the call is confirmed, and its undo is not sent without one', async () => {
  const output = z.object({ id: z.string() });
  const { takeback, world, refund, undo } = await bank(() => ({ output, onError: () => new AlreadyDone() }));
  takeback.fault('refund', 'lost-answer');
  const ledger = await refund();
  expect([ledger.status, ledger.steps[0].result]).toEqual(['completed', undefined]);
  expect([(await undo(ledger)).stuck.cause, world.writes]).toEqual(['undo-failed', 1]);
});

test('an undo that needs no result needs no person', async () => {
  const { takeback, world, refund, undo } = await bank((seen) => ({
    onError: () => new AlreadyDone(),
    undo: () => void (seen.refundedBy = null),
  }));
  takeback.fault('refund', 'lost-answer');
  expect(await undo(await refund())).toMatchObject({ status: 'undone', remaining: [] });
  expect(world.refundedBy).toBe(null);
});

const remove = (seen, result) => void (result?.id === 're_1' && (seen.refundedBy = null));
test.each([
  ['its undo', (seen) => ({ undo: ({ result }) => remove(seen, result) })],
  ['a copy of the context', (seen) => ({ undo: (context) => remove(seen, { ...context }.result) })],
  [
    'an undo that hides its errors',
    (seen) => ({
      undo: (context) =>
        Promise.resolve()
          .then(() => remove(seen, context.result))
          .catch(() => {}),
    }),
  ],
  ['an undo guard', () => ({ undoGuards: { settled: ({ result }) => result?.settled && 'it is settled' } })],
])('if %s reads the missing result, a person can give it', async (_, fields) => {
  const { takeback, ops, world, refund, undo } = await bank((seen) => ({
    onError: () => new AlreadyDone(),
    ...fields(seen),
  }));
  takeback.fault('refund', 'lost-answer');
  const { id, stuck, remaining } = await undo(await refund());
  expect([stuck?.cause, remaining.length, world.refundedBy]).toEqual(['undo-failed', 1, expect.any(String)]);
  expect(stuck.discrepancy).toContain('its result');
  await ops.resolve(id, { as: 'happened', result: { id: 're_1' }, by, reason: 'seen' });
  expect([(await takeback.get(id).wait()).status, world.refundedBy]).toEqual(['undone', null]);
});

test('an undo is not sent if the snapshot that would find a conflict needs the missing result', async () => {
  const { takeback, world, refund, undo } = await bank((seen) => ({
    onError: () => new AlreadyDone(),
    snapshot: ({ result }) => (result ? seen.refundedBy : null),
    undo: () => void (seen.refundedBy = null),
  }));
  takeback.fault('refund', 'lost-answer');
  expect([(await undo(await refund())).stuck?.cause, world.refundedBy]).toEqual(['undo-failed', expect.any(String)]);
});

test('a postcondition does not pass on a result that nobody has seen', async () => {
  const postconditions = { 'not held': ({ result }) => result?.held && 'it is held' };
  const { takeback, refund } = await bank(() => ({ postconditions, onError: () => new AlreadyDone() }));
  takeback.fault('refund', 'lost-answer');
  expect((await refund()).steps[0]).toMatchObject({ broken: true, reason: expect.stringContaining('not known') });
});

test('on the resend of an undo it means undone', async () => {
  const { takeback, world, refund, undo } = await bank();
  takeback.fault('refund', 'lost-answer', { on: 'undo' });
  expect(await undo(await refund())).toMatchObject({ status: 'undone', remaining: [] });
  expect(world).toEqual({ refundedBy: null, writes: 2 });
});

test("on an undo's first attempt, someone else has taken the call back, and the saga does not claim that", async () => {
  const { world, refund, undo } = await bank();
  const done = await refund();
  world.refundedBy = null;
  const ledger = await undo(done);
  expect(ledger).toMatchObject({ status: 'partly-undone', remaining: [{ certain: false }] });
  expect([states(ledger), ledger.steps[0].undo.alreadyBack, world.writes]).toEqual([['kept'], true, 1]);
});
