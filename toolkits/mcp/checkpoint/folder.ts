// The part of the disk that a server changes: a folder, or one file with its journals.
import type { BigIntStats } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import ignoring, { type Ignore } from 'ignore';
import { sha256 } from '../../../contract/common/hash.js';
import { isHidden } from '../../shared/tree/reserved.js';
import { Root, statsAt } from '../../shared/tree/root.js';
import { isDatabase, JOURNALS } from './sqlite.js';

/** SQLite writes a new database's header only with its first change. Until then, only the name says what it is. */
const DATABASE_NAME = /\.(db|db3|s3db|sqlite3?)$/i;
/** How long a folder that never goes quiet is watched, beyond the time that was asked for. */
const LONGEST_EXTRA_WAIT = 5000;
const POLL_INTERVAL = 100;

export class Folder {
  /** The folder or the file, as an absolute path. */
  readonly place: string;
  readonly root: string;
  readonly #file: string | undefined;
  readonly #ignored: Ignore;

  constructor(path: string | URL, ignore: string[]) {
    this.place = new Root(path).path;
    this.#file = statsAt(this.place)?.isDirectory() ? undefined : basename(this.place);
    this.root = this.#file === undefined ? this.place : dirname(this.place);
    this.#ignored = ignoring({ ignorecase: false, allowRelativePaths: true }).add(ignore);
  }

  at(path: string): string {
    return join(this.root, path);
  }

  leavesOut(path: string, isDirectory: boolean): boolean {
    const database = this.databaseOf(path);
    if (this.#file !== undefined) return (database ?? path) !== this.#file;
    if (isDirectory) return this.#ignored.ignores(`${path}/`);
    // A journal that is restored without its database would damage it.
    return this.#ignored.ignores(path) || (database !== undefined && this.#isIgnoredFile(database));
  }

  /** The path of the database whose journal this would be. */
  databaseOf(path: string): string | undefined {
    const ending = JOURNALS.find((each) => path.endsWith(each) && basename(path) !== each);
    return ending && path !== this.#file ? path.slice(0, -ending.length) : undefined;
  }

  #isIgnoredFile(path: string): boolean {
    return this.#ignored.ignores(path) && statsAt(this.at(path))?.isFile() === true;
  }

  /** Every regular file. What cannot be read is passed over here, and reported by the checkpoint. */
  async *#files(directory = ''): AsyncGenerator<[path: string, stats: BigIntStats]> {
    for (const entry of await readdir(this.at(directory), { withFileTypes: true }).catch(() => [])) {
      const path = directory + entry.name;
      if (entry.name === '.git' || this.leavesOut(path, entry.isDirectory()) || isHidden(this.at(path))) continue;
      if (entry.isDirectory()) yield* this.#files(`${path}/`);
      const stats = entry.isFile() && statsAt(this.at(path));
      if (stats) yield [path, stats];
    }
  }

  /** The SQLite databases, and the empty files that are about to become one. */
  async databases(): Promise<string[]> {
    const found: string[] = [];
    for await (const [path, stats] of this.#files()) {
      const isNew = stats.size === 0n && (path === this.#file || DATABASE_NAME.test(path));
      if (isNew || (await isDatabase(this.at(path), stats))) found.push(path);
    }
    return found;
  }

  /** Changes whenever a file is written. */
  async activity(): Promise<string> {
    const lines: string[] = [];
    for await (const [path, { size, mtimeNs }] of this.#files()) lines.push(`${path} ${size} ${mtimeNs}`);
    return sha256(lines.join('\0'));
  }

  /** Waits until no file has been written for `quiet` ms, or for `firstWrite` ms if none has been since `start`. */
  async settle(start: string, { quiet, firstWrite }: SettleTimes, signal: AbortSignal): Promise<void> {
    const end = Date.now() + Math.max(quiet, firstWrite) + LONGEST_EXTRA_WAIT;
    let [seen, since] = [await this.activity(), Date.now()];
    while (!signal.aborted && Date.now() < Math.min(since + (seen === start ? firstWrite : quiet), end)) {
      await sleep(POLL_INTERVAL);
      const now = await this.activity();
      if (now !== seen) [seen, since] = [now, Date.now()];
    }
  }
}

export interface SettleTimes {
  quiet: number;
  firstWrite: number;
}
