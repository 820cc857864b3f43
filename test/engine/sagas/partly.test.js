import { expect, test } from 'vitest';
import { redactLedger, Refused, Unavailable, z } from 'takeback';
import { linkOf } from '../../support/events.js';
import { offeredSignals } from '../../../dist/workflows/machine/transition/signals.js';
import { reaches, states } from '../../support/harness.js';
import { inMemory } from '../../support/in-memory.js';
import { batchWorld, FAIL, INSERT } from '../../support/sagas/batch.js';

const ANA = { by: 'Ana', reason: 'I counted the rows' };
const partly = (...ids) => ({ as: 'partly', result: { ids }, ...ANA });
const IRREVERSIBLE = { reversibility: 'irreversible', undo: undefined, verifyUndo: undefined, approval: () => false };
const offers = ({ stuck }) => stuck.repairs.map(({ action, as }) => as ?? action);
const outcomes = ({ attempts }) => attempts.filter(({ cause }) => cause !== 'locked').map(({ outcome }) => outcome);

async function start(options, steps = [INSERT]) {
  const { world, tools } = batchWorld(options);
  const { takeback, ops } = await inMemory({ tools });
  const saga = await takeback.start({ steps });
  const resolve = async (decision) => (await ops.resolve(saga.id, decision), saga.wait());
  return { world, ops, saga, resolve, ledger: await saga.wait() };
}

test('a batch that stops halfway, twice, is finished from there under the same key', async () => {
  const { world, ledger } = await start({ stops: [2, 1] });
  const [step] = ledger.steps;
  expect([ledger.status, world.written]).toEqual(['completed', [1, 2, 3, 4]]);
  expect(world.runs.map(({ done }) => done?.ids)).toEqual([undefined, [1, 2], [1, 2, 3]]);
  expect(world.runs.map(({ key }) => key)).toEqual([step.key, step.key, step.key]);
  expect([world.runs[0].restKey, new Set(world.runs.map(({ restKey }) => restKey)).size]).toEqual([step.key, 3]);
  expect([outcomes(step), step.part, step.result]).toEqual([['partly', 'partly', 'ok'], undefined, INSERT.args]);
});

test('neither the rest nor the undo waits for the lock of a request that is over', async () => {
  const { world, ledger } = await start({ stops: [2], undoStops: [1], settleWithin: 0 }, [INSERT, FAIL]);
  const [{ attempts, undo }] = ledger.steps;
  expect([world.written, world.rows]).toEqual([[1, 2, 3, 4], []]);
  for (const [first, rest, ...more] of [attempts, undo.attempts]) {
    expect([first.outcome, rest.outcome, more]).toEqual(['partly', 'ok', []]);
    expect(Date.parse(rest.endedAt) - Date.parse(rest.startedAt)).toBeLessThan(1000);
  }
});

test('each larger part gets attempts of its own', async () => {
  const { world, ledger } = await start({ stops: [1, 1, 1], retry: { attempts: 1 } });
  expect([ledger.status, world.written]).toEqual(['completed', [1, 2, 3, 4]]);
});

test('a part that only looks new each time does not keep the step going', async () => {
  const run = (world) => () => (world.runs.push({}), Promise.reject(new Error('connection reset')));
  const lookup = (world) => () => ({ partly: { ids: [world.runs.length] }, refused: 'the job failed' });
  const fields = (world) => ({ run: run(world), lookup: lookup(world), retry: { attempts: 1 }, resources: [] });
  const { world, ledger } = await start({ with: fields });
  expect([ledger.status, world.runs.length]).toEqual(['undone', 101]);
});

test('a rest that did nothing is sent again under its own key', async () => {
  const { world, ledger } = await start({ stops: [2, 0] });
  expect([ledger.status, world.written]).toEqual(['completed', [1, 2, 3, 4]]);
  expect(world.runs[2]).toEqual(world.runs[1]);
});

test('a batch that is still running when a lookup sees half of it is left to run', async () => {
  const lookup = (world) => () => {
    if (world.rows.length === 4) return { result: { ids: world.rows } };
    const ids = [...world.rows];
    world.rows.push(ids.length + 1);
    return { partly: { ids } };
  };
  const { world, ledger } = await start({ stops: [2], with: (world) => ({ lookup: lookup(world) }) });
  expect([ledger.status, world.rows, world.runs.length]).toEqual(['completed', [1, 2, 3, 4], 1]);
});

