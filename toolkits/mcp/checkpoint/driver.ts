// The SQLite driver for checkpoints: better-sqlite3 if it is installed, or else the one that comes with Node.
import { faultOfPeer } from '../../../platform/environment/peers.js';

export interface Connection {
  exec(sql: string): unknown;
  prepare(sql: string): { iterate(): Iterable<unknown>; all(): unknown[] };
  close(): unknown;
}

export interface Size {
  pages: number;
  pageBytes: number;
}

export interface Driver {
  open(file: string): Connection;
  /**
   * SQLite's online backup, which writes `to` in one transaction. `check` runs between its steps, while `to` is locked,
   * and throws to roll it back. Resolves to false if another connection has `to` locked.
   */
  backup(from: Connection, to: string, size: Size, check: () => void): Promise<boolean>;
}

/** Waiting for a lock blocks the event loop, so it is short, and the engine's retries do the rest. */
const BUSY_TIMEOUT = 1000;
/** Few enough to stay in SQLite's cache, so that the first step does not write to the file yet. */
const BYTES_PER_STEP = 1 << 20;

const [SQLITE_OK, SQLITE_BUSY, SQLITE_LOCKED] = [0, 5, 6];

export const NO_DRIVER =
  'there is no SQLite driver to copy it with. Use Node 22.16 or later, or install one beside takeback: ' +
  '"npm install better-sqlite3@12" (with --global if takeback is global; for npx, "npx -p takeback -p better-sqlite3@12 takeback mcp")';

async function betterSqlite(): Promise<Driver | undefined> {
  if (faultOfPeer('better-sqlite3')) return undefined;
  const { default: Database } = await import('better-sqlite3');
  // The package installs without its native code where install scripts are off.
  new Database(':memory:').close();
  return {
    open: (file) => new Database(file, { fileMustExist: true, timeout: BUSY_TIMEOUT }),
    async backup(from, to, { pages, pageBytes }, check) {
      const progress = (): number => (check(), BYTES_PER_STEP / pageBytes);
      // It reports a locked destination as a finished copy of no pages.
      return (await (from as InstanceType<typeof Database>).backup(to, { progress })).totalPages === pages;
    },
  };
}

interface NodeSqlite {
  DatabaseSync: new (file: string, options: { timeout: number }) => Connection;
  backup?: (from: Connection, to: string, options: { rate: number; progress: () => void }) => Promise<number>;
}

function nodeSqlite(): Driver | undefined {
  const { DatabaseSync, backup } = (process.getBuiltinModule('node:sqlite') ?? {}) as NodeSqlite;
  if (!backup) return undefined;
  return {
    open: (file) => new DatabaseSync(file, { timeout: BUSY_TIMEOUT }),
    async backup(from, to, { pages, pageBytes }, check) {
      // It reports progress only after a step that leaves pages to copy.
      const rate = Math.max(Math.min(pages - 1, BYTES_PER_STEP / pageBytes), 1);
      try {
        await backup(from, to, { rate, progress: check });
        return true;
      } catch (error) {
        // It reports a locked destination as an error whose code is SQLITE_OK.
        if ((error as { errcode?: number }).errcode === SQLITE_OK) return false;
        throw error;
      }
    },
  };
}

let loading: Promise<Driver | undefined> | undefined;

export const sqliteDriver = (): Promise<Driver | undefined> =>
  (loading ??= betterSqlite()
    .catch(() => undefined)
    .then((driver) => driver ?? nodeSqlite()));

/** Why databases cannot be checkpointed, if so. */
export const sqliteFault = async (): Promise<string | undefined> => ((await sqliteDriver()) ? undefined : NO_DRIVER);

export function isBusy(error: unknown): boolean {
  const { code, errcode = 0 } = Object(error) as { code?: string; errcode?: number };
  return /^SQLITE_(BUSY|LOCKED)/.test(String(code)) || [SQLITE_BUSY, SQLITE_LOCKED].includes(errcode & 0xff);
}
