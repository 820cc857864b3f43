import { activityTool, AlreadyDone, defineTool, Refused } from 'takeback';
import { drill } from 'takeback/testing';
import { describe, expect, test } from 'vitest';
import { cellsOf, exceptionsOf, firstDifference } from '../../support/drill/cells.js';

const NOT_SENT = { 'deliver-twice': 'not-applicable', 'repeat-undo': 'not-applicable' };

function drillOne(tool, args, options) {
  const tools = [defineTool({ name: 'write', reversibility: 'compensable', ...tool })];
  return drill({ tools }, [{ tool: 'write', args }], options);
}

describe('a batch', () => {
  const without = (names, done) => names.filter((name) => !done?.names.includes(name));

  async function drillBatch(overrides, options) {
    const table = { rows: [] };
    const under = (key) => ({ names: table.rows.filter((row) => row.key === key).map(({ name }) => name) });
    table.insert = (key, names) => (table.rows.push(...names.map((name) => ({ key, name }))), under(key));
    const tool = {
      output: { type: 'object' },
      resumable: true,
      settleWithin: 100,
      run: ({ key, args, done }) => table.insert(key, without(args.names, done)),
      undo({ forwardKey, result }) {
        table.rows = table.rows.filter(({ key, name }) => key !== forwardKey || !result.names.includes(name));
      },
      lookup({ key, args }) {
        const found = under(key);
        if (found.names.length === 0) return null;
        return found.names.length < args.names.length ? { partly: found } : { result: found };
      },
      verifyUndo({ forwardKey, result }) {
        const names = without(result.names, under(forwardKey));
        return names.length === result.names.length || (names.length > 0 && { partly: { names } });
      },
      ...overrides?.({ ...table, under }),
    };
    const report = await drillOne(tool, { names: ['a', 'b', 'c', 'd'] }, { observe: () => table.rows, ...options });
    return { report, rows: table.rows };
  }

  test('is stopped halfway in both directions, and finished', async () => {
    const { report, rows } = await drillBatch();
    expect(exceptionsOf(report)).toEqual(NOT_SENT);
    expect(cellsOf(report)).toMatchObject({ 'stop-halfway': 'passed', 'stop-undo-halfway': 'passed' });
    expect(rows).toEqual([]);
  });

  test('with keys is finished under its new key', async () => {
    const answers = new Map();
    const { report, rows } = await drillBatch(({ insert }) => ({
      idempotency: 'key',
      run({ key, restKey, args, done }) {
        if (!answers.has(restKey)) answers.set(restKey, insert(key, without(args.names, done)));
        return answers.get(restKey);
      },
    }));
    expect(exceptionsOf(report)).toEqual({});
    expect(rows).toEqual([]);
  });

  test('that is not resumable is undone from its part', async () => {
    const { report, rows } = await drillBatch(() => ({ resumable: undefined }), { batches: ['write'] });
    expect(report.verdict).toBe('passed');
    expect(Object.entries(cellsOf(report)).at(-1)).toEqual(['stop-halfway', 'passed']);
    expect(rows).toEqual([]);
  });

  test.each([true, undefined])('with no reads needs a person (resumable: %s)', async (resumable) => {
    const blind = () => ({ resumable, lookup: undefined, verifyUndo: undefined });
    const { report, rows } = await drillBatch(blind, { batches: ['write'] });
    expect(report.verdict).toBe('passed');
    expect(report.rows[0].cells['stop-halfway'].needsPerson).toContain('how much of the call');
    expect(rows).toEqual([]);
  });

  test.each([
    [
      'run ignores `done`',
      ({ insert }) => ({ run: ({ key, args }) => insert(key, args.names) }),
      /^stop-halfway.*more or less.*`done`/,
    ],
    [
      'run returns only the rest',
      ({ insert }) => ({
        run: ({ key, args, done }) => (insert(key, without(args.names, done)), { names: without(args.names, done) }),
      }),
      /^stop-halfway.*the whole result/,
    ],
    [
      'lookup takes a part for all',
      ({ under }) => ({ lookup: ({ key }) => (under(key).names[0] ? { result: under(key) } : null) }),
      /^stop-halfway.*said that it was whole/,
    ],
    [
      'lookup takes a part for nothing',
      ({ under }) => ({ lookup: ({ key }) => (under(key).names[3] ? { result: under(key) } : null) }),
      /^stop-halfway.*nothing had happened/,
    ],
    [
      'verifyUndo reads only the first row',
      ({ under }) => ({ verifyUndo: ({ forwardKey }) => !under(forwardKey).names.includes('a') }),
      /^stop-undo-halfway.*verifyUndo must return/,
    ],
  ])('whose %s is found', async (_name, overrides, difference) => {
    expect(firstDifference((await drillBatch(overrides)).report)).toMatch(difference);
  });

  test('that is mistyped is refused', async () => {
    await expect(drillBatch(undefined, { batches: ['wrte'] })).rejects.toThrow(
      /batches: there is no tool "wrte".*write/,
    );
  });
});

