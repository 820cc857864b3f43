// The encryption keys of this process.
import { TakebackError } from '../../contract/errors.js';
import { type Keys, parseKeys } from '../../contract/secrets/keys.js';
import { PROJECT_KEY_ID } from '../project/key.js';

export const KEYS_SETTING = 'TAKEBACK_ENCRYPTION_KEYS';

/** Ends the identity of a worker that encrypts, so that a client with no keys can tell before it sends anything. */
export const HAS_KEYS = ' (encrypts)';

/** Comes before that, for a worker of a private embedded server. */
export const IS_PRIVATE = ' (private)';

/** The keys that were given, or else those of the environment. With neither, nothing is encrypted. */
export function readKeys(given?: string): Keys | undefined {
  const setting = given ?? (process.env[KEYS_SETTING] || undefined);
  const keys = setting === undefined ? undefined : parseKeys(setting);
  if (typeof keys !== 'string') return keys;
  throw new TakebackError('invalid-config', `${given === undefined ? KEYS_SETTING : 'encryptionKeys'}: ${keys}.`);
}

/** It holds nothing but ids, so it may go into history unencrypted. failures.cts and the workflow recognise it by its text. */
export function noKey(id: string, held: Keys | undefined): TakebackError {
  if (PROJECT_KEY_ID.test(id)) {
    return new TakebackError(
      'no-key',
      `The data is encrypted with the key "${id}" of a project, and this process does not have it. Nothing is lost: run it in that project's folder, with the .takeback/key.json that holds this key.`,
    );
  }
  const keys = held?.filter((key) => !PROJECT_KEY_ID.test(key.id));
  const has = keys?.some((key) => key.id === id)
    ? 'a different key under that id'
    : keys?.length
      ? `only ${keys.map((key) => `"${key.id}"`).join(', ')}`
      : 'no keys';
  return new TakebackError(
    'no-key',
    `The data is encrypted with the key "${id}", and this process has ${has}. Nothing is lost: add that key to ${KEYS_SETTING}.`,
  );
}
