// A checkpoint of many small files stores them in packs.
import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { workspace } from 'takeback/workspace';
import { describe, expect, test } from 'vitest';
import { sha256 } from '../../../dist/contract/common/hash.js';
import { collect } from '../../../dist/platform/blobs/collect.js';
import { blobsFor, readBlob } from '../../../dist/platform/blobs/content.js';
import { FolderStore } from '../../../dist/platform/blobs/folder.js';
import { asideName, contentName } from '../../../dist/platform/blobs/layout.js';
import { sealedStore } from '../../../dist/platform/blobs/sealed.js';
import { readKeys } from '../../../dist/platform/codec/keys.js';
import { world } from '../../support/toolkits/files-world.js';

const LATER = { grace: -60_000 };
const only = (...sagas) => ({ namespaceId: 'test', of: async (saga) => () => sagas.includes(saga) });
const [OLD, NEW] = ['old', 'new'].map((id) => `${id}:${randomBytes(32).toString('base64')}`);
const textOf = (index) => `<file ${index}>`;
const refOf = (text) => ({ $blob: sha256(text), bytes: text.length });

function setUp(count = 80, pad = 0) {
  const made = world();
  for (let index = 0; index < count; index++) made.put(`many/${index}`, textOf(index).padEnd(pad));
  /** Each store is as a new process has it. */
  const open = (keys) => sealedStore(new FolderStore(made.blobs), keys && readKeys(keys));
  const hooks = () => workspace({ root: made.root, cacheDir: made.cacheDir }).checkpoints;
  const blobsOf = (store, saga) => blobsFor(store, { namespaceId: 'test', saga });
  const take = (saga, store = open()) => hooks().snapshot({ blobs: blobsOf(store, saga) });
  const stored = (folder = '.') =>
    fs
      .readdirSync(join(made.blobs, folder), { recursive: true })
      .map((name) => join(made.blobs, folder, name))
      .filter((path) => fs.statSync(path).isFile() && !path.endsWith('.gitignore'));
  const holding = (text) => stored().filter((path) => fs.readFileSync(path).includes(text));

  async function expectRestores(before, store = open()) {
    const [start, blobs] = [made.observe(), blobsOf(store, 'undo')];
    fs.rmSync(made.at('many'), { recursive: true });
    const time = { signal: new AbortController().signal, notAfter: new Date(8e15) };
    await hooks().undo({ blobs, before, after: await hooks().after({ blobs, before }), forwardKey: 'key', ...time });
    expect(made.observe()).toEqual(start);
  }

  /** Saga `gone` holds a file that saga `kept` does not. */
  async function dropOne(keys) {
    await take('gone', open(keys));
    fs.rmSync(made.at('many/7'));
    return take('kept', open(keys));
  }
  return { ...made, open, take, stored, holding, expectRestores, dropOne };
}

test('many small files take few writes, and a new process does not store them again', async () => {
  const { take, stored, holding, expectRestores } = setUp(120, 40_000);
  await take('first');
  expect([stored('packs').length, stored('content').length < 15]).toEqual([3, true]);
  const before = await take('second');
  expect([stored('packs').length, holding(textOf(7)).length]).toEqual([3, 1]);
  await expectRestores(before);
});

test('a file that changes before it is packed fails the checkpoint', async () => {
  const { take, open, put } = setUp();
  const store = open();
  const write = store.write.bind(store);
  store.write = (...args) => (put('many/7', textOf(8)), write(...args));
  await expect(take('saga', store)).rejects.toThrow('many/7 changed while it was being checkpointed');
});

test('damage in a pack is never read as good, and spares the other members', async () => {
  const { take, open, holding } = setUp();
  await take('saga');
  const [pack] = holding(textOf(7));
  fs.writeFileSync(pack, fs.readFileSync(pack, 'latin1').replace(textOf(7), textOf('X')), 'latin1');
  await expect(readBlob(open(), refOf(textOf(7)))).rejects.toThrow('is damaged');
  expect(String(await readBlob(open(), refOf(textOf(8))))).toBe(textOf(8));
});

test.each(['pack', 'index'])('the next checkpoint stores the files of a lost %s again', async (lost) => {
  const { take, stored, holding, expectRestores } = setUp();
  await take('first');
  fs.rmSync((lost === 'pack' ? holding(textOf(7)) : stored('packs'))[0]);
  await expectRestores(await take('second'));
});

