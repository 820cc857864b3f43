// An INSERT, UPDATE or DELETE on PostgreSQL through DBHub. Every hook goes through the server, so it may run anywhere.
import { Conflict, Refused } from '../../../../contract/errors.js';
import { jsonPart } from '../../../../contract/ledger/comparison.js';
import { sameJson } from '../../../../contract/common/json.js';
import { clip, oneLine, plural } from '../../../../contract/common/text.js';
import type { HookContext, RunContext, UndoContext } from '../../../../contract/tool.js';
import { saveUndoRecordOfState } from '../../../shared/undo-record.js';
import { timeLeft } from '../../../shared/deadline.js';
import type { CallToolResult } from '../../contract.js';
import type { Hooks } from '../by-call.js';
import { answerTo, reasonIn, rowsIn, type SqlTool } from './dbhub-tool.js';
import { eachOf, effectsOf, type Query, type Table, tableOf, valueOf } from './postgres-catalog.js';
import {
  CHECK_FAILED,
  keyText,
  mustHold,
  mustCascadeNowhere,
  REPEATABLE_READ,
  restoring,
  type Rows,
  rowText,
  cascadesNowhere,
  type State,
  stateAt,
  stateIn,
  zeroIf,
} from './postgres-rows.js';
import { textOf } from '../server.js';
import { sqlOf, type Token, tokensOf, type Write, writeIn } from './sql-statement.js';

type Args = { sql: string };
type Call = HookContext<Args> & { before: State };
type Undo = UndoContext<Args, CallToolResult | undefined, State>;

const MOST_ROWS = 1000;
/** In a result's `_meta`: the keys of the rows that the call changed. */
const KEYS = 'takeback/keys';
/** Columns that are added to the statement's `RETURNING`, and taken out of its answer. */
const ADDED = { key: 'takeback key', row: 'takeback row', check: 'takeback check' };

/** The table if the write can be undone, or else the reason why not. */
export async function undoableTable(query: Query, tokens: Token[], write: Write): Promise<Table | string> {
  const { verb, alias, from, columns } = write;
  const [effect] = await effectsOf(query, tokens, verb === 'insert' ? ['nextval'] : []);
  if (effect) return `it calls ${effect}(), which may have effects`;
  const table = await tableOf(query, write);
  if (!table || table.obstacle) return `${write.table} ${table?.obstacle ?? 'is not a table'}`;
  const fixed = columns.find((column) => table.fixed.includes(column));
  if (fixed) return `it sets ${fixed}, which is a key or a generated column`;
  if (verb === 'insert') return table;

  const keys = await valueOf<string[]>(
    query,
    `ARRAY(SELECT ${keyText(table, alias)} FROM ${from} LIMIT ${MOST_ROWS + 1})`,
  );
  if (keys.length > MOST_ROWS) return `it changes more than ${MOST_ROWS} rows`;
  // PostgreSQL checks a unique column row by row, so the old values might not go back in.
  const unique = keys.length > 1 && columns.find((column) => table.unique.includes(column));
  if (unique) return `it sets the unique column ${unique} in several rows`;
  if (verb === 'delete' && !(await valueOf(query, `(${cascadesNowhere(table, keys)})`)))
    return 'it cascades to other rows';
  return table;
}

function parse({ args }: HookContext<Args>): Write & { sql: string } {
  const tokens = tokensOf(args.sql) ?? [];
  const write = writeIn(tokens);
  if (!write) throw new Refused('its statement is not one that takeback can undo');
  return { ...write, sql: sqlOf(tokens) };
}

/** A statement that waits for a lock gives up in time, so it cannot commit after a lookup has found nothing. */
const opening = (call: HookContext): string[] => [
  ...REPEATABLE_READ,
  `SET LOCAL statement_timeout = ${Math.max(timeLeft(call), 1)}`,
];

const keysOf = ({ before, after }: Undo): string[] => Object.keys({ ...before.rows, ...(after as State | null)?.rows });

