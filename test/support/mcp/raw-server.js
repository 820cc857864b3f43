// An MCP server of the 2025 revisions with no SDK, so that it can send what an SDK would not. It logs each message as it
// came. As a program it speaks stdio: `node raw-server.js LOG [MORE_TOOLS_AS_JSON]`.
import { appendFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

export const ID = '1917043659912705297';

export const object = (properties = {}) => ({ type: 'object', properties });
const READ = { readOnlyHint: true };
const PAGE = object({ id: { type: 'integer' }, title: { type: 'string' }, visibility: { default: 'public' } });
const ASK = object({ method: { type: 'string' }, params: { type: 'object' } });

const TOOLS = [
  {
    name: 'find',
    inputSchema: PAGE,
    outputSchema: { ...object({ id: {} }), additionalProperties: false },
    annotations: READ,
  },
  { name: 'update', inputSchema: PAGE },
  { name: 'publish', inputSchema: PAGE },
  { name: 'ask_read', inputSchema: ASK, annotations: READ },
  { name: 'ask_write', inputSchema: ASK },
  { name: 'slow_read', inputSchema: object(), annotations: READ },
  { name: 'slow_write', inputSchema: object() },
  { name: 'task', inputSchema: object(), execution: { taskSupport: 'required' } },
  { name: 'huge', inputSchema: object(), annotations: READ },
  { name: 'echo', inputSchema: object(), annotations: READ },
];

/** Returns the handler of one message. `send` takes a line of JSON for the client. */
export function rawServer(log, more = []) {
  const waiting = new Map();
  let asked = 0;
  return async (line, send, note = '') => {
    log(line);
    const { id, method, params, ...answer } = JSON.parse(line);
    const raw = (result) => send(`{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":${result}}`);
    const reply = (result) => raw(JSON.stringify(result));
    const text = (value) => reply({ content: [{ type: 'text', text: value }] });
    const fail = (message) => send(JSON.stringify({ jsonrpc: '2.0', id, error: { code: -32601, message } }));
    const ask = (request) =>
      new Promise((resolve) => {
        waiting.set(`ask-${++asked}`, resolve);
        send(JSON.stringify({ jsonrpc: '2.0', id: `ask-${asked}`, ...request }));
      });

    if (method === undefined) return waiting.get(id)(answer);
    if (method === 'notifications/cancelled') return waiting.get(params.requestId)?.();
    if (method === 'notifications/roots/list_changed') return void ask({ method: 'roots/list' });
    if (id === undefined) return;
    if (method === 'initialize') {
      const capabilities = { tools: {}, tasks: { cancel: {}, requests: { tools: { call: {} } } } };
      return reply({ protocolVersion: '2025-11-25', capabilities, serverInfo: { name: 'raw', version: '1' } });
    }
    if (method === 'tools/list') return reply({ tools: [...TOOLS, ...more] });
    if (method === 'tasks/result') return text(`the result of ${params.taskId}`);
    if (method !== 'tools/call') return fail('no such method');

    const { name, arguments: args, _meta, task } = params;
    if (name === 'find' || name === 'update') return raw(`{"content":[],"structuredContent":{"id":${ID}}}`);
    if (name === 'huge') return text('x'.repeat(70_000_000));
    if (name === 'echo') return text(note);
    if (name === 'task') return task ? reply({ task: { taskId: 't1', status: 'working' } }) : fail('needs a task');
    if (name.startsWith('ask_')) return text(JSON.stringify(await ask(args)));
    if (!name.startsWith('slow_')) return text(name);
    const progress = { progressToken: _meta.progressToken, progress: 1, total: 2 };
    send(JSON.stringify({ jsonrpc: '2.0', method: 'notifications/progress', params: progress }));
    await new Promise((resolve) => waiting.set(id, resolve));
    if (args.finishAnyway) text('finished');
  };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const [file, more = '[]'] = process.argv.slice(2);
  const handle = rawServer((line) => appendFileSync(file, `${line}\n`), JSON.parse(more));
  console.log('starting');
  createInterface({ input: process.stdin }).on('line', (line) => handle(line, console.log));
}
