// The contracts of @bytebase/dbhub and @modelcontextprotocol/server-postgres, whose tools take any SQL.
import { Refused } from '../../../contract/errors.js';
import type { Tool } from '../../../contract/tool.js';
import type { CallToolResult, Contract, Upstream } from '../contract.js';
import { byCall } from './by-call.js';
import { dbhubOnSqlite } from './dbhub-sqlite.js';
import { answerTo, SqlTool } from './dbhub-tool.js';
import { rowWrite, undoableTable } from './dbhub-write.js';
import { doubtAbout, type Query, type Table } from './postgres-catalog.js';
import { applicable, type Clause, read, textOf, withErrorsAsAnswers } from './server.js';
import {
  type Asking,
  asking,
  type Call,
  mustOpenNoTransaction,
  type Reading,
  reading,
  readUnless,
  tokensIn,
  UNREAD,
} from './sql-calls.js';
import { has, writeIn } from './sql-statement.js';

type Statement = Reading | Asking | { reversibility: 'compensable'; table: Table };

function dbhubOnPostgres(upstream: Upstream, name: string): Partial<Tool> {
  const tool = new SqlTool(upstream, name);
  async function choose(call: Call): Promise<Statement> {
    const tokens = tokensIn(call);
    if (!tokens) return UNREAD;
    mustOpenNoTransaction(tokens);
    const [query, write] = [tool.query(call.signal), writeIn(tokens)];
    if (!write) return readUnless(await doubtAbout(query, tokens));
    const table = await undoableTable(query, tokens, write);
    return typeof table === 'string' ? readUnless(table) : { reversibility: 'compensable', table };
  }
  return byCall(choose, (choice) => {
    if (choice.reversibility === 'compensable') return rowWrite(tool, choice.table);
    if (choice.reversibility === 'irreversible') return asking(upstream, name, choice);
    return reading(async (sql, signal) => answerTo(sql, await tool.read(sql, signal)));
  });
}

/** Only the end of a tool's description says which kind of database it is for. A user's own text comes before it. */
const ENGINE = /Execute SQL queries on the (?:'[^']*' )?(postgres|sqlite) database(?: \(limited to [^)]*\))?$/;

/** There is one tool for each database. One that is read-only says so itself. */
export const dbhub: Contract = async (upstream) => {
  const clauses: Record<string, Clause> = {};
  for (const { name, description = '' } of upstream.tools) {
    const engine = /^execute_sql(_|$)/.test(name) ? ENGINE.exec(description)?.[1] : undefined;
    if (engine === 'postgres') clauses[name] = [['sql'], dbhubOnPostgres(upstream, name)];
    if (engine === 'sqlite') clauses[name] = [['sql'], await dbhubOnSqlite(upstream, name)];
  }
  return applicable(upstream, clauses);
};

/** It runs the text in a read-only transaction, which a `COMMIT` in that text ends. So only one statement is a read. */
export const postgres: Contract = (upstream) => {
  const send = (sql: string, signal: AbortSignal): Promise<CallToolResult> =>
    read(withErrorsAsAnswers(upstream), 'query', { sql }, signal);
  async function choose(call: Call): Promise<Reading | Asking> {
    const tokens = tokensIn(call);
    if (!tokens) return UNREAD;
    if (has(tokens.slice(0, 1), 'insert', 'update', 'delete', 'create', 'alter', 'drop', 'truncate'))
      throw new Refused('this server only reads');
    const query: Query = async (sql) => JSON.parse(textOf(await send(sql, call.signal))) as Record<string, unknown>[];
    return readUnless(await doubtAbout(query, tokens));
  }
  const query = byCall(choose, (choice) =>
    choice.reversibility === 'read' ? reading(send) : asking(upstream, 'query', choice),
  );
  return applicable(upstream, { query: [['sql'], query] });
};
