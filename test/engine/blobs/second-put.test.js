import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { blobsFor } from '../../../dist/platform/blobs/content.js';
import { FolderStore } from '../../../dist/platform/blobs/folder.js';
import { contentName } from '../../../dist/platform/blobs/layout.js';
import { scratch } from '../../support/blobs/folder.js';

const OWNER = { namespaceId: 'n', saga: 's', step: 'one' };

/** A store that `OWNER` has just put some content in. `writesOf` puts it again, and counts the writes. */
async function afterFirstPut() {
  const store = new FolderStore(scratch());
  const { $blob } = await blobsFor(store, OWNER).put('content');
  const write = vi.spyOn(store, 'write');
  async function writesOf(owner) {
    write.mockClear();
    await blobsFor(store, owner).put('content');
    return write.mock.calls.length;
  }
  return { writesOf, file: join(store.location, contentName($blob)) };
}

test('a step that puts the same content again writes nothing, and any other owner gets a pin of its own', async () => {
  const { writesOf } = await afterFirstPut();
  expect(await writesOf(OWNER)).toBe(0);
  for (const other of [{ step: 'two' }, { step: undefined }, { saga: 't' }, { namespaceId: 'm' }])
    expect(await writesOf({ ...OWNER, ...other })).toBe(2);
});

test.each([
  ['damaged', (file) => writeFileSync(file, 'CONTENT')],
  ['deleted', (file) => rmSync(file)],
])('a copy that was %s in between is written again', async (_, spoil) => {
  const { writesOf, file } = await afterFirstPut();
  spoil(file);
  await writesOf(OWNER);
  expect(readFileSync(file, 'utf8')).toBe('content');
});

test('an older pin is not relied on', async () => {
  const { writesOf } = await afterFirstPut();
  vi.setSystemTime(Date.now() + 61_000);
  onTestFinished(() => vi.useRealTimers());
  expect(await writesOf(OWNER)).toBe(2);
});