test('with no settleWithin a person decides that it has stopped, and is shown the part', async () => {
  const { world, ledger, resolve } = await start({ stops: [2], settleWithin: undefined });
  expect(ledger.stuck.discrepancy).toMatch(/found only a part \(\{"ids":\[1,2\]\}\), and more may follow/);
  expect(world.runs).toHaveLength(1);
  expect([(await resolve(partly(1, 2))).status, world.written]).toEqual(['completed', [1, 2, 3, 4]]);
});

test.each([
  ['is refused', { stops: [2, new Refused('quota')] }, /quota/],
  ['runs out of attempts', { stops: [2, new Unavailable('busy')], retry: { attempts: 1 } }, /busy \(\d attempts?\)/],
  ['cannot be sent alone', { stops: [2], resumable: false }, /cannot do the rest alone/],
  [
    'meets a guard',
    { stops: [2], with: (world) => ({ guards: { few: () => world.rows.length > 0 && 'full' } }) },
    /full/,
  ],
])('when the rest %s, exactly the part is undone', async (_name, options, why) => {
  const { world, ledger } = await start(options);
  expect([ledger.status, states(ledger), ledger.remaining]).toEqual(['undone', ['undone'], []]);
  expect(ledger.reason).toMatch(/only a part of it was done/);
  expect(ledger.reason).toMatch(why);
  expect([world.written, world.removed, world.rows]).toEqual([[1, 2], [1, 2], []]);
});

test("an error about one row does not pass for the whole batch's refusal", async () => {
  const run = (world) => () => {
    if (world.rows.length === 0) world.rows.push(1, 2);
    throw Object.assign(new Error('row 3 is bad'), { status: 400 });
  };
  const { world, ledger } = await start({ with: (world) => ({ run: run(world) }) });
  expect([ledger.status, world.removed, world.rows]).toEqual(['undone', [1, 2], []]);
});

test('a lookup that finds nothing after a part was done never gets anything sent again', async () => {
  const { world, resolve } = await start({
    stops: [2, 1],
    with: (world) => ({
      settleWithin: '1s',
      lookup: () => (world.runs.length === 1 ? { partly: { ids: [1, 2] } } : null),
    }),
  });
  expect(world.written).toEqual([1, 2, 3]);
  expect([(await resolve(partly(1, 2, 3))).status, world.written]).toEqual(['completed', [1, 2, 3, 4]]);
});

test.each([true, null, { ids: 'two' }])('a lookup that reports %j as the part settles nothing', async (part) => {
  const { world, ledger } = await start({ stops: [2], lookup: () => ({ partly: part }) });
  expect([ledger.status, world.runs.length]).toEqual(['stuck', 1]);
  expect(ledger.stuck.discrepancy).toMatch(/"partly" (must be|does not fit)/);
});

test('a person must give a part that fits the output', async () => {
  const { world, resolve } = await start({ stops: [2], lookup: undefined });
  await expect(resolve({ as: 'partly', ...ANA })).rejects.toThrow(/give what was done/);
  await expect(resolve({ as: 'partly', result: 2, ...ANA })).rejects.toThrow(/does not fit the output/);
  expect(world.runs).toHaveLength(1);
});

test('a cancel undoes the part, and sends no rest', async () => {
  const { world, ops, saga, resolve } = await start({ stops: [2], lookup: undefined });
  await ops.cancel(saga.id, ANA);
  expect((await resolve(partly(1, 2))).status).toBe('undone');
  expect([world.written, world.removed]).toEqual([
    [1, 2],
    [1, 2],
  ]);
});

test('a pause holds the rest', async () => {
  const { world, ops, saga, resolve } = await start({ stops: [2], lookup: undefined });
  await ops.pause(saga.id, ANA);
  expect([(await resolve(partly(1, 2))).status, world.written]).toEqual(['paused', [1, 2]]);
  await ops.resume(saga.id, ANA);
  await reaches(saga, ({ status }) => status === 'completed');
  expect(world.written).toEqual([1, 2, 3, 4]);
});

