// What an operator is shown of a conflict, and that force overwrites no more than that.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { createServer } from 'node:http';
import { text as bodyOf } from 'node:stream/consumers';
import { Conflict, defineTool, z } from 'takeback';
import { files } from 'takeback/files';
import { http } from 'takeback/http';
import { state } from 'takeback/state';
import { workspace } from 'takeback/workspace';
import { describe, expect, onTestFinished, test } from 'vitest';
import { renderComparison } from '../../../dist/apps/cli/render/comparison.js';
import { NO_OTHER_CHANGE } from '../../../dist/contract/ledger/comparison.js';
import { diffTexts } from '../../../dist/platform/compare/lines.js';
import { changed, conflictOf } from '../../support/comparison.js';
import { PNG, sagas, step, world } from '../../support/toolkits/files-world.js';
import { useSqlite } from '../../support/toolkits/sql-databases.js';

const numbered = (count, at = {}) =>
  Array.from({ length: count }, (_, n) => `${at[n + 1] ?? `line ${n + 1}`}\n`).join('');
const write = (path, content, more) => step('files.write', { path, content, ...more });

async function withTools(toolsFor) {
  const made = world();
  return { ...made, ...(await sagas(made, toolsFor(made))) };
}
const withFiles = () => withTools(({ root }) => files({ root }));

