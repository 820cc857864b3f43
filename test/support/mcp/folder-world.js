// A folder with databases in it, and an account of it that shares no code with the checkpoints.
import * as fs from 'node:fs';
import { fileURLToPath } from 'node:url';
import Database from 'better-sqlite3';
import { world } from '../toolkits/files-world.js';

export const SERVER = [process.execPath, fileURLToPath(new URL('./folder-server.js', import.meta.url))];

const SHOP = `
  CREATE TABLE orders (id INTEGER PRIMARY KEY AUTOINCREMENT, item TEXT, photo BLOB, price REAL);
  CREATE INDEX by_item ON orders (item);
  CREATE TABLE "odd ""name""" (key TEXT PRIMARY KEY, value) WITHOUT ROWID;
  CREATE VIRTUAL TABLE search USING fts5(body);
  INSERT INTO orders (item, photo, price) VALUES ('tea', x'00ff', 0.1), ('café', NULL, 2);
  INSERT INTO "odd ""name""" VALUES ('big', 9007199254740993), ('text', 'a' || char(0) || 'b');
  INSERT INTO search VALUES ('green tea');
  PRAGMA user_version = 3;`;

/** As a person would, from a connection of their own. */
export function using(file, work) {
  const database = new Database(file);
  try {
    return work(database);
  } finally {
    database.close();
  }
}

export const contentOf = (file) =>
  using(file, (database) => {
    const all = (sql) => database.prepare(sql).safeIntegers().raw().all();
    const schema = all('SELECT type, name, sql FROM sqlite_master ORDER BY name');
    const tables = schema.filter(([type]) => type === 'table').map(([, name]) => `"${name.replaceAll('"', '""')}"`);
    const found = [all('PRAGMA integrity_check'), all('PRAGMA user_version'), schema];
    const rows = tables.map((name) => all(`SELECT * FROM ${name}`));
    return JSON.stringify([found, rows], (_key, value) => (typeof value === 'bigint' ? `${value}n` : value));
  });

/** The files of `world()`, with notes.txt and shop.db. */
export function shop(journalMode = 'WAL') {
  const made = world();
  made.put('notes.txt', 'first;');
  using(made.at('shop.db'), (database) => database.exec(`PRAGMA journal_mode = ${journalMode}; ${SHOP}`));
  function observe() {
    const entries = Object.entries(made.observe()).filter(([path]) => !/\.db-(wal|shm)$/.test(path));
    const isDatabase = (path) => path.endsWith('.db') && fs.statSync(made.at(path)).size >= 512;
    return Object.fromEntries(
      entries.map(([path, seen]) => [path, isDatabase(path) ? contentOf(made.at(path)) : seen]),
    );
  }
  return { ...made, observe };
}