test('a tool that knows nothing of parts is not run again, and is undone only on request', async () => {
  const { world, ops, saga, resolve } = await start({ stops: [2], lookup: undefined, resumable: undefined });
  const ledger = await resolve(partly(1, 2));
  expect([offers(ledger), world.runs.length, world.undos]).toEqual([['undo', 'undone', 'kept'], 1, []]);
  expect(ledger.remaining).toMatchObject([{ certain: true, reason: expect.stringMatching(/only a part/) }]);
  await ops.undo(saga.id, { force: true, ...ANA });
  expect([(await saga.wait()).status, world.removed]).toEqual(['undone', [1, 2]]);
});

test('"not happened" about the rest leaves the part to be undone', async () => {
  const { world, resolve } = await start({ stops: [2, 0], lookup: undefined });
  const again = await resolve(partly(1, 2));
  expect(offers(again)).not.toContain('skipped');
  expect(again.remaining).toMatchObject([{ certain: false, reason: expect.stringMatching(/a part of it was done/) }]);
  expect([(await resolve({ as: 'not-happened', ...ANA })).status, world.removed]).toEqual(['undone', [1, 2]]);
});

const withSnapshot = (world) => ({ snapshot: () => [...world.rows], verifyUndo: undefined });

test('the undo of a finished batch restores the snapshot from before its first part', async () => {
  const { world, ledger } = await start({ stops: [2], with: withSnapshot }, [INSERT, FAIL]);
  expect(ledger.steps[0]).toMatchObject({ before: [], after: [1, 2, 3, 4], undo: { verified: true } });
  expect([ledger.status, world.rows]).toEqual(['undone', []]);
});

test("someone else's edit after the part stops the rest, and is a conflict for the undo", async () => {
  const snapshot = (world) => () => (world.rows.length > 0 ? [...world.rows, 9] : []);
  const { world, ledger } = await start({ stops: [2], with: (world) => ({ snapshot: snapshot(world) }) });
  expect([ledger.stuck.cause, world.written, world.undos]).toEqual(['conflict', [1, 2], []]);
});

test('an edit made while a person counted the part is not taken for the work of the rest', async () => {
  const options = { stops: [2], with: (world) => ({ ...withSnapshot(world), lookup: undefined }) };
  const { world, resolve } = await start(options, [INSERT, FAIL]);
  world.rows.push(9);
  expect([(await resolve(partly(1, 2))).stuck.cause, world.rows]).toEqual(['conflict', [1, 2, 9, 3, 4]]);
});

test('an irreversible part waits for a person, who can send the rest under a new key', async () => {
  const { world, ledger, ops, saga } = await start({ stops: [2, new Refused('quota')], ...IRREVERSIBLE });
  expect([ledger.stuck.cause, offers(ledger)]).toEqual([
    'past-point-of-no-return',
    ['retry', 'skipped', 'kept', 'undo'],
  ]);
  await ops.retry(saga.id, ANA);
  expect([(await saga.wait()).status, world.written]).toEqual(['completed', [1, 2, 3, 4]]);
  expect([
    new Set(world.runs.map(({ key }) => key)).size,
    new Set(world.runs.map(({ restKey }) => restKey)).size,
  ]).toEqual([1, 3]);
});

test('an irreversible part that is kept is listed as a part', async () => {
  const { ledger, resolve } = await start({ stops: [2], ...IRREVERSIBLE, resumable: false });
  expect(offers(ledger)).not.toContain('retry');
  const { status, remaining } = await resolve({ as: 'kept', ...ANA });
  expect([status, remaining]).toMatchObject(['partly-undone', [{ certain: true }]]);
  expect(remaining[0].reason).toMatch(/only a part/);
});

test('one approval covers the rest, although its preview differs', async () => {
  const gated = (world) => ({ ...IRREVERSIBLE, approval: undefined, preview: () => 4 - world.rows.length });
  const { world, ledger, ops, saga } = await start({ stops: [2], with: gated });
  await ops.approve(saga.id, { gate: ledger.gates[0].code, by: 'Ana' });
  expect([(await saga.wait()).status, world.written]).toEqual(['completed', [1, 2, 3, 4]]);
});

test('an undo that stops halfway takes back only the rest', async () => {
  const { world, ledger } = await start({ undoStops: [1, 2] }, [INSERT, FAIL]);
  expect([ledger.status, world.removed]).toEqual(['undone', [1, 2, 3, 4]]);
  expect(world.undos.map(({ done }) => done?.ids)).toEqual([undefined, [1], [1, 2, 3]]);
});

