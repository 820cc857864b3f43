// What the server needs of the servers that it wraps.
import type { CallToolResult, Client, Tool as McpTool } from '@modelcontextprotocol/client';
import type { Requester } from '../../platform/mcp/requester.js';
import type { Tool } from '../../contract/tool.js';

export interface WrappedServer {
  /** Its name in the config. A server from the command line has none, and keeps its own names. */
  prefix?: string;
  upstream: {
    client(): Promise<Client>;
    /** For a request that is safe to send twice. */
    read<T>(request: (client: Client) => Promise<T>): Promise<T>;
    call(
      name: string,
      args: Record<string, unknown>,
      options?: { signal?: AbortSignal; requester?: Requester },
    ): Promise<CallToolResult>;
    subscriptions: Set<string>;
    onNotification?: (notification: { method: string; params?: Record<string, unknown> }) => void;
  };
  tools: {
    tool: Tool;
    listed: McpTool;
    plainRead: boolean;
    /** A reason why a plain read must not go straight to the server. */
    screen?: (
      args: Record<string, unknown>,
      asking: { signal: AbortSignal },
    ) => Promise<string | undefined> | undefined;
    requesters: { add(requester: Requester, args: unknown): () => void };
    errorOf(saga: string, step: string): CallToolResult | undefined;
  }[];
}
