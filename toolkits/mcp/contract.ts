import type { CallToolResult, Client, Tool as UpstreamTool } from '@modelcontextprotocol/client';
import type { HookContext, Tool } from '../../contract/tool.js';

export type { CallToolResult, UpstreamTool };

/** A running MCP server that takeback wraps. */
export interface Upstream {
  info: { name: string; version: string };
  command: string[];
  cwd: string;
  /** The whole environment that it was started with. */
  env: Record<string, string>;
  tools: UpstreamTool[];
  /** Resolves with the server's answer as it is, also one with `isError`. */
  call(name: string, args: Record<string, unknown>, options?: { signal?: AbortSignal }): Promise<CallToolResult>;
  /** Stops the server, runs `work`, and holds back every request meanwhile. The next request starts it again. Absent for a remote server. */
  whileStopped?<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T>;
  /** @internal The connection, for a request that is not a tool call. */
  client?(): Promise<Client>;
}

/** `name` renames the tool, and `hidden` leaves it out. `upstream.call` still takes the server's own name. */
export type ToolContract = Partial<Tool> & { hidden?: boolean };

/** @internal A hook's context. A read that goes straight to the server has only a signal. */
export type Asking = Pick<HookContext, 'signal'> & Partial<Pick<HookContext, 'log'>>;

export type Overlay = ToolContract & {
  /** @internal A reason to refuse the call. Unlike a guard, it lets a read go straight to the server, with no saga. */
  screen?: (args: Record<string, unknown>, asking: Asking) => Promise<string | undefined> | undefined;
};

/**
 * Ordinary tool fields, laid over each of a server's tools by its name. The default `run` forwards the call and returns
 * the server's answer; on `isError` it throws, and the outcome is unknown unless `onError` or a check settles it.
 */
export type Contract = (upstream: Upstream) => Promise<Record<string, ToolContract>> | Record<string, ToolContract>;
