// A hash of what a database holds. A WAL checkpoint, a VACUUM or an ANALYZE changes its bytes, and not this.
import { createHash } from 'node:crypto';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { Connection } from './driver.js';

const ROWS_PER_TURN = 2000;
const OBJECTS = `FROM sqlite_master WHERE name NOT GLOB 'sqlite_stat[1-4]'`;

const quoted = (name: string): string => `"${name.replaceAll('"', '""')}"`;

/** As text that is exact in any driver. `quote` would cut text at a zero byte. */
const exact = (column: string): string =>
  `CASE typeof(${column}) WHEN 'text' THEN 'T' || hex(${column}) ELSE quote(${column}) END`;

export async function contentDigest(database: Connection): Promise<string> {
  const names = (sql: string): string[] => (database.prepare(sql).all() as { name: string }[]).map(({ name }) => name);
  const queries = [
    'PRAGMA user_version',
    'PRAGMA application_id',
    `SELECT type, name, sql ${OBJECTS} ORDER BY type, name`,
  ];
  // A virtual table has no pages. Its data is in ordinary tables, which need no extension to read.
  for (const table of names(`SELECT name ${OBJECTS} AND type = 'table' AND rootpage > 0 ORDER BY name`)) {
    const columns = names(`PRAGMA table_info(${quoted(table)})`).map((name, at) => `${exact(quoted(name))} AS "${at}"`);
    queries.push(`SELECT ${columns.join(', ')} FROM ${quoted(table)} NOT INDEXED`);
  }

  const hash = createHash('sha256');
  let rows = 0;
  for (const query of queries) {
    for (const row of database.prepare(query).iterate()) {
      hash.update(JSON.stringify(row));
      if (++rows % ROWS_PER_TURN === 0) await yieldToEventLoop();
    }
    hash.update('\n');
  }
  return hash.digest('hex');
}
