// What the server needs of the servers that it wraps.
import type { CallToolResult, Client, RequestOptions, Tool as McpTool } from '@modelcontextprotocol/client';
import type { Tool } from '../../../contract/tool.js';

export interface WrappedServer {
  /** Its name in the config. A server from the command line has none, and keeps its own names. */
  prefix?: string;
  upstream: {
    client(): Promise<Client>;
    call(name: string, args: Record<string, unknown>, options?: RequestOptions): Promise<CallToolResult>;
    onNotification?: (notification: { method: string; params?: Record<string, unknown> }) => void;
  };
  tools: {
    tool: Tool;
    listed: McpTool;
    plainRead: boolean;
    /** A reason why a plain read must not go straight to the server. */
    screen?: (args: Record<string, unknown>, signal?: AbortSignal) => Promise<string | undefined> | undefined;
    errorOf(saga: string, step: string): CallToolResult | undefined;
  }[];
}
