// Each shape here once took time that grew with the square of its size, or hundreds of times that of parsing it.
import { z } from 'takeback';
import { expect, test } from 'vitest';
import { buildCatalog } from '../../../dist/contract/catalog/catalog.js';
import { resolveArguments } from '../../../dist/contract/plan/arguments.js';
import { checkPlan } from '../../../dist/contract/plan/check.js';
import { toolSchema } from '../../../dist/contract/plan/schema/index.js';
import { Scrubber } from '../../../dist/contract/secrets/scrub.js';
import { serve, unique } from '../../support/harness.js';
import { startProvider } from '../../support/provider.js';

const times = (length, make) => Array.from({ length }, (_, index) => make(index));
const fields = (value) => Object.fromEntries([...'abcdefghij'].map((key) => [key, value]));
const rows = times(60_000, fields);
const wide = Object.fromEntries(times(70_000, (index) => [`key${index}`, index]));
const load = (input) => ({ name: 'load', input, reversibility: 'compensable', run() {}, undo() {} });
const check = (input, args) => checkPlan([{ tool: 'load', args }], buildCatalog({ tools: [load(input)] }));
const listOf = (items, more) => ({ type: 'object', properties: { rows: { type: 'array', items, ...more } } });

/** CPU time, which other programs on the machine do not add to. */
async function cost(work) {
  const before = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(before);
  return user + system;
}

const renaming = z.union([z.record(z.string(), z.int()).transform(() => ({ ...wide })), z.null()]);

test.each([
  ['rows with no schema', undefined, { rows }],
  ['rows with zod', z.object({ rows: z.array(z.object(fields(z.int().nullable()))) }), { rows }],
  ['rows that must differ', listOf({ properties: fields({ type: 'integer' }) }, { uniqueItems: true }), { rows }],
  ['keys that a schema does not list', { type: 'object', properties: fields({}) }, wide],
  ['keys that a transform renames', renaming, Object.fromEntries(times(70_000, (index) => [`old${index}`, index]))],
])('%s are checked in a small multiple of the time of reading them as JSON', async (_, input, args) => {
  const copying = await cost(() => times(3, () => JSON.parse(JSON.stringify(args))));
  let faults;
  const checking = await cost(async () => ({ faults } = await check(input, args)));
  expect(faults).toEqual([]);
  expect(checking / (copying / 3)).toBeLessThan(40);
});

test.each([
  ['zod', z.object({ rows: z.array(z.object(fields(z.string()))) })],
  ['JSON Schema', listOf({ properties: fields({ type: 'string' }) })],
])('the search for faults in 600,000 values stops, and says so: %s', async (_, input) => {
  const { faults } = await check(input, { rows });
  expect([faults[0].path, faults.length]).toEqual(['steps[0].args.rows[0].a', 201]);
  expect(faults.at(-1).message).toBe('and at least 4800 more');
});

test('items that differ only in the order of their keys are duplicates', async () => {
  const twice = [{ a: 1, b: 2 }, 1, '1', { b: 2, a: 1 }];
  const { faults } = await check(listOf({}, { uniqueItems: true }), { rows: twice });
  expect(faults).toEqual([{ path: 'steps[0].args.rows', message: expect.stringContaining('## 0 and 3') }]);
  expect((await check(listOf({}, { uniqueItems: false }), { rows: twice })).faults).toEqual([]);
});

test('secrets that share a prefix are each found in the same time, however many there are', async () => {
  const secrets = times(20_000, (index) => `sk_live_${100_000 + index}`);
  const text = secrets.join(' ');
  let scrubber, shown;
  const learning = await cost(() => (scrubber = new Scrubber(secrets)));
  const hiding = await cost(() => (shown = scrubber.text(text)));
  expect(shown).toBe(secrets.map(() => '[redacted]').join(' '));
  expect(hiding / learning).toBeLessThan(3);
});

test('a default that a transform hides is stored, so that each attempt gets the same one', async () => {
  let next = 0;
  const serial = z.int().default(() => ++next);
  const line = z.union([z.string(), z.object({ serial, cents: z.int().transform((cents) => cents / 100) })]);
  const doubled = z.int().transform((count) => count * 2);
  const order = z.object({ serial: serial.transform(String), lines: z.array(line), count: doubled.default(1) });
  const input = toolSchema(order.transform((value) => ({ order: value })));
  const { args } = await resolveArguments({ lines: [{ cents: 250 }] }, new Map(), input);
  expect(args).toEqual({ serial: expect.any(Number), lines: [{ cents: 250, serial: expect.any(Number) }] });
  const first = await input.parse(args);
  expect(first.value.order).toMatchObject({ serial: String(args.serial), lines: [{ cents: 2.5 }], count: 1 });
  expect(await input.parse(args)).toEqual(first);
});

test("6 MB of rows and 70,000 keys reach their tool, and another saga's calls go on", async () => {
  const provider = await startProvider();
  const got = [];
  const run = ({ args }) => void got.push(args.rows?.length ?? Object.keys(args).length);
  const { takeback } = await serve({ tools: [provider.tool('add'), { ...load(), run }] });
  const other = await takeback.open(unique('chat'));
  let going = true;
  const bystander = (async () => {
    const seen = new Set();
    while (going) seen.add((await other.call('add', { name: unique('item') })).state);
    return [...seen];
  })();

  const steps = [{ rows }, wide].map((args) => ({ tool: 'load', args }));
  const ledger = await (await takeback.start({ steps })).wait();
  going = false;
  expect([ledger.status, got, await bystander]).toEqual(['completed', [60_000, 70_000], ['confirmed']]);
  expect(ledger.steps.map(({ attempts }) => attempts.length)).toEqual([1, 1]);
}, 120_000);
