// A table, as SQLite's catalog describes it.
import { groupBy } from '../../../contract/common/group-by.js';
import {
  type Action,
  type Obstacle,
  keyAmong,
  type Link,
  type Pause,
  quote,
  type Reference,
  type Sql,
  type Table,
  texts,
  withOpposites,
  type Write,
  WRITES,
} from '../database.js';
import { tokensOf } from '../trigger-source.js';

const NAMED = `SELECT name, type FROM pragma_table_list WHERE schema = 'main' AND name = $1 COLLATE NOCASE`;

const COLUMNS = `SELECT name, type, CAST(pk AS text), CAST(hidden AS text),
    CAST("notnull" OR upper(coalesce(dflt_value, 'NULL')) <> 'NULL' AS text), CAST("notnull" AS text)
  FROM pragma_table_xinfo($1, 'main') WHERE hidden <> 1 ORDER BY cid`;

// A foreign key may spell the parent's columns in another case, or leave them out to mean its primary key.
const LINKS = `SELECT t.name, CAST(k.id AS text), k."from", c.name, k.on_delete, k.on_update
  FROM main.sqlite_schema t, pragma_foreign_key_list(t.name, 'main') k, pragma_table_xinfo($1, 'main') c
  WHERE t.type = 'table' AND k."table" = $1 COLLATE NOCASE
    AND (c.name = k."to" COLLATE NOCASE OR k."to" IS NULL AND c.pk = k.seq + 1)
  ORDER BY t.name, k.id, k.seq`;

const PARENTS = `SELECT t.name, CAST(k.id AS text), k."from", c.name
  FROM pragma_foreign_key_list($1, 'main') k, main.sqlite_schema t, pragma_table_xinfo(t.name, 'main') c
  WHERE t.type = 'table' AND t.name = k."table" COLLATE NOCASE
    AND (c.name = k."to" COLLATE NOCASE OR k."to" IS NULL AND c.pk = k.seq + 1)
  ORDER BY k.id, k.seq`;

// An expression in an index has no name.
const UNIQUES = `SELECT i.name, c.name FROM pragma_index_list($1, 'main') i, pragma_index_info(i.name, 'main') c
  WHERE i."unique" AND NOT i.partial ORDER BY i.name, c.seqno`;

// In the order of their creation, which decides the order in which they fire.
const TRIGGERS = `SELECT name, sql, place FROM (SELECT *, 'main' AS place, rowid AS made FROM main.sqlite_schema
    UNION ALL SELECT *, 'temp', rowid FROM temp.sqlite_schema)
  WHERE type = 'trigger' AND tbl_name = $1 COLLATE NOCASE ORDER BY place, made`;

/** The catalog keeps only a trigger's source. Its event is the first of three words that no bare name can be. */
function eventsOf(source: string): Write[] {
  const words = tokensOf(source);
  const event = words.find((word): word is Write => WRITES.includes(word as Write));
  return event ? withOpposites([event]) : WRITES;
}

function bodyOf(source: string): string[] {
  const words = tokensOf(source);
  return words.slice(words.indexOf('begin') + 1);
}

/** SQLite cannot disable a trigger, but it can drop and create one inside a transaction. */
export function* pauseTriggers({ name }: Table): Sql<Pause | undefined> {
  const triggers = yield* texts<[name: string, source: string, place: string]>(TRIGGERS, [name]);
  if (triggers.some(([, , place]) => place === 'temp')) return undefined;
  const off = triggers.map(([trigger]) => `DROP TRIGGER main.${quote(trigger)}`);
  return { lock: [], off, on: triggers.map(([, source]) => source), skipsForeignKeys: true };
}

function* parentsOf(name: string): Sql<Reference[]> {
  const lines = yield* texts<[parent: string, id: string, from: string, to: string]>(PARENTS, [name]);
  return [...groupBy(lines, ([, id]) => id).values()].map((parts) => ({
    parent: parts[0]?.[0] ?? '',
    pairs: parts.map(([, , from, to]) => [from, to]),
  }));
}

function* uniquesOf(name: string): Sql<string[][]> {
  const lines = yield* texts<[index: string, column: string | null]>(UNIQUES, [name]);
  const indexes = [...groupBy(lines, ([index]) => index).values()].map((parts) => parts.map(([, column]) => column));
  return indexes.filter((columns): columns is string[] => !columns.includes(null));
}

function* linksTo(name: string): Sql<Link[]> {
  const [enforced] = yield* texts<[string]>('SELECT CAST(foreign_keys AS text) FROM pragma_foreign_keys');
  const actionOf = (action = ''): Action => {
    if (enforced?.[0] === '0') return 'none';
    return action === 'CASCADE' ? 'cascade' : action.startsWith('SET') ? 'reset' : 'none';
  };
  const lines = yield* texts<[string, string, string, string, string, string]>(LINKS, [name]);
  return [...groupBy(lines, ([child, id]) => `${id} ${child}`).values()].map((parts) => ({
    child: parts[0]?.[0] ?? '',
    pairs: parts.map(([, , from, to]) => [from, to]),
    onDelete: actionOf(parts[0]?.[4]),
    onUpdate: actionOf(parts[0]?.[5]),
  }));
}

export function* exists(name: string): Sql<boolean> {
  return (yield* texts(NAMED, [name])).length > 0;
}

export function* table(given: string): Sql<Table | undefined> {
  const [found] = yield* texts<[string, string]>(NAMED, [given]);
  if (!found) return undefined;
  const [name, kind] = found;
  const columns = yield* texts<
    [name: string, type: string, key: string, hidden: string, filled: string, notNull: string]
  >(COLUMNS, [name]);
  const triggers = yield* texts<[string, string]>(TRIGGERS, [name]);
  const obstacles = triggers.map(([trigger, source]): Obstacle => ({
    trigger,
    on: eventsOf(source),
    why: `${name} has the trigger ${trigger}`,
  }));
  if (kind !== 'table') obstacles.unshift({ on: WRITES, why: `${name} is a view or a virtual table` });
  const primary = columns
    .filter(([, , key]) => key !== '0')
    .sort((a, b) => Number(a[2]) - Number(b[2]))
    .map(([name]) => name);
  const uniques = yield* uniquesOf(name);
  const notNull = columns.flatMap(([name, , , , , notNull]) => (notNull === '1' ? [name] : []));
  return {
    name,
    sql: `main.${quote(name)}`,
    columns: columns.map(([name, type, , hidden, filled]) => ({
      name,
      type,
      base: type,
      generated: hidden !== '0',
      filled: filled === '1',
    })),
    key: keyAmong(primary, uniques, notNull),
    uniques,
    links: yield* linksTo(name),
    parents: yield* parentsOf(name),
    triggers: triggers.map(([name, source]) => ({ name, body: bodyOf(source) })),
    view: kind !== 'table',
    obstacles,
    uncounted: kind === 'view',
    // ON CONFLICT REPLACE deletes rows unseen. OR ABORT would also override a trigger's own choice, so a table
    // with triggers gets it only if it declares ON CONFLICT itself.
    strictly: triggers.length === 0 || (yield* declaresOnConflict(name)) ? 'OR ABORT' : '',
  };
}

function* declaresOnConflict(name: string): Sql<boolean> {
  const [row] = yield* texts<[string]>(`SELECT sql FROM main.sqlite_schema WHERE type = 'table' AND name = $1`, [name]);
  return tokensOf(row?.[0] ?? '').includes('conflict');
}
