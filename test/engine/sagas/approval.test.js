// A tool's `approval` rule, and the earlier calls that it is shown.
import { z } from 'takeback';
import { createCredential, operator } from 'takeback/operator';
import { describe, expect, test } from 'vitest';
import { buildCatalog } from '../../../contract/catalog/catalog.js';
import { reportTool } from '../../../contract/catalog/tool-report.js';
import { overInTotal, refunds } from '../../support/sagas/refunds.js';

const over = ({ args }) => args.cents > 20_000 && 'over $200';
const plan = (...amounts) => amounts.map((cents) => ({ tool: 'refund', args: { cents } }));

describe('the answer', () => {
  const [gates, waivers] = [{ gates: { all: 'refund' } }, { waivers: { any: 'refund' } }];
  test.each([
    ['compensable', 'too much', {}, { approvals: 1, why: 'too much' }],
    ['compensable', true, {}, { approvals: 1, why: "the tool's approval rule asks for it" }],
    ['compensable', false, {}, {}],
    ['compensable', undefined, {}, {}],
    ['compensable', false, gates, { approvals: 1, why: 'the rule "all" asks for it' }],
    ['irreversible', false, {}, { waivedBy: "the tool's approval rule" }],
    ['irreversible', undefined, {}, { approvals: 1, why: 'it is irreversible' }],
    ['irreversible', 0, {}, { approvals: 1, why: 'it is irreversible' }],
    ['irreversible', undefined, waivers, { waivedBy: 'any' }],
    ['irreversible', 'too much', waivers, { approvals: 1, why: 'too much' }],
    ['irreversible', false, gates, { approvals: 1, why: 'the rule "all" asks for it' }],
    ['catastrophic', false, {}, { approvals: 2, why: 'it is catastrophic' }],
    ['catastrophic', 'too much', {}, { approvals: 2, why: 'it is catastrophic, and too much' }],
  ])('%s, %s, %j', async (reversibility, answer, config, { approvals = 0, why, waivedBy }) => {
    const undo = reversibility === 'compensable' ? () => {} : undefined;
    const { live, paid } = await refunds({ reversibility, undo, approval: () => answer }, config);
    expect((await live.check('refund', { cents: 1 })).approvals).toBe(approvals);
    const { gate, call } = await live.call('refund', { cents: 1 });
    expect([gate?.needs ?? 0, gate?.why, call.waivedBy]).toEqual([approvals, why, waivedBy]);
    expect(paid).toEqual(approvals ? [] : [1]);
  });

  test('a throw stops the call', async () => {
    const { live, paid } = await refunds({ approval: () => Promise.reject(new Error('no limits today')) });
    const step = await live.call('refund', { cents: 1 });
    expect([step.state, step.reason, paid]).toEqual(['failed', expect.stringContaining('no limits today'), []]);
  });

  test('a rule that objects by the time the call is sent gates it', async () => {
    let asked = 0;
    const { live, paid } = await refunds({ approval: () => ++asked > 1 && 'the limit was lowered' });
    expect([(await live.call('refund', { cents: 1 })).gate.why, paid]).toEqual(['the limit was lowered', []]);
  });

  test('`takeback tools` says that the rule decides, unless it cannot', () => {
    const gateOf = (reversibility, config) => {
      const catalog = buildCatalog({ tools: [{ name: 'refund', reversibility, run() {}, approval: over }], ...config });
      return reportTool(catalog.tools.get('refund'), catalog).gate;
    };
    expect(gateOf('irreversible')).toMatchObject({
      approvals: null,
      summary: "The tool's approval rule decides. If it gives no answer, one person must approve.",
    });
    expect([gateOf('irreversible', gates).approvals, gateOf('catastrophic').approvals]).toEqual([1, 2]);
  });
});

