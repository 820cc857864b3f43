// A collector must not lose a pack's members in a store whose moves can stop halfway, or that projects share.
import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { workspace } from 'takeback/workspace';
import { expect, test } from 'vitest';
import { sha256 } from '../../../dist/contract/common/hash.js';
import { collect } from '../../../dist/platform/blobs/collect.js';
import { blobsFor, readBlob } from '../../../dist/platform/blobs/content.js';
import { FolderStore } from '../../../dist/platform/blobs/folder.js';
import { asideName, contentName } from '../../../dist/platform/blobs/layout.js';
import { sealedStore } from '../../../dist/platform/blobs/sealed.js';
import { readKeys } from '../../../dist/platform/codec/keys.js';
import { world } from '../../support/toolkits/files-world.js';

const KEY = `one:${randomBytes(32).toString('base64')}`;
const LATER = { grace: -60_000 };
const NEEDS = { namespaceId: 'ours', of: async (saga) => () => saga === 'kept' };

function setUp() {
  const made = world();
  for (let index = 0; index < 80; index++) made.put(`many/${index}`, `<file ${index}>`);
  const open = (keys) => sealedStore(new FolderStore(made.blobs), keys && readKeys(keys));
  const take = (namespaceId, saga) =>
    workspace({ root: made.root, cacheDir: made.cacheDir }).checkpoints.snapshot({
      blobs: blobsFor(open(), { namespaceId, saga }),
    });
  const read = async (text) => String(await readBlob(open(), { $blob: sha256(text), bytes: text.length }));
  return { ...made, open, take, read };
}

test('a pack that a dead collector left both in place and set aside keeps its members', async () => {
  const { blobs, open, take, read } = setUp();
  await take('ours', 'kept');
  const [hash] = fs.readdirSync(join(blobs, 'packs'));
  // S3 moves by a copy and a delete.
  await open().write(asideName(hash), fs.readFileSync(join(blobs, contentName(hash))));
  await collect(open(), NEEDS, LATER);
  expect(fs.readdirSync(join(blobs, 'aside'))).toEqual([]);
  expect(await read('<file 8>')).toBe('<file 8>');
});

test.each(['all', 'part'])('a collector does not encrypt a pack if another project holds %s of it', async (held) => {
  const { at, open, take, read } = setUp();
  await take('ours', 'gone');
  if (held === 'part') fs.rmSync(at('many/7'));
  await take('theirs', 'kept');
  await collect(open(KEY), NEEDS, LATER);
  expect(await read('<file 8>')).toBe('<file 8>');
});
