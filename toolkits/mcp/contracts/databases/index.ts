// The contracts of @bytebase/dbhub and @modelcontextprotocol/server-postgres, whose tools take any SQL.
import { Refused } from '../../../../contract/errors.js';
import type { Tool } from '../../../../contract/tool.js';
import type { CallToolResult, Contract, Upstream } from '../../contract.js';
import { dbhubOnSqlite } from './dbhub-sqlite.js';
import { answerTo, SqlTool } from './dbhub-tool.js';
import { rowWrite, undoableTable } from './dbhub-write.js';
import { whyNotReadOnly, type Query, type Table } from './postgres-catalog.js';
import { applicable, type ToolRule, read, textOf, withErrorsAsAnswers } from '../server.js';
import { mustOpenNoTransaction, NOT_PARSED, sqlTool } from './sql-tool.js';
import { has, writeIn } from './sql-statement.js';

function dbhubOnPostgres(upstream: Upstream, name: string): Partial<Tool> {
  const tool = new SqlTool(upstream, name);
  return sqlTool<{ table: Table }>(upstream, name, {
    async classify(statement, { signal }) {
      if (!statement) return NOT_PARSED;
      mustOpenNoTransaction(statement);
      const [query, write] = [tool.query(signal), writeIn(statement)];
      if (!write) return whyNotReadOnly(query, statement);
      const table = await undoableTable(query, statement, write);
      return typeof table === 'string' ? table : { table };
    },
    read: async (sql, signal) => answerTo(sql, await tool.read(sql, signal)),
    undoable: ({ table }) => rowWrite(tool, table),
  });
}

/** Only the end of a tool's description says which kind of database it is for. A user's own text comes before it. */
const ENGINE = /Execute SQL queries on the (?:'[^']*' )?(postgres|sqlite) database(?: \(limited to [^)]*\))?$/;

/** There is one tool for each database. One that is read-only says so itself. */
export const dbhub: Contract = async (upstream) => {
  const rules: Record<string, ToolRule> = {};
  for (const { name, description = '' } of upstream.tools) {
    const engine = /^execute_sql(_|$)/.test(name) ? ENGINE.exec(description)?.[1] : undefined;
    if (engine === 'postgres') rules[name] = [['sql'], dbhubOnPostgres(upstream, name)];
    if (engine === 'sqlite') rules[name] = [['sql'], await dbhubOnSqlite(upstream, name)];
  }
  return applicable(upstream, rules);
};

/** It runs the text in a read-only transaction, which a `COMMIT` in that text ends. So only one statement is a read. */
export const postgres: Contract = (upstream) => {
  const send = (sql: string, signal: AbortSignal): Promise<CallToolResult> =>
    read(withErrorsAsAnswers(upstream), 'query', { sql }, signal);
  const query = sqlTool(upstream, 'query', {
    async classify(statement, { signal }) {
      if (!statement) return NOT_PARSED;
      if (has(statement.slice(0, 1), 'insert', 'update', 'delete', 'create', 'alter', 'drop', 'truncate'))
        throw new Refused('this server only reads');
      const rowsOf: Query = async (sql) => JSON.parse(textOf(await send(sql, signal))) as Record<string, unknown>[];
      return whyNotReadOnly(rowsOf, statement);
    },
    read: send,
  });
  return applicable(upstream, { query: [['sql'], query] });
};
