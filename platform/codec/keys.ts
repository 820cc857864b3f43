// The encryption keys. The first one writes, and all of them read.
import { createHmac, createSecretKey, type KeyObject } from 'node:crypto';
import { TakebackError } from '../../contract/errors.js';

export const KEYS_SETTING = 'TAKEBACK_ENCRYPTION_KEYS';

/** Ends the identity of a worker that encrypts, so that a client with no keys can tell before it sends anything. */
export const HAS_KEYS = ' (encrypts)';

export interface Key {
  id: string;
  secret: KeyObject;
  /** Tells keys apart, whatever they are called, and gives nothing of one away. */
  check: Buffer;
}

export type Keys = readonly [Key, ...Key[]];

const FORM = 'Write ID:KEY, with commas between keys, the newest first. `openssl rand -base64 32` makes a KEY';

/** No message quotes the setting, since any part of it may be a key. */
function readKey(entry: string): Key | string {
  const { id, text } = /^(?<id>[\w.-]{1,32}):(?<text>.*)$/.exec(entry)?.groups ?? {};
  if (id === undefined || text === undefined)
    return 'does not start with an id of up to 32 letters and digits, and ":"';
  const encoding = /^[0-9a-f]{64}$/i.test(text) ? 'hex' : /^[\w+/-]{43}=?$/.test(text) ? 'base64' : undefined;
  if (!encoding) return 'is not 32 bytes in base64 or hex';
  const secret = createSecretKey(Buffer.from(text, encoding));
  return { id, secret, check: createHmac('sha256', secret).update('takeback key check').digest().subarray(0, 8) };
}

/** The keys, or what is wrong with the setting. */
export function parseKeys(setting: unknown): Keys | string {
  if (typeof setting !== 'string') return `expected text. ${FORM}`;
  // An env file may pass its quotes on.
  const entries = setting.replace(/^\s*(["'])(.*)\1\s*$/s, '$2').replace(/\s*:\s*/g, ':');
  const keys: Key[] = [];
  for (const entry of entries.split(/[\s,]+/).filter(Boolean)) {
    const key = readKey(entry);
    if (typeof key === 'string') return `key ${keys.length + 1} ${key}. ${FORM}`;
    if (keys.some(({ id }) => id === key.id)) return `key ${keys.length + 1} has the id of an earlier one. Rename it`;
    keys.push(key);
  }
  const [first, ...rest] = keys;
  return first ? [first, ...rest] : `it holds no key. ${FORM}`;
}

/** The keys that were given, or else those of the environment. With neither, nothing is encrypted. */
export function readKeys(given?: string): Keys | undefined {
  const setting = given ?? (process.env[KEYS_SETTING] || undefined);
  const keys = setting === undefined ? undefined : parseKeys(setting);
  if (typeof keys !== 'string') return keys;
  throw new TakebackError('invalid-config', `${given === undefined ? KEYS_SETTING : 'encryptionKeys'}: ${keys}.`);
}

/** It holds nothing but ids, so it may go into history unencrypted. failures.cts and the workflow know it by its words. */
export function noKey(id: string, keys: Keys | undefined): TakebackError {
  const has = keys?.some((key) => key.id === id)
    ? 'a different key under that id'
    : keys
      ? `only ${keys.map((key) => `"${key.id}"`).join(', ')}`
      : 'no keys';
  return new TakebackError(
    'no-key',
    `The data is encrypted with the key "${id}", and this process has ${has}. Nothing is lost: add that key to ${KEYS_SETTING}.`,
  );
}
