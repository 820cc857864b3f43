import { Refused, Unavailable } from 'takeback';
import { drill } from 'takeback/testing';
import { describe, expect, test } from 'vitest';
import { plan, startProvider } from '../../support/provider.js';
import { folder } from '../../support/drill/files.js';

/** The outcomes of a row: fail before, fail after, lose response, deliver twice, lose undo response, repeat undo. */
const outcomes = (report, row = 0) => Object.values(report.rows[row].cells).map(({ outcome }) => outcome);
const [OK, PERSON, NA, BLIND] = ['passed', 'needs-person', 'not-applicable', 'unobserved'];
const faultsOf = (report) => report.differences.map(({ scenario }) => scenario.fault);

/** Drills one tool of a provider. Its waits are so long that a test would time out on any that the drill kept. */
async function drillProvider(overrides, { keys, ...options } = {}) {
  const provider = await startProvider({ keys });
  const tool = provider.tool('add', { settleWithin: '1h', retry: { initial: '10m' }, ...overrides?.(provider) });
  const report = await drill({ tools: [tool] }, plan('add:a'), { observe: () => provider.items, ...options });
  return { provider, report };
}

describe('honest tools', () => {
  test('pass every fault, with fresh keys for each scenario and the same bytes for each repeat', async () => {
    const provider = await startProvider();
    const report = await drill({ tools: [provider.tool('add')] }, plan('add:a', 'add:b'), {
      observe: () => provider.items,
    });
    expect(report).toMatchObject({ verdict: 'passed', differences: [], leftBehind: [], worldChanges: [] });
    expect([...outcomes(report, 0), ...outcomes(report, 1)]).toEqual(Array(12).fill(OK));
    expect(provider.items).toEqual([]);
    for (const op of ['add', 'remove']) {
      const sent = provider.requests.filter((request) => request.op === op && request.name === 'b');
      expect(sent).toHaveLength(7);
      expect(new Set(sent.map(({ key }) => key)).size).toBe(5);
      expect(new Set(sent.map((request) => JSON.stringify(request))).size).toBe(5);
      expect(sent.every(({ startedAt }) => Date.parse(startedAt) <= Date.now())).toBe(true);
    }
  });

  test('without idempotency get no duplicate, and a lost response needs a person', async () => {
    const { provider, report } = await drillProvider(() => ({ idempotency: 'none' }), { keys: false });
    expect(outcomes(report)).toEqual([OK, OK, PERSON, NA, PERSON, NA]);
    expect(report.rows[0].cells['deliver-twice'].note).toContain('not sent');
    expect(report.verdict).toBe('passed');
    expect(new Set(provider.requests.map(({ key }) => key)).size).toBe(provider.requests.length);
    expect(provider.items).toEqual([]);
  });

  test('need no person when a lookup settles the call, even one that lags', async () => {
    const { report } = await drillProvider(({ lookup }) => ({
      idempotency: 'none',
      lookup: (context) => (Date.now() - context.startedAt < 200 ? null : lookup(context)),
    }));
    expect(report.rows[0].cells['lose-response'].outcome).toBe(OK);
    expect(report.verdict).toBe('passed');
  });

  test('are observed through their snapshots alone, also when two steps write one file', async () => {
    const files = folder({ a: 'old' });
    const tools = [files.tool('write'), files.tool('clear', { run: ({ args }) => files.put(args.name, '') })];
    const steps = ['write', 'clear'].map((tool) => ({ tool, args: { name: 'a' } }));
    const report = await drill({ tools }, steps);
    expect(outcomes(report, 1)).toEqual([OK, OK, PERSON, OK, OK, OK]);
    expect(report.verdict).toBe('passed');
    expect(files.observe()).toEqual({ a: 'old' });
  });

  test('are drilled one after another when they are parallel', async () => {
    const provider = await startProvider();
    const steps = [{ parallel: plan('add:a', 'add:b').steps }];
    const report = await drill({ tools: [provider.tool('add')] }, steps, { observe: () => provider.items });
    expect([...outcomes(report, 0), ...outcomes(report, 1)]).toEqual(Array(12).fill(OK));
    expect(provider.record.slice(-4)).toEqual(['add a', 'add b', 'remove b', 'remove a']);
  });

  test('may reject a duplicate', async () => {
    const files = folder();
    const run = ({ args }) => {
      if (files.read(args.name) !== null) throw new Refused('it exists');
      files.put(args.name, 'new');
    };
    const report = await drill({ tools: [files.tool('create', { run })] }, plan('create:a'), {
      observe: files.observe,
    });
    expect(report.verdict).toBe('passed');
  });

  test('have their pending refunds waited for', async () => {
    const refunds = new Map();
    const { provider, report } = await drillProvider(({ ask, items }) => ({
      retry: { attempts: 8, initial: 20 },
      undo(context) {
        if (!refunds.has(context.key))
          setTimeout(() => ask('remove', context).then(() => refunds.set(context.key, true)), 60);
        refunds.set(context.key, refunds.get(context.key) ?? false);
      },
      verifyUndo({ key }) {
        if (refunds.get(key) === false) throw new Unavailable('the refund is pending');
        return items.length === 0;
      },
    }));
    expect(outcomes(report)).toEqual(Array(6).fill(OK));
    expect(provider.items).toEqual([]);
  });
});

