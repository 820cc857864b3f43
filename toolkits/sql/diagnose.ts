// What `takeback doctor` says of each table: which writes wait for approval or are refused, why, and what to change.
import type { Finding } from '../../contract/catalog/diagnosis.js';
import { messageOf } from '../../contract/errors.js';
import { groupBy } from '../../contract/common/group-by.js';
import { fewOf } from '../../contract/common/text.js';
import { cascadeThrough, type Impact } from './cascade.js';
import { canInherit } from './enforce-filters.js';
import type { Database, Obstacle, Sql, Table, Write } from './database.js';
import { rowsOptionOf } from './filter.js';
import { configLine, type Grant, literal, type Operation, type Settings } from './options.js';
import { columnOf, Session } from './session.js';
import { markOf, usableMark } from './soft-delete.js';
import { writesIn } from './trigger-source.js';
import { checkTriggerNames } from './triggers.js';

const TIME_LIMIT = 15_000;

type Note = Omit<Finding, 'name'>;

export async function diagnoseTables(database: Database, settings: Settings): Promise<Finding[]> {
  const read = <T>(work: (session: Session) => Sql<T>): Promise<T> => {
    const deadline = { signal: AbortSignal.timeout(TIME_LIMIT), notAfter: new Date(Date.now() + TIME_LIMIT) };
    return database.transact('read', deadline, work(new Session(database.dialect, settings, false, {})));
  };
  const name = `tables of ${settings.name}`;
  try {
    await read(({ dialect }) => dialect.zone());
  } catch (error) {
    return [{ name, state: 'failed', detail: messageOf(error), next: 'Check the database that the config names.' }];
  }
  const findings: Finding[] = [];
  for (const [table, grant] of settings.tables) {
    const notes = await read((session) => notesOn(session, table, grant)).catch((error: unknown): Note[] => [
      { state: 'failed', detail: messageOf(error) },
    ]);
    findings.push(...notes.map((note) => ({ name, ...note, detail: `${table}: ${note.detail}` })));
  }
  return findings;
}

function* notesOn(session: Session, name: string, grant: Grant): Sql<Note[]> {
  const table = yield* session.table(name);
  const writes = grant.operations.filter((operation) => operation !== 'select');
  checkTriggerNames(table, grant.harmlessTriggers);
  const filtered = filterColumns(grant);
  for (const column of [...(grant.columns ?? []), ...filtered]) columnOf(table, column);
  if (grant.softDelete !== undefined) usableMark(table, markOf(session, table, grant.softDelete));

  const notes = yield* gateNotes(session, name, table, writes);
  if (table.stamped && !(yield* session.dialect.pauseTriggers(table))) {
    notes.push({
      state: 'warning',
      detail:
        'its triggers cannot be turned off, so their stamps may stay after an undo, which then ends partly-undone',
      next: "Connect as the table's owner, or as a role that may set session_replication_role.",
    });
  }
  if (filtered.length > 0 && writes.includes('delete')) {
    for (const { table: child } of (yield* cascadeOf(session, table)).slice(1)) {
      if (rowsOptionOf(session, child) ?? canInherit(table, filtered, child)) continue;
      const line = configLine(session.settings, child.name, "rows: 'all'");
      notes.push({
        state: 'warning',
        detail: `a delete is refused if it cascades to ${child.name}, which has no rows filter`,
        next: `Give it one or, if its rows belong to the row that they refer to, add ${line}`,
      });
    }
  }
  if (notes.length > 0 || grant.operations.length === 0) return notes;
  return [{ state: 'ok', detail: writes.length > 0 ? `${fewOf(writes)} can be undone` : 'read only' }];
}

/** The columns that `rows` names, for a made-up user. None if the function needs real values. */
function filterColumns({ rows }: Grant): string[] {
  if (typeof rows !== 'function') return [];
  try {
    return Object.keys(rows({ user: 'user', context: new Proxy({}, { get: () => 'value' }) }));
  } catch {
    return [];
  }
}

