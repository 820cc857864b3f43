import { describe, expect, test } from 'vitest';
import { buildCatalog } from '../../../contract/catalog/catalog.js';
import { formatFault } from '../../../contract/errors.js';
import { checkPlan } from '../../../contract/plan/check.js';
import { referencedSteps } from '../../../contract/plan/references.js';
import { catalog, faultsOf, pay, tools, undoable } from '../../support/plan/catalog.js';

const call = { id: 'pay', type: 'function', function: { name: 'billing_charge', arguments: JSON.stringify(pay.args) } };
const message = { role: 'assistant', content: null, refusal: null, tool_calls: [call] };
const item = { type: 'function_call', id: 'fc_1', call_id: 'pay', status: 'completed', ...call.function };
const block = { type: 'tool_use', id: 'pay', name: 'billing_charge', input: pay.args };
const blocks = [{ type: 'thinking', thinking: 'hm' }, { type: 'text', text: 'On it' }, block];
const charge = (args) => ({ tool: 'billing.charge', args: { ...pay.args, ...args } });
const mail = (text) => ({ tool: 'mail.send', args: { text } });

test.each([
  ['steps', { steps: [{ ...pay, description: 'a note' }], comment: 'another' }],
  ['a bare list', [pay]],
  ['one step', pay],
  ['text', JSON.stringify([pay])],
  ['steps as a string', { steps: JSON.stringify([pay]) }],
  ['OpenAI calls', [call]],
  ['an OpenAI message', message],
  [
    'an OpenAI completion',
    { id: 'chatcmpl-1', object: 'chat.completion', choices: [{ message, finish_reason: 'tool_calls' }] },
  ],
  ['an OpenAI response', { id: 'resp_1', object: 'response', output: [{ type: 'reasoning', summary: [] }, item] }],
  ['an Anthropic block', block],
  ['Anthropic blocks', blocks],
  [
    'an Anthropic message',
    { id: 'msg_1', type: 'message', role: 'assistant', content: blocks, stop_reason: 'tool_use' },
  ],
])('accepts %s', async (_shape, plan) => {
  expect(await checkPlan(plan, catalog)).toEqual({ steps: [pay], faults: [], warnings: [] });
});

test('generated ids clash with nothing, and call ids may repeat', async () => {
  const { steps, faults } = await checkPlan([call, call, { ...pay, id: 'step-1' }], catalog);
  expect([steps.map(({ id }) => id), faults]).toEqual([['step-1-2', 'step-2', 'step-1'], []]);
});

test('reports every fault at once, with its place and the likely name', async () => {
  const steps = [
    pay,
    { id: 'pay', tool: 'biling.charge' },
    charge({ cents: '4,200', currency: 'USD', mmeo: 'x', customer: undefined }),
    { ...mail({ $from: 'pya.id' }), depends_on: ['pay'] },
  ];
  expect(await faultsOf({ gaol: 'x', steps })).toEqual([
    'gaol: unknown key; did you mean "goal"?',
    expect.stringMatching(/^steps\[3\].depends_on: unknown key/),
    'steps[1].id: "pay" is already the id of steps[0]',
    'steps[1].tool: unknown tool "biling.charge"; did you mean "billing.charge"?',
    'steps[2].args.mmeo: unknown field; did you mean "memo"?',
    'steps[2].args.customer: missing; expected a string',
    'steps[2].args.cents: expected an integer, got "4,200"',
    'steps[2].args.currency: expected "usd" or "eur", got "USD"; did you mean "usd"?',
    'steps[3].args.text: no step has the id "pya"; did you mean "pay"?',
  ]);
});

test.each([
  [null, /expected a plan/],
  [42, /expected a plan/],
  [{ steps: [] }, /no steps/],
  [{ role: 'assistant', content: 'No.' }, /no steps/],
  [{ choices: [{ message, finish_reason: 'length' }] }, /cut off/],
  [{ role: 'assistant', content: blocks, stop_reason: 'max_tokens' }, /cut off/],
  [{ choices: [{ message }, { message }] }, /several choices/],
  [[pay, { type: 'message', role: 'assistant', content: blocks }], /steps\[1\]/],
  [[{ parallel: [{ parallel: [pay] }] }], /a group cannot hold another/],
  [[{ parallel: [] }], /the group has no steps/],
  [[{ parallel: true }], /expected a list of steps/],
  [[{ parallel: [pay], limit: 2 }], /a group has only "parallel"/],
  [[{ parallel: [pay], if: 'paid' }], /plans have no conditions/],
  [[{ parallel: Array(51).fill(pay) }], /at most 50 steps/],
  [[{ ...pay, requires_approval: true }], /unknown key/],
  [[{ ...pay, input: {} }], /already has "args"/],
  [[{ ...pay, id: 'a.b' }], /^steps\[0\].id: /],
  [[{ ...pay, args: '{"cents": 42' }], /^steps\[0\].args: .*cut off/],
  [[mail('x'.repeat(2 ** 26))], /larger than 64 MiB/],
  [Array(2001).fill(pay), /at most 2000 steps/],
])('refuses unsound plan %#', async (plan, fault) => {
  expect((await faultsOf(plan))[0]).toMatch(fault);
});

