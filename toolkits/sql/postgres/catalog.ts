// A table, as PostgreSQL's catalog describes it.
import {
  type Action,
  type Column,
  type Obstacle,
  keyAmong,
  type Link,
  quote,
  type Sql,
  type Table,
  texts,
  withOpposites,
  WRITES,
} from '../database.js';
import { tokensOf } from '../trigger-source.js';

/** `$1` is a name on the search path, or `schema.name`. It is compared, never parsed. */
const NAMED = `FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')
    AND (c.relname = $1::text AND pg_table_is_visible(c.oid)
      OR strpos($1::text, '.') > 0 AND n.nspname || '.' || c.relname = $1::text)`;

export const nameOf = (oid: string): string => `(SELECT CASE WHEN pg_table_is_visible(x.oid) THEN x.relname::text
  ELSE y.nspname || '.' || x.relname END FROM pg_class x JOIN pg_namespace y ON y.oid = x.relnamespace WHERE x.oid = ${oid})`;

const columnsOf = (oid: string, numbers: string): string => `(SELECT json_agg(attname ORDER BY place)
  FROM unnest(${numbers}) WITH ORDINALITY AS u(number, place) JOIN pg_attribute ON attrelid = ${oid} AND attnum = number)`;

const PAIRS = `'from', ${columnsOf('k.conrelid', 'k.conkey')}, 'to', ${columnsOf('k.confrelid', 'k.confkey')}`;

// A domain can be defined on another domain.
const BASE_TYPE = `(WITH RECURSIVE under AS (SELECT t.typname, t.typbasetype
    UNION SELECT b.typname, b.typbasetype FROM pg_type b JOIN under ON b.oid = under.typbasetype)
  SELECT typname FROM under WHERE typbasetype = 0)`;

// Read through JSON, since the column exists only from PostgreSQL 15 on.
const RESET_ON_DELETE = `translate(to_jsonb(k) ->> 'confdelsetcols', '[]', '{}')::int2[]`;

// A write to a table also reaches its partitions, with their own triggers and foreign keys.
const DESCRIBE = `WITH RECURSIVE
  own AS (SELECT c.oid, c.relkind, c.relname, n.nspname ${NAMED} ORDER BY c.relname = $1::text DESC LIMIT 1),
  family AS (SELECT oid FROM own UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = family.oid)
SELECT json_build_object(
  'name', ${nameOf('own.oid')},
  'path', json_build_array(nspname, relname),
  'plain', relkind = 'p' OR relkind = 'r' AND (SELECT count(*) FROM family) = 1,
  'secured', row_security_active(own.oid),
  'unvalidated', EXISTS (SELECT FROM pg_constraint WHERE conrelid IN (SELECT oid FROM family) AND NOT convalidated),
  'lacks', (SELECT json_agg(privilege) FROM unnest(ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']) privilege
    WHERE NOT has_table_privilege(own.oid, privilege)),
  'columns', (SELECT json_agg(json_build_object(
      'name', attname, 'type', format_type(atttypid, atttypmod), 'generated', attgenerated <> '',
      'filled', attnotnull OR EXISTS (SELECT FROM pg_attrdef WHERE adrelid = attrelid AND adnum = attnum
        AND pg_get_expr(adbin, adrelid) NOT LIKE 'NULL::%'),
      'base', CASE WHEN t.typcategory = 'A' THEN 'array' ELSE ${BASE_TYPE} END) ORDER BY attnum)
    FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
    WHERE attrelid = own.oid AND attnum > 0 AND NOT attisdropped),
  'key', (SELECT ${columnsOf('conrelid', 'conkey')} FROM pg_constraint WHERE conrelid = own.oid AND contype = 'p'),
  'notNull', (SELECT json_agg(attname) FROM pg_attribute WHERE attrelid = own.oid AND attnum > 0 AND attnotnull),
  'uniques', (SELECT json_agg(${columnsOf('indrelid', '(indkey::int2[])[0:indnkeyatts - 1]')} ORDER BY indexrelid)
    FROM pg_index WHERE indrelid = own.oid AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL),
  'parents', (SELECT json_agg(json_build_object('parent', ${nameOf('k.confrelid')}, ${PAIRS}) ORDER BY k.oid)
    FROM pg_constraint k WHERE k.contype = 'f' AND k.conrelid IN (SELECT oid FROM family) AND NOT EXISTS
      (SELECT FROM pg_constraint p WHERE p.oid = k.conparentid AND p.conrelid IN (SELECT oid FROM family))),
  'links', (SELECT json_agg(json_build_object(
      'child', ${nameOf('k.conrelid')}, 'onDelete', k.confdeltype, 'onUpdate', k.confupdtype,
      'resetOnDelete', ${columnsOf('k.conrelid', RESET_ON_DELETE)}, ${PAIRS}) ORDER BY k.oid)
    FROM pg_constraint k WHERE k.contype = 'f' AND k.confrelid IN (SELECT oid FROM family) AND NOT EXISTS
      (SELECT FROM pg_constraint p WHERE p.oid = k.conparentid AND p.confrelid IN (SELECT oid FROM family))),
  'triggers', (SELECT json_agg(json_build_array(tgname, tgtype, tgenabled <> 'D', prosrc) ORDER BY g.oid)
    FROM pg_trigger g JOIN pg_proc f ON f.oid = tgfoid WHERE tgrelid IN (SELECT oid FROM family) AND NOT tgisinternal),
  'rules', (SELECT json_agg(json_build_array(rulename, ev_type) ORDER BY oid) FROM pg_rewrite
    WHERE ev_class = own.oid AND ev_type <> '1' AND ev_enabled <> 'D')
) FROM own`;

