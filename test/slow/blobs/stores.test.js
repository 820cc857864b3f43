// One contract for every kind of store.
import { createHash, randomBytes, randomUUID } from 'node:crypto';
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough, Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { CreateMultipartUploadCommand, ListMultipartUploadsCommand, UploadPartCommand } from '@aws-sdk/client-s3';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { collect } from '../../../platform/blobs/collect.js';
import { blobsFor } from '../../../platform/blobs/content.js';
import { FolderStore } from '../../../platform/blobs/folder.js';
import { asideName, contentName, freshName } from '../../../platform/blobs/layout.js';
import { s3 } from '../../../platform/blobs/s3.js';
import { scratch } from '../../support/blobs/folder.js';
import { startS3, withoutS3 } from '../../support/blobs/seaweed.js';

const sha256 = (content) => createHash('sha256').update(content).digest('hex');
const of = (store, saga, namespaceId = 'here') => blobsFor(store, { namespaceId, saga, step: 'a' });
/** A server on which only these sagas are left. */
const only = (...sagas) => ({ namespaceId: 'here', of: async (saga) => () => sagas.includes(saga) });
/** As if every write were older than the grace period. */
const LATER = { grace: -60_000 };

async function names(store, folder) {
  const all = [];
  for await (const { name } of store.list(folder)) all.push(name);
  return all;
}

/** The store, with `meanwhile` run just before or after its first move. */
function interrupted(store, when, meanwhile) {
  let once;
  async function move(from, to) {
    if (when === 'before') await (once ??= meanwhile());
    const moved = await store.move(from, to);
    if (when === 'after') await (once ??= meanwhile());
    return moved;
  }
  return new Proxy(store, { get: (_, key) => (key === 'move' ? move : (store[key]?.bind?.(store) ?? store[key])) });
}

