import * as fs from 'node:fs';
import { files } from 'takeback/files';
import { describe, expect, test } from 'vitest';
import { toolkitContract } from '../../support/toolkits/contract.js';
import { blobFile, observe, PNG, sagas, step, world } from '../../support/toolkits/files-world.js';

const write = (path, content = 'new', more) => step('files.write', { path, content, ...more });
const edit = (path, oldText, newText, more) => step('files.edit', { path, oldText, newText, ...more });

async function setUp(config) {
  const made = world();
  return { ...made, ...(await sagas(made, files({ root: made.root }), config)) };
}

toolkitContract('files', () => {
  const { root, blobs, observe } = world();
  const steps = [
    step('files.list', { recursive: true }),
    step('files.read', { path: 'link' }),
    step('files.write', { path: 'new/deep/b.txt', content: 'b' }),
    step('files.write', { path: 'a.txt', content: 'three\n' }),
    step('files.edit', { path: 'a.txt', oldText: 'three', newText: 'four' }),
    step('files.rmdir', { path: 'project/empty' }),
    step('files.mkdir', { path: 'old/projects' }),
    step('files.move', { from: 'project', to: 'old/projects/first' }),
    step('files.search', { text: 'main' }),
    step('files.copy', { from: 'old/projects', to: 'backup/projects' }),
    step('files.copy', { from: 'a.txt', to: 'run.sh', overwrite: true }),
    step('files.move', { from: 'logo.png', to: 'backup' }),
    step('files.delete', { path: 'secret.env' }),
  ];
  return { config: { tools: files({ root }), blobs }, plan: { steps }, observe };
});

describe('an undo', () => {
  test('restores the bytes, kind, mode and time of awkward files, and never touches the target of a link', async () => {
    const { base, root, at, text, run, undo } = await setUp();
    const start = observe(base);
    const paths = ['logo.png', 'mixed.txt', 'secret.env', 'run.sh', 'link', 'way-out'];
    const ledger = await run(...paths.map((path) => write(path)), write('logo.png', 'again'), write('x/y/__proto__'));
    expect(paths.map(text)).toEqual(['again', '\ufeffnew', 'new', 'new', 'new', 'new']);
    expect(['secret.env', 'run.sh'].map((path) => fs.statSync(at(path)).mode & 0o777)).toEqual([0o600, 0o755]);
    expect([text('a.txt'), text('../outside.txt')]).toEqual(['one\ntwo\n', 'outside']);

    const undone = await undo(ledger);
    expect(undone).toMatchObject({ status: 'undone', steps: ledger.steps.map(() => ({ undo: { verified: true } })) });
    const outsideBlobs = Object.entries(observe(base)).filter(([path]) => !path.startsWith('blobs'));
    expect(Object.fromEntries(outsideBlobs)).toEqual(start);
    expect(fs.readFileSync(`${root}/logo.png`)).toEqual(PNG);
  });

  test.each([
    ['missing', (file) => fs.rmSync(file)],
    ['damaged', (file) => fs.writeFileSync(file, 'one\nTWO\n')],
  ])('leaves the file alone when its checkpoint is %s', async (word, spoil) => {
    const { blobs, observe, run, undo } = await setUp();
    const ledger = await run(write('a.txt'));
    spoil(blobFile(blobs, 'one\ntwo\n'));
    const left = observe();
    const { stuck, steps } = await undo(ledger);
    expect(stuck.cause).toBe('undo-failed');
    expect(steps[0].undo.attempts).toMatchObject([{ outcome: 'refused', message: expect.stringContaining(word) }]);
    expect(observe()).toEqual(left);
  });

  test("stops at a person's edit, and even by force keeps the file that they added", async () => {
    const { put, text, at, run, undo } = await setUp();
    const ledger = await run(write('notes/a.txt'));
    put('notes/a.txt', 'theirs');
    put('notes/b.txt', 'theirs too');
    expect((await undo(ledger)).stuck).toMatchObject({
      cause: 'conflict',
      discrepancy: expect.stringContaining('notes/a.txt'),
    });
    expect(text('notes/a.txt')).toBe('theirs');

    const forced = await undo(ledger, { force: true });
    expect(forced).toMatchObject({ status: 'partly-undone', remaining: [{ reason: expect.stringMatching(/notes$/) }] });
    expect(fs.readdirSync(at('notes'))).toEqual(['b.txt']);
  });

  test.each([
    ['edited inside the moved directory', 'moved/readme.md'],
    ['taken the old name', 'project'],
  ])('of a move is a conflict once a person has %s', async (_, path) => {
    const { put, observe, run, undo } = await setUp();
    const ledger = await run(step('files.move', { from: 'project', to: 'moved' }));
    put(path, 'theirs');
    const left = observe();
    expect((await undo(ledger)).stuck.cause).toBe('conflict');
    expect(observe()).toEqual(left);
  });

  test("of a move does not take a person's new directory for the one that was moved", async () => {
    const { at, observe, run, undo } = await setUp();
    const ledger = await run(step('files.move', { from: 'project', to: 'moved' }));
    fs.rmSync(at('moved'), { recursive: true });
    fs.mkdirSync(at('project'));
    const left = observe();
    expect(await undo(ledger)).toMatchObject({ status: 'stuck', stuck: { cause: 'conflict' } });
    expect(observe()).toEqual(left);
  });
});

