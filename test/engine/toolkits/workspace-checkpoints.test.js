import * as fs from 'node:fs';
import { join } from 'node:path';
import { files } from 'takeback/files';
import { chatTools } from 'takeback/openai';
import { workspace } from 'takeback/workspace';
import { describe, expect, test } from 'vitest';
import { collect } from '../../../dist/platform/blobs/collect.js';
import { blobsFor } from '../../../dist/platform/blobs/content.js';
import { unique, until } from '../../support/harness.js';
import { blobFile, sagas, step, world } from '../../support/toolkits/files-world.js';
import { hooksOf } from '../../support/toolkits/workspace-hooks.js';

const bytesIn = (folder) =>
  fs
    .readdirSync(folder, { recursive: true })
    .map((name) => fs.statSync(join(folder, name)))
    .reduce((sum, stats) => sum + (stats.isFile() ? stats.size : 0), 0);

const keeping = (...steps) => ({
  namespaceId: 'test',
  of: async (saga) => () => steps.some(({ key }) => key === saga),
});

test.each([
  ['one folder', (index) => `many/${index}.txt`],
  ['40 folders', (index) => `many/${index % 40}/${index}.txt`],
])(
  'a call that changes one of 2,000 files in %s stores little, also in a new process',
  async (_name, pathOf) => {
    const made = world();
    for (let index = 0; index < 2000; index++) made.put(pathOf(index), `${index % 10}`);
    await hooksOf(made).call(() => {});
    const [start, stored] = [made.observe(), bytesIn(made.blobs)];
    const changed = await hooksOf(made).call(() => made.put(pathOf(7), 'agent'));
    expect(bytesIn(made.blobs) - stored).toBeLessThan(25_000);
    expect(await changed.changed()).toEqual([pathOf(7)]);
    await changed.undo();
    expect(made.observe()).toEqual(start);
  },
  120_000,
);

describe('collection', () => {
  test('keeps the folders that a later step shares with a step that has expired, and then deletes all', async () => {
    const made = world();
    const { store, call } = hooksOf(made);
    await call(() => made.put('a.txt', 'second'));
    const start = made.observe();
    const removal = await call(() => fs.rmSync(made.at('project'), { recursive: true }));
    expect((await collect(store, keeping(removal), { grace: -1000 })).doubts).toEqual([]);
    expect(fs.existsSync(blobFile(made.blobs, 'one\ntwo\n'))).toBe(false);
    await removal.undo();
    expect(made.observe()).toEqual(start);

    fs.rmSync(join(made.blobs, 'saved'), { recursive: true });
    await collect(store, keeping(), { grace: -1000 });
    expect(bytesIn(made.blobs)).toBe(fs.statSync(join(made.blobs, '.gitignore')).size);
    await (await call(() => fs.rmSync(made.at('project'), { recursive: true }))).undo();
    expect(made.observe()).toEqual(start);
  });

  test('loses nothing of a checkpoint that is taken between any two of its moves', async () => {
    for (let [turn, reached] = [0, true]; reached; turn += 3) {
      const made = world();
      const { store, call } = hooksOf(made);
      await call(() => {});
      const start = made.observe();
      let [moves, taking] = [0, undefined];
      const racing = Object.fromEntries(['read', 'list', 'remove'].map((name) => [name, store[name].bind(store)]));
      racing.move = async (from, to) => {
        if (moves++ === turn) taking = hooksOf(made).call(() => fs.rmSync(made.root, { recursive: true }));
        await taking;
        return store.move(from, to);
      };
      await collect(racing, keeping(), { grace: -1000 });
      reached = taking !== undefined;
      await (await taking)?.undo();
      expect(made.observe()).toEqual(start);
    }
  }, 120_000);

  test('loses nothing of a checkpoint whose new lists are written only after it has run', async () => {
    const made = world();
    const { store, call } = hooksOf(made);
    made.put('project/deep/er.txt', 'deep');
    const { key: expired } = await call(() => {});
    made.put('a.txt', 'second');
    const start = made.observe();
    const needs = { namespaceId: 'test', of: async (saga) => () => saga !== expired };

    const slow = hooksOf(made);
    const write = slow.store.write.bind(slow.store);
    let collecting;
    slow.store.write = async (name, content) => {
      if (name.startsWith('lists/')) await (collecting ??= collect(store, needs, { grace: -1000 }));
      return write(name, content);
    };
    const removal = await slow.call(() => fs.rmSync(made.at('project'), { recursive: true }));
    await collect(store, needs, { grace: -1000 });
    await removal.undo();
    expect(made.observe()).toEqual(start);
  });

  test('deletes nothing while a list is damaged', async () => {
    const made = world();
    const { store, call } = hooksOf(made);
    const kept = await call(() => {});
    const { $blob } = kept.before.tree;
    fs.writeFileSync(join(made.blobs, 'lists', $blob.slice(0, 2), `list-${$blob}`), '{');
    expect(await collect(store, keeping(kept), { grace: -1000 })).toMatchObject({
      expired: { blobs: 0 },
      doubts: [expect.stringContaining('is damaged')],
    });
  });
});

