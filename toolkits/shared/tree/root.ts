// The directory that a toolkit works in, and the paths that stay inside it.
import { type BigIntStats, lstatSync, realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Refused } from '../../../contract/errors.js';
import { displayPath } from './entry.js';
import { isReserved, reservedBeneath } from './reserved.js';

export const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException | undefined)?.code;

export const RESERVED = 'is reserved for takeback, so only a person can use it';

export function statsAt(absolute: string): BigIntStats | undefined {
  try {
    return lstatSync(absolute, { bigint: true, throwIfNoEntry: false });
  } catch (error) {
    if (codeOf(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

/** Follows every link in the part of the path that exists. */
export function follow(absolute: string): string {
  try {
    return realpathSync.native(absolute);
  } catch (error) {
    const missing = codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR';
    if (!missing || dirname(absolute) === absolute) throw error;
    return join(follow(dirname(absolute)), basename(absolute));
  }
}

export class Root {
  readonly #given: string;

  constructor(path: string | URL) {
    this.#given = resolve(path instanceof URL ? fileURLToPath(path) : path);
  }

  /** Read at each use, since the directory may be made after the config is loaded. */
  get path(): string {
    return follow(this.#given);
  }

  mustExist(): void {
    if (!statsAt(this.path)?.isDirectory()) throw new Refused(`the root ${this.#given} is not a directory`);
  }

  /** The one name, from the root, of the path that an agent gave. Only `reading` follows a link at its end. */
  locate(given: string, { reading = false } = {}): string {
    const refuse = (why: string): Refused => new Refused(`${displayPath(given)} ${why}`);
    if (/[\0\p{Cs}]/u.test(given)) throw refuse('has a character that no path can have');
    const [root, absolute] = [this.path, resolve(this.#given, given)];
    let real: string;
    try {
      real =
        reading || absolute === this.#given ? follow(absolute) : join(follow(dirname(absolute)), basename(absolute));
    } catch (error) {
      throw refuse(`cannot be reached (${codeOf(error)})`);
    }
    const path = relative(root, real);
    const names = path.split(sep);
    if (names[0] === '..' || isAbsolute(path)) throw refuse('leads out of the root');
    if (names.some((name) => Buffer.byteLength(name) > 255)) throw refuse('has a name that is too long');
    if (isReserved(root, real, reading ? 'read' : 'change')) throw refuse(RESERVED);
    return names.join('/') || '.';
  }

  /** For a folder or link that is to be moved, replaced or removed, which would do the same to all beneath it. */
  mustLeadToNoReserved(path: string): void {
    const beneath = path === '.' ? undefined : reservedBeneath(join(this.path, path));
    if (beneath)
      throw new Refused(
        `${displayPath(path)} is on the way to ${displayPath(relative(this.path, beneath))}, which ${RESERVED}`,
      );
  }

  resource(path: string): string {
    return `file:${join(this.path, path).split(sep).join('/')}`;
  }
}
