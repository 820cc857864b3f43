// `activityTool`, with functions in place of the other worker.
import { activityTool, Refused, z } from 'takeback';
import { expect, test } from 'vitest';
import { buildCatalog } from '../../../dist/contract/catalog/catalog.js';
import { reportTool } from '../../../dist/contract/catalog/tool-report.js';
import { inMemory } from '../../support/in-memory.js';

const by = 'Ana';
const FIELDS = {
  name: 'stock.reserve',
  reversibility: 'compensable',
  taskQueue: 'warehouse',
  activity: 'reserve',
  undoActivity: 'release',
};
const failure = (type) => Object.assign(new Error(`failed: ${type}`), { type, nonRetryable: true });

/** A warehouse that does not deduplicate, so a second delivery shows. */
async function warehouse(fields, config) {
  const [held, calls] = [[], []];
  const activities = {
    reserve: (args, { key }) => (calls.push(['reserve', args, { key }]), held.push(key), { id: key }),
    release(args, more) {
      calls.push(['release', args, more]);
      held.splice(held.indexOf(more.result.id), 1);
    },
    find: (_args, { key }) => (held.includes(key) ? { result: { id: key } } : null),
    count: () => held.length,
  };
  const tools = [activityTool({ ...FIELDS, ...fields })];
  const { takeback, ops } = await inMemory({ tools, ...config }, { activities });
  const start = (args = { sku: 'A1' }) => takeback.start({ steps: [{ tool: FIELDS.name, args }] });
  const run = async (args) => (await start(args)).wait();
  const undo = async ({ id }) => (await ops.undo(id, { by }), takeback.get(id).wait());
  return { takeback, ops, activities, held, calls, start, run, undo };
}

test('the call and its undo get the documented arguments, whole', async () => {
  const { run, undo, held, calls } = await warehouse();
  const args = { note: 'x'.repeat(100_000) };
  const ledger = await run(args);
  const { key } = ledger.steps[0];
  expect([ledger.status, held]).toEqual(['completed', [key]]);
  expect([(await undo(ledger)).status, held]).toEqual(['undone', []]);
  expect(calls).toEqual([
    ['reserve', args, { key }],
    ['release', args, { key: `${key}_undo`, result: { id: key } }],
  ]);
});

test('arguments past what Temporal takes are refused, with nothing sent', async () => {
  const { run, calls } = await warehouse();
  const { steps } = await run({ note: 'x'.repeat(2_000_000) });
  expect([steps[0].state, calls]).toEqual(['failed', []]);
  expect(steps[0].reason).toContain('past the limit');
});

test('a gate and the kill switch come before the activity', async () => {
  const { run, takeback, ops, calls } = await warehouse({}, { gates: { stock: FIELDS.name } });
  const { id, gates } = await run();
  await ops.disable({ tool: FIELDS.name }, { by });
  await takeback.advance('1m');
  await ops.approve(id, { gate: gates[0].code, by });
  expect([(await takeback.get(id).wait()).steps[0].state, calls]).toEqual(['failed', []]);
});

test.each([
  ['OutOfStock', 'failed', []],
  ['Crashed', 'submitted', ['half']],
])('a non-retryable %s leaves the step %s', async (type, state, left) => {
  const onError = (error) => (error.type === 'OutOfStock' ? new Refused(error.message) : undefined);
  const { run, activities, held } = await warehouse({ onError });
  activities.reserve = () => (held.push(...left), Promise.reject(failure(type)));
  expect([(await run()).steps[0].state, held]).toEqual([state, left]);
});

test('with no worker on the queue it fails after queueTimeout, and never starts later', async () => {
  const { takeback, run, activities, held } = await warehouse({}, { queueTimeout: '2m' });
  const { reserve } = activities;
  delete activities.reserve;
  const began = takeback.now();
  const [step] = (await run()).steps;
  expect(step.state).toBe('failed');
  expect(new Set(step.attempts.map(({ outcome, cause }) => `${outcome} ${cause}`))).toEqual(
    new Set(['not-sent no-worker']),
  );
  expect(takeback.now() - began).toBeGreaterThanOrEqual(120_000);
  activities.reserve = reserve;
  await takeback.advance('1h');
  expect(held).toEqual([]);
});

