// What a contract can conclude from a server's list of tools, and from its answers.
import { messageOf, Refused, Unavailable } from '../../../contract/errors.js';
import { isObject } from '../../../contract/common/json.js';
import type { Tool } from '../../../contract/tool.js';
import type { CallToolResult, Upstream } from '../contract.js';

/** These servers have no idempotency keys, and go on with a request that was cancelled. */
export const WRITE_DEFAULTS = { reversibility: 'compensable', idempotency: 'none', settleWithin: '10s' } as const;

/** A tool's fields, and every argument that they were written for, also those inside a list. */
export type ToolRule = [takes: string[], fields: Partial<Tool>];

function argumentsIn(schema: unknown): string[] {
  if (!isObject(schema)) return [];
  const properties = Object.entries(isObject(schema.properties) ? schema.properties : {});
  const others = [schema.items, schema.anyOf].flat();
  return [...properties.flatMap(([name, inner]) => [name, ...argumentsIn(inner)]), ...others.flatMap(argumentsIn)];
}

/** A write with a new argument may do something new, so its rule no longer applies. */
export function applicable({ tools }: Upstream, rules: Record<string, ToolRule>): Record<string, Partial<Tool>> {
  return Object.fromEntries(
    Object.entries(rules).flatMap(([name, [takes, fields]]) => {
      const tool = tools.find((each) => each.name === name);
      return tool && argumentsIn(tool.inputSchema).every((each) => takes.includes(each)) ? [[name, fields]] : [];
    }),
  );
}

export const textOf = ({ content }: CallToolResult): string =>
  content.map((part) => (part.type === 'text' ? part.text : '')).join('');

export const answerOf = (text: string, structuredContent: Record<string, unknown>): CallToolResult => ({
  content: [{ type: 'text', text }],
  structuredContent,
});

/** For a server that reports a failed call as a JSON-RPC error. Such an error becomes an `isError` answer. */
export const withErrorsAsAnswers = (upstream: Upstream): Upstream => ({
  ...upstream,
  call: (name, args, options) =>
    upstream.call(name, args, options).catch((error: unknown): CallToolResult => {
      if (typeof (error as { code?: unknown }).code !== 'number') throw error;
      return { content: [{ type: 'text', text: messageOf(error) }], isError: true };
    }),
});

/** Calls a tool that changes nothing, so each failure is one in which nothing happened. */
export async function read(
  upstream: Upstream,
  name: string,
  args: Record<string, unknown>,
  signal?: AbortSignal,
): Promise<CallToolResult> {
  const answer = await upstream.call(name, args, { signal }).catch((error: unknown) => {
    throw new Unavailable(messageOf(error));
  });
  if (answer.isError) throw new Refused(textOf(answer));
  return answer;
}

/** An error can come after part of a write, so it is a refusal only if the state is shown to be unchanged. */
export async function write(
  upstream: Upstream,
  name: string,
  args: Record<string, unknown>,
  signal: AbortSignal,
  isUnchanged: () => Promise<boolean>,
): Promise<CallToolResult> {
  const answer = await upstream.call(name, args, { signal });
  if (!answer.isError) return answer;
  throw (await isUnchanged().catch(() => false)) ? new Refused(textOf(answer)) : new Error(textOf(answer));
}
