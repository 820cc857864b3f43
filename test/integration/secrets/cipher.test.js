import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { expect, onTestFinished, test } from 'vitest';
import { blobsFor } from '../../../dist/platform/blobs/content.js';
import { FolderStore } from '../../../dist/platform/blobs/folder.js';
import { sealedStore } from '../../../dist/platform/blobs/sealed.js';
import { joined, seal, sealWhole, unseal, unsealWhole } from '../../../dist/platform/codec/cipher.js';
import { readKeys } from '../../../dist/platform/codec/keys.js';
import { canary, filesIn, leaks, newKey } from '../../support/secrets/search.js';

const [a, b] = [newKey('a'), newKey('b')];
const PIECE = 64 * 1024;
const sealed = (content, keys = a) => joined(seal([content], readKeys(keys)));
const opened = (message, keys = a) => joined(unseal([message], readKeys(keys)));

test('what format 1 wrote can still be read', async () => {
  const message = Buffer.from(
    'VEJLRQECazG9LKmAR2qmY4DN8Z7FsGqqDywfg41BM0qwt02joK9GsyjQP2xeHBpi2Mk2WOW08AflWZClqyaPB3M/Qva31gKd',
    'base64',
  );
  expect(String(await opened(message, `k1:${'01'.repeat(32)}`))).toBe('takeback');
});

test.each([0, 1, PIECE - 1, PIECE, PIECE + 1, 2 * PIECE])('%i bytes come back, however they arrive', async (size) => {
  const content = randomBytes(size);
  const message = await sealed(content);
  const pieces = [message.subarray(0, 3), message.subarray(3, 50), message.subarray(50)];
  expect((await joined(unseal(pieces, readKeys(`${b},${a}`)))).equals(content)).toBe(true);
  expect(message.equals(await sealed(content))).toBe(false);
  expect(unsealWhole(message, readKeys(a)).equals(content)).toBe(true);
  expect((await opened(sealWhole(content, readKeys(a)))).equals(content)).toBe(true);
});

test('a message that was changed, cut short or reordered is refused', async () => {
  const message = await sealed(randomBytes(2 * PIECE + 5));
  const header = message.length - (2 * PIECE + 5) - 3 * 16;
  const piece = (index) => message.subarray(header + index * (PIECE + 16), header + (index + 1) * (PIECE + 16));
  const flipped = (at) => Buffer.from(message).fill(message[at] ^ 2, at, at + 1);
  const broken = [
    ...[6, header - 1, header, message.length - 1].map(flipped),
    ...[10, header, header + PIECE + 16].map((length) => message.subarray(0, length)),
    Buffer.concat([message.subarray(0, header), piece(1), piece(0), piece(2)]),
  ];
  for (const each of broken) await expect(opened(each)).rejects.toThrow(/damaged/);
  for (const each of broken) expect(() => unsealWhole(each, readKeys(a))).toThrow(/damaged/);
  await expect(opened(flipped(4))).rejects.toThrow(/format 3. Upgrade takeback/);
});

test('a missing key and a wrong one are each named', async () => {
  const message = await sealed(Buffer.from('x'));
  await expect(opened(message, b)).rejects.toThrow(/the key "a", and this process has only "b"/);
  await expect(opened(message, newKey('a'))).rejects.toThrow(/a different key under that id/);
  expect(String(await opened(message, a.replace('a:', 'renamed:')))).toBe('x');
});

test('keys read the same however they were saved, and no error quotes one', () => {
  const checks = (setting) => readKeys(setting).map(({ id, check }) => [id, check]);
  const hex = `b:${Buffer.from(b.slice(2), 'base64').toString('hex')}`;
  for (const setting of [`\ufeff${a}\r\n${b}\r\n`, `"${a}, ${b}"`, `${a.replace(':', ': ')},${hex},`])
    expect(checks(setting)).toEqual(checks(`${a},${b}`));
  const bad = {
    [a.slice(2)]: /key 1 does not start with an id/,
    [`${b},${a.slice(0, -4)}`]: /key 2 is not 32 bytes/,
    [`${a},${a}`]: /Rename it/,
    ' ': /holds no key/,
  };
  for (const [setting, problem] of Object.entries(bad)) {
    expect(() => readKeys(setting)).toThrow(problem);
    expect(() => readKeys(setting)).not.toThrow(a.slice(2, 12));
  }
});

test('blobs are encrypted, and one that an old key wrote is put again before it is kept', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'takeback-sealed-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const blobs = (keys) =>
    blobsFor(sealedStore(new FolderStore(folder), keys && readKeys(keys)), { namespaceId: 'n', saga: 's' });
  const contents = ['', canary(), canary().repeat(40_000)];
  const put = (keys) => Promise.all(contents.map((text) => blobs(keys).put(Readable.from([text]))));

  const plain = await blobs().put('from before there were keys');
  const refs = await put(a);
  expect(leaks(filesIn(folder))).toEqual([]);
  expect(await blobs(a).keep([...refs, plain])).toEqual([plain]);
  expect(String(await blobs(a).read(plain))).toBe('from before there were keys');
  for (const keys of [undefined, b]) await expect(blobs(keys).read(refs[2])).rejects.toMatchObject({ code: 'no-key' });

  expect(String(await blobs(`${b},${a}`).read(refs[2])) === contents[2]).toBe(true);
  expect(await blobs(`${b},${a}`).keep(refs)).toEqual(refs);
  expect(await put(`${b},${a}`)).toEqual(refs);
  expect(String(await blobs(b).read(refs[1]))).toBe(contents[1]);
});
