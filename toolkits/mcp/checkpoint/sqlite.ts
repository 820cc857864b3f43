// Copies a SQLite database out and back in, always through SQLite, so that its locks and its journal are respected.
import pLimit from 'p-limit';
import { Refused, Unavailable } from '../../../contract/errors.js';
import { openFile, stampOf } from '../../shared/tree/hashes.js';
import { statsAt } from '../../shared/tree/root.js';
import { contentDigest } from './digest.js';
import { type Connection, type Driver, isBusy, NO_DRIVER, type Size, sqliteDriver } from './driver.js';

/** The endings of the files that SQLite keeps beside a database. */
export const JOURNALS = ['-wal', '-shm', '-journal'];

const HEADER = 'SQLite format 3\0';
const SMALLEST_PAGE = 512n;

/** On POSIX, closing any descriptor of a file drops all of this process's locks on it, so uses must not overlap. */
const alone = pLimit(1);

export async function isDatabase(file: string, stats = statsAt(file)): Promise<boolean> {
  if (!stats?.isFile() || stats.size === 0n || stats.size % SMALLEST_PAGE !== 0n) return false;
  return alone(async () => {
    const handle = await openFile(file).catch(() => undefined);
    try {
      return (await handle?.read(Buffer.alloc(HEADER.length), 0, HEADER.length, 0))?.buffer.toString() === HEADER;
    } finally {
      await handle?.close();
    }
  });
}

/** Changes with every commit. Opening a database does not change it. */
export function versionOf(file: string): string {
  const log = statsAt(`${file}-wal`);
  return `${stampOf(statsAt(file))} ${log?.size ? `${log.size} ${log.mtimeNs}` : ''}`;
}

const locked = (): Unavailable => new Unavailable('another connection has it locked');

async function connected<T>(file: string, work: (database: Connection, driver: Driver) => T | Promise<T>): Promise<T> {
  const driver = await sqliteDriver();
  if (!driver) throw new Refused(NO_DRIVER);
  return alone(async () => {
    const database = driver.open(file);
    try {
      return await work(database, driver);
    } catch (error) {
      throw isBusy(error) ? locked() : error;
    } finally {
      database.close();
    }
  });
}

/**
 * Replaces the content of `to` in one transaction. `check` may throw to call it off. It is told `untouched` twice, before
 * and after `to` is locked; from then on, the copy itself may change the file.
 */
export function backUp(from: string, to: string, check: (untouched: boolean) => void): Promise<void> {
  return connected(from, async (database, driver) => {
    // One read transaction gives one state, however many steps the copy takes.
    database.exec('BEGIN; SELECT 1 FROM sqlite_master LIMIT 1');
    const measure = 'SELECT page_count AS pages, page_size AS pageBytes FROM pragma_page_count, pragma_page_size';
    const [size] = database.prepare(measure).all() as [Size];
    check(true);
    let steps = 0;
    if (!(await driver.backup(database, to, size, () => check(++steps === 1)))) throw locked();
  });
}

export const digestOf = (file: string): Promise<string> => connected(file, contentDigest);

/** Throws `Unavailable` if someone is in the middle of a transaction that would hold up a write. */
export async function mustBeWritable(file: string): Promise<void> {
  await connected(file, (database) => database.exec('BEGIN EXCLUSIVE; ROLLBACK'));
}

/** The last connection to close removes the write-ahead log. In the other journal modes, an idle one leaves no sign. */
export async function isOpenElsewhere(file: string): Promise<boolean> {
  await mustBeWritable(file);
  return statsAt(`${file}-wal`) !== undefined;
}
