import { createRequire } from 'node:module';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import * as mini from 'zod/mini';
import { buildCatalog } from '../../../contract/catalog/catalog.js';
import { formatFault } from '../../../contract/errors.js';
import { resolveArguments } from '../../../contract/plan/arguments.js';
import { toolSchema } from '../../../contract/plan/schema/index.js';
import { faultsOf, undoable } from '../../support/plan/catalog.js';

async function resolve(schema, args, results = {}) {
  const outcome = await resolveArguments(args, new Map(Object.entries(results)), toolSchema(schema));
  return outcome.faults?.map(formatFault) ?? outcome.args;
}

test('substitutes once, so data in a result is never a reference', async () => {
  const results = { a: { items: [{ id: 7 }], trap: { $from: 'secret' }, 'x.y': true }, secret: 'hidden' };
  const args = {
    text: { $join: ['#', { $from: 'a.items[0].id' }] },
    trap: { $from: 'a.trap' },
    odd: { $from: 'a["x.y"]' },
  };
  expect(await resolve(undefined, args, results)).toEqual({ text: '#7', trap: { $from: 'secret' }, odd: true });
});

test.each(['a.constructor', 'a.__proto__', 'a.list.length', 'a.list[1]', 'a.text[0]', 'b'])(
  '%s is a fault',
  async (from) => {
    const faults = await resolve(undefined, { x: { $from: from } }, { a: { list: [1], text: 'abc' } });
    expect(faults).toEqual([expect.stringMatching(/^args.x: .* has no /)]);
  },
);

test('refuses arguments that references make too large', async () => {
  const text = { $join: Array(10_000).fill({ $from: 'a' }) };
  expect(await resolve(undefined, { text }, { a: 'x'.repeat(200_000) })).toEqual([expect.stringContaining('64 MiB')]);
});

test('freezes defaults, and never applies a transform twice', async () => {
  let next = 0;
  const fields = { serial: z.int().default(() => ++next), name: z.string().trim() };
  expect(await resolve(z.object(fields), { name: ' a ' })).toEqual({ serial: next, name: 'a' });
  const scaled = z.object({ ...fields, price: z.number().transform((n) => n * 100), on: z.coerce.date() });
  const stored = await resolve(scaled, { name: 'a', price: '5', on: '2030-01-02' });
  expect(stored).toEqual({ serial: next, name: 'a', price: 5, on: '2030-01-02' });
  expect((await toolSchema(scaled).parse(stored)).value).toMatchObject({ serial: stored.serial, price: 500 });
});

test('parse makes no repairs, awaits refinements and survives one that throws', async () => {
  const schema = (rule) => toolSchema(z.object({ n: z.number().refine(rule, 'is taken') }));
  expect((await schema(() => true).parse({ n: '5' })).faults).toEqual([
    { path: 'n', message: 'expected a number, got "5"' },
  ]);
  expect((await schema(async () => false).parse({ n: 5 })).faults).toEqual([{ path: 'n', message: 'is taken, got 5' }]);
  expect((await schema(() => Promise.reject(new Error('down'))).parse({ n: 5 })).faults[0].message).toMatch(
    /threw: down/,
  );
});

test('takes schemas from another copy of zod, and from zod/mini', async () => {
  const other = createRequire(import.meta.url)('zod');
  expect(other.ZodObject).not.toBe(z.ZodObject);
  for (const copy of [other, mini]) {
    expect(await resolve(copy.object({ n: copy.number() }), { n: '5' })).toEqual({ n: 5 });
    expect(await resolve(copy.object({ n: copy.number() }), { n: 5, x: 1 })).toEqual([
      expect.stringContaining('args.x: unknown'),
    ]);
  }
});

test('a field is a fault only where zod would drop it', async () => {
  const a = z.object({ a: z.string() });
  const args = { a: 'x', b: 'y' };
  expect(await resolve(z.union([a, a.extend({ b: z.string() })]), args)).toEqual([
    expect.stringMatching(/^args.b: .*drop/),
  ]);
  expect(await resolve(z.object({ list: z.array(a) }), { list: [args] })).toEqual([
    expect.stringMatching(/^args.list\[0\].b: /),
  ]);
  const keeping = [a.loose(), a.and(z.object({ b: z.string() })), z.record(z.string(), z.string())];
  const renaming = a.extend({ b: z.string() }).transform(({ a, b }) => ({ c: a + b }));
  for (const schema of [...keeping, renaming]) expect(await resolve(schema, args)).toEqual(args);
});

test('a JSON Schema passes on an unlisted field, unless it is a near miss', async () => {
  const schema = {
    type: 'object',
    properties: { dryRun: { type: 'boolean' }, tag: { type: 'string', default: null } },
  };
  expect(await resolve(schema, { other: 1 })).toEqual({ other: 1 });
  expect(await resolve(schema, { dry_run: true })).toEqual(['args.dry_run: unknown field; did you mean "dryRun"?']);
});

const tree = z.strictObject({
  size: z.int().default(1),
  label: z.string().nullable().optional(),
  action: z
    .discriminatedUnion('kind', [
      z.strictObject({ kind: z.literal('wait'), value: z.number() }),
      z.strictObject({ kind: z.literal('say'), value: z.string() }),
    ])
    .optional(),
  pair: z.tuple([z.string(), z.number()]).optional(),
  get children() {
    return z.array(tree).optional();
  },
});

describe.each([
  ['zod', tree],
  ['JSON Schema 2020-12', z.toJSONSchema(tree, { io: 'input' })],
  ['JSON Schema draft 7', z.toJSONSchema(tree, { io: 'input', target: 'draft-07' })],
])('with %s', (_kind, input) => {
  test('repairs and defaults follow unions, tuples and recursion', async () => {
    const child = { action: { kind: 'say', value: '5' }, pair: '["5", "5"]', label: null };
    expect(await resolve(input, { action: { kind: 'wait', value: '5' }, size: null, children: [child] })).toEqual({
      size: 1,
      action: { kind: 'wait', value: 5 },
      children: [{ ...child, size: 1, pair: ['5', 5] }],
    });
  });

  test('a fault names the one place that is wrong', async () => {
    expect(await resolve(input, { label: 5 })).toEqual([
      expect.stringMatching(/^args.label: expected a string or null, got 5/),
    ]);
    expect(await resolve(input, { action: { kind: 'wait', value: 'soon' } })).toEqual([
      'args.action.value: expected a number, got "soon"',
    ]);
    expect(await resolve(input, { action: { kind: 'wiat', value: 5 } })).toEqual([
      expect.stringContaining('did you mean "wait"'),
    ]);
  });

  test('a reference inside a union hides no fault beside it', async () => {
    const catalog = buildCatalog({ tools: [undoable('tree', { input })] });
    const args = { size: 'big', action: { kind: { $from: 'a.kind' }, value: { $from: 'a.value' } } };
    const faults = await faultsOf(
      [
        { id: 'a', tool: 'tree' },
        { tool: 'tree', args },
      ],
      catalog,
    );
    expect(faults).toEqual(['steps[1].args.size: expected an integer, got "big"']);
  });
});

test('a null from a result is never taken for an absent field', async () => {
  const filter = z.object({ owner: z.string().optional(), parent: z.string().nullable().optional() });
  const from = { $from: 'a.id' };
  expect(await resolve(filter, { owner: from }, { a: { id: null } })).toEqual([
    expect.stringMatching(/^args.owner: .* is null/),
  ]);
  expect(await resolve(filter, { owner: null, parent: from }, { a: { id: null } })).toEqual({ parent: null });
});
