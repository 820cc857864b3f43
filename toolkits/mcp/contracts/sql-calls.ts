// What the tools that take any SQL have in common.
import { Refused } from '../../../contract/errors.js';
import { clip, oneLine } from '../../../contract/text.js';
import type { HookContext } from '../../../contract/tool.js';
import type { CallToolResult, Upstream } from '../contract.js';
import type { Hooks } from './by-call.js';
import { has, sqlOf, type Token, tokensOf } from './sql-statement.js';

export type Call = HookContext<{ sql?: string }>;
export type Asking = { reversibility: 'irreversible'; why: string };
export type Reading = { reversibility: 'read' };

export const UNREAD: Asking = { reversibility: 'irreversible', why: 'it is not one plain statement' };
export const readUnless = (why?: string): Reading | Asking =>
  why ? { reversibility: 'irreversible', why } : { reversibility: 'read' };

export const tokensIn = ({ args }: Call): Token[] | undefined => tokensOf(args.sql ?? '');
export const spoken = ({ args }: Call): string => clip(oneLine(args.sql ?? ''), 150);

/** The server is sent the statement that was checked, which has no comments. */
export const reading = (send: (sql: string, signal: AbortSignal) => Promise<CallToolResult>): Hooks => ({
  run: (call) => send(sqlOf(tokensIn(call) ?? []), call.signal),
  describe: (call) => `Query the database: ${spoken(call)}`,
});

export const asking = (upstream: Upstream, name: string, { why }: Asking): Hooks => ({
  run: ({ args, signal }: Call) => upstream.call(name, args, { signal }),
  describe: (call) => `Run SQL that cannot be undone (${clip(oneLine(why), 150)}): ${spoken(call)}`,
  preview: ({ args }: Call) => args.sql,
});

/** Other calls share the server's connection, so they would end such a transaction or become part of it. */
export function mustOpenNoTransaction(statement: Token[]): void {
  if (has(statement.slice(0, 1), 'begin', 'start', 'savepoint'))
    throw new Refused('a transaction cannot span calls; send all its statements in one call');
}
