// A table, as SQLite's catalog describes it.
import { groupBy } from '../../../contract/group-by.js';
import {
  type Action,
  type Hazard,
  type Link,
  quote,
  type Sql,
  type Table,
  texts,
  withOpposites,
  type Write,
  WRITES,
} from './database.js';

const NAMED = `SELECT name, type FROM pragma_table_list WHERE schema = 'main' AND name = $1 COLLATE NOCASE`;

const COLUMNS = `SELECT name, type, CAST(pk AS text), CAST(hidden AS text),
    CAST("notnull" OR upper(coalesce(dflt_value, 'NULL')) <> 'NULL' AS text)
  FROM pragma_table_xinfo($1, 'main') WHERE hidden <> 1 ORDER BY cid`;

// A foreign key may spell the parent's columns in another case, or leave them out to mean its primary key.
const LINKS = `SELECT t.name, CAST(k.id AS text), k."from", c.name, k.on_delete, k.on_update
  FROM main.sqlite_schema t, pragma_foreign_key_list(t.name, 'main') k, pragma_table_xinfo($1, 'main') c
  WHERE t.type = 'table' AND k."table" = $1 COLLATE NOCASE
    AND (c.name = k."to" COLLATE NOCASE OR k."to" IS NULL AND c.pk = k.seq + 1)
  ORDER BY t.name, k.id, k.seq`;

const TRIGGERS = `SELECT name, sql FROM (SELECT * FROM main.sqlite_schema UNION ALL SELECT * FROM temp.sqlite_schema)
  WHERE type = 'trigger' AND tbl_name = $1 COLLATE NOCASE ORDER BY name`;

const QUOTED_OR_COMMENT = /"[^"]*"|'[^']*'|`[^`]*`|\[[^\]]*\]|--[^\n]*|\/\*[^]*?\*\//g;

/** The catalog keeps only a trigger's source. Its event is the first of three words that no bare name can be. */
function eventsOf(source: string): Write[] {
  const words = source
    .replace(QUOTED_OR_COMMENT, ' ')
    .toLowerCase()
    .split(/[^\w$\u0080-\uffff]+/);
  const event = words.find((word): word is Write => WRITES.includes(word as Write));
  return event ? withOpposites([event]) : WRITES;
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
  const columns = yield* texts<[name: string, type: string, key: string, hidden: string, filled: string]>(COLUMNS, [
    name,
  ]);
  const triggers = yield* texts<[string, string]>(TRIGGERS, [name]);
  const hazards = triggers.map(([trigger, source]): Hazard => ({
    on: eventsOf(source),
    why: `${name} has the trigger ${trigger}`,
  }));
  if (kind !== 'table') hazards.unshift({ on: WRITES, why: `${name} is a view or a virtual table` });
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
    key: columns
      .filter(([, , key]) => key !== '0')
      .sort((a, b) => Number(a[2]) - Number(b[2]))
      .map(([name]) => name),
    links: yield* linksTo(name),
    hazards,
    uncounted: kind === 'view',
    // ON CONFLICT REPLACE deletes rows unseen. OR ABORT would also override a trigger's own choice, so such a table
    // is spared it unless it declares a choice of its own.
    strictly: triggers.length === 0 || (yield* declaresOnConflict(name)) ? 'OR ABORT' : '',
  };
}

function* declaresOnConflict(name: string): Sql<boolean> {
  const [row] = yield* texts<[string]>(`SELECT sql FROM main.sqlite_schema WHERE type = 'table' AND name = $1`, [name]);
  return /\bconflict\b/i.test(row?.[0].replace(QUOTED_OR_COMMENT, ' ') ?? '');
}