test('a call that can do nothing, or that leaves the root, fails with a plain reason', async () => {
  const { root, at, put, observe, run } = await setUp();
  put('.takeback/lease.json', '{}');
  put('locked.txt', 'x', 0o444);
  fs.symlinkSync('..', at('up'));
  fs.symlinkSync('.takeback', at('home'));
  fs.symlinkSync('../nowhere', at('dangling'));
  const start = observe();
  const cases = [
    [write('../outside.txt'), 'leads out of the root'],
    [write(`${root}-2/a.txt`), 'leads out of the root'],
    [write('up/outside.txt'), 'leads out of the root'],
    [step('files.read', { path: 'way-out' }), 'leads out of the root'],
    [step('files.list', { path: 'up' }), 'leads out of the root'],
    [step('files.move', { from: 'a.txt', to: 'up/a.txt' }), 'leads out of the root'],
    [write('dangling/a.txt'), 'dangling is a symbolic link'],
    [write('.Takeback/lease.json'), 'reserved'],
    [step('files.read', { path: 'home/lease.json' }), 'reserved'],
    [step('files.read', { path: 'logo.png' }), 'read it as base64'],
    [write('project'), 'project is a directory, not a file'],
    [write('a.txt/b'), 'a.txt is a file, not a directory'],
    [write('locked.txt'), 'read-only'],
    [write('b.png', '%%', { encoding: 'base64' }), 'not base64'],
    [edit('a.txt', 'three', 'x'), 'is not in a.txt'],
    [edit('a.txt', 'o', 'x'), 'is in a.txt 2 times'],
    [step('files.delete', { path: 'gone.txt' }), 'gone.txt does not exist'],
    [step('files.rmdir', { path: 'project' }), 'not empty'],
    [step('files.rmdir', { path: '.' }), 'the root itself'],
    [step('files.move', { from: 'a.txt', to: 'run.sh' }), 'run.sh exists already'],
    [step('files.move', { from: 'project', to: 'project/src/x' }), 'into itself'],
  ];
  const ledgers = await Promise.all(cases.map(([call]) => run(call)));
  expect(ledgers.map(({ steps: [{ state, reason }] }) => [state, reason])).toEqual(
    cases.map(([, why]) => ['failed', expect.stringContaining(why)]),
  );
  expect(observe()).toEqual(start);
  const { result } = (await run(step('files.list', { recursive: true }))).steps[0];
  expect(result.entries.map(({ path }) => path).join()).not.toMatch(/takeback|outside|lease/);
});

test('text reads and edits the same however it was saved, and is saved that way again', async () => {
  const { at, put, run } = await setUp();
  const savers = [
    (text) => Buffer.from(text),
    (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`),
    (text) => Buffer.from(`\ufeff${text}`, 'utf16le'),
    (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
    (text) => Buffer.from(text, 'latin1'),
  ];
  savers.forEach((save, index) => put(`${index}`, save('café\ntea\nmilk\n')));
  const { steps } = await run(
    ...savers.map((_, index) => step('files.read', { path: `${index}`, lines: 1 })),
    ...savers.map((_, index) => edit(`${index}`, 'é\ntea\n', 'é\n$& thé\n')),
  );
  for (const [index, save] of savers.entries()) {
    expect(steps[index].result).toMatchObject({ content: expect.stringMatching(/^café\r?\n$/), totalLines: 3 });
    expect(fs.readFileSync(at(`${index}`))).toEqual(save('café\n$& thé\nmilk\n'));
  }
});

test('an approver is shown a diff', async () => {
  const { run } = await setUp({ gates: { edits: 'files.edit' } });
  const { gates } = await run(edit('a.txt', 'two', '2'));
  expect(gates[0].preview).toBe('--- a.txt\n+++ a.txt\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n');
});

test('a bad option is named', () => {
  expect(() => files({ rot: '.' })).toThrow(/root: expected a directory's path[^]*"rot"/);
});
