// The one encrypted format, of payloads and of blobs.
//
//   "TBKE"  version (1)  id's length (1)  key id  key check (8)  salt (32)  then pieces of 64 KiB, each with its tag (16)
//
// Each message has an AES-256-GCM key of its own, derived from its whole header with HKDF, so no nonce is used twice. A
// piece's nonce is its number and whether it is the last, so pieces can be neither moved nor dropped.
import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from 'node:crypto';
import { TakebackError } from '../../contract/errors.js';
import { noKey } from './keys.js';
import { type Key, type Keys } from '../../contract/secrets/keys.js';

const MAGIC = Buffer.from('TBKE');
const VERSION = 1;
const [CHECK, SALT, TAG, PIECE] = [8, 32, 16, 64 * 1024];
const ID_AT = MAGIC.length + 2;

/** Enough of a message's start to hold any header. */
export const HEAD_BYTES = ID_AT + 255 + CHECK + SALT;

type Pieces = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/** No text has a control character where the version is. */
export const isSealed = (head: Uint8Array): boolean =>
  MAGIC.equals(head.subarray(0, MAGIC.length)) && (head[MAGIC.length] ?? 255) < 9;

const damaged = (): TakebackError =>
  new TakebackError('unknown-format', 'The encrypted data is damaged, or has been changed. Restore it from a backup.');

/** The key that a sealed message needs, and the length of its header. */
export function readHeader(head: Buffer, keys: Keys | undefined): { key: Key; length: number } {
  const version = head[MAGIC.length];
  if (version !== VERSION)
    throw new TakebackError(
      'unknown-format',
      `The data has encryption format ${version}. Upgrade takeback to read it.`,
    );
  const checkAt = ID_AT + (head[ID_AT - 1] ?? 0);
  const [id, length] = [head.toString('latin1', ID_AT, checkAt), checkAt + CHECK + SALT];
  if (head.length < length || !/^[\w.-]{1,32}$/.test(id)) throw damaged();
  const key = keys?.find(({ check }) => check.equals(head.subarray(checkAt, checkAt + CHECK)));
  if (!key) throw noKey(id, keys);
  return { key, length };
}

/** The size of the content, in a message of this size past its header. */
export const contentBytes = (body: number): number => body - TAG * Math.ceil(body / (PIECE + TAG));

const keyOf = ({ secret }: Key, header: Buffer): Buffer =>
  Buffer.from(hkdfSync('sha256', secret, header, 'takeback', 32));

function nonceOf(index: number, last: boolean): Buffer {
  const nonce = Buffer.alloc(12);
  nonce.writeUIntBE(index, 5, 6);
  nonce[11] = last ? 1 : 0;
  return nonce;
}

/** The content in pieces of `size`. The last may be shorter, and is empty only if it is the only one. */
async function* cut(content: Pieces, size: number): AsyncGenerator<{ piece: Buffer; nonce: Buffer }> {
  let rest: Buffer = Buffer.alloc(0);
  let index = 0;
  for await (const more of content) {
    for (rest = Buffer.concat([rest, more]); rest.length > size; rest = rest.subarray(size))
      yield { piece: rest.subarray(0, size), nonce: nonceOf(index++, false) };
  }
  yield { piece: rest, nonce: nonceOf(index, true) };
}

/** As `cut`, for content that is all in memory. */
function cutWhole(content: Buffer, size: number): { piece: Buffer; nonce: Buffer }[] {
  const count = Math.max(Math.ceil(content.length / size), 1);
  return Array.from({ length: count }, (_, index) => ({
    piece: content.subarray(index * size, (index + 1) * size),
    nonce: nonceOf(index, index === count - 1),
  }));
}

function newHeader({ id, check }: Key): Buffer {
  return Buffer.concat([MAGIC, Buffer.of(VERSION, id.length), Buffer.from(id), check, randomBytes(SALT)]);
}

function close(piece: Buffer, secret: Buffer, nonce: Buffer): Buffer {
  const cipher = createCipheriv('aes-256-gcm', secret, nonce);
  return Buffer.concat([cipher.update(piece), cipher.final(), cipher.getAuthTag()]);
}

export async function* seal(content: Pieces, [key]: Keys): AsyncGenerator<Buffer> {
  const header = newHeader(key);
  const secret = keyOf(key, header);
  yield header;
  for await (const { piece, nonce } of cut(content, PIECE)) yield close(piece, secret, nonce);
}

/** As `seal`, with no promises: for a small payload they cost more than the encryption. */
export function sealWhole(content: Buffer, [key]: Keys): Buffer {
  const header = newHeader(key);
  const secret = keyOf(key, header);
  return Buffer.concat([header, ...cutWhole(content, PIECE).map(({ piece, nonce }) => close(piece, secret, nonce))]);
}

/** As `unseal`, for a message that is known to be sealed. */
export function unsealWhole(message: Buffer, keys: Keys | undefined): Buffer {
  const { key, length } = readHeader(message, keys);
  const secret = keyOf(key, message.subarray(0, length));
  const pieces = cutWhole(message.subarray(length), PIECE + TAG);
  return Buffer.concat(pieces.map(({ piece, nonce }) => open(piece, secret, nonce)));
}

/** The content of a sealed message, each piece only once it is known to be genuine. Any other message passes as it is. */
export async function* unseal(message: Pieces, keys: Keys | undefined): AsyncGenerator<Uint8Array> {
  const source = (async function* () {
    yield* message;
  })();
  async function* after(start: Buffer): AsyncGenerator<Uint8Array, void> {
    yield start;
    yield* source;
  }
  try {
    let head: Buffer = Buffer.alloc(0);
    for (let next; head.length < HEAD_BYTES && !(next = await source.next()).done;)
      head = Buffer.concat([head, next.value]);
    if (!isSealed(head)) return yield* after(head);

    const { key, length } = readHeader(head, keys);
    const secret = keyOf(key, head.subarray(0, length));
    for await (const { piece, nonce } of cut(after(head.subarray(length)), PIECE + TAG))
      yield open(piece, secret, nonce);
  } finally {
    await source.return(undefined);
  }
}

function open(piece: Buffer, secret: Buffer, nonce: Buffer): Buffer {
  try {
    const decipher = createDecipheriv('aes-256-gcm', secret, nonce, { authTagLength: TAG });
    decipher.setAuthTag(piece.subarray(-TAG));
    return Buffer.concat([decipher.update(piece.subarray(0, -TAG)), decipher.final()]);
  } catch {
    throw damaged();
  }
}

export async function joined(pieces: AsyncIterable<Uint8Array>): Promise<Buffer> {
  const all: Uint8Array[] = [];
  for await (const piece of pieces) all.push(piece);
  return Buffer.concat(all);
}
