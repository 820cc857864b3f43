// A server with the habits that make a folder hard to restore. It reads notes.txt once, and keeps its databases open.
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import Database from 'better-sqlite3';
import { z } from 'zod';

const at = (path) => join(process.argv[2], path);
let notes = fs.existsSync(at('notes.txt')) ? fs.readFileSync(at('notes.txt'), 'utf8') : '';
const databases = new Map();

function database(path) {
  fs.mkdirSync(dirname(at(path)), { recursive: true });
  if (!databases.has(path)) databases.set(path, new Database(at(path)));
  return databases.get(path);
}

const save = (text) => fs.writeFileSync(at('notes.txt'), (notes += text));

const TOOLS = {
  read_notes: () => notes,
  read_pid: () => process.pid,
  read_rows: ({ path, text }) => database(path).prepare(text).raw().all(),
  append_now: ({ text }) => save(text),
  append_later: ({ text }) => void sleep(150).then(() => save(text)),
  append_and_fail({ text }) {
    save(text);
    throw new Error('the index is full');
  },
  async append_and_hang({ text }) {
    save(text);
    for (;;) await sleep(200).then(() => save('.'));
  },
  append_and_index_at_exit({ text }) {
    save(text);
    process.on('exit', () => fs.writeFileSync(at('index.txt'), text));
  },
  append_elsewhere: ({ text }) => fs.appendFileSync(at('../elsewhere.txt'), text),
  sql: ({ path, text }) => void database(path).exec(text),
  sql_and_note: ({ path, text }) => (database(path).exec(text), save(text)),
  remove: ({ path }) => fs.rmSync(at(path), { recursive: true }),
  overwrite: ({ path, text }) => fs.writeFileSync(at(path), text),
  publish: ({ text }) => fs.writeFileSync(at('published.txt'), text),
};

process.stdin.on('end', () => process.exit());
serveStdio(() => {
  const server = new McpServer({ name: 'folder', version: '1.0.0' });
  const inputSchema = z.object({ path: z.string().optional(), text: z.string().optional() });
  for (const [name, run] of Object.entries(TOOLS))
    server.registerTool(
      name,
      { inputSchema, annotations: { readOnlyHint: name.startsWith('read_') } },
      async (args) => ({
        content: [{ type: 'text', text: JSON.stringify((await run(args)) ?? null) }],
      }),
    );
  return server;
});
