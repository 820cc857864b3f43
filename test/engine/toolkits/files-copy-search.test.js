import * as fs from 'node:fs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { liveFiles } from '../../support/toolkits/files-live.js';

const refused = (why) => ({ refused: expect.stringContaining(why) });

describe('copy and move', () => {
  test('a copy has the bytes, modes and links of its source, and an undo removes it', async () => {
    const { at, call, live, observe, bytes } = await liveFiles();
    fs.symlinkSync('readme.md', at('project/link'));
    const start = observe();
    expect(await call('copy', { from: 'project', to: 'old/2024/site' })).toMatchObject({ files: 3, bytes: 18 });
    const shapeOf = (top) =>
      fs
        .readdirSync(at(top), { recursive: true })
        .sort()
        .map((name) => {
          const stats = fs.lstatSync(at(`${top}/${name}`));
          return [name, stats.mode, stats.isDirectory() || bytes(`${top}/${name}`)];
        });
    expect(shapeOf('old/2024/site')).toEqual(shapeOf('project'));
    expect((await call('copy', { from: 'logo.png', to: 'project' })).to).toBe('project/logo.png');
    expect((await call('copy', { from: 'logo.png', to: 'new/' })).to).toBe('new/logo.png');
    await call('copy', { from: 'logo.png', to: 'secret.env', overwrite: true });
    expect([bytes('secret.env'), fs.statSync(at('secret.env')).mode & 0o777]).toEqual([bytes('logo.png'), 0o600]);
    for (let count = 0; count < 4; count++) await live.undo();
    expect(observe()).toEqual(start);
  });

  test('undoing a copy leaves a later edit of its source alone, and stops at one of the copy', async () => {
    const { put, at, text, call, live } = await liveFiles();
    await call('copy', { from: 'a.txt', to: 'b.txt' });
    put('a.txt', 'theirs');
    await live.undo();
    expect([text('a.txt'), fs.existsSync(at('b.txt'))]).toEqual(['theirs', false]);
    await call('copy', { from: 'a.txt', to: 'b.txt' });
    put('b.txt', 'theirs too');
    await live.undo();
    expect(text('b.txt')).toBe('theirs too');
  });

  test('a move into a directory keeps the name, and is undone', async () => {
    const { call, live, observe, text } = await liveFiles();
    const start = observe();
    expect((await call('move', { from: 'a.txt', to: 'project/' })).to).toBe('project/a.txt');
    expect((await call('move', { from: 'project/src', to: '.' })).to).toBe('src');
    expect((await call('move', { from: 'src/', to: 'lib/' })).to).toBe('lib');
    expect([text('project/a.txt'), text('lib/main.js')]).toEqual(['one\ntwo\n', 'main();\n']);
    for (let count = 0; count < 3; count++) await live.undo();
    expect(observe()).toEqual(start);
  });

  test('neither overwrites unasked, leaves the root, or touches what is reserved', async () => {
    const { put, call, observe } = await liveFiles();
    put('project/a.txt', 'other');
    put('app/.takeback/key', 'k');
    put('site/takeback.config.js', '');
    const start = observe();
    const cases = [
      ['copy', 'a.txt', 'project', 'project/a.txt exists already; set overwrite'],
      ['move', 'a.txt', 'project', 'project/a.txt exists already'],
      ['move', 'a.txt', 'missing/', 'the directory missing does not exist'],
      ['copy', 'project', 'project/src', 'itself'],
      ['copy', 'way-out', 'b.txt', 'symbolic link'],
      ['copy', 'a.txt', '../b.txt', 'leads out of the root'],
      ['copy', 'a.txt', 'takeback.config.js', 'reserved'],
      ['copy', 'app', 'app2', 'reserved'],
      ['copy', 'site', 'site2', 'reserved'],
    ];
    for (const [verb, from, to, why] of cases) expect(await call(verb, { from, to }), to).toEqual(refused(why));
    expect(observe()).toEqual(start);
  });
});