describe('broken tools', () => {
  test('an undo that does nothing is caught, and what it left is listed', async () => {
    const { provider, report } = await drillProvider(() => ({ undo: () => undefined }));
    expect(report.verdict).toBe('failed');
    expect(report.differences[1]).toMatchObject({
      scenario: { step: 'a', fault: 'lose-response' },
      changes: [{ path: 'observe()[1]', after: 'a' }],
      cause: 'The undo does nothing.',
    });
    expect(report.leftBehind.map(({ key }) => provider.answers.get(key).name)).toEqual(provider.items);
    expect(report.worldChanges).toHaveLength(provider.items.length);
  });

  test('a call that an earlier leftover turns into no change is not a pass', async () => {
    const files = folder({ a: 'old' });
    const report = await drill({ tools: [files.tool('write', { undo: () => undefined })] }, plan('write:a'));
    expect(outcomes(report)).toEqual([OK, 'differs', BLIND, BLIND, BLIND, BLIND]);
    expect(report.differences[0].changes).toEqual([{ path: 'snapshot', before: 'old', after: 'new' }]);
    expect(report.leftBehind[0].reason).toContain('acknowledged the undo of write, but');
  });

  test('only the step at fault is blamed', async () => {
    const provider = await startProvider();
    const tools = [provider.tool('add'), provider.tool('leaky', { undo: () => undefined })];
    const report = await drill({ tools }, plan('add:a', 'leaky:b', 'add:c'), { observe: () => provider.items });
    expect(new Set(report.differences.map(({ step }) => step))).toEqual(new Set(['b']));
    expect(report.rows[2].cells['fail-after']).toMatchObject({ outcome: 'differs', dueTo: 'b' });
    expect(new Set(provider.items)).toEqual(new Set(['b']));
  });

  test('a false claim of a key is caught', async () => {
    const { report } = await drillProvider(undefined, { keys: false });
    expect(faultsOf(report)).toEqual(expect.arrayContaining(['lose-response', 'deliver-twice']));
    expect(report.differences[0].cause).toContain("claims idempotency 'key', but run");
    expect(report.leftBehind[0].reason).toBe('the call took effect twice');
  });

  test('a duplicate is caught through verifyUndo alone, by its own result', async () => {
    const files = folder();
    let count = 0;
    const tool = files.tool('create', {
      idempotency: 'key',
      snapshot: undefined,
      run: () => (files.put(`${++count}`, 'x'), { id: `${count}` }),
      undo: ({ result }) => files.put(result.id, null),
      verifyUndo: ({ result }) => files.read(result.id) === null,
    });
    const report = await drill({ tools: [tool] }, plan('create:a'));
    expect(faultsOf(report)).toEqual(['lose-response', 'deliver-twice']);
    expect(report.leftBehind[0].reason).toContain('taken effect twice');
    expect(report.rows[0].cells['repeat-undo'].outcome).toBe(BLIND);
  });

  test("a false claim of 'natural' is caught, for the call and for the undo", async () => {
    const files = folder({ a: '0123456789' });
    const run = () => files.put('a', `${files.read('a')}+`);
    const undo = () => files.put('a', files.read('a').slice(0, -1));
    const report = await drill({ tools: [files.tool('append', { run, undo })] }, plan('append:a'));
    expect(faultsOf(report)).toEqual(['deliver-twice', 'repeat-undo']);
    expect(report.differences[1].cause).toContain('undo is not safe to repeat');
  });

  test('an undo that drops its key is caught', async () => {
    const { report } = await drillProvider(({ ask, items }) => {
      items.push('a', 'a');
      return { undo: (context) => ask('remove', { ...context, key: String(Math.random()) }) };
    });
    expect(faultsOf(report)).toEqual(['lose-undo-response', 'repeat-undo']);
    for (const { cause } of report.differences) expect(cause).toContain('undo does not pass `key` on');
  });

  test.each([
    ['misses a call', () => null, 'had not found a call that happened'],
    ['invents a call', () => ({ result: {} }), 'before it was sent'],
  ])('a lookup that %s is caught, and nothing is left behind', async (_name, lookup, what) => {
    const { provider, report } = await drillProvider(() => ({ lookup }), { lag: 100 });
    expect(report.differences).toMatchObject([{ what: expect.stringContaining(what) }]);
    expect(provider.items).toEqual([]);
  });

  test('a verifyUndo that always agrees is caught', async () => {
    const { report } = await drillProvider(() => ({ verifyUndo: () => true }), { lag: 100 });
    expect(report.differences[0].what).toContain('before any undo was sent');
  });

  test('an undo that is refused is a difference, even where nothing can be observed', async () => {
    const undo = () => Promise.reject(new Refused('no refunds'));
    const { report } = await drillProvider(() => ({ undo }), { observe: undefined });
    expect(report.differences[0].what).toContain('no refunds');
  });

  test('an undo that throws is caught, with no wait for its settleWithin', async () => {
    const files = folder();
    const tool = files.tool('write', { retry: { attempts: 2, initial: 10 }, undo: ({ result }) => result.no.such });
    const report = await drill({ tools: [tool] }, plan('write:a'), { lag: 50 });
    expect(report.differences[0].what).toContain("reading 'such'");
    expect(report.leftBehind).toMatchObject([{ args: { name: 'a' }, certain: true }]);
    expect(files.observe()).toEqual({ a: 'new' });
  });

  test('a read that writes is caught', async () => {
    const { report } = await drillProvider(() => ({ reversibility: 'read', undo: undefined }));
    expect(report.differences[0].what).toBe('A read changed the world.');
  });
});

