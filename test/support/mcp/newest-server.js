// An MCP server that speaks only the revision of July 2026. As a program it speaks stdio.
import { fileURLToPath } from 'node:url';
import { inputRequired, McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';

export function newestServer() {
  const server = new McpServer({ name: 'newest', version: '1' });
  server.registerTool('greet', { annotations: { readOnlyHint: true } }, ({ mcpReq }) => {
    const name = mcpReq.inputResponses?.who?.content.name;
    if (name) return { content: [{ type: 'text', text: `Hello, ${name}` }] };
    const requestedSchema = { type: 'object', properties: { name: { type: 'string' } } };
    return inputRequired({ inputRequests: { who: inputRequired.elicit({ message: 'Who?', requestedSchema }) } });
  });
  return server;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) serveStdio(newestServer, { legacy: 'reject' });