export function rowWrite(tool: SqlTool, table: Table): Hooks {
  const name = clip(oneLine(table.name), 70);
  const readRows = (keys: string[], signal: AbortSignal): Promise<State> => stateAt(tool.query(signal), table, keys);
  const isAs = async ({ rows, identity }: State, keys: string[], signal: AbortSignal): Promise<boolean> =>
    sameJson(await readRows(keys, signal), { rows, identity });

  /** The agent's statement, which fails unless it changes only rows that are in `before`, as they are there. */
  function statementsOf(call: Call): string[] {
    const { verb, table: written, alias, sql, returns } = parse(call);
    const keys = Object.keys(call.before.rows);
    const key = keyText(table, alias);
    const added = [`${key} AS "${ADDED.key}"`, `${rowText(alias)} AS "${ADDED.row}"`];
    if (verb !== 'insert') added.push(`${zeroIf(`${key} IN ${eachOf(keys)}`)} AS "${ADDED.check}"`);
    return [
      ...opening(call),
      ...mustHold(table, written, keys, call.before.rows),
      ...(verb === 'delete' ? mustCascadeNowhere(table, keys) : []),
      `${sql}${returns ? ',' : ' RETURNING'} ${added.join(', ')}`,
    ];
  }

  /** DBHub gives one code to a rejected statement and to a connection that was lost at the commit. */
  async function didNothing(call: Call, failure: string): Promise<boolean> {
    const { before, signal } = call;
    if (failure.includes(CHECK_FAILED)) return true;
    if (!(await isAs(before, Object.keys(before.rows), signal))) return false;
    if (parse(call).verb !== 'insert') return true;
    // A new row's key is not known. So the insert is tried in a transaction that always fails, to see the same error.
    return textOf(await tool.send([...statementsOf(call), `SELECT ${zeroIf('false')}`], signal)) === failure;
  }

  return {
    resources: [`mcp:dbhub:${table.identity}`],

    snapshot(call: HookContext<Args> & { result?: CallToolResult }) {
      const { verb, alias, from } = parse(call);
      const keys = call.result?._meta?.[KEYS] as string[] | undefined;
      if (keys ?? verb === 'insert') return readRows(keys ?? [], call.signal);
      return stateIn(tool.query(call.signal), table, alias, from);
    },

    stateParts({ before, after, now }: { before: State; after?: State; now?: State }) {
      const keys = Object.keys({ ...before.rows, ...after?.rows });
      const versionsOf = (key: string): unknown[] => [before, after, now].map((at) => at && (at.rows[key] ?? null));
      return { parts: keys.map((key) => jsonPart(`The row of ${name} with key ${key}`, versionsOf(key), ['rows'])) };
    },

    async run(call: RunContext<Args>) {
      const { verb, sql, returns } = parse(call);
      const answer = await tool.send(statementsOf(call), call.signal);
      if (answer.isError) {
        const failure = textOf(answer);
        const reason = failure.includes(CHECK_FAILED) ? 'its rows changed while it ran' : reasonIn(failure);
        throw (await didNothing(call, failure).catch(() => false)) ? new Refused(reason) : new Error(reason);
      }
      const returned = rowsIn(answer);
      const before = (call.before as State).rows;
      const changed = Object.fromEntries(returned.map((row) => [row[ADDED.key], row[ADDED.row]])) as Rows;
      const left = Object.entries({ ...before, ...changed }).filter(([key]) => !(verb === 'delete' && key in changed));
      call.wrote({ identity: table.identity, rows: Object.fromEntries(left) }, { shown: true });
      for (const row of returned) for (const column of Object.values(ADDED)) delete row[column];
      const keys = Object.keys({ ...before, ...changed });
      return { ...answerTo(sql, answer, returns ? returned : []), _meta: { [KEYS]: keys } };
    },

    async lookup(call: Call) {
      const { verb } = parse(call);
      const keys = Object.keys(call.before.rows);
      if (verb === 'insert') throw new Error('the keys of its rows are not known, so they cannot be looked for');
      if (await isAs(call.before, keys, call.signal)) return null;
      const after = { identity: table.identity, rows: {} };
      if (verb === 'update' || !(await isAs(after, keys, call.signal)))
        throw new Error('its rows have changed, and whether this call changed them is not known');
      const text = `Deleted ${plural(keys.length, 'row')}. The server's own answer was lost.`;
      return { result: { content: [{ type: 'text', text }], _meta: { [KEYS]: keys } }, after };
    },

    async undo(call: Undo) {
      const { before, signal, force } = call;
      const { verb } = parse(call);
      const after = call.after as State | null | undefined;
      if (!after && verb === 'insert') throw new Refused('the keys of the rows that it added are not known');
      const current = await tableOf(tool.query(signal), { table: table.name, verb });
      if (current?.identity !== table.identity) throw new Refused(`${name} is not the table that the call changed`);
      if (current.obstacle && !force) throw new Conflict(`${name} now ${current.obstacle}`);

      const keys = keysOf(call);
      const now = await readRows(keys, signal);
      const isAsLeft = sameJson(now.rows, after?.rows);
      if (!isAsLeft && !force) throw new Conflict(`someone else has changed these rows of ${name}`);
      if (!isAsLeft) await saveUndoRecordOfState(call, { name: 'rows.json', state: now.rows });
      const checks = mustHold(current, current.name, keys, now.rows);
      const answer = await tool.send(
        [...opening(call), ...checks, ...restoring(current, now.rows, before.rows)],
        signal,
      );
      if (!answer.isError) return;
      const failure = textOf(answer);
      if (failure.includes(CHECK_FAILED))
        throw new Conflict(`these rows of ${name} have changed, or other rows now depend on them`);
      const isUnchanged = await isAs(now, keys, signal).catch(() => false);
      throw isUnchanged ? new Refused(reasonIn(failure)) : new Error(reasonIn(failure));
    },

    async verifyUndo(call: Undo) {
      if (!call.after && parse(call).verb === 'insert') return undefined;
      return (await isAs(call.before, keysOf(call), call.signal)) || 'the rows are not as they were before the call';
    },

    changedNothing: ({ before, after }) => sameJson((before as State).rows, (after as State | undefined)?.rows),
    describe(call: Call) {
      const rows = plural(Object.keys(call.before.rows).length, 'row');
      return {
        insert: `Insert into ${name}`,
        update: `Update ${rows} of ${name}`,
        delete: `Delete ${rows} from ${name}`,
      }[parse(call).verb];
    },
    describeUndo(call) {
      const rows = plural(keysOf(call as Undo).length, 'row');
      return parse(call).verb === 'insert' ? `Delete ${rows} from ${name}` : `Restore ${rows} of ${name}`;
    },
    preview: ({ args }: Call) => args.sql,
  };
}