test('a checkpoint of the first format, one list of the whole tree, is still undone', async () => {
  const made = world();
  const { store, checkpoints } = hooksOf(made);
  const blobs = blobsFor(store, { namespaceId: 'test', saga: 'test' });
  for (let index = 0; index < 20; index++) made.put(`project/${index}`, `${index}`);
  const start = made.observe();
  const { paths, ...before } = await checkpoints.snapshot({ blobs }, ['.']);
  expect([paths, Object.keys(before)]).toEqual([['.'], ['root', 'digest', 'entries']]);
  fs.rmSync(made.at('project'), { recursive: true });
  const time = { signal: new AbortController().signal, notAfter: new Date(8e15) };
  await checkpoints.undo({
    blobs,
    before,
    after: await checkpoints.after({ blobs, before }),
    forwardKey: 'key',
    ...time,
  });
  expect(made.observe()).toEqual(start);
});

describe('modification times', () => {
  const timeOf = (path) => fs.statSync(path, { bigint: true }).mtimeNs;

  test('of restored files are newer than what was built from the edit, and keep their order', async () => {
    const made = world();
    const { at, put } = made;
    const paths = ['run.sh', 'a.txt', 'logo.png'];
    paths.forEach((path, index) => fs.utimesSync(at(path), index + 1, index + 1));
    const edit = await hooksOf(made).call(() => (put('run.sh', 'x'), put('a.txt', 'x'), fs.rmSync(at('logo.png'))));
    put('built', 'x');
    await edit.undo();
    const times = ['built', ...paths].map((path) => timeOf(at(path)));
    expect(times.slice(1).map((time, index) => time > times[index])).toEqual([true, true, true]);
  });

  test('are new after an undo of the files toolkit too', async () => {
    const made = world();
    const { run, undo } = await sagas(made, files({ root: made.root }));
    fs.utimesSync(made.at('a.txt'), 1, 1);
    const ledger = await run(step('files.write', { path: 'a.txt', content: 'bad' }));
    made.put('built', 'bad');
    await undo(ledger);
    expect(timeOf(made.at('a.txt'))).toBeGreaterThan(timeOf(made.at('built')));
  });

  test('go back only where the content has stayed the same throughout', async () => {
    const made = world();
    const { at, put } = made;
    const { call } = hooksOf(made);
    for (const path of ['a.txt', 'run.sh']) fs.utimesSync(at(path), 1, 1);
    const first = await call(() => (fs.utimesSync(at('a.txt'), 5, 5), fs.chmodSync(at('run.sh'), 0o600)));
    await (await call(() => put('run.sh', 'x'))).undo();
    const restored = timeOf(at('run.sh')) / 1000n;
    await first.undo();
    expect([timeOf(at('a.txt')), timeOf(at('run.sh')) / 1000n]).toEqual([1_000_000_000n, restored]);
  });
});

test('a walk sees an edit that keeps the size and the time of a file that it knows', async () => {
  const made = world();
  const file = made.at('project/readme.md');
  fs.utimesSync(file, 5, 5);
  await until(() => Date.now() - fs.statSync(file).ctimeMs > 200);
  const edit = await hooksOf(made).call(() => (fs.writeFileSync(file, '# PROJECT\n'), fs.utimesSync(file, 5, 5)));
  expect(await edit.changed()).toEqual(['project/readme.md']);
});

describe('a command that fails', () => {
  async function chat(options) {
    const made = world();
    const space = workspace({ root: made.root, cacheDir: made.cacheDir, ...options });
    const tools = [space.command({ allow: ['sh'], reversibility: 'compensable' })];
    const live = await (await sagas(made, tools)).takeback.open(unique('chat'));
    const { dispatch } = chatTools(live, { tools });
    async function sh(script) {
      const call = { name: 'workspace_run', arguments: JSON.stringify({ argv: ['sh', '-c', script] }) };
      return JSON.parse((await dispatch({ id: unique('call'), type: 'function', function: call })).content);
    }
    return { ...made, live, sh };
  }

  test.each([
    ['changed nothing', 'true', 'stopped'],
    ['changed a file', 'touch new', 'needs-attention'],
  ])('and has %s gives the model both streams', async (_name, first, status) => {
    const { sh } = await chat();
    const told = await sh(`${first}; seq 1000; echo FAIL adds; echo deprecated >&2; exit 1`);
    expect(told).toMatchObject({ status, result: { exitCode: 1, stderr: 'deprecated\n' } });
    expect(told.result.stdout).toMatch(/^1\n2\n.*FAIL adds\n$/s);
    expect(told.message).toMatch(/stdout: ….* 1000 FAIL adds; stderr: deprecated/);
  });

  test('having removed only an ignored file has failed, and no reply speaks for that file', async () => {
    const { sh, put, live } = await chat({ ignore: ['out/'] });
    put('out/built', 'built');
    await sh('rm a.txt');
    expect((await sh('rm out/built; exit 1')).message).toMatch(
      /^Stopped, and nothing has changed outside ignored paths/,
    );
    expect((await live.undo()).message).toContain('the changes to a.txt, but none to ignored paths');
  });
});