test('checks 2,000 steps, and counts the faults past 200', async () => {
  expect(await faultsOf(Array(2000).fill(charge()))).toEqual([]);
  const faults = await faultsOf(Array(2000).fill(charge({ cents: 0 })));
  expect([faults.length, faults.at(-1)]).toEqual([201, 'and 1800 more']);
});

test('repairs only where the schema asks for it', async () => {
  const args = JSON.stringify({ customer: '5', cents: '5', capture: 'true', memo: null });
  const { steps, faults } = await checkPlan(
    [
      { ...pay, args },
      { tool: 'anything', args },
    ],
    catalog,
  );
  expect(faults).toEqual([]);
  expect(steps.map((step) => step.args)).toEqual([{ customer: '5', cents: 5, capture: true }, JSON.parse(args)]);
  for (const cents of ['', '007', '1.000', '0x10', '9007199254740993', null, true]) {
    expect(await faultsOf(charge({ cents }))).toEqual([expect.stringContaining('cents: expected an integer')]);
  }
});

describe('references', () => {
  test('are kept as written, and the arguments around them are checked', async () => {
    const customer = { $join: ['a', { $from: 'pay.items[0].id' }, { $from: 'pay.cents' }] };
    const escaped = { tool: 'anything', args: { data: { $literal: { $from: 'nobody' } } } };
    const { steps, faults } = await checkPlan([pay, charge({ customer, cents: -1 }), escaped], catalog);
    expect(faults.map(({ path }) => path)).toEqual(['steps[1].args.cents']);
    expect([steps[1].args.customer, steps[2].args]).toEqual([customer, escaped.args]);
    expect(steps.map(({ args }) => referencedSteps(args))).toEqual([[], ['pay'], []]);
  });

  test.each([
    [{ $from: 'later.id' }, /has not run yet/],
    [{ $from: 'pay.itmes[0].id' }, /has no itmes; did you mean "items"/],
    [{ $from: 'pay.items.length' }, /has no items.length/],
    [{ $from: 'pay.cents' }, /expected a string, but .* is an integer/],
    [{ $from: 'pay..id' }, /expected a string such as/],
    [{ $from: 'pay.id', or: 'x' }, /only key/],
    [{ $form: 'pay.id' }, /did you mean "\$from"/],
    [{ $join: [{ $from: 'pay.items' }] }, /can be joined/],
    [{ $join: ['v', 1.1] }, /in quotes/],
  ])('%j is refused', async (text, fault) => {
    expect(await faultsOf([pay, mail(text), { ...pay, id: 'later' }])).toEqual([expect.stringMatching(fault)]);
  });
});

describe('warns', () => {
  async function warningsOf(plan, config) {
    const hold = undoable('hold', { undoWindow: '90m' });
    const { faults, warnings } = await checkPlan(plan, buildCatalog({ tools: [...tools, hold], ...config }));
    expect(faults).toEqual([]);
    return warnings.map(formatFault).join('\n');
  }

  test('of a step that labels itself', async () => {
    expect(await warningsOf({ tool: 'db.drop', reversibility: 'staged' })).toMatch(/the catalog's tier holds/);
  });

  test('of an irreversible step before a fallible one', async () => {
    expect(await warningsOf([mail('hi'), pay])).toMatch(/^steps\[0\]: mail.send cannot be undone/);
    expect(await warningsOf([pay, mail('hi')])).toBe('');
  });

  test('of gates that can outlast an undo window', async () => {
    const plan = [{ tool: 'hold' }, pay, mail('hi')];
    const gates = { money: 'billing.charge' };
    expect(await warningsOf(plan)).toMatch(/^steps\[2\]: .*outlast the undo window of step "step-1"/);
    expect(await warningsOf(plan, { gates })).toMatch(/^steps\[1\]: /);
    expect(await warningsOf(plan, { gates, gateTimeout: '1h' })).toMatch(/^steps\[2\]: the wait for the gates/);
    expect(await warningsOf(plan, { gateTimeout: '1h' })).toBe('');
    expect(await warningsOf(plan, { waivers: { routine: 'mail.send' } })).toBe('');
  });

  test('of a template that would be sent as text', async () => {
    expect(await warningsOf([pay, mail('Receipt {{pay.id}}')])).toContain('{ "$from": "pay.id" }');
  });
});

test.each(['if', 'when', 'unless', 'depends_on', 'dependsOn', 'needs', 'run-if', 'on_failure'])(
  'a step with "%s" is told that plans have no conditions',
  async (key) => {
    expect(await faultsOf([{ ...pay, [key]: 'x' }])).toEqual([
      expect.stringMatching(/plans have no conditions.*saga\(\)/),
    ]);
  },
);
