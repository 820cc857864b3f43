import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { readAndHashPlan, planHash } from '../../../contract/plan/plan.js';
import { checkPlan } from '../../../contract/plan/check.js';
import { readPlan } from '../../../contract/plan/read/index.js';
import { catalog, pay, refusal } from '../../support/plan/catalog.js';

const plan = { id: 'order-1', agent: 'bot', goal: 'Upgrade', steps: [pay] };

test('the same plan has one hash in every format, and another plan has another', () => {
  const read = readAndHashPlan(plan);
  expect(read).toEqual({ plan, id: 'order-1', agent: 'bot', goal: 'Upgrade', hash: planHash(plan) });
  expect(readAndHashPlan(Buffer.from(stringify(plan, { sortMapEntries: true }))).hash).toBe(read.hash);
  expect(planHash([pay])).toBe(planHash(pay));
  const others = [
    { ...pay, args: { ...pay.args, cents: 1 } },
    { ...pay, if: false },
  ];
  for (const step of others) expect(planHash({ ...plan, steps: [step] })).not.toBe(read.hash);
});

test.each(['', ' ', 'x'.repeat(201), 'a\nb', 'a~undo-1', '-rf', 'takeback-lock:a', 7])('refuses the id %j', (id) => {
  expect(refusal(() => readAndHashPlan({ ...plan, id }))).toMatch(/^id: /);
});

test('refuses values that JSON would change, each at its place', () => {
  const args = { a: 1n, b: NaN, c: 2 ** 53, d: new Map(), e: [undefined], absent: undefined };
  args.f = args;
  const lines = refusal(() => readAndHashPlan({ tool: 'anything', args })).split('\n');
  expect(lines.map((line) => line.split(':')[0])).toEqual(
    ['a', 'b', 'c', 'd', 'e[0]', 'f'].map((key) => `args.${key}`),
  );
});

test('refuses too many steps, and leaves other faults to the check', () => {
  expect(refusal(() => readAndHashPlan(Array(2001).fill(pay)))).toMatch(/at most 2000 steps/);
  expect(readAndHashPlan({ steps: [42], agent: 7 })).toEqual({
    plan: { steps: [42], agent: 7 },
    hash: expect.any(String),
  });
});

test('any input gives a plan or a fault, and never a crash', async () => {
  const words = ['steps', 'tool', 'args', 'id', 'function', 'name', 'type', 'content', 'role', 'choices', 'cents'];
  const key = fc.constantFrom(...words, '$from', '$join', '$literal', '__proto__', 'constructor', 'toJSON');
  const word = fc.constantFrom('billing.charge', 'anything', 'pay', 'pay.id', 'pay.constructor', 'tool_use', '{', '5');
  const value = fc.anything({ key, values: [word, fc.double(), fc.constant(null)], withBigInt: true, maxDepth: 4 });
  const mangled = fc
    .tuple(
      fc.constantFrom(JSON.stringify(plan), stringify(plan)),
      fc.nat(120),
      fc.nat(5),
      fc.string({ unit: fc.constantFrom(...'{}[]:,"\'&*!?#|-\n\t `%<') }),
    )
    .map(([text, at, cut, put]) => text.slice(0, at) + put + text.slice(at + cut));
  const step = value.map((args) => [pay, { tool: 'billing.charge', args }]);
  await fc.assert(
    fc.asyncProperty(fc.oneof(value, step, mangled, fc.uint8Array()), async (input) => {
      try {
        if (typeof input === 'string' || input instanceof Uint8Array) readPlan(input);
        const read = readAndHashPlan(input);
        expect(planHash(JSON.parse(JSON.stringify(read.plan)))).toBe(read.hash);
      } catch (error) {
        if (error.code !== 'invalid-plan') throw error;
      }
      const { steps, faults } = await checkPlan(input, catalog);
      expect(steps.length + faults.length).toBeGreaterThan(0);
      expect(JSON.stringify(faults)).not.toContain('could not be checked');
      expect(planHash(input)).toMatch(/^[0-9a-f]{64}$/);
    }),
    { seed: 1042, numRuns: 2000 },
  );
});