describe('search', () => {
  const pathsOf = ({ matches }) => matches.map(({ path }) => path);

  test('finds text however a file was saved, and names by a glob', async () => {
    const { put, call } = await liveFiles();
    put('t/1.csv', Buffer.from('\ufeffa\r\nLe Café (1)\r\n', 'utf16le'));
    put('t/2.csv', Buffer.from('le café (1)', 'latin1'));
    put('t/3.md', 'a\rb\rle\u00a0café (1)\r'.normalize('NFD'));
    put('t/4.json', `${'x'.repeat(400_000)}le café (1)${'y'.repeat(400_000)}`);
    put('t/5.bin', '\0\0\0le café (1)');
    const { matches, truncated } = await call('search', { text: 'le café (1)' });
    expect(truncated).toBe(false);
    expect(matches).toMatchObject([
      { path: 't/1.csv', line: 2, column: 1, text: 'Le Café (1)' },
      { path: 't/2.csv', line: 1 },
      { path: 't/3.md', line: 3 },
      { path: 't/4.json', column: 400_001, text: expect.stringMatching(/^…x{100}le café \(1\)y{189}…$/) },
    ]);
    expect(pathsOf(await call('search', { text: '^L.*\\)$', regex: true, caseSensitive: true }))).toEqual(['t/1.csv']);
    expect(pathsOf(await call('search', { text: 'café', name: '*.{md,json}' }))).toEqual(['t/3.md', 't/4.json']);
    expect(pathsOf(await call('search', { name: 'README*' }))).toEqual(['project/readme.md']);
    expect(pathsOf(await call('search', { name: 'src/*.js', path: 'project' }))).toEqual(['project/src/main.js']);
    expect(await call('search', { text: 'café', limit: 2 })).toMatchObject({ matches: { length: 2 }, truncated: true });
    expect(await call('search', { text: '(', regex: true })).toEqual(refused('leave out regex'));
  });

  test('passes over what is ignored unless asked, and always over what is reserved or outside', async () => {
    const { put, call } = await liveFiles();
    put('.gitignore', 'build/\r\n*.log\r\n');
    put('logs/.gitignore', '!keep.log\n');
    const ignored = ['x.log', '.git/x', 'build/x', 'node_modules/x'];
    for (const path of [...ignored, 'logs/keep.log', '.takeback/x', 'takeback.config.js']) put(path, 'outside');
    expect(pathsOf(await call('search', { text: 'outside' }))).toEqual(['logs/keep.log']);
    expect(pathsOf(await call('search', { text: 'outside', path: 'build' }))).toEqual(['build/x']);
    expect(pathsOf(await call('search', { text: 'outside', ignored: true })).sort()).toEqual(
      [...ignored, 'logs/keep.log'].sort(),
    );
  });

  test('neither shows a credential nor confirms a guess at it', async () => {
    vi.stubEnv('SHOP_API_KEY', 'sk-live-0123456789abcdefghij');
    onTestFinished(() => vi.unstubAllEnvs());
    const { put, call } = await liveFiles();
    put('.env', `SHOP_API_KEY=${process.env.SHOP_API_KEY}\n`);
    expect((await call('search', { text: 'SHOP_' })).matches).toMatchObject([
      { text: 'SHOP_API_KEY=[redacted:credential]' },
    ]);
    expect((await call('search', { text: 'KEY=sk-l' })).matches).toEqual([]);
  });

  test('refuses a pattern that would never finish, and the worker goes on', async () => {
    const { put, call } = await liveFiles();
    put('a'.repeat(200), `${'a'.repeat(200)}!`);
    expect(await call('search', { text: '(a+)+$', regex: true })).toEqual(refused('takes too long'));
    const glob = await call('search', { name: `${'*a'.repeat(30)}b` });
    expect(glob.matches ?? glob.refused).toSatisfy((got) => got.length === 0 || got.includes('takes too long'));
    expect(pathsOf(await call('search', { text: 'two' }))).toEqual(['a.txt', 'mixed.txt']);
  });
});