function contract(open) {
  test('text, bytes and streams are stored once under their hash, and read back', async () => {
    const store = open();
    const blobs = of(store, 's');
    const forms = ['é', Buffer.from('é'), Readable.from(['é']), ''];
    const refs = await Promise.all(forms.map((form) => blobs.put(form)));
    expect(refs).toEqual([...Array(3).fill({ $blob: sha256('é'), bytes: 2 }), { $blob: sha256(''), bytes: 0 }]);
    expect(await names(store, 'content')).toHaveLength(2);
    expect((await Promise.all(refs.map(blobs.read))).map(String)).toEqual(['é', 'é', 'é', '']);
  });

  test('a stream of several parts goes in and out whole', async () => {
    const store = open();
    const pieces = Array(35).fill(randomBytes(2 ** 20));
    const ref = await of(store, 's').put(Readable.from(pieces));
    expect(ref).toEqual({ $blob: sha256(Buffer.concat(pieces)), bytes: 35 * 2 ** 20 });
    expect(sha256(await buffer(of(store, 's').open(ref)))).toBe(ref.$blob);
    expect(await names(store, 'partial')).toEqual([]);
  });

  test('a stream that fails leaves nothing', async () => {
    const store = open();
    const source = new PassThrough();
    const put = of(store, 's').put(source);
    source.write(randomBytes(2 ** 20), () => source.destroy(new Error('the disk is gone')));
    await expect(put).rejects.toThrow('the disk is gone');
    expect([await names(store, 'content'), await names(store, 'partial')]).toEqual([[], []]);
  });

  test('a damaged or missing blob is never read as good, and another put mends it', async () => {
    const store = open();
    const blobs = of(store, 's');
    const ref = await blobs.put('right');
    await store.write(contentName(ref.$blob), Buffer.from('wrong'));
    const seen = [];
    await expect(blobs.open(ref).forEach((piece) => seen.push(piece))).rejects.toThrow(/is damaged/);
    expect(seen).toEqual([]);
    await blobs.put('right');
    expect(String(await blobs.read(ref))).toBe('right');
    await store.remove(contentName(ref.$blob));
    await expect(blobs.read(ref)).rejects.toThrow(/is missing from/);
    await expect(blobs.read({ $blob: '../pins', bytes: 1 })).rejects.toThrow(/expected what blobs.put returned/);
  });

  test('keep names exactly the blobs that are gone, of a few or of many', { timeout: 180_000 }, async () => {
    const store = open();
    const refs = await Promise.all(Array.from({ length: 1100 }, (_, index) => of(store, 's').put(`${index}`)));
    const gone = refs.filter((_, index) => index % 400 === 1);
    for (const { $blob } of gone) await store.remove(contentName($blob));
    expect(await of(store, 't').keep(refs)).toEqual(gone);
    expect(await of(store, 't').keep(refs.slice(0, 3))).toEqual([refs[1]]);
    expect(await of(store, 't').keep(refs.slice(0, 70))).toEqual([refs[1]]);
    expect(await names(store, 'content')).toHaveLength(1097);
  });

  test('collection deletes only what no saga needs, and nothing young', async () => {
    const store = open();
    const [expired, shared] = await Promise.all(['expired', 'shared'].map(of(store, 'gone').put));
    await of(store, 'alive').keep([shared]);
    const foreign = await of(store, 'gone', 'elsewhere').put('foreign');
    await store.write(freshName('partial'), Buffer.from('half'));
    await store.write('content/notes.txt', Buffer.from('not ours'));
    const all = [expired, shared, foreign];
    const left = () => store.sizes(all.map(({ $blob }) => contentName($blob)));

    expect((await collect(store, only('alive'))).expired.blobs).toBe(0);
    const report = { held: { blobs: 3 }, expired: { blobs: 1, bytes: 7 }, sagasElsewhere: 1, doubts: [] };
    expect(await collect(store, only('alive'), { ...LATER, dryRun: true })).toMatchObject(report);
    expect([await left(), (await names(store, 'partial')).length]).toEqual([[7, 6, 7], 1]);
    expect(await collect(store, only('alive'), LATER)).toMatchObject(report);
    expect([await left(), await names(store, 'partial')]).toEqual([[undefined, 6, 7], []]);
    expect(await names(store, 'content')).toContain('content/notes.txt');
  });

  test('what an undo saved is kept for 30 days, although its saga is gone', async () => {
    const store = open();
    const blobs = of(store, 'gone');
    const content = await blobs.put('their work');
    await blobs.save('key', { files: [{ path: 'a.txt', mode: 0o600, content }] });
    const daysOn = (days) => ({
      ...Object.fromEntries(
        ['read', 'write', 'sizes', 'move', 'remove'].map((name) => [name, store[name].bind(store)]),
      ),
      async *list(folder) {
        for await (const entry of store.list(folder))
          yield { ...entry, writtenAt: entry.writtenAt - days * 86_400_000 };
      },
    });
    await collect(daysOn(29), only());
    expect(String(await blobs.read(content))).toBe('their work');
    expect(await blobs.saved('key', { earlier: true })).toHaveLength(1);
    await collect(daysOn(31), only());
    expect([await names(store, 'content'), await names(store, 'saved')]).toEqual([[], []]);
  });

  test('a silent server or a damaged pin keeps every blob', async () => {
    const store = open();
    const ref = await of(store, 'gone').put('x');
    const silent = { namespaceId: 'here', of: () => Promise.reject(new Error('no answer')) };
    expect((await collect(store, silent, LATER)).doubts).toEqual([expect.stringContaining('no answer')]);
    await store.write((await names(store, 'pins'))[0], Buffer.from('{"sa'));
    expect((await collect(store, only(), LATER)).doubts).toEqual([expect.stringContaining('is damaged')]);
    expect(String(await of(store, 's').read(ref))).toBe('x');
  });

  test.each(['before', 'after'])('a blob that is kept just %s a collector takes it survives', async (when) => {
    const store = open();
    const ref = await of(store, 'gone').put('x');
    const blobs = of(store, 'new');
    let gone;
    const racing = interrupted(store, when, async () => {
      gone = await blobs.keep([ref]);
      if (gone.length > 0) await blobs.put('x');
    });
    await collect(racing, only('new'), LATER);
    expect(gone).toEqual(when === 'before' ? [] : [ref]);
    expect(await store.sizes([contentName(ref.$blob)])).toEqual([1]);
  });

  test('two collectors and a writer at once lose nothing', async () => {
    const store = open();
    const texts = Array.from({ length: 60 }, (_, index) => `${index}`);
    const refs = await Promise.all(texts.map(of(store, 'gone').put));
    await new Promise((resolve) => setTimeout(resolve, 1100));
    const writing = async () => {
      for (const text of texts.slice(0, 30)) await of(store, 'new').put(text);
    };
    const collecting = () => collect(store, only('new'), { grace: 50 });
    await Promise.all([collecting(), writing(), collecting()]);
    const sizes = await store.sizes(refs.map(({ $blob }) => contentName($blob)));
    expect(sizes).toEqual(texts.map((text, index) => (index < 30 ? text.length : undefined)));
  });

  test('what a dead collector set aside can be read, and is put back', async () => {
    const store = open();
    const ref = await of(store, 'alive').put('x');
    await store.move(contentName(ref.$blob), asideName(ref.$blob));
    expect(String(await of(store, 'alive').read(ref))).toBe('x');
    await collect(store, only('alive'), LATER);
    expect([await names(store, 'content'), await names(store, 'aside')]).toEqual([[contentName(ref.$blob)], []]);
  });
}

describe('a folder', () => {
  contract(() => new FolderStore(join(scratch(), 'blobs')));

  test('is made on the first write, for its user alone', async () => {
    const store = new FolderStore(join(scratch(), 'blobs'));
    await collect(store, only());
    expect(existsSync(store.location)).toBe(false);
    const { $blob } = await of(store, 's').put('x');
    const modes = ['.', contentName($blob)].map((name) => statSync(join(store.location, name)).mode & 0o777);
    expect(modes).toEqual([0o700, 0o600]);
  });
});

describe.skipIf(withoutS3('the S3 store'))('S3', () => {
  let server;
  beforeAll(async () => void (server = await startS3()));
  afterAll(() => server?.stop());
  contract(() => s3({ ...server.options, prefix: `a b/${randomUUID()}` }));

  test('an upload that was never finished is discarded', async () => {
    const { client } = server;
    const store = s3({ client, bucket: 'blobs', prefix: 'uploads' });
    for (const Key of [`uploads/${freshName('partial')}`, 'uploads/theirs']) {
      const { UploadId } = await client.send(new CreateMultipartUploadCommand({ Bucket: 'blobs', Key }));
      await client.send(new UploadPartCommand({ Bucket: 'blobs', Key, UploadId, PartNumber: 1, Body: 'half' }));
    }
    await collect(store, only(), LATER);
    const { Uploads } = await client.send(new ListMultipartUploadsCommand({ Bucket: 'blobs', Prefix: 'uploads/' }));
    expect(Uploads.map(({ Key }) => Key)).toEqual(['uploads/theirs']);
  });
});

test('s3 refuses an address in place of a bucket', () => {
  expect(() => s3({ bucket: 's3://blobs' })).toThrow(/Give a bucket's name/);
});
