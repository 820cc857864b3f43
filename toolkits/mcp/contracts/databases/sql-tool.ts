// A tool that takes any SQL. Each call is classified as a read, an undoable write, or a write that needs approval.
import { Refused } from '../../../../contract/errors.js';
import { clip, oneLine } from '../../../../contract/common/text.js';
import type { HookContext, Tool } from '../../../../contract/tool.js';
import type { CallToolResult, Upstream } from '../../contract.js';
import { byCall, type Hooks } from '../by-call.js';
import { has, sqlOf, type Token, tokensOf } from './sql-statement.js';

export type Call = HookContext<{ sql?: string }>;
type Choice<Write> =
  | { reversibility: 'read' }
  | { reversibility: 'irreversible'; why: string }
  | ({ reversibility: 'compensable' } & Write);

interface SqlEngine<Write> {
  /**
   * Returns nothing for a read, the reason if the call needs approval, or what `undoable` needs to know about the
   * write. `statement` is absent unless the text is certainly one statement.
   */
  classify: (statement: Token[] | undefined, call: Call) => Promise<Write | string | undefined>;
  read: (sql: string, signal: AbortSignal) => Promise<CallToolResult>;
  undoable?: (write: Write) => Hooks;
  /** Sends a call that has been approved. The default forwards it. */
  runApproved?: Tool['run'];
}

export const NOT_PARSED = 'it is not one plain statement';

export const displaySql = ({ args }: Call): string => clip(oneLine(args.sql ?? ''), 150);

export function sqlTool<Write extends object>(
  upstream: Upstream,
  name: string,
  engine: SqlEngine<Write>,
): Partial<Tool> {
  const statementIn = ({ args }: Call): Token[] | undefined => tokensOf(args.sql ?? '');

  async function choose(call: Call): Promise<Choice<Write>> {
    const found = await engine.classify(statementIn(call), call);
    if (!found) return { reversibility: 'read' };
    if (typeof found === 'string') return { reversibility: 'irreversible', why: found };
    return { reversibility: 'compensable', ...found };
  }

  return byCall(choose, (choice): Hooks => {
    if (choice.reversibility === 'read')
      return {
        // The server is sent the statement that was checked, which has no comments.
        run: (call) => engine.read(sqlOf(statementIn(call) ?? []), call.signal),
        describe: (call) => `Query the database: ${displaySql(call)}`,
      };
    if (choice.reversibility === 'irreversible')
      return {
        run: engine.runApproved ?? (({ args, signal }: Call) => upstream.call(name, args, { signal })),
        describe: (call) => `Run SQL that cannot be undone (${clip(oneLine(choice.why), 150)}): ${displaySql(call)}`,
        preview: ({ args }: Call) => args.sql,
      };
    if (!engine.undoable) throw new Error('this server has no undoable writes');
    return engine.undoable(choice);
  });
}

/** Other calls share the server's connection, so they would end such a transaction or become part of it. */
export function mustOpenNoTransaction(statement: Token[]): void {
  if (has(statement.slice(0, 1), 'begin', 'start', 'savepoint'))
    throw new Refused('a transaction cannot span calls; send all its statements in one call');
}
