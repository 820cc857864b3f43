// Schemas as Prisma, Rails, Django and Supabase make them.
import { describe, expect, test } from 'vitest';
import { withoutPostgres } from '../../support/postgres.js';
import { usePostgres, useSqlite } from '../../support/toolkits/sql-databases.js';
import { prepared, step } from '../../support/toolkits/sql-shared.js';

const ID = '11111111-1111-4111-8111-111111111111';

const SCHEMA = `
  CREATE EXTENSION citext; CREATE EXTENSION hstore; CREATE EXTENSION moddatetime;
  CREATE TYPE "Role" AS ENUM ('USER', 'ADMIN');
  CREATE DOMAIN settings AS jsonb; CREATE DOMAIN user_settings AS settings;
  CREATE TABLE "User" (
    id bigint GENERATED ALWAYS AS IDENTITY (START 9007199254740993) PRIMARY KEY, email citext UNIQUE,
    role "Role" DEFAULT 'USER', roles "Role"[], tags text[], grid int[][], meta jsonb, raw json, prefs user_settings,
    balance numeric(30, 10), ratio float8, "createdAt" timestamp(3), seen timestamptz, wait interval, ip inet,
    country char(3), flags bit(3), extra hstore, stay tstzrange, photo bytea, price money,
    words tsvector GENERATED ALWAYS AS (to_tsvector('english', email::text)) STORED);
  CREATE TABLE "Tag" (name citext PRIMARY KEY);
  CREATE TABLE "_TagToUser" ("A" citext NOT NULL REFERENCES "Tag" ON DELETE CASCADE ON UPDATE CASCADE,
    "B" bigint NOT NULL REFERENCES "User" ON DELETE CASCADE ON UPDATE CASCADE);
  CREATE UNIQUE INDEX ON "_TagToUser" ("A", "B");
  INSERT INTO "User" (email, roles, tags, grid, meta, raw, prefs, balance, ratio, "createdAt", seen, wait, ip, country,
      flags, extra, stay, photo, price)
    VALUES ('Bo@Example.com', '{USER}', '{"a,b",NULL,"NULL"}', '[0:1][1:1]={{1},{2}}', '{"n": 1.10, "big": 12345678901234567890}',
      '{ "b":1,  "b":2 }', '{}', 12345678901234567890.0123456789, 'NaN', '2020-01-01 00:00:00.123', '2020-01-01 00:00:00.123456+05:45',
      '1 mon -3 days', '10.0.0.1/8', 'a', '101', 'a=>NULL', '[2020-01-01,infinity)', '\\x00ff', 12.34);
  INSERT INTO "Tag" VALUES ('News'); INSERT INTO "_TagToUser" SELECT 'news', id FROM "User";

  CREATE SCHEMA auth; CREATE SCHEMA "App";
  CREATE TABLE auth.users (id uuid PRIMARY KEY);
  CREATE TABLE "App".profiles (id uuid PRIMARY KEY REFERENCES auth.users ON DELETE CASCADE, name text, updated_at timestamptz);
  CREATE TRIGGER handle_updated_at BEFORE UPDATE ON "App".profiles FOR EACH ROW EXECUTE FUNCTION moddatetime(updated_at);
  INSERT INTO auth.users VALUES ('${ID}'); INSERT INTO "App".profiles VALUES ('${ID}', 'Bo', '2020-01-01 00:00:00.000001Z');
  CREATE VIEW names AS SELECT id, name FROM "App".profiles;

  CREATE TABLE shop_team (tenant int, id int, PRIMARY KEY (tenant, id));
  CREATE TABLE shop_event (tenant int, at timestamptz, team int, note text, updated_at timestamptz, PRIMARY KEY (tenant, at),
    FOREIGN KEY (tenant, team) REFERENCES shop_team ON DELETE SET NULL (team) DEFERRABLE INITIALLY DEFERRED) PARTITION BY RANGE (at);
  CREATE TABLE shop_event_old PARTITION OF shop_event FOR VALUES FROM (MINVALUE) TO ('2025-01-01');
  CREATE TABLE shop_event_new PARTITION OF shop_event DEFAULT;
  CREATE TRIGGER touch BEFORE UPDATE ON shop_event FOR EACH ROW EXECUTE FUNCTION moddatetime(updated_at);
  INSERT INTO shop_team VALUES (7, 1); INSERT INTO shop_event VALUES (7, '2020-01-01 00:00:00.000001Z', 1, 'a', NULL);`;