describe('earlier', () => {
  test('of four refunds of $199 sent at once, one runs', async () => {
    const { live, paid } = await refunds({ approval: overInTotal });
    const steps = await Promise.all([1, 2, 3, 4].map((order) => live.call('refund', { order, cents: 19_900 })));
    expect(steps.map(({ gate }) => gate?.why)).toEqual([undefined, '39800 in all', '59700 in all', '79600 in all']);
    expect(paid).toEqual([19_900]);
  });

  test.each([
    ['ok', 'undone'],
    ['late', 'kept'],
  ])('a call that was %s and then undone is %s', async (fault, state) => {
    let seen;
    const { live, takeback } = await refunds({
      reversibility: 'compensable',
      idempotency: 'natural',
      undo() {},
      approval: ({ earlier }) => void (seen = earlier.map((call) => call.state)),
    });
    if (fault === 'late') takeback.fault('refund', 'late');
    await live.call('refund', { order: 1, cents: 1 });
    await live.undo();
    expect((await live.step('step-1')).state).toBe('undone');
    await live.call('refund', { order: 2, cents: 1 });
    expect(seen).toEqual([state]);
  });

  test('it has each state and parsed arguments, and no call of another tool or with bad arguments', async () => {
    let seen;
    const { live, ops } = await refunds({
      approval: (call) => ((seen = call.earlier), over(call)),
    });
    const { gate } = await live.call('refund', { order: 1, cents: 60_000 });
    await ops.reject('chat', { gate: gate.code, by: 'Ana', reason: 'too much' });
    await live.call('refund', { cents: 'lots' });
    await live.call('mail', {});
    await live.call('refund', { order: 2, cents: 30_000 });
    await Promise.all([live.call('refund', '{"cents": "5"}'), live.call('refund', { order: 3, cents: 6 })]);
    await live.check('refund', { order: 4, cents: 7 });
    expect(seen).toEqual([
      { step: 'step-1', state: 'rejected', args: { order: 1, cents: 60_000 } },
      { step: 'step-4', state: 'awaiting-approval', args: { order: 2, cents: 30_000 } },
      { step: 'step-5', state: 'confirmed', args: { order: 0, cents: 5 } },
      { step: 'step-6', state: 'confirmed', args: { order: 3, cents: 6 } },
    ]);
  });

  test.each([
    ['in order', plan(15_000, 4000, 2000)],
    ['in a group', [{ parallel: plan(15_000, 4000, 2000) }]],
  ])('the steps of a plan count, %s', async (_how, steps) => {
    const { takeback, ops, paid } = await refunds({ reversibility: 'compensable', undo() {}, approval: overInTotal });
    const saga = await takeback.start({ id: 'plan', steps });
    const { gates } = await saga.wait();
    expect([gates.map(({ why }) => why), paid]).toEqual([['21000 in all'], [15_000, 4000]]);
    await ops.approve('plan', { gate: gates[0].code, by: 'Ana' });
    expect([(await saga.wait()).status, paid]).toEqual(['completed', [15_000, 4000, 2000]]);
  });

  test('the calls of children and plans count, also those that a plan has not reached', async () => {
    const { live, paid } = await refunds({ approval: overInTotal });
    const helper = await live.child('helper');
    await helper.call('refund', { order: 1, cents: 10_000 });
    await live.plan([{ tool: 'mail' }, ...plan(9000)]);
    expect([(await helper.call('refund', { order: 2, cents: 2000 })).gate.why, paid]).toEqual([
      '21000 in all',
      [10_000],
    ]);
  });

  test('a person decides if an earlier amount is a reference that has no value yet', async () => {
    const { live, paid } = await refunds({ approval: overInTotal });
    await live.plan([{ id: 'quote', tool: 'mail' }, ...plan({ $from: 'quote.cents' })]);
    const { gate } = await live.call('refund', { order: 2, cents: 1 });
    expect([gate.why, paid]).toEqual([expect.stringContaining('not fully known'), []]);
  });

  test('an edit is judged with the same earlier calls, and later calls see the edit', async () => {
    const { live, ops, paid } = await refunds({ approval: overInTotal });
    await live.call('refund', { order: 1, cents: 15_000 });
    const { id, gate } = await live.call('refund', { order: 2, cents: 60_000 });
    await ops.approve('chat', { gate: gate.code, by: 'Ana', args: { order: 2, cents: 10_000 } });
    expect((await live.wait(id)).call.needs.why).toBe('25000 in all');
    expect((await live.call('refund', { order: 3, cents: 1 })).gate.why).toBe('25001 in all');
    expect(paid).toEqual([15_000, 10_000]);
  });

  test('with approvers, the sending worker agrees, also on a resend after an earlier call has changed', async () => {
    const ana = createCredential('Ana');
    const approval = ({ args, earlier }) => over({ args }) || (earlier[0].state === 'rejected' && 'one was rejected');
    const keys = [];
    async function run({ key }) {
      if (keys.push(key) > 1) return;
      await ops.reject('chat', { gate: gate.code, by: 'Ana', reason: 'too much' });
      throw new Error('socket hang up');
    }
    const { takeback, live } = await refunds(
      { idempotency: 'key', approval, run },
      { approvers: { Ana: { key: ana.key } } },
    );
    const ops = operator(takeback, ana);
    const { gate } = await live.call('refund', { order: 1, cents: 60_000 });
    const { state, key } = await live.call('refund', { order: 2, cents: 1 });
    expect([state, keys]).toEqual(['confirmed', [key, key]]);
    const third = await live.call('refund', { order: 3, cents: 1 });
    expect(third.gate.why).toBe('one was rejected');
    await ops.approve('chat', { gate: third.gate.code, by: 'Ana' });
    expect([(await live.wait(third.id)).state, keys.length]).toEqual(['confirmed', 3]);
  });

  test('large arguments count, and a secret of an earlier call stays out of the reason', async () => {
    const approval = ({ earlier: [first] }) => first !== undefined && `${first.args.pin} ${first.args.note.length}`;
    const { live } = await refunds({ secrets: ['pin'], approval });
    await live.call('refund', { cents: 1, pin: 'hunter-4242', note: 'x'.repeat(400_000) });
    expect((await live.call('refund', { cents: 2 })).gate.why).toBe('[redacted] 400000');
  });
});