describe('idempotency that depends on the call', () => {
  const drillCounter = (idempotency, mode) => {
    const world = { count: 1 };
    const tool = {
      idempotency,
      run: ({ args }) => void (world.count = args.mode === 'set' ? 5 : world.count + 5),
      undo: ({ args }) => void (world.count = args.mode === 'set' ? 1 : world.count - 5),
    };
    return drillOne(tool, { mode }, { observe: () => world });
  };
  const truthful = ({ args }) => (args.mode === 'set' ? 'natural' : 'none');

  test('decides which calls are sent twice', async () => {
    expect(exceptionsOf(await drillCounter(truthful, 'set'))).toEqual({});
    const report = await drillCounter(truthful, 'add');
    expect(report.verdict).toBe('passed');
    expect(cellsOf(report)).toMatchObject(NOT_SENT);
  });

  test('is found out where it is false', async () => {
    expect(firstDifference(await drillCounter(() => 'natural', 'add'))).toContain("claims idempotency 'natural'");
  });
});

describe('a write that shows late', () => {
  function drillSlow(settleWithin) {
    const [items, shownAt] = [new Set(), new Map()];
    const shows = (key) => shownAt.get(key) <= Date.now();
    const tool = {
      settleWithin,
      run: ({ key }) => void (items.add(key), shownAt.set(key, Date.now() + 120)),
      undo: ({ key, forwardKey }) => void (items.delete(forwardKey), shownAt.set(key, Date.now() + 120)),
      lookup: ({ key }) => (shows(key) ? { result: null } : null),
      verifyUndo: ({ key, forwardKey }) => !shows(forwardKey) || shows(key),
    };
    return drillOne(tool, {}, { observe: () => [...items] });
  }

  test('is waited for, in both directions', async () => {
    expect(exceptionsOf(await drillSlow(undefined))).toEqual(NOT_SENT);
  });

  test('is a difference if settleWithin is too short', async () => {
    expect((await drillSlow(5)).verdict).toBe('failed');
  });
});

describe('409 on a resend', () => {
  function drillRefund(again) {
    const refunds = new Set();
    const run = ({ args }) => {
      if (refunds.has(args.order)) throw again;
      refunds.add(args.order);
      return { order: args.order };
    };
    const tool = {
      idempotency: 'natural',
      retry: { attempts: 2, initial: 1 },
      run,
      undo: ({ result }) => void refunds.delete(result.order),
    };
    return drillOne(tool, { order: 'o-1' }, { observe: () => [...refunds], lag: 20 });
  }

  test('passes as AlreadyDone', async () => {
    expect(exceptionsOf(await drillRefund(new AlreadyDone('409', { result: { order: 'o-1' } })))).toEqual({});
  });

  test('needs a person as Refused, and the report says what to throw', async () => {
    const { rows } = await drillRefund(new Refused('409'));
    expect(rows[0].cells['lose-response'].needsPerson).toContain('throw AlreadyDone');
  });

  test('is a difference if the undo needs a result that it does not give', async () => {
    const report = await drillRefund(new AlreadyDone('409'));
    expect(report.leftBehind.length).toBeGreaterThan(0);
    expect(JSON.stringify(report.leftBehind)).not.toContain('twice');
    expect(firstDifference(report)).toMatch(/^lose-response.*Give AlreadyDone the result/);
  });
});

describe('a repeatable upsert', () => {
  function drillUpsert(intended) {
    let record = { name: 'old', plan: 'free' };
    const tool = {
      idempotency: 'natural',
      intended,
      snapshot: () => record,
      run: ({ args }) => void (record = { ...record, ...args }),
      undo: ({ before }) => void (record = before),
    };
    return drillOne(tool, { name: 'new' });
  }

  test('needs no person with intended', async () => {
    expect(exceptionsOf(await drillUpsert(({ args, before }) => ({ ...before, ...args })))).toEqual({});
    expect(exceptionsOf(await drillUpsert(undefined))).toEqual({ 'lose-response': 'needs-person' });
  });

  test('whose intended names another state is found', async () => {
    expect(firstDifference(await drillUpsert(({ args }) => args))).toContain('the state that intended names');
  });
});

describe('an activityTool', () => {
  async function drillStock(keys, options) {
    const held = [];
    const activities = {
      reserve: (_args, { key }) => ((keys && held.includes(key)) || held.push(key), { id: key }),
      release: (_args, { result }) => void (held.includes(result.id) && held.splice(held.indexOf(result.id), 1)),
    };
    const tool = activityTool({
      name: 'reserve',
      reversibility: 'compensable',
      idempotency: 'key',
      taskQueue: 'warehouse',
      activity: 'reserve',
      undoActivity: 'release',
    });
    const report = await drill({ tools: [tool] }, [{ tool: 'reserve' }], {
      observe: () => held,
      activities,
      ...options,
    });
    return { report, held };
  }

  test('passes through its stand-ins', async () => {
    const { report, held } = await drillStock(true);
    expect(Object.values(cellsOf(report))).toEqual(Array(6).fill('passed'));
    expect(held).toEqual([]);
  });

  test('whose activity ignores its key is found', async () => {
    expect(firstDifference((await drillStock(false)).report)).toContain("claims idempotency 'key', but run");
  });

  test('that nothing can run is no pass', async () => {
    const { report } = await drillStock(true, { activities: undefined });
    expect(report).toMatchObject({
      verdict: 'incomplete',
      unobserved: [{ reason: expect.stringContaining('`activities`') }],
    });
  });
});