test.each(['crash', 'lost-answer'])(
  'after a %s on our side, the record settles the call and its undo',
  async (fault) => {
    const { takeback, run, undo, held, calls } = await warehouse({ resources: ['stock'] });
    takeback.fault(FIELDS.name, fault);
    takeback.fault(FIELDS.name, fault, { on: 'undo' });
    const ledger = await run();
    expect(ledger.steps[0]).toMatchObject({ result: { id: held[0] }, attempts: [{ outcome: 'ok', late: true }] });
    const undone = await undo(ledger);
    expect([undone.status, held, calls.length]).toEqual(['undone', [], 2]);
    // Each answer has freed its lock.
    expect(undone.steps[0].undo.attempts).toHaveLength(1);
    expect((await run()).steps[0].attempts).toHaveLength(1);
  },
);

test('a lookup that still shows a part does not give the state that a whole call left', async () => {
  const lookup = () => ({ partly: { id: 'half' }, after: 'half' });
  const { takeback, run, held } = await warehouse({ lookup, snapshotActivity: 'count' });
  takeback.fault(FIELDS.name, 'crash');
  const [step] = (await run()).steps;
  expect(step).toMatchObject({ state: 'confirmed', result: { id: held[0] } });
  expect(step.after).toBeUndefined();
});

test('a worker that wakes after its attempt was ruled out starts nothing', async () => {
  const { takeback, run, held } = await warehouse();
  takeback.fault(FIELDS.name, 'late');
  const { steps } = await run();
  await takeback.advance('1h');
  expect(steps[0].attempts).toMatchObject([{ outcome: 'not-sent', late: true }, { outcome: 'ok' }]);
  expect(held).toHaveLength(1);
});

test('an activity that has timed out is not sent again while it may still land', async () => {
  const { takeback, start, activities, held } = await warehouse({
    timeout: '20ms',
    lookupActivity: 'find',
    settleWithin: '1m',
  });
  const [{ reserve }, running] = [activities, []];
  activities.reserve = (...given) => new Promise(() => running.push(() => reserve(...given)));
  const saga = await start();
  await takeback.advance('30s');
  expect((await saga.ledger()).steps[0]).toMatchObject({ state: 'submitted', attempts: [{ outcome: 'unknown' }] });
  for (const finish of running) finish();
  expect([(await saga.wait()).status, held.length, running.length]).toEqual(['completed', 1, 1]);
});

test.each([
  ['key', 'completed', 2],
  ['none', 'stuck', 1],
])(
  'a deferred activity that fails has ended: with idempotency %s the saga is %s',
  async (idempotency, status, sends) => {
    const { takeback, start, activities, held } = await warehouse({ timeout: '1h', idempotency });
    const [{ reserve }, running] = [activities, []];
    activities.reserve = (...given) => new Promise((done, fail) => running.push(fail) > 1 && done(reserve(...given)));
    const saga = await start();
    await takeback.advance('5m');
    expect([(await saga.ledger()).steps[0].attempts[0].deferred, running.length]).toEqual([expect.anything(), 1]);
    running[0](failure('Crashed'));
    await takeback.advance('5m');
    expect([(await saga.wait()).status, running.length, held.length]).toEqual([status, sends, sends - 1]);
  },
);

test.each([
  ['lands later', ['reserve', 'release'], { undone: [{ step: 'step-1' }] }],
  ['never lands', [], { undone: [], dropped: ['step-1'] }],
])(
  'an undo that waits for a deferred activity, which fails and %s, waits until that is settled',
  async (_, done, reply) => {
    const fields = { timeout: '1h', lookupActivity: 'find', settleWithin: '1m' };
    const { takeback, activities, held, calls } = await warehouse(fields);
    const [{ reserve }, running] = [activities, []];
    activities.reserve = (...given) => new Promise((_done, fail) => running.push({ fail, given }));
    const live = await takeback.open('chat');
    await live.call(FIELDS.name, {});
    await live.undo({ callId: 'undo' });
    running[0].fail(failure('BadGateway'));
    await takeback.advance('40s');
    expect(calls).toEqual([]);
    if (done.length > 0) reserve(...running[0].given);
    await takeback.advance('5m');
    expect([calls.map(([name]) => name), held, running.length]).toEqual([done, [], 1]);
    expect(await live.undo({ callId: 'undo' })).toMatchObject({ ...reply, kept: [] });
  },
);