describe('files', () => {
  test('shows the three versions of a large file as two short diffs, read afresh', async () => {
    const desk = await withFiles();
    desk.put('big.txt', numbered(50_000));
    const edit = step('files.edit', { path: 'big.txt', oldText: 'line 40000\n', newText: 'the agent\n' });
    const theirs = (text) => desk.put('big.txt', numbered(50_000, { 7: text, 40_000: 'the agent' }));
    const { ledger, comparison } = await conflictOf(desk, [edit], () => theirs('Ben'));
    const [part] = comparison.parts;
    expect(part).toMatchObject({ name: 'big.txt', versions: { now: expect.stringMatching(/^50000 lines/) } });
    expect(changed(part.byAgent)).toEqual(['-line 40000', '+the agent']);
    expect(changed(part.since)).toEqual(['-line 7', '+Ben']);
    expect(changed(part.undo)).toEqual(['-Ben', '+line 7', '-the agent', '+line 40000']);
    expect(part.since.hunks[0].map(({ number }) => number)).toEqual([4, 5, 6, 7, 7, 8, 9, 10]);

    theirs('Cy');
    await desk.takeback.advance('1h');
    const [before, later] = [desk.observe(), await desk.ops.compare(ledger.id)];
    expect(changed(later.parts[0].since)).toEqual(['-line 7', '+Cy']);
    expect(Date.parse(later.readAt) - Date.parse(comparison.readAt)).toBeGreaterThanOrEqual(3_600_000);
    expect(desk.observe()).toEqual(before);
    expect(await desk.takeback.get(ledger.id).ledger()).toEqual(ledger);
  });

  test('shows one changed line of a file that is too large to hold', async () => {
    const desk = await withFiles();
    const big = (at) => numbered(100_000, at).replaceAll('\n', `${','.repeat(170)}\n`);
    desk.put('big.csv', big());
    const { comparison } = await conflictOf(desk, [write('big.csv', 'agent\n')], () =>
      desk.put('big.csv', big({ 70_000: 'Ben' })),
    );
    expect(changed(comparison.parts[0].undo).map((line) => line.replace(/,+/, ''))).toEqual(['-Ben', '+line 70000']);
  });

  test('a file that someone has put back is not said to be as the call left it', async () => {
    const desk = await withFiles();
    desk.put('a.txt', 'first\n');
    const edit = step('files.edit', { path: 'a.txt', oldText: 'first', newText: 'agent' });
    const { ledger } = await conflictOf(desk, [edit], () => desk.put('a.txt', 'Ben\n'));
    const shownWith = async (text) => {
      desk.put('a.txt', text);
      return renderComparison(await desk.ops.compare(ledger.id))
        .slice(1)
        .join()
        .trim();
    };
    expect(await shownWith('first\n')).toContain('Now as it was before the call: a.txt.');
    expect(await shownWith('agent\n')).toContain(NO_OTHER_CHANGE);
  });

  test('force overwrites the state that was shown, and no other', async () => {
    const desk = await withFiles();
    const { ledger, comparison } = await conflictOf(desk, [write('a.txt', 'agent\n')], () =>
      desk.put('a.txt', 'Ben\n'),
    );
    const force = (seen) => desk.undo(ledger, { force: true, step: ledger.stuck.step, seen });
    desk.put('a.txt', 'Cy\n');
    // The saga itself has now seen Cy's change. The operator has not.
    await desk.ops.retry(ledger.id, { by: 'Dee' });
    await desk.takeback.get(ledger.id).wait();
    for (const seen of [comparison.seen, 'f'.repeat(64), ledger.steps[0].before.entries.at(-1).content.$blob]) {
      expect((await force(seen)).stuck).toMatchObject({ cause: 'conflict' });
      expect(desk.text('a.txt')).toBe('Cy\n');
    }
    await expect(force('abc')).rejects.toThrow('seen: expected the 64 characters');
    await expect(desk.undo(ledger, { force: true, seen: comparison.seen })).rejects.toThrow('seen needs');

    // The operator has seen Eve's change. The saga has not.
    desk.put('a.txt', 'Eve\n');
    expect((await force((await desk.ops.compare(ledger.id)).seen)).status).toBe('undone');
    expect(desk.text('a.txt')).toBe('one\ntwo\n');
    await expect(desk.ops.compare(ledger.id)).rejects.toThrow('is not stuck');
  });

  test.each([
    ['binary', (desk) => desk.put('a.txt', PNG), { versions: { now: 'binary, 32 bytes' }, since: { hunks: [] } }],
    [
      'a mode',
      (desk) => fs.chmodSync(desk.at('a.txt'), 0o600),
      { since: { note: expect.stringMatching(/same.*644.*600/) } },
    ],
    [
      'a removal',
      (desk) => fs.rmSync(desk.at('a.txt')),
      { versions: { now: 'does not exist' }, since: { hunks: [[{ sign: '-' }]] } },
    ],
    [
      'line endings',
      (desk) => desk.put('a.txt', 'agent\r\n'),
      { since: { hunks: [], note: 'The line endings differ.' } },
    ],
    [
      'UTF-16',
      (desk) => desk.put('a.txt', Buffer.from('\ufeffé\n', 'utf16le')),
      { since: { hunks: [[{}, { text: 'é' }]] } },
    ],
    [
      'a huge file',
      (desk) => desk.put('a.txt', Buffer.alloc(17 << 20, 'x')),
      {
        versions: { now: expect.stringMatching(/^1 line, 17/) },
        since: { note: expect.stringContaining('Not all changes') },
      },
    ],
  ])('says what it is: %s', async (_, edit, part) => {
    const desk = await withFiles();
    const done = await desk.run(write('a.txt', 'agent\n'));
    edit(desk);
    await desk.undo(done);
    expect((await desk.ops.compare(done.id)).parts).toMatchObject([part]);
  });

  test('does not follow a link that someone has put in place of the file', async () => {
    const desk = await withFiles();
    const { ledger } = await conflictOf(desk, [write('a.txt', 'agent\n')], () => desk.put('a.txt', 'Ben\n'));
    fs.rmSync(desk.at('a.txt'));
    fs.symlinkSync('../outside.txt', desk.at('a.txt'));
    expect((await desk.ops.compare(ledger.id)).parts).toMatchObject([
      { versions: { now: 'a link to ../outside.txt' }, since: { hunks: [] } },
    ]);
  });

  test('masks the secrets in a file, and still shows that one has changed', async () => {
    const desk = await withFiles();
    const key = '-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBg\n-----END PRIVATE KEY-----\n';
    desk.put('.env', 'PORT=1\nDB_PASSWORD=first-hush\n');
    const edit = step('files.edit', { path: '.env', oldText: 'PORT=1', newText: 'PORT=2' });
    const theirs = `PORT=2\nDB_PASSWORD=second-hush\nGITHUB_TOKEN=ghp_0hush0hush0hush\nURL=pg://a:hush9@db\n${key}`;
    const { comparison } = await conflictOf(desk, [edit], () => desk.put('.env', theirs));
    expect(JSON.stringify(comparison)).not.toMatch(/hush|MIIE/);
    expect(changed(comparison.parts[0].since).slice(0, 3)).toEqual([
      '-DB_PASSWORD=[redacted]',
      '+DB_PASSWORD=[redacted]',
      '+GITHUB_TOKEN=[redacted]',
    ]);
  });

  test('shows a file that someone has added to a moved folder', async () => {
    const desk = await withFiles();
    const move = step('files.move', { from: 'project', to: 'moved' });
    const { comparison } = await conflictOf(desk, [move], () => desk.put('moved/new.txt', 'Ben\n'));
    expect(comparison.parts.map(({ name, since }) => [name, changed(since)])).toEqual([['moved/new.txt', ['+Ben']]]);
  });
});

