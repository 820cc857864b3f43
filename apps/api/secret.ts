// The secret that signs tokens: a setting, or else one that is generated and kept in the project.
import { randomBytes } from 'node:crypto';
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { messageOf, TakebackError } from '../../contract/errors.js';
import { findHome, HOME_NAME } from '../../platform/project/home.js';

export interface SecretOptions {
  /** At least 32 characters. The default is `TAKEBACK_API_SECRET`, or else the project's `.takeback/api-secret`. */
  secret?: string;
  /** A folder of the project. The default is the working directory. */
  directory?: string;
}

const LEAST = 32;

function keyOf(place: string, secret: unknown): Uint8Array {
  if (typeof secret === 'string' && secret.trim().length >= LEAST) return new TextEncoder().encode(secret.trim());
  throw new TakebackError(
    'invalid-config',
    `${place} must hold at least ${LEAST} characters. \`openssl rand -hex 32\` makes a good secret.`,
  );
}

/** The file appears whole and only once, so processes that start together agree on it. */
function generate(file: string): void {
  const ignore = join(dirname(file), '.gitignore');
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  if (!existsSync(ignore)) writeFileSync(ignore, '*\n');
  const draft = `${file}.${randomBytes(6).toString('hex')}`;
  try {
    writeFileSync(draft, `${randomBytes(32).toString('hex')}\n`, { mode: 0o600, flush: true });
    linkSync(draft, file);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  } finally {
    rmSync(draft, { force: true });
  }
}

function keptSecret(file: string): string {
  try {
    if (!existsSync(file)) generate(file);
    if (process.platform !== 'win32' && statSync(file).mode & 0o077) throw new Error('it is open to other users');
    return readFileSync(file, 'utf8');
  } catch (cause) {
    throw new TakebackError(
      'invalid-config',
      `The API's secret cannot be kept in ${file} (${messageOf(cause)}). Give that file mode 600, or set TAKEBACK_API_SECRET.`,
      { cause },
    );
  }
}

export function signingKey({ secret, directory = '.' }: SecretOptions): Uint8Array {
  if (secret !== undefined) return keyOf('The option `secret`', secret);
  if (process.env.TAKEBACK_API_SECRET) return keyOf('TAKEBACK_API_SECRET', process.env.TAKEBACK_API_SECRET);
  const file = join(findHome(directory) ?? resolve(directory, HOME_NAME), 'api-secret');
  return keyOf(file, keptSecret(file));
}
