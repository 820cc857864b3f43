// Paths as people and models type them.
import * as fs from 'node:fs';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished, test, vi } from 'vitest';
import { liveFiles } from '../../support/toolkits/files-live.js';

const SHOT = 'shots/Screenshot at 9.41.07\u202fAM.txt';
const NFD = 'Café/menú.txt'.normalize('NFD');

async function setUp() {
  const made = await liveFiles();
  vi.stubEnv('HOME', made.base);
  onTestFinished(() => vi.unstubAllEnvs());
  for (const path of [SHOT, NFD, 'my notes (1).txt', 'Ana’s.txt', 'what?.txt']) made.put(path, 'old');
  return made;
}

test('a path that can mean only one file is taken for it', async () => {
  const { root, call, observe, text } = await setUp();
  const names = Object.keys(observe());
  const cases = [
    ['~/root/a.txt', 'a.txt'],
    ['$HOME/root/a.txt', 'a.txt'],
    ['"a.txt"', 'a.txt'],
    [' a.txt \n', 'a.txt'],
    ['.\\project\\src\\main.js', 'project/src/main.js'],
    ['project /readme.md', 'project/readme.md'],
    ['my\\ notes\\ \\(1\\).txt', 'my notes (1).txt'],
    [pathToFileURL(`${root}/my notes (1).txt`).href, 'my notes (1).txt'],
    [SHOT.replace('\u202f', ' '), SHOT],
    [NFD.normalize('NFC'), NFD],
    ['what?.txt', 'what?.txt'],
  ];
  for (const [typed, path] of cases) {
    expect(await call('write', { path: typed, content: typed }), typed).toMatchObject({ path, created: false });
    expect(text(path)).toBe(typed);
    expect(await call('read', { path: typed })).toMatchObject({ path, content: typed });
  }
  expect(Object.keys(observe())).toEqual(names);
});

test('a path that could make a twin, or that needs a shell, is refused', async () => {
  const { at, put, call, observe } = await setUp();
  put('x\u00a0y', '');
  put('x\u202fy', '');
  fs.symlinkSync('..', at('way\u00a0up'));
  const start = observe();
  const cases = [
    ['~/notes.txt', 'leads out of the root'],
    ['%USERPROFILE%\\notes.txt', 'leads out of the root'],
    ['..\\outside.txt', 'leads out of the root'],
    ['way up/outside.txt', 'leads out of the root'],
    ['"takeback.config.js"', 'reserved'],
    ['~ana/notes.txt', 'only a shell expands'],
    ['$OUT_DIR/notes.txt', 'only a shell expands'],
    ['C:\\Users\\ana\\notes.txt', 'Windows path'],
    ['A.TXT', 'did you mean "a.txt"?'],
    ['a.txt.', 'did you mean "a.txt"?'],
    ['Project/new.md', 'did you mean "project/new.md"?'],
    ["Ana's.txt", 'did you mean "Ana’s.txt"?'],
    ['my%20notes%20(1).txt', 'did you mean "my notes (1).txt"?'],
    ['root/a.txt', 'did you mean "a.txt"?'],
    ['x y', '"x\\u00a0y" or "x\\u202fy"'],
    ['*.txt', 'is a pattern'],
    ['project/{a,b}.md', 'is a pattern'],
    ['project\new.md', 'put / between names'],
    ['drafts/', 'names a directory'],
  ];
  for (const [path, why] of cases)
    expect(await call('write', { path, content: 'x' }), path).toEqual({ refused: expect.stringContaining(why) });
  expect(observe()).toEqual(start);
});

test('an unusual new name is kept, and a new file joins the directory that is there', async () => {
  const { call, text } = await setUp();
  for (const path of ['routes/$id.tsx', 'app/[...slug]/page.tsx', '~$report.docx', '100%.txt', './~/x', './$OUT/x']) {
    await call('write', { path, content: 'x' });
    expect(text(path)).toBe('x');
  }
  expect((await call('write', { path: 'Café/new.txt ', content: 'x' })).path).toBe('Café/new.txt'.normalize('NFD'));
});

test('a rename may change only the spelling, and a similar name does not stop an undo', async () => {
  const { put, call, live, observe } = await setUp();
  put('RUN.sh', 'the other one');
  const start = observe();
  expect(await call('move', { from: 'a.txt', to: 'A.txt' })).toEqual({ from: 'a.txt', to: 'A.txt' });
  expect((await call('move', { from: SHOT, to: SHOT.replace('\u202f', ' ') })).to).toBe(SHOT.replace('\u202f', ' '));
  expect(await call('delete', { path: 'RUN.sh' })).toEqual({ path: 'RUN.sh' });
  for (let count = 0; count < 3; count++) await live.undo();
  expect(observe()).toEqual(start);
});