describe('a workspace', () => {
  const withSpace = (run) =>
    withTools(({ root, cacheDir }) => [workspace({ root, cacheDir }).tool({ name: 'change', run })]);

  test('shows what a command wrote, and only the files that are in conflict', async () => {
    const desk = await withSpace(() => ['a.txt', 'b.txt'].forEach((path) => desk.put(path, 'one\nagent\n')));
    const { comparison } = await conflictOf(desk, [step('change', {})], () => {
      desk.put('a.txt', 'one\nagent\nBen\n');
      desk.put('unrelated.txt', 'Ben\n');
    });
    expect(comparison.parts.map(({ name, byAgent, since }) => [name, changed(byAgent), changed(since)])).toEqual([
      ['a.txt', ['-two', '+agent'], ['+Ben']],
    ]);
  });

  test('counts the files that it leaves out, and stays small', async () => {
    const paths = Array.from({ length: 60 }, (_, n) => `many/${n}.txt`);
    const desk = await withSpace(() => paths.forEach((path) => desk.put(path, 'agent\n')));
    const { comparison } = await conflictOf(desk, [step('change', {})], () =>
      paths.forEach((path) => desk.put(path, numbered(3000))),
    );
    expect([comparison.parts.length, comparison.more]).toEqual([50, 10]);
    for (const { since } of comparison.parts) expect(changed(since).length + since.more).toBe(3001);
    expect(JSON.stringify(comparison).length).toBeLessThan(1_000_000);
  });

  test('names a branch that someone has moved', async () => {
    const git = (...args) =>
      execFileSync('git', ['-c', 'user.name=A', '-c', 'user.email=a@example.com', ...args], { cwd: desk.root });
    const commit = (message) => void git('commit', '--allow-empty', '-qm', message);
    const desk = await withSpace(() => commit('agent'));
    git('init', '-qb', 'main');
    commit('first');
    const { comparison } = await conflictOf(desk, [step('change', {})], () => commit('Ben'));
    expect(comparison.notes.join()).toMatch(/Someone else has changed .*branch main/);
  });
});