describe('collection', () => {
  test('deletes a member that nothing holds, keeps the others, and at last deletes all', async () => {
    const { open, dropOne, holding, stored, expectRestores } = setUp();
    const before = await dropOne();
    const reader = open();
    await readBlob(reader, refOf(textOf(8)));
    const dry = await collect(open(), only('kept'), { ...LATER, dryRun: true });
    expect([dry.held.blobs > 80, dry.expired.blobs < 10, holding(textOf(7)).length]).toEqual([true, true, 1]);
    expect(await collect(open(), only('kept'), LATER)).toEqual(dry);
    expect([holding(textOf(7)).length, holding(textOf(8)).length, stored('packs').length]).toEqual([0, 1, 1]);
    await expectRestores(before);
    await expectRestores(before, reader);
    fs.rmSync(join(open().location, 'saved'), { recursive: true, force: true });
    await collect(open(), only(), LATER);
    expect(stored()).toEqual([]);
  });

  test.each(['before', 'after'])('loses nothing of a checkpoint taken just %s it sets a pack aside', async (when) => {
    const { open, take, holding, expectRestores } = setUp();
    const [store, writer] = [open(), open()];
    await take('gone', writer);
    const [[pack], move] = [holding(textOf(7)), store.move.bind(store)];
    let before;
    store.move = async (from, to) => {
      const isPack = pack.endsWith(from);
      if (isPack && when === 'before') before = await take('kept', writer);
      const moved = await move(from, to);
      if (isPack && when === 'after') before = await take('kept', writer);
      return moved;
    };
    expect((await collect(store, only('kept'), LATER)).doubts).toEqual([]);
    expect(holding(textOf(7))).toHaveLength(1);
    await expectRestores(before);
  });

  test('by two collectors at once loses nothing', async () => {
    const { open, dropOne, expectRestores } = setUp();
    const before = await dropOne();
    await Promise.all([1, 2].map(() => collect(open(), only('kept'), LATER)));
    await expectRestores(before);
  });

  test('finishes with a pack that a dead collector set aside, which can be read until then', async () => {
    const { open, take, stored, expectRestores } = setUp();
    const before = await take('kept');
    const hash = stored('packs')[0].slice(-64);
    await open().move(contentName(hash), asideName(hash));
    expect(String(await readBlob(open(), refOf(textOf(7))))).toBe(textOf(7));
    await collect(open(), only('kept'), LATER);
    expect(stored('aside')).toEqual([]);
    await expectRestores(before);
  });

  test('removes an index that has no pack, and deletes nothing while one is damaged', async () => {
    const { open, take, stored, holding } = setUp();
    await take('gone');
    const [index] = stored('packs');
    const whole = fs.readFileSync(index);
    fs.writeFileSync(index, '[');
    const refused = { expired: { blobs: 0 }, doubts: [expect.stringContaining('is damaged')] };
    expect(await collect(open(), only(), LATER)).toMatchObject(refused);
    fs.writeFileSync(index, whole);
    fs.rmSync(holding(textOf(7))[0]);
    await collect(open(), only(), LATER);
    expect(stored()).toEqual([]);
  });
});

describe('encryption', () => {
  test('covers a pack, also one that a collector has rewritten', async () => {
    const { open, dropOne, holding, expectRestores } = setUp();
    const before = await dropOne(OLD);
    await expect(readBlob(open(), refOf(textOf(8)))).rejects.toThrow('"old"');
    expect((await collect(open(), only('kept'), LATER)).doubts).toEqual([expect.stringContaining('kept whole')]);
    expect(String(await readBlob(open(OLD), refOf(textOf(7))))).toBe(textOf(7));
    expect((await collect(open(OLD), only('kept'), LATER)).doubts).toEqual([]);
    await expect(readBlob(open(OLD), refOf(textOf(7)))).rejects.toThrow('is missing');
    expect(holding('<file')).toEqual([]);
    await expectRestores(before, open(OLD));
  });

  test('with a new key stores packed and loose files again, so the old key can go', async () => {
    const { open, take, expectRestores } = setUp();
    await blobsFor(open(OLD), { namespaceId: 'test', saga: 'first' }).put(textOf(7));
    await take('first', open(OLD));
    await expectRestores(await take('second', open(`${NEW},${OLD}`)), open(NEW));
  });

  test('that is turned on later leaves no plain pack after a collection', async () => {
    const { open, take, holding, expectRestores } = setUp();
    const before = await take('kept');
    expect((await collect(open(NEW), only('kept'), LATER)).doubts).toEqual([]);
    expect(holding('<file')).toEqual([]);
    await expectRestores(before, open(NEW));
  });
});
