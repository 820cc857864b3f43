// The official MCP client, on the built CLI.
import { fileURLToPath } from 'node:url';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { BIN } from '../cli/project.js';

export const example = (name) => fileURLToPath(new URL(`../../../examples/mcp/${name}`, import.meta.url));

/** `call` adds `told`, which is takeback's own part of a result. `errors` has whatever was not JSON-RPC. */
export async function connect(transport, options) {
  const client = new Client({ name: 'test', version: '1' }, options);
  const host = { client, errors: [], logs: [] };
  client.onerror = (error) => host.errors.push(error);
  client.setNotificationHandler('notifications/message', ({ params }) => void host.logs.push(params.data));
  await client.connect(transport, { timeout: 120_000 });
  host.call = async (name, args = {}, _meta) => {
    const result = await client.callTool({ name, arguments: args, _meta }, { timeout: 120_000 });
    return { ...result, told: JSON.parse(result.content.at(-1).text) };
  };
  return host;
}

export function launch(args, { cwd, env }, options) {
  return connect(
    new StdioClientTransport({ command: process.execPath, args: [BIN, 'mcp', ...args], cwd, env }),
    options,
  );
}
