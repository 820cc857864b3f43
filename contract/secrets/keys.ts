// The format of `encryptionKeys`. The first key encrypts, and all of them decrypt.
import { createHmac, createSecretKey, type KeyObject } from 'node:crypto';

export interface Key {
  id: string;
  secret: KeyObject;
  /** A fingerprint: it identifies the key, whatever its id, and reveals nothing about it. */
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