test.each([
  ['1m', 'stuck', 1],
  ['5m', 'completed', 2],
])('an activity is resent only if its key outlasts its whole timeout: %s', async (keyLifetime, status, sends) => {
  const { run, activities } = await warehouse({ idempotency: 'key', keyLifetime, timeout: '2m' });
  let sent = 0;
  activities.reserve = () => (++sent === 1 ? Promise.reject(failure('BadGateway')) : {});
  expect([(await run()).status, sent]).toEqual([status, sends]);
});

test('a failure that a lookup rules out keeps its lock for settleWithin, and no longer', async () => {
  const fields = { lookupActivity: 'find', settleWithin: '20s', resources: ['stock'] };
  const { takeback, start, activities, held } = await warehouse(fields, { queueTimeout: '30s' });
  const { reserve } = activities;
  activities.reserve = () => ((activities.reserve = reserve), Promise.reject(failure('Crashed')));
  const first = await start();
  await takeback.advance('1s');
  const second = await start();
  await takeback.advance('15s');
  expect(held).toEqual([]);
  expect([(await first.wait()).status, (await second.wait()).status, held.length]).toEqual([
    'completed',
    'completed',
    2,
  ]);
});

test('onError cannot make a refusal out of a timeout', async () => {
  const { run, activities } = await warehouse({ timeout: '20ms', onError: () => new Refused('no') });
  activities.reserve = () => new Promise(() => undefined);
  expect((await run()).stuck.cause).toBe('unknown-outcome');
});

test("a snapshot activity stops an undo over someone else's change", async () => {
  const { run, undo, held } = await warehouse({ snapshotActivity: 'count' });
  const ledger = await run();
  expect(ledger.steps[0]).toMatchObject({ before: 0, after: 1 });
  held.push('theirs');
  expect([(await undo(ledger)).stuck.cause, held.length]).toEqual(['conflict', 2]);
});

test('a result that cannot be mapped is lost, and the call is not repeated', async () => {
  const { run, held } = await warehouse({ activity: { name: 'reserve', returns: (value) => value.no.such } });
  expect((await run()).steps[0]).toMatchObject({
    state: 'confirmed',
    resultLost: expect.stringContaining('cannot be read'),
  });
  expect(held).toHaveLength(1);
});

test('the record does not settle a run that someone has wrapped', async () => {
  const tool = activityTool(FIELDS);
  const mails = [];
  const run = () => (mails.push('sent'), Promise.reject(new Error('lost')));
  const { takeback } = await inMemory({ tools: [{ ...tool, run }] }, { activities: {} });
  const ledger = await (await takeback.start({ steps: [{ tool: tool.name }] })).wait();
  expect([ledger.stuck.cause, mails]).toEqual(['unknown-outcome', ['sent']]);
});

test('bad options are named, all at once', () => {
  const bad = { ...FIELDS, taskQueue: undefined, undoActivity: undefined, activity: { name: 'a', arg: 1 }, run() {} };
  expect(() => activityTool(bad)).toThrow(
    /taskQueue: missing[^]*run: activity takes[^]*activity\.arg: unknown[^]*undoActivity: missing/,
  );
  expect(() => buildCatalog({ tools: [activityTool({ ...FIELDS, idempotensy: 'key' })] })).toThrow(/unknown field/);
});

test('the report says what stays open', () => {
  const gaps = (fields, encrypted) => {
    const catalog = buildCatalog({ tools: [activityTool({ ...FIELDS, input: z.object({}), ...fields })] });
    return reportTool(catalog.tools.get(FIELDS.name), catalog, encrypted).cannotGuarantee.join('\n');
  };
  expect(gaps({}, true)).toMatch(/warehouse checks no deadline[^]*Declare settleWithin[^]*non-retryable[^]*codec/);
  expect(gaps({ settleWithin: '1m', plaintext: true }, true)).toMatch(/checks no deadline.*trusts[^]*unencrypted/);
});
