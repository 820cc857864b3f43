// Completion tokens. Each is signed with a secret in the blob store, which no history, ledger or log holds.
import { createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import type { BlobStore } from '../../contract/blobs.js';
import { TakebackError } from '../../contract/errors.js';
import { TOKEN, TOKEN_PREFIX } from '../../contract/secrets/tokens.js';
import { TOKENS } from './layout.js';

const SECRET_BYTES = 32;
const SECRET_NAME = new RegExp(`^${TOKENS}/\\d+-[0-9a-f]{16}$`);
const WHOLE_TOKEN = new RegExp(`^${TOKEN.source}$`);

/** What a token is good for: one key of one saga. */
export interface Address {
  saga: string;
  key: string;
}

export interface TokenSecret {
  name: string;
  value: Buffer;
}

export function tokenFor({ value }: TokenSecret, { saga, key }: Address): string {
  const body = `${TOKEN_PREFIX}${key}.${Buffer.from(saga).toString('base64url')}`;
  return `${body}.${createHmac('sha256', value).update(body).digest().subarray(0, 16).toString('base64url')}`;
}

/** The oldest comes first. `locked` is the error for one whose encryption key this process lacks. */
async function readSecrets(store: BlobStore): Promise<{ secrets: TokenSecret[]; locked?: TakebackError }> {
  const names: string[] = [];
  for await (const { name } of store.list(TOKENS)) if (SECRET_NAME.test(name)) names.push(name);
  const secrets: TokenSecret[] = [];
  let locked: TakebackError | undefined;
  for (const name of names.sort()) {
    try {
      const source = await store.read(name);
      const value = source && (await buffer(source));
      if (value?.length === SECRET_BYTES) secrets.push({ name, value });
    } catch (error) {
      if (!(error instanceof TakebackError)) throw error;
      locked = error;
    }
  }
  return { secrets, locked };
}

/** The secret that workers sign with. If two of them make one at the same time, tokens under either are good. */
export async function signingSecret(store: BlobStore, now: number): Promise<TokenSecret> {
  const [known] = (await readSecrets(store)).secrets;
  if (known) return known;
  const name = `${TOKENS}/${Math.round(now)}-${randomBytes(8).toString('hex')}`;
  const made = { name, value: randomBytes(SECRET_BYTES) };
  await store.write(name, made.value);
  return (await readSecrets(store)).secrets[0] ?? made;
}

/** Writes the secret again if the store has lost it, or holds it under an older encryption key. */
export async function keepSecret(store: BlobStore, { name, value }: TokenSecret): Promise<void> {
  const [bytes] = await store.sizes([name]);
  if (bytes === undefined) await store.write(name, value);
}

/** What the token is for, or nothing if no worker of this store made it. Throws if the store cannot tell. */
export async function readToken(store: BlobStore, token: string): Promise<Address | undefined> {
  const [, key, saga] = WHOLE_TOKEN.exec(token) ?? [];
  if (key === undefined || saga === undefined) return undefined;
  const address = { key, saga: Buffer.from(saga, 'base64url').toString() };
  const { secrets, locked } = await readSecrets(store);
  const given = Buffer.from(token);
  const isSame = (real: Buffer): boolean => real.length === given.length && timingSafeEqual(real, given);
  if (secrets.some((secret) => isSame(Buffer.from(tokenFor(secret, address))))) return address;
  if (secrets.length > 0 && !locked) return undefined;
  throw locked ?? new Error('no worker has used it');
}
