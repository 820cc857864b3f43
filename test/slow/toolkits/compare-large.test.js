// Diffs of what is too large to hold or to show whole, and the secrets in text.
import { expect, test } from 'vitest';
import { compareParts } from '../../../dist/platform/compare/index.js';
import { maskSettings } from '../../../dist/platform/compare/mask-text.js';
import { changed } from '../../support/comparison.js';

const row = (n) => `${n},customer-${(n * 7919) % 100_003},${'paid by card '.repeat(13)}`;

/** A file that is made as it is read, and cannot be read whole. `at` replaces rows. */
function csv(id, rows, at = () => undefined) {
  async function* open() {
    for (let start = 1; start <= rows; start += 1000)
      yield Buffer.from(Array.from({ length: 1000 }, (_, n) => `${at(start + n) ?? row(start + n)}\n`).join(''));
  }
  return { kind: 'bytes', content: { $blob: id, bytes: rows * 190 }, open, read: () => Promise.reject(new Error()) };
}
const small = (text) => ({ kind: 'bytes', content: { $blob: text, bytes: 1 }, read: async () => Buffer.from(text) });
const compare = (parts, more) =>
  compareParts({ parts }, { maskState: (state) => state, maskText: (text) => text, ...more });
const unknown = { kind: 'unknown' };

test('single changed lines in a streamed file show as those lines, masked', async () => {
  const theirs = { 7: `${row(7)}\nBen`, 60_000: 'const apiKey = "hush";', 90_000: 'agent' };
  const [before, left, now] = [{}, { 90_000: 'agent' }, theirs].map((at, id) => csv(id, 100_000, (n) => at[n]));
  const [part] = (await compare([{ name: 'a.csv', before, left, now }])).parts;
  expect(part.versions.now).toMatch(/^100001 lines/);
  expect(changed(part.since)).toEqual(['+Ben', `-${row(60_000)}`, '+const apiKey = "[redacted]";']);
  expect(part.since.hunks[1].map(({ number }) => number)).toEqual([59_998, 59_999, 60_000, 60_000, 60_001, 60_002, 60_003, 60_004]); // prettier-ignore
  expect(changed(part.byAgent)).toEqual([`-${row(90_000)}`, '+agent']);
  expect(changed(part.undo)).toHaveLength(5);
  expect(part.since.note).toBeUndefined();
});

test('changes all through a streamed file are true, and it says where the rest is', async () => {
  const now = csv('now', 100_000, (n) => (n % 100 === 0 ? `${row(n)}\nBen` : undefined));
  const [{ since }] = (await compare([{ name: 'a.csv', before: unknown, left: csv('left', 100_000), now }])).parts;
  expect(new Set(changed(since))).toEqual(new Set(['+Ben']));
  expect(since.note).toMatch(/^Not all changes are shown or counted in lines 1 to 101000\.$/);
});

test('large JSON is not shown if its tool has secret fields', async () => {
  const now = csv('now', 100_000, (n) => (n === 1 ? '{"pin":{"digits":"hush"},' : undefined));
  const { parts } = await compare([{ name: 'a', before: unknown, left: small('{}'), now }], { hasSecretFields: true });
  expect(parts).toMatchObject([{ versions: { now: expect.stringContaining('secret fields') }, since: { hunks: [] } }]);
});

const lines = (count, text) => Array.from({ length: count }, (_, n) => `${text(n)}\n`).join('');

test("the agent's large changes leave room for someone else's, and parts with no diff are named", async () => {
  const [before, left] = ['old', 'new'].map((word) => lines(120, (n) => `${word} ${n} ${'x'.repeat(400)}`));
  const versions = { before: small(before), left: small(left), now: small(`${left}${'Ben'.repeat(100)}\n`) };
  const comparison = await compare(Array.from({ length: 52 }, (_, n) => ({ name: `file-${n}`, ...versions })));
  for (const { since } of comparison.parts) expect(changed(since)).toEqual([`+${'Ben'.repeat(100)}`]);
  expect(comparison.notes).toEqual(['Also changed, with no diff here: file-50, file-51.']);
  expect(JSON.stringify(comparison).length).toBeLessThan(800_000);
});

test('with too many changes for the shortest diff, unchanged lines are still not shown as changed', async () => {
  const [left, now] = [(n) => `line ${n}`, (n) => (n % 3 ? `line ${n}` : `Ben ${n}`)].map((text) =>
    small(lines(30_000, text)),
  );
  const [{ since }] = (await compare([{ name: 'a', before: unknown, left, now }])).parts;
  expect(changed(since).slice(0, 4)).toEqual(['-line 0', '+Ben 0', '-line 3', '+Ben 3']);
  expect(changed(since).length + since.more).toBe(20_000);
});

test.each([
  'const apiKey = "hush";',
  "  private readonly clientSecret: string = 'hush';",
  'const githubToken = `ghp_0hush0hush0hush`;',
  'password := "hush"',
  "connect({ user: 'ana', password: 'hush \\' hush' })",
  "{'api_key' => 'hush'}",
  'os.environ["STRIPE_KEY"] = "sk_live_0hush0hush0"',
  "define('DB_PASSWORD', 'hush');",
  'mysql --password=hush -u ana',
  'GET /v1/items?page=2&access_token=hush 200',
  'open("postgres://ana:hush@db/shop")',
  'curl -H "Authorization: Bearer hush"',
  '<password>hush</password>',
])('masks %s', (line) => {
  expect(maskSettings(line)).toContain('[redacted]');
  expect(maskSettings(line)).not.toContain('hush');
});

test.each([
  'const sortKey = "created_at";',
  'const apiKey = process.env.API_KEY;',
  "const publicKey = 'pk_0123456789abcdef';",
  'if (password == "") return;',
  'GET /items?page_token=0123456789abcdef',
])('leaves %s as it is', (line) => expect(maskSettings(line)).toBe(line));
