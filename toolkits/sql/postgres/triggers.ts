// Turning a table's triggers off inside one transaction, and counting what a transaction has written.
import { type Pause, type Sql, type Table, texts, type WriteCount } from '../database.js';
import { nameOf } from './catalog.js';

const ROLE = `SELECT current_setting('is_superuser'), current_setting('server_version_num'),
  current_setting('session_replication_role')`;

const MAY_SET = `SELECT CAST(has_parameter_privilege('session_replication_role', 'SET') AS text)`;

const FAMILY = `(SELECT CAST($1 AS regclass) UNION SELECT relid FROM pg_partition_tree(CAST($1 AS regclass)))`;

// Rows live in the partitions, so their triggers are the ones that fire. 16 is the bit for UPDATE.
const UPDATE_TRIGGERS = `SELECT format('ALTER TABLE ONLY %s', tgrelid::regclass), quote_ident(tgname), tgenabled::text
  FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid
  WHERE tgrelid IN ${FAMILY} AND relkind = 'r' AND tgtype & 16 > 0 AND tgenabled <> 'D'
    AND (NOT tgisinternal OR tgconstraint = 0) ORDER BY 1, 2`;

const RIGHTS = `SELECT CAST(bool_and(pg_has_role(relowner, 'USAGE')) AS text),
    CAST(bool_or(EXISTS (SELECT FROM pg_rewrite WHERE ev_class = c.oid AND ev_type = '2')) AS text)
  FROM pg_class c WHERE c.oid IN ${FAMILY}`;

const ENABLE: Record<string, string> = { O: 'ENABLE', A: 'ENABLE ALWAYS', R: 'ENABLE REPLICA' };

export function* pauseTriggers({ sql }: Table): Sql<Pause | undefined> {
  const [[owns, hasRule] = []] = yield* texts<[string, string]>(RIGHTS, [sql]);
  if (hasRule === 'true') return undefined;
  const triggers = yield* texts<[alter: string, name: string, mode: string]>(UPDATE_TRIGGERS, [sql]);
  const [[superuser, version, role] = []] = yield* texts<[string, string, string]>(ROLE);
  const maySet = superuser === 'on' || (Number(version) >= 150_000 && (yield* texts(MAY_SET))[0]?.[0] === 'true');
  // The setting takes no lock, but it does not stop a trigger that is enabled for replicas.
  if (maySet && triggers.every(([, , mode]) => mode === 'O')) {
    const set = 'SET LOCAL session_replication_role =';
    return { lock: [], off: [`${set} 'replica'`], on: [`${set} '${role}'`], skipsForeignKeys: true };
  }
  if (owns !== 'true') return undefined;
  return {
    // Other writers queue behind the lock, so the wait is short. After that, the undo gives way before PostgreSQL's
    // deadlock check, which runs after a second, could pick the application's transaction to fail.
    lock: [
      "SET LOCAL lock_timeout = '2s'",
      `LOCK TABLE ${sql} IN SHARE ROW EXCLUSIVE MODE`,
      "SET LOCAL lock_timeout = '500ms'",
    ],
    // A table cannot be altered while checks of its deferred constraints are pending.
    off: ['SET CONSTRAINTS ALL IMMEDIATE', ...triggers.map(([alter, name]) => `${alter} DISABLE TRIGGER ${name}`)],
    on: triggers.map(([alter, name, mode]) => `${alter} ${ENABLE[mode]} TRIGGER ${name}`),
  };
}

// The system's own tables have an oid below 16384.
const WRITE_COUNTS = `SELECT ${nameOf('c.oid')}, ${nameOf('coalesce(pg_partition_root(c.oid), c.oid)')}, written, deleted
  FROM pg_class c, LATERAL (SELECT pg_stat_get_xact_tuples_deleted(c.oid) AS deleted,
    pg_stat_get_xact_tuples_inserted(c.oid) + pg_stat_get_xact_tuples_updated(c.oid) AS written) counts
  WHERE c.relkind = 'r' AND c.oid >= 16384 AND written + deleted > 0`;

export function* writeCounts(): Sql<WriteCount[]> {
  const lines = yield* texts<[string, string, string, string]>(WRITE_COUNTS);
  return lines.map(([table, root, written, deleted]) => ({
    table,
    root,
    written: Number(written),
    deleted: Number(deleted),
  }));
}