test('a person can say that an undo stopped halfway', async () => {
  const { world, resolve } = await start({ undoStops: [2, new Refused('locked')], verifyUndo: undefined }, [
    INSERT,
    FAIL,
  ]);
  const { stuck, remaining } = await resolve(partly(1, 2));
  expect([stuck.cause, world.undos[1].done]).toEqual(['undo-failed', { ids: [1, 2] }]);
  expect(remaining[0].reason).toMatch(/its undo took back only a part/);
});

test('half an undo of a tool that is not resumable is never sent again', async () => {
  const { world, ledger } = await start({ undoStops: [2], resumable: false }, [INSERT, FAIL]);
  expect([ledger.stuck.on, world.removed, offers(ledger).includes('partly')]).toEqual(['undo', [1, 2], false]);
});

test('a wrong "not happened" is corrected to a part, which an undo then takes back', async () => {
  const { world, ops, saga, resolve } = await start({ stops: [2], lookup: undefined });
  await resolve({ as: 'not-happened', ...ANA });
  const corrected = await resolve({ ...partly(1, 2), step: 'rows', corrects: 'not-happened' });
  expect([corrected.status, corrected.remaining[0].reason]).toEqual([
    'partly-undone',
    expect.stringMatching(/only a part/),
  ]);
  await ops.undo(saga.id, ANA);
  expect([(await saga.wait()).status, world.written, world.removed]).toEqual(['undone', [1, 2], [1, 2]]);
});

test.each([
  [partly(1, 2, 3), { ids: [1, 2, 3] }, { ids: [1, 2, 3] }],
  [{ as: 'happened', result: INSERT.args, ...ANA }, INSERT.args, undefined],
  [{ as: 'not-happened', ...ANA }, undefined, undefined],
  [{ as: 'kept', ...ANA }, { ids: [1, 2] }, { ids: [1, 2] }],
])('a wrong part is corrected: %j', async (decision, result, part) => {
  const { world, resolve } = await start({ stops: [3], lookup: undefined, resumable: false });
  await resolve(partly(1, 2));
  const [step] = (await resolve({ ...decision, step: 'rows', corrects: 'partly' })).steps;
  expect([step.result, step.part?.result, world.runs.length]).toEqual([result, part, 1]);
});

test('secrets in a part are shown nowhere', async () => {
  const output = z.object({ ids: z.array(z.int()), pin: z.string().optional() });
  const lookup = () => ({ partly: { ids: [1, 2], pin: 'hunter2-hunter2' } });
  const { ledger } = await start({ stops: [2, new Refused('no')], output, lookup, secrets: ['result.pin'] });
  expect(ledger.steps[0].attempts[0].outcome).toBe('partly');
  expect(JSON.stringify(redactLedger(ledger))).not.toContain('hunter2');
});

test('a large part reaches the rest whole', async () => {
  const ids = Array.from({ length: 20_000 }, (_, index) => index);
  const lookup = (world) => () => ({ partly: { ids: world.rows } });
  const run =
    (world) =>
    ({ done }) => {
      if (done) return { ids: [done.ids.length] };
      world.rows = ids;
      throw new Error('connection reset');
    };
  const { ledger } = await start({ with: (world) => ({ lookup: lookup(world), run: run(world) }) });
  expect(ledger.steps[0].result).toEqual({ ids: [20_000] });
});

test('a resumable tool needs an output', async () => {
  await expect(start({ output: undefined })).rejects.toThrow(/a resumable tool needs one/);
});

test("the Temporal UI's signal carries a part", async () => {
  const { world, tools } = batchWorld({ stops: [2], lookup: undefined });
  const { takeback } = await inMemory({ tools });
  const saga = await takeback.start({ steps: [INSERT] });
  const offered = offeredSignals(await saga.wait()).find(({ name }) => name.endsWith('as partly'));
  expect(offered.description).toMatch(/send the rest.*"result"/);
  await linkOf(takeback).backend.signal(saga.id, offered.name, { result: { ids: [1, 2] }, ...ANA });
  await reaches(saga, ({ status }) => status === 'completed');
  expect(world.written).toEqual([1, 2, 3, 4]);
});