describe('a field that the schema lacks', () => {
  const closed = { type: 'object', properties: { cents: { type: 'integer' } }, additionalProperties: false };
  const nested = z.object({ cents: z.int(), lines: z.array(z.object({ sku: z.string() })).default([{ sku: 'a' }]) });
  const caught = ({ args }) => {
    try {
      return args.cnets > 0;
    } catch {
      return false;
    }
  };
  test.each([
    [
      undefined,
      ({ args }) => args.cnets > 0,
      /"args.cnets", which the tool's input does not have; did you mean "cents"/,
    ],
    [undefined, caught, /args.cnets/],
    [closed, ({ args: { amount } }) => amount > 0, /args.amount/],
    [nested, ({ args }) => args.lines.some((line) => line.price > 0), /args.lines\[0\].price/],
  ])('stops the call (%#)', async (input, approval, reason) => {
    const { live, paid } = await refunds({ ...(input && { input }), approval });
    const step = await live.call('refund', { cents: 60_000 });
    expect([step.state, step.reason, paid]).toEqual(['failed', expect.stringMatching(reason), []]);
  });

  test('also in an earlier call', async () => {
    const { live, paid } = await refunds({ approval: ({ earlier }) => earlier.some(({ args }) => args.amount > 0) });
    await live.call('refund', { cents: 1 });
    expect([(await live.call('refund', { cents: 2 })).state, paid]).toEqual(['failed', [1]]);
  });

  test.each([
    ['an optional field', undefined, ({ args }) => args.note !== undefined || JSON.stringify({ ...args, args }) === ''],
    ['a loose object', z.looseObject({ cents: z.int() }), ({ args }) => args.other > 0],
    ['an open JSON Schema', { ...closed, additionalProperties: undefined }, ({ args }) => args.other > 0],
    ['a transform', nested.transform(({ cents }) => ({ cents, usd: { whole: 0 } })), ({ args }) => args.usd.whole > 0],
    ['a union', z.union([z.object({ cents: z.int() }), z.object({ all: z.boolean() })]), ({ args }) => !!args.all],
  ])('is not %s', async (_what, input, approval) => {
    const { live, paid } = await refunds({ ...(input && { input }), approval });
    await live.call('refund', { cents: 5 });
    expect(paid).toEqual([5]);
  });

  test('is allowed in a rule of the config, which sees the calls of every tool', async () => {
    const { live, mails } = await refunds(
      {},
      { gates: { large: ({ args }) => args.cents > 0 }, waivers: { m: 'mail' } },
    );
    await live.call('mail', {});
    expect(mails).toHaveLength(1);
  });
});
