// One of DBHub's `execute_sql` tools. It runs several statements as one transaction.
import { Refused } from '../../../../contract/errors.js';
import type { CallToolResult, Upstream } from '../../contract.js';
import type { Query } from './postgres-catalog.js';
import { read, textOf } from '../server.js';

type Row = Record<string, unknown>;
type Outcome = { rows: Row[]; count: number };
/** Releases for Node 20 give one outcome for all statements, and later ones give one for each. */
type Answer = { data: Outcome & { statements?: Outcome[] } };

const READ_ONLY = 'SET TRANSACTION READ ONLY';

const parsed = (answer: CallToolResult): Answer => JSON.parse(textOf(answer)) as Answer;

/** The rows of the last statement. Those before it must return none. */
export function rowsIn(answer: CallToolResult): Row[] {
  const { data } = parsed(answer);
  return (data.statements?.at(-1) ?? data).rows;
}

/** The answer as it would be to `sql` alone, which was the last statement. */
export function answerTo(sql: string, answer: CallToolResult, rows = rowsIn(answer)): CallToolResult {
  const whole = parsed(answer);
  const last = whole.data.statements?.at(-1);
  const data = { ...whole.data, ...(last ? { statements: [{ ...last, sql, rows }] } : { rows }) };
  const text = JSON.stringify({ ...whole, data }, null, 2);
  return { ...answer, content: [{ ...answer.content[0], type: 'text', text }] };
}

export class SqlTool {
  constructor(
    private readonly upstream: Upstream,
    readonly name: string,
  ) {}

  /** Resolves with the server's answer, also one with `isError`. */
  send(statements: string[], signal: AbortSignal): Promise<CallToolResult> {
    return this.upstream.call(this.name, { sql: statements.join(';\n') }, { signal });
  }

  /** PostgreSQL itself keeps the statement from writing. */
  read(sql: string, signal: AbortSignal): Promise<CallToolResult> {
    return read(this.upstream, this.name, { sql: `${READ_ONLY};\n${sql}` }, signal).catch((error: unknown) => {
      throw error instanceof Refused ? new Refused(reasonIn(error.message)) : error;
    });
  }

  query(signal: AbortSignal): Query {
    return async (sql) => rowsIn(await this.read(sql, signal));
  }
}

/** The database's message in the text of an error answer. */
export function reasonIn(text: string): string {
  try {
    return (JSON.parse(text) as { error?: string }).error ?? text;
  } catch {
    return text;
  }
}