interface Paired {
  from: string[];
  to: string[];
}

interface Described {
  name: string;
  path: string[];
  plain: boolean;
  secured: boolean;
  unvalidated: boolean;
  lacks: string[] | null;
  columns: Column[] | null;
  key: string[] | null;
  notNull: string[] | null;
  uniques: string[][] | null;
  parents: (Paired & { parent: string })[] | null;
  links: (Paired & { child: string; onDelete: string; onUpdate: string; resetOnDelete: string[] | null })[] | null;
  triggers: [name: string, type: number, enabled: boolean, source: string][] | null;
  rules: [name: string, event: string][] | null;
}

const TRIGGER_BITS = { row: 1, insert: 4, delete: 8, update: 16 };
const RULE_EVENTS = { update: '2', insert: '3', delete: '4' };
const UNDO_NEEDS = { insert: 'DELETE', delete: 'INSERT' };

const actionOf = (code: string): Action => (code === 'c' ? 'cascade' : code === 'n' || code === 'd' ? 'reset' : 'none');

const pairsOf = ({ from, to }: Paired): Link['pairs'] => from.map((column, index) => [column, to[index] ?? '']);

function obstaclesOf({ name, path, plain, secured, lacks, triggers, rules }: Described): Obstacle[] {
  return [
    ...(plain ? [] : [{ on: WRITES, why: `${name} is a view, a foreign table or an inherited one` }]),
    ...(triggers ?? [])
      .filter(([, , enabled]) => enabled)
      .map(([trigger, type]) => ({
        trigger,
        on: withOpposites(WRITES.filter((write) => type & TRIGGER_BITS[write])),
        why: `${name} has the trigger ${trigger}`,
        always: !(type & TRIGGER_BITS.row),
      })),
    ...(rules ?? []).map(([rule, event]) => ({
      on: withOpposites(WRITES.filter((write) => event === RULE_EVENTS[write])),
      why: `${name} has the rule ${rule}`,
      always: true,
    })),
    ...(['insert', 'delete'] as const)
      .filter((write) => lacks?.includes(UNDO_NEEDS[write]))
      .map((write) => ({
        on: [write],
        why: `this role lacks ${UNDO_NEEDS[write]} on ${name}, which the undo needs`,
        fix: `GRANT ${UNDO_NEEDS[write]} ON ${path.map(quote).join('.')} to this role.`,
      })),
    // The undo could not tell a row that is gone from one that this role can no longer see.
    ...(secured ? [{ on: ['insert' as const], why: `row security on ${name} could hide the row from its undo` }] : []),
  ];
}

export function* exists(name: string): Sql<boolean> {
  return (yield* texts(`SELECT c.relname ${NAMED}`, [name])).length > 0;
}

export function* table(name: string): Sql<Table | undefined> {
  const [row] = yield* texts<[string]>(DESCRIBE, [name]);
  if (!row) return undefined;
  const found = JSON.parse(row[0]) as Described;
  // A cascade ignores privileges and row security.
  const hidden = found.secured || found.lacks?.some((privilege) => privilege === 'SELECT' || privilege === 'UPDATE');
  return {
    name: found.name,
    sql: found.path.map(quote).join('.'),
    columns: found.columns ?? [],
    key: keyAmong(found.key ?? [], found.uniques ?? [], found.notNull ?? []),
    uniques: found.uniques ?? [],
    links: (found.links ?? []).map((link) => ({
      child: link.child,
      pairs: pairsOf(link),
      onDelete: actionOf(link.onDelete),
      onUpdate: actionOf(link.onUpdate),
      resetOnDelete: link.resetOnDelete ?? undefined,
    })),
    parents: (found.parents ?? []).map((one) => ({ parent: one.parent, pairs: pairsOf(one) })),
    triggers: (found.triggers ?? []).map(([name, , , source]) => ({ name, body: tokensOf(source) })),
    view: !found.plain,
    obstacles: obstaclesOf(found),
    opaque: hidden ? `this role cannot read and lock every row of ${found.name}` : undefined,
    needsTrial: found.secured || found.unvalidated,
    strictly: '',
  };
}
