// A project's own key, which makes its embedded server private.
import { randomBytes } from 'node:crypto';
import {
  chmodSync,
  existsSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join, resolve } from 'node:path';
import { messageOf, TakebackError } from '../../contract/errors.js';
import { type Key, parseKeys } from '../../contract/secrets/keys.js';
import { upwardFrom } from './home.js';

export interface ProjectKey {
  /** The project's `.takeback/`. */
  home: string;
  key: Key;
  /** When the key was made, in milliseconds. Only what was stored before then may be plain. */
  since: number;
}

export const PROJECT_KEY_ID = /^project-[0-9a-f]{8}$/;

const keyFile = (home: string): string => join(home, 'key.json');
/** Names the key that the data needs, so that a lost key is never replaced in silence. */
const idFile = (home: string): string => join(home, 'key.id');

export const hasProjectKey = (home: string): boolean => existsSync(idFile(home));

function writeWhole(file: string, text: string): void {
  rmSync(`${file}.new`, { force: true });
  writeFileSync(`${file}.new`, `${text}\n`, { mode: 0o600, flag: 'wx', flush: true });
  renameSync(`${file}.new`, file);
}

/** Only the server's supervisor calls this, before the server starts. There is one at a time, so there is one key. */
export function makeProjectKey(home: string): void {
  if (!existsSync(keyFile(home))) {
    const key = `project-${randomBytes(4).toString('hex')}:${randomBytes(32).toString('base64')}`;
    writeWhole(keyFile(home), JSON.stringify({ key, since: new Date().toISOString() }));
  }
  writeWhole(idFile(home), nameOf(readKeyFile(home).key));
}

/** By its own mode, or by that of a folder above it which no other account can enter. */
function isPrivate(file: string): boolean {
  const closed = (path: string, bits: number): boolean => (statSync(path).mode & bits) === 0;
  return (
    closed(file, 0o066) ||
    upwardFrom(realpathSync(file))
      .slice(1)
      .some((folder) => closed(folder, 0o011))
  );
}

/** A key that was restored from a backup may have lost its mode. */
export function protectProjectKey(home: string): void {
  const file = resolve(keyFile(home));
  if (!existsSync(file)) return;
  try {
    chmodSync(file, 0o600);
  } catch (cause) {
    if (isPrivate(file)) return;
    throw new TakebackError(
      'usage',
      `Other accounts can read the project's key, ${file}, and its mode cannot be changed (${messageOf(cause)}). ` +
        'Set its mode to 600 as its owner, mount the volume for your account only (umask=077), or move the project to another volume.',
      { cause },
    );
  }
}

const nameOf = ({ id, check }: Key): string => `${id} ${check.toString('hex')}`;

/** Nothing while a server of an earlier release is still running, which has made no key. */
export function readProjectKey(home: string): ProjectKey | undefined {
  if (!hasProjectKey(home)) return undefined;
  const found = readKeyFile(home);
  if (nameOf(found.key) === readFileSync(idFile(home), 'utf8').trim()) return found;
  // A first command in the new folder has made a key of its own, and the restore did not replace its key.id.
  const ifRestored = `If you have just restored it with its temporal.db, stop takeback and delete ${idFile(home)}. `;
  throw unusable(home, 'holds another key', ifRestored);
}

function readKeyFile(home: string): ProjectKey {
  let text: string;
  try {
    text = readFileSync(keyFile(home), 'utf8');
  } catch (error) {
    const isMissing = (error as NodeJS.ErrnoException).code === 'ENOENT';
    throw unusable(home, isMissing ? 'is missing' : `cannot be read (${messageOf(error)})`);
  }
  try {
    const stored = JSON.parse(text) as { key: string; since: string };
    const [keys, since] = [parseKeys(stored.key), Date.parse(stored.since)];
    if (typeof keys !== 'string' && since > 0) return { home, key: keys[0], since };
  } catch {
    // The parser's message would quote the key.
  }
  throw unusable(home, 'is damaged');
}

function unusable(home: string, problem: string, advice = ''): TakebackError {
  return new TakebackError(
    'no-key',
    `This project's sagas are encrypted with its key, and ${keyFile(home)} ${problem}. Nothing was changed: restore that file from a backup. ` +
      `${advice}To start again without those sagas, move ${home} away.`,
  );
}
