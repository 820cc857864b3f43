// A repeatable upsert whose answer is lost.
import { Conflict } from 'takeback';
import { expect, test } from 'vitest';
import { inMemory } from '../../support/in-memory.js';

const by = 'Ana';
const OLD = { plan: 'free', seats: 1 };
const NEW = { plan: 'pro', seats: 1 };
const PLAN = [{ tool: 'upsert', args: { plan: 'pro' } }];

/** `afterWrite` is called after each write of `run`, with its number. */
async function accounts({ afterWrite, conditional, ...fields } = {}) {
  const world = { row: OLD, writes: 0 };
  const tool = {
    name: 'upsert',
    reversibility: 'compensable',
    idempotency: 'natural',
    settleWithin: '1s',
    snapshot: () => world.row,
    intended: ({ args, before }) => ({ ...before, ...args }),
    async run({ args, before, saga }) {
      if (conditional && world.row.plan !== before.plan) throw new Conflict('HTTP 412');
      world.row = { ...world.row, ...args };
      world.writes++;
      await afterWrite?.(world, world.writes, saga);
      return { id: 7 };
    },
    undo: ({ before }) => void (world.row = before),
    ...fields,
  };
  const { takeback, ops } = await inMemory({ tools: [tool] });
  async function upsert(fault = 'lost-answer') {
    takeback.fault('upsert', fault);
    return (await takeback.start(PLAN)).wait();
  }
  async function undo({ id }) {
    await ops.undo(id, { by });
    return takeback.get(id).wait();
  }
  return { takeback, ops, world, upsert, undo };
}

test.each(['lost-answer', 'crash'])('after a %s it needs no person, has a result, and can be undone', async (fault) => {
  const { world, upsert, undo } = await accounts();
  const ledger = await upsert(fault);
  expect(ledger).toMatchObject({ status: 'completed', steps: [{ result: { id: 7 }, before: OLD, after: NEW }] });
  expect([(await undo(ledger)).status, world.row]).toEqual(['undone', OLD]);
});

test.each([
  ['has no attempts left', { retry: { attempts: 1 } }],
  ['is refused as a conflict with itself', { conditional: true }],
])('one that %s is confirmed by its state, and can be undone', async (_, fields) => {
  const { world, upsert, undo } = await accounts(fields);
  const ledger = await upsert();
  expect([ledger.status, ledger.steps[0].result, world.row]).toEqual(['completed', undefined, NEW]);
  expect(await undo(ledger)).toMatchObject({ status: 'undone', remaining: [] });
  expect(world.row).toEqual(OLD);
});

test('a saga that is cancelled while the answer is lost undoes it', async () => {
  const { takeback, ops, world } = await accounts({
    async afterWrite(_world, _count, saga) {
      await ops.cancel(saga, { by });
      throw new Error('socket hang up');
    },
  });
  expect(await (await takeback.start(PLAN)).wait()).toMatchObject({ status: 'undone', remaining: [] });
  expect(world.row).toEqual(OLD);
});

test.each([
  ['the same field', { plan: 'team', seats: 1 }, {}],
  ['another field', { plan: 'pro', seats: 5 }, {}],
  [
    'a field that `same` ignores in one direction',
    { ...NEW, note: 'x' },
    { same: (a, b) => Object.keys(b).every((key) => a[key] === b[key]) },
  ],
  ['the whole record, where `intended` returns nothing', null, { intended() {} }],
])("someone else's edit of %s is neither overwritten nor taken for its own", async (_, edit, fields) => {
  const { world, upsert } = await accounts({ ...fields, afterWrite: (seen) => (seen.row = edit) });
  const { stuck, steps } = await upsert();
  expect([stuck?.cause, steps[0].state, world]).toEqual(['unknown-outcome', 'submitted', { row: edit, writes: 1 }]);
});

test('an edit just after the resend is not undone with it', async () => {
  const edit = { plan: 'pro', seats: 5 };
  const { world, upsert, undo } = await accounts({ afterWrite: (seen, count) => count === 2 && (seen.row = edit) });
  const ledger = await upsert();
  expect([ledger.steps[0].after, (await undo(ledger)).stuck?.cause, world.row]).toEqual([NEW, 'conflict', edit]);
});

test('a write that does not show yet is not counted as undone, and can be undone once it shows', async () => {
  let lags = true;
  const { world, upsert, undo } = await accounts({ snapshot: () => (lags ? OLD : world.row) });
  const ledger = await upsert();
  expect(await undo(ledger)).toMatchObject({ status: 'partly-undone', remaining: [{ certain: false }] });
  lags = false;
  expect([(await undo(ledger)).status, world.row]).toEqual(['undone', OLD]);
});

test.each(['none', () => 'none'])('a call with idempotency %s is not recognised by its state', async (idempotency) => {
  const { world, upsert } = await accounts({ idempotency });
  expect([(await upsert()).stuck?.cause, world.writes]).toEqual(['unknown-outcome', 1]);
});

test('`intended` is refused without a snapshot', async () => {
  await expect(accounts({ snapshot: undefined })).rejects.toThrow('intended: would never run');
});