/** The table itself, then each table that a delete from it can reach. */
function* cascadeOf(session: Session, table: Table): Sql<Impact[]> {
  const impacts: Impact[] = [{ table, deleted: true, written: new Map() }];
  for (const parent of impacts) {
    for (const link of parent.table.links) {
      const impact = cascadeThrough(link, parent);
      if (!impact) continue;
      const child = yield* session.table(link.child);
      if (!impacts.some((one) => one.table === child && one.deleted === impact.deleted))
        impacts.push({ ...impact, table: child });
    }
  }
  return impacts;
}

interface Cause extends Pick<Obstacle, 'why' | 'fix' | 'trigger' | 'always'> {
  table: Table;
  operation: Operation;
  cascaded: boolean;
}

function obstaclesOn(table: Table, write: Write, cascaded: boolean): Obstacle[] {
  const noKey = { on: [write], why: `${table.name} has no primary key`, fix: `Add a primary key to ${table.name}.` };
  const obstacles = table.obstacles.filter(({ on }) => on.includes(write));
  const unreadable = cascaded && table.opaque ? [{ on: [write], why: table.opaque, always: true }] : [];
  return [...unreadable, ...obstacles, ...(table.key.length === 0 && !table.view ? [noKey] : [])];
}

function* causesOf(session: Session, table: Table, operation: Operation): Sql<Cause[]> {
  const write = operation === 'insert' || operation === 'delete' ? operation : 'update';
  const causes = obstaclesOn(table, write, false).map((obstacle) => ({
    ...obstacle,
    table,
    operation,
    cascaded: false,
  }));
  if (write === 'update') return causes;
  for (const { table: child, deleted } of (yield* cascadeOf(session, table)).slice(1)) {
    // A new row has no children, so its undo only meets what holds for a direct child even with no rows.
    const isDirect = table.links.some((link) => link.child === child.name && link.onDelete !== 'none');
    const obstacles = obstaclesOn(child, deleted ? 'delete' : 'update', true).filter(
      ({ always }) => write === 'delete' || (always && isDirect),
    );
    causes.push(...obstacles.map((obstacle) => ({ ...obstacle, table: child, operation, cascaded: true })));
  }
  return causes;
}

function* gateNotes(session: Session, name: string, table: Table, operations: Operation[]): Sql<Note[]> {
  const causes: Cause[] = [];
  for (const operation of operations) causes.push(...(yield* causesOf(session, table, operation)));
  return [...groupBy(causes, ({ why }) => why)].flatMap(([why, group]): Note[] => {
    const [first] = group;
    if (!first) return [];
    const gated = [...new Set(group.map(({ operation }) => operation))];
    const when = group.every(({ cascaded, always }) => cascaded && !always) ? ` if it reaches ${first.table.name}` : '';
    const detail = `${fewOf(gated)} ${gated.length > 1 ? 'wait' : 'waits'} for approval${when}, because ${why}`;
    return [{ state: 'warning', detail, next: fixOf(session, first) ?? waiverOf(session.settings, name, gated) }];
  });
}

function fixOf(session: Session, { table, trigger, fix }: Cause): string | undefined {
  const source = table.triggers.find(({ name }) => name === trigger);
  if (!source || table.view || writesIn(source.body, table).elsewhere) return fix;
  const declared = session.grantsOf(table).flatMap(({ harmlessTriggers = [] }) => harmlessTriggers);
  const option = `harmlessTriggers: [${[...declared, source.name].map(literal).join(', ')}]`;
  const name = [...session.settings.tables.keys()].find((one) => session.dialect.isNamed(table, one)) ?? table.name;
  return `If it only changes its own row, add to tables: ${configLine(session.settings, name, option)}`;
}

function waiverOf(settings: Settings, table: string, operations: Operation[]): string {
  const tools = operations.map((operation) => literal(`${settings.name}.${operation}`)).join(', ');
  const rule = `({ tool, args }) => [${tools}].includes(tool) && args.table === ${literal(table)}`;
  return `To run with no approval and no undo, add to waivers: ${literal(`${table} without undo`)}: ${rule}`;
}
