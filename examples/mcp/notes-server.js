// An ordinary MCP server that knows nothing of takeback. It keeps notes in the folder that it is given.
import { appendFileSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { z } from 'zod';

const folder = process.argv[2] ?? 'notes';
mkdirSync(folder, { recursive: true });

const id = z.string().regex(/^\w+$/);
const path = (name) => join(folder, `${name}.txt`);
const read = (name) => (existsSync(path(name)) ? readFileSync(path(name), 'utf8') : null);
const answer = (data) => ({ content: [{ type: 'text', text: JSON.stringify(data) }], structuredContent: data });

serveStdio(() => {
  const server = new McpServer({ name: 'notes', version: '1.0.0' });
  server.registerTool(
    'read_note',
    {
      description: 'Read a note.',
      inputSchema: z.object({ id }),
      outputSchema: z.object({ text: z.string().nullable() }),
      annotations: { readOnlyHint: true },
    },
    ({ id }) => answer({ text: read(id) }),
  );
  server.registerTool(
    'write_note',
    {
      description: 'Write a note. A text of null deletes it.',
      inputSchema: z.object({ id, text: z.string().nullable() }),
    },
    ({ id, text }) => {
      if (text === null) rmSync(path(id), { force: true });
      else writeFileSync(path(id), text);
      return answer({ id });
    },
  );
  server.registerTool(
    'publish_note',
    {
      description: 'Append a note to the public log.',
      inputSchema: z.object({ id }),
      outputSchema: z.object({ published: z.string() }),
    },
    ({ id }) => {
      if (read(id) === null) return { isError: true, content: [{ type: 'text', text: `There is no note ${id}.` }] };
      appendFileSync(join(folder, 'public.log'), `${read(id)}\n`);
      return answer({ published: id });
    },
  );
  server.registerResource('about', 'notes://about', {}, ({ href }) => ({
    contents: [{ uri: href, text: 'Notes are plain text.' }],
  }));
  server.registerPrompt('tidy', { argsSchema: z.object({ id }) }, ({ id }) => ({
    messages: [{ role: 'user', content: { type: 'text', text: `Tidy the note ${id}.` } }],
  }));
  return server;
});