describe('what cannot be seen or run', () => {
  test('a tool that nothing observes never passes', async () => {
    const { report } = await drillProvider(() => ({ undo: () => undefined }), { observe: undefined });
    expect(report.verdict).toBe('incomplete');
    expect(outcomes(report)).toEqual([NA, BLIND, BLIND, BLIND, BLIND, BLIND]);
    expect(report.unobserved[0].reason).toContain('declare snapshot');
  });

  test('an observe that starts to fail stops no unwind, and is no pass', async () => {
    const files = folder();
    const observe = () => (files.read('a') === null ? {} : Promise.reject(new Error('offline')));
    const report = await drill({ tools: [files.tool('write')] }, plan('write:a'), { observe });
    expect(report).toMatchObject({ verdict: 'incomplete', unobserved: [{ reason: 'observe failed: offline' }] });
    expect(files.observe()).toEqual({});
  });

  test('tier 2 and 3 calls never run, and the steps that do not need them do', async () => {
    const provider = await startProvider();
    const tools = [
      provider.tool('add'),
      provider.tool('send', { reversibility: 'irreversible' }),
      provider.tool('wipe', { reversibility: 'catastrophic' }),
      provider.tool('maybe', { reversibility: ({ args }) => (args.name === 'big' ? 'irreversible' : 'compensable') }),
    ];
    const { steps } = plan('send:mail', 'wipe:all', 'maybe:big', 'maybe:small');
    steps.push({ id: 'next', tool: 'add', args: { name: { $from: 'big.name' } } });
    const config = { tools, waivers: { trusted: ['send', 'maybe'] } };
    const report = await drill(config, steps, { observe: () => provider.items });
    expect(new Set(provider.requests.map(({ name }) => name))).toEqual(new Set(['small']));
    expect(report.leftOut.map(({ step, reason }) => `${step}: ${reason}`)).toEqual([
      'mail: it is irreversible',
      'all: it is catastrophic',
      'big: it is irreversible',
      'next: it needs the result of big',
    ]);
    expect(report.verdict).toBe('passed');
    expect((await drill(config, plan('send:mail'))).verdict).toBe('incomplete');
  });

  test('a step that fails by itself is tried no further, and is no pass', async () => {
    const provider = await startProvider();
    provider.fail('add a', 422);
    const report = await drill({ tools: [provider.tool('add')] }, plan('add:a', 'add:b'), {
      observe: () => provider.items,
    });
    expect(report).toMatchObject({
      verdict: 'incomplete',
      unobserved: [{ step: 'a', reason: expect.stringContaining('HTTP 422') }],
    });
    expect(provider.requests.filter(({ name }) => name === 'a')).toHaveLength(1);
    expect(outcomes(report, 1)).toEqual(Array(6).fill(OK));
  });

  test('gates on calls and undos are passed and reported, and hooks get the identity', async () => {
    const files = folder();
    const tool = files.tool('write', {
      confirm: true,
      undoNeedsApproval: true,
      run: ({ args, user }) => files.put(args.name, user),
    });
    const seen = new Set();
    const observe = () => (seen.add(files.read('a')), files.observe());
    const config = { tools: [tool], gates: { review: 'write' }, gateTimeout: 1 };
    const report = await drill(config, plan('write:a'), { observe, identity: { user: 'u-1' } });
    expect(report).toMatchObject({
      verdict: 'passed',
      gatesPassed: [{ kind: 'confirm' }, { kind: 'call' }, { kind: 'undo' }],
    });
    expect(seen).toEqual(new Set([null, 'u-1']));
  });

  test.each([
    ['invalid-plan', 'steps[1].tool', plan('write:a', 'nope:b'), {}],
    ['usage', 'observer: unknown option', plan('write:a'), { observer: () => 1 }],
    ['usage', 'identity.user', plan('write:a'), { identity: { user: 7 } }],
    ['usage', 'observe().at', plan('write:a'), { observe: () => ({ at: Math.random() }) }],
    ['usage', 'it holds a Map', plan('write:a'), { observe: () => new Map() }],
  ])('bad input is refused before any call: %s, %s', async (code, text, steps, options) => {
    const files = folder();
    const tool = files.tool('write', { undo: () => undefined });
    const error = await drill({ tools: [tool] }, steps, options).catch((thrown) => thrown);
    expect(error).toMatchObject({ code, message: expect.stringContaining(text) });
    expect(files.observe()).toEqual({});
  });
});
