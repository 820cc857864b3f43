// Real databases behind one face: `create(schema)` gives an empty one for the running test.
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import Database from 'better-sqlite3';
import pg from 'pg';
import { postgres, sqlite } from 'takeback/sql';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { startPostgres } from '../postgres.js';

const quoted = (name) => `"${name.replaceAll('"', '""')}"`;

/** `pool.end()` resolves before its sockets close, so dropping the database can still give one of them an error. */
export const poolFor = (options) => new pg.Pool(options).on('error', () => {});

export function usePostgres() {
  let server, admin;
  beforeAll(async () => {
    server = await startPostgres();
    admin = new pg.Client(server.url);
    await admin.connect();
  });
  afterAll(async () => {
    await admin?.end();
    await server?.stop();
  });
  return async (schema) => {
    const name = `takeback_${randomUUID().slice(0, 8)}`;
    await admin.query(`CREATE DATABASE ${name}`);
    const url = Object.assign(new URL(server.url), { pathname: name }).href;
    const client = new pg.Client(url);
    await client.connect();
    onTestFinished(async () => {
      await client.end();
      await admin.query(`DROP DATABASE ${name} WITH (FORCE)`);
    });
    await client.query(schema);
    const all = async (text) => (await client.query({ text, rowMode: 'array' })).rows;
    return {
      url,
      all,
      exec: (text) => client.query(text),
      toolkit: (options) => postgres({ url, ...options }),
      /** A toolkit under a new role, which is no superuser. `setUp` gets the role's name and returns SQL. */
      async asRole(setUp, options) {
        const role = `agent_${randomUUID().slice(0, 8)}`;
        await client.query(`CREATE ROLE ${role}; GRANT ALL ON SCHEMA public TO ${role}; ${setUp(role)}`);
        const pool = poolFor({ connectionString: url, options: `-c role=${role}` });
        onTestFinished(() => pool.end().then(() => client.query(`DROP OWNED BY ${role} CASCADE; DROP ROLE ${role}`)));
        return postgres({ pool, ...options });
      },
      trigger: (table, event) =>
        client.query(`CREATE OR REPLACE FUNCTION noop() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
          CREATE TRIGGER audit AFTER ${event} ON ${table} FOR EACH ROW EXECUTE FUNCTION noop()`),
      async dump() {
        const world = {};
        for (const [table] of await all(`SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1`)) {
          if (table !== 'takeback_barrier')
            world[table] = (await all(`SELECT whole::text FROM ${quoted(table)} whole ORDER BY 1`)).flat();
        }
        return world;
      },
    };
  };
}

/** `npm test` installs without scripts, so the driver's binary is fetched or compiled here, once. */
async function buildDriver() {
  try {
    new Database(':memory:').close();
  } catch {
    console.warn('Building better-sqlite3, which can take a few minutes.');
    // `allowScripts` keeps this out of the install, which a user's install from git would have to wait for.
    await promisify(execFile)('npm', ['run', 'install'], {
      cwd: 'node_modules/better-sqlite3',
      shell: process.platform === 'win32',
    });
  }
}

export function useSqlite() {
  beforeAll(buildDriver, 20 * 60_000);
  return async (schema) => {
    const directory = mkdtempSync(join(tmpdir(), 'takeback-sqlite-'));
    const file = join(directory, 'app.db');
    const database = new Database(file);
    onTestFinished(() => {
      database.close();
      rmSync(directory, { recursive: true, force: true });
    });
    database.pragma('journal_mode = WAL');
    database.exec(schema);
    const all = async (text) => database.prepare(text).raw().all();
    const exec = async (text) => database.exec(text);
    return {
      file,
      database,
      all,
      exec,
      toolkit: (options) => sqlite({ file, ...options }),
      trigger: (table, event) => exec(`CREATE TRIGGER audit AFTER ${event} ON ${table} BEGIN SELECT 1; END`),
      async dump() {
        const world = {};
        const tables = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name <> 'takeback_barrier' ORDER BY 1";
        for (const [table] of await all(tables)) {
          const columns = database.prepare(`SELECT * FROM ${quoted(table)}`).columns();
          const exact = columns.map(({ name }) => `quote(${quoted(name)})`).join(" || ',' || ");
          world[table] = (await all(`SELECT ${exact} FROM ${quoted(table)} ORDER BY 1`)).flat();
        }
        return world;
      },
    };
  };
}