const byTenant = ({ context }) => ({ tenant: context.tenant });
const tables = {
  User: {},
  Tag: {},
  _TagToUser: {},
  'auth.users': {},
  'App.profiles': { harmlessTriggers: ['handle_updated_at'], rows: ({ user }) => ({ id: user }) },
  names: { operations: ['select'], rows: ({ user }) => ({ id: user }) },
  shop_team: { rows: byTenant },
  'public.shop_event': { harmlessTriggers: ['touch'], rows: byTenant },
};
const caller = { user: ID, context: { tenant: 7 } };
const bo = { email: 'bo@example.com' };
const WRITES = [
  step('update', 'User', {
    where: bo,
    set: {
      role: 'ADMIN',
      roles: ['ADMIN'],
      tags: ['"', '\\'],
      grid: [[3]],
      meta: { a: [1] },
      raw: [],
      prefs: { dark: true },
    },
  }),
  step('update', 'User', {
    where: { id: '9007199254740993', role: { in: ['USER'] } },
    set: {
      email: 'BO@example.com',
      balance: '0.1',
      ratio: 0.1,
      seen: '2021-01-01T00:00:00Z',
      wait: 'PT1H',
      country: 'b',
    },
  }),
  step('insert', 'User', { values: { email: 'cy@example.com', createdAt: '2021-01-01T00:00:00.999Z' } }),
  step('delete', 'User', { where: bo }),
  step('update', 'Tag', { where: { name: 'NEWS' }, set: { name: 'Old' } }),
  step('update', 'Tag', { where: { name: 'NEWS' }, set: { name: 'nEWS' } }),
  step('delete', '_TagToUser', { where: { A: 'news' } }),
  step('update', 'App.profiles', { where: { name: { like: 'B%' } }, set: { name: 'Bob' } }),
  step('delete', 'auth.users', { where: { id: ID } }),
  step('update', 'public.shop_event', { where: { team: 1 }, set: { note: 'b' } }),
  step('update', 'public.shop_event', { where: { team: 1 }, set: { at: '2026-01-01T00:00:00Z' } }),
  step('insert', 'public.shop_event', { values: { at: '2026-01-01T00:00:00Z', team: 1 } }),
  step('delete', 'shop_team', { where: { id: 1 } }),
];

async function expectExactUndos(tools, writes, dump) {
  const start = await dump();
  for (const write of writes) {
    const which = JSON.stringify(write);
    const { before, run, undo } = await prepared(tools, write, caller);
    expect(before.irreversible, which).toBeUndefined();
    await run();
    expect(await dump(), which).not.toEqual(start);
    expect(await undo(), which).toEqual({});
    expect(await dump(), which).toEqual(start);
  }
}

describe.skipIf(withoutPostgres('schema conventions on PostgreSQL'))('PostgreSQL', () => {
  const create = usePostgres();
  const owning = (role) => `GRANT ALL ON SCHEMA auth, "App" TO ${role};
    GRANT ALL ON ALL TABLES IN SCHEMA public, auth, "App" TO ${role};
    ${['"App".profiles', 'shop_event', 'shop_event_old', 'shop_event_new'].map((name) => `ALTER TABLE ${name} OWNER TO ${role}`).join(';')}`;

  test.each(['a superuser', 'the owner'])('every write by %s is undone exactly', async (who) => {
    const db = await create(SCHEMA);
    const tools = who === 'the owner' ? await db.asRole(owning, { tables }) : db.toolkit({ tables });
    const dump = async () => [await db.dump(), await db.all('SELECT p::text FROM "App".profiles p')];
    await expectExactUndos(tools, WRITES, dump);
  });

  test('every value that a select returns can be written back as it is', async () => {
    const db = await create(SCHEMA);
    const start = await db.dump();
    const run = async (step) => (await prepared(db.toolkit({ tables }), step, caller)).run();
    const { id, words, ...set } = (await run(step('select', 'User'))).rows[0];
    expect([id, set.balance, set.prefs]).toEqual(['9007199254740993', '12345678901234567890.0123456789', {}]);
    expect(await run(step('update', 'User', { where: { id }, set }))).toEqual({ count: 1 });
    // A `json` column is shown parsed, so it loses its spacing and its repeated keys.
    await db.exec(`UPDATE "User" SET raw = '{ "b":1,  "b":2 }' WHERE raw::text = '{"b":2}'`);
    expect(await db.dump()).toEqual(start);
    expect((await run(step('select', 'names'))).rows).toEqual([{ id: ID, name: 'Bo' }]);
  });
});

describe('SQLite', () => {
  const create = useSqlite();

  test('join tables with no primary key, strict tables and names in another case are undone exactly', async () => {
    const db = await create(`
      CREATE TABLE "User" (id TEXT NOT NULL PRIMARY KEY COLLATE NOCASE, slug TEXT UNIQUE, name TEXT, n INT) STRICT, WITHOUT ROWID;
      CREATE TABLE "_Follows" ("A" TEXT NOT NULL REFERENCES "user" ON DELETE CASCADE ON UPDATE CASCADE, "B" TEXT NOT NULL);
      CREATE UNIQUE INDEX pair ON "_Follows" ("A", "B");
      INSERT INTO "User" VALUES ('Bo', 'bo', NULL, 0); INSERT INTO "_Follows" VALUES ('bo', 'cy');
      CREATE TRIGGER [set n] AFTER UPDATE OF name ON "User" FOR EACH ROW WHEN NEW.n = OLD.n
        BEGIN /* no DELETE FROM here */ UPDATE \`User\` SET n = n + 1 WHERE slug == OLD.slug; END`);
    const tools = db.toolkit({ tables: { user: { harmlessTriggers: ['set n'] }, _Follows: {} } });
    const where = { id: 'BO' };
    const writes = [
      step('update', 'user', { where, set: { name: 'Bo' } }),
      step('update', 'user', { where, set: { id: 'al' } }),
      step('insert', '_Follows', { values: { A: 'bo', B: 'di' } }),
      step('delete', 'user', { where }),
    ];
    await expectExactUndos(tools, writes, db.dump);
  });
});