describe('rows', () => {
  const create = useSqlite();

  test('shows a change far into a long value, in a row past the sample, and no hidden column', async () => {
    const long = 'word '.repeat(400);
    const db = await create(`CREATE TABLE pages (id INTEGER PRIMARY KEY, body TEXT, pin TEXT);
      WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 300) INSERT INTO pages SELECT i, 'old', 'hush' FROM n`);
    const desk = await withTools(() => db.toolkit({ tables: { pages: { columns: ['id', 'body'] } } }));
    const update = step('db.update', { table: 'pages', where: { id: { gt: 0 } }, set: { body: `${long}agent` } });
    const { comparison } = await conflictOf(desk, [update], () =>
      db.exec(`UPDATE pages SET body = '${long}Ben' WHERE id = 299`),
    );
    expect(comparison.parts.map(({ name }) => name)).toEqual(['The row of pages with id 299']);
    expect(changed(comparison.parts[0].since)).toEqual([
      expect.stringMatching(/^-.*agent",$/),
      expect.stringMatching(/^\+.*Ben",$/),
    ]);

    const insert = step('db.insert', { table: 'pages', values: { id: 400, body: 'new' } });
    const hidden = await conflictOf(desk, [insert], () => db.exec(`UPDATE pages SET pin = 'hush2' WHERE id = 400`));
    expect(hidden.comparison).toMatchObject({
      parts: [],
      notes: [expect.stringMatching(/id 400 .* the config hides/)],
    });
    expect(JSON.stringify([comparison, hidden.comparison])).not.toContain('hush');
  });
});

test('a REST resource is shown by its body', async () => {
  let [body, version] = [{ title: 'old' }, 0];
  const server = createServer(async (request, response) => {
    if (request.method === 'PUT') [body, version] = [JSON.parse(await bodyOf(request)), version + 1];
    response.writeHead(200, { 'content-type': 'application/json', etag: `"${version}"` }).end(JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const put = (given) => ({ method: 'PUT', path: '/t', body: given });
  const calls = {
    rename: { ...put(() => ({ title: 'agent' })), snapshot: { path: '/t' }, undo: put(({ before }) => before.body) },
  };
  const desk = await withTools(() => http({ name: 'x', origin: `http://127.0.0.1:${server.address().port}`, calls }));
  const { comparison } = await conflictOf(
    desk,
    [step('x.rename', {})],
    () => ([body, version] = [{ title: 'Ben' }, 9]),
  );
  expect(changed(comparison.parts[0].since)).toEqual(['-  "title": "agent"', '+  "title": "Ben"']);
});

test('a large state is shown by the field that differs', async () => {
  let cart = Object.fromEntries(Array.from({ length: 5000 }, (_, n) => [`sku-${n}`, 1]));
  const changes = { add: { apply: (old) => ({ ...old, 'sku-1': 2 }) } };
  const desk = await withTools(() =>
    state({ name: 'cart', get: () => cart, set: ({ value }) => void (cart = value), changes }),
  );
  const { ledger, comparison } = await conflictOf(
    desk,
    [step('cart.add', {})],
    () => (cart = { ...cart, 'sku-4998': 7 }),
  );
  expect(changed(comparison.parts[0].since)).toEqual(['-  "sku-4998": 1,', '+  "sku-4998": 7,']);
  expect(ledger.stuck.discrepancy).toBe('The content is not as the call left it. The undo wrote nothing.');
});

describe('a snapshot of your own', () => {
  /** `as` gives the snapshot of a value. */
  async function compared(as, [before, left, now], more) {
    let value = before;
    const tool = defineTool({
      name: 'set',
      input: z.object({}),
      reversibility: 'compensable',
      snapshot: (context) => as(value, context),
      run: () => void (value = left),
      undo: () => undefined,
      ...more,
    });
    const desk = await withTools(() => [tool]);
    return { ...desk, ...(await conflictOf(desk, [step('set', {})], () => (value = now))) };
  }
  const base64 = (value) => Buffer.from(value).toString('base64');

  test.each([
    ['text', (text) => text],
    ['base64', base64],
    ['{ base64 }', (text) => ({ base64: base64(text) })],
    ['a Buffer', (text) => Buffer.from(text)],
    ['a blob', (text, { blobs }) => blobs.put(text)],
    ['a field', (text) => ({ id: 7, page: { body: text } })],
  ])('that holds text as %s is shown as lines', async (_, as) => {
    const texts = ['title\nold\n', 'title\nagent\n', 'title\nagent\nBen\n'];
    const { ledger, comparison } = await compared(as, texts);
    expect(comparison.parts.map(({ byAgent, since }) => [changed(byAgent), changed(since)])).toEqual([
      [['-old', '+agent'], ['+Ben']],
    ]);
    expect(ledger.stuck.discrepancy).not.toContain(base64(texts[2]));
  });

  test("that turns from text to bytes, as the starter tool's does, is said to be binary", async () => {
    const as = (value) => (typeof value === 'string' ? value : value && { base64: base64(value) });
    const { ledger, comparison } = await compared(as, [null, 'agent', PNG]);
    expect(comparison.parts).toMatchObject([{ versions: { before: 'does not exist', now: 'binary, 32 bytes' } }]);
    expect(JSON.stringify([ledger.stuck.discrepancy, comparison])).not.toContain(base64(PNG));
  });

  test('is not decoded because it could be base64', async () => {
    const { comparison } = await compared((word) => word, ['open', 'paid', 'Refunded']);
    expect(changed(comparison.parts[0].since)).toEqual(['-paid', '+Refunded']);
  });

  test('keeps its secret fields masked, also one of many lines', async () => {
    const as = (pin) => ({ card: { pin, notes: `hush\n${pin}` }, name: 'Ana' });
    const { comparison } = await compared(as, ['11', '22', '33'], { secrets: ['card.pin', 'notes'] });
    expect(changed(comparison.parts[0].since)).toContain('+    "pin": "[redacted]"');
    expect(JSON.stringify(comparison.parts)).not.toMatch(/hush|11|22|33/);
  });

  test('keeps its secret fields masked in JSON that it holds as bytes', async () => {
    const as = (pin, { blobs }) => blobs.put(JSON.stringify({ pin: `hush-${pin}` }));
    const { comparison } = await compared(as, [1, 2, 3], { secrets: ['pin'] });
    expect(changed(comparison.parts[0].since)).toEqual(['-{"pin":"[redacted]"}', '+{"pin":"[redacted]"}']);
  });

  test('says why, if it cannot be read now or the tool has none', async () => {
    let isDown = false;
    const flaky = (value) => (isDown ? Promise.reject(new Error('the provider is down')) : value);
    const { ledger, ops } = await compared(flaky, [{ n: 1 }, { n: 2 }, { n: 3 }]);
    isDown = true;
    const comparison = await ops.compare(ledger.id);
    expect(comparison).toMatchObject({
      notRead: expect.stringContaining('the provider is down'),
      readAt: ledger.stuck.since,
    });
    expect([comparison.seen, changed(comparison.parts[0].since)]).toEqual([undefined, ['-  "n": 2', '+  "n": 3']]);

    const none = await compared(undefined, [], {
      snapshot: undefined,
      undo: () => Promise.reject(new Conflict('edited')),
    });
    expect(none.comparison).toMatchObject({ notRead: expect.stringContaining('set has no snapshot'), parts: [] });
  });
});

test('a diff turns the one text into the other, also where lines are very long', () => {
  let seed = 14;
  const random = (below) => (seed = (seed * 48_271) % 2_147_483_647) % below;
  const textOf = (lines) => lines.map((line) => `${line}\n`).join('');
  const diff = (...texts) => diffTexts(...texts.map((raw) => ({ raw, masked: raw })), { left: 600_000 });
  for (let round = 0; round < 200; round++) {
    const from = Array.from({ length: random(40) }, () => `l${random(9)}`);
    const to = from.flatMap((line) => [[], [line, 'new'], [line], [line], [line], [line]][random(6)]);
    const lines = diff(textOf(from), textOf(to)).hunks.flat();
    const applied = from.filter((_, at) => !lines.some(({ sign, number }) => sign === '-' && number === at + 1));
    for (const { sign, text, number } of lines) if (sign === '+') applied.splice(number - 1, 0, text);
    expect(applied).toEqual(to);
  }
  const minified = JSON.stringify(Array.from({ length: 50_000 }, (_, n) => ({ n })));
  const shown = changed(
    diff(minified, minified.replace('{"n":9}', '{"n":"one"}').replace('{"n":45000}', '{"n":"two"}')),
  );
  expect(shown.join('')).toMatch(/"one".*"two"/);
  expect(shown.join('').length).toBeLessThan(5000);
});
