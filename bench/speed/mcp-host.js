// Launches real MCP servers as an agent's host does, bare or behind `takeback mcp` with its default settings.
import { strict as assert } from 'node:assert';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { isRunning, readOwner } from '../../dist/platform/server/lease.js';

const BIN = fileURLToPath(new URL('../../dist/apps/cli/main.js', import.meta.url));
const scriptOf = (name) => fileURLToPath(import.meta.resolve(`@modelcontextprotocol/server-${name}/dist/index.js`));

/** `write` gives a call that stores `text`, and `file` is where the text must then be. */
const SERVERS = {
  filesystem: (files) => ({
    args: [scriptOf('filesystem'), files],
    file: join(files, 'note.txt'),
    write: (text) => ({ name: 'write_file', arguments: { path: join(files, 'note.txt'), content: text } }),
  }),
  memory: (files) => ({
    args: [scriptOf('memory')],
    env: { MEMORY_FILE_PATH: join(files, 'memory.jsonl') },
    file: join(files, 'memory.jsonl'),
    write: (text) => ({
      name: 'create_entities',
      arguments: { entities: [{ name: text, entityType: 'note', observations: ['written by the benchmark'] }] },
    }),
  }),
};

/** A new folder, with `files` for the server and `data` for takeback. */
export function mcpPlace(parent) {
  const cwd = realpathSync(mkdtempSync(join(parent, 'mcp-')));
  const place = { cwd, files: join(cwd, 'files'), data: join(cwd, 'data') };
  mkdirSync(place.files);
  return place;
}

/** Resolves after the handshake and the list of tools. `write` makes one write, checks it, and resolves to its time. */
export async function launchMcp(name, { cwd, files, data }, { wrapped }) {
  const server = SERVERS[name](files);
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: wrapped ? [BIN, 'mcp', '--', process.execPath, ...server.args] : server.args,
    cwd,
    env: { ...process.env, ...server.env, TAKEBACK_DATA_DIR: data },
    stderr: 'ignore',
  });
  const client = new Client({ name: 'bench', version: '1.0.0' });
  await client.connect(transport);
  await client.listTools();

  async function write() {
    const text = `note ${performance.now()}`;
    const start = performance.now();
    const result = await client.callTool(server.write(text));
    const time = performance.now() - start;
    assert.ok(!result.isError, JSON.stringify(result));
    if (wrapped) assert.equal(result._meta.takeback.status, 'done', JSON.stringify(result));
    assert.ok(readFileSync(server.file, 'utf8').includes(text));
    return time;
  }
  return { pid: transport.pid, write, close: () => client.close() };
}

/** The embedded server lingers for a next command. This ends it. */
export async function stopEmbedded({ data }) {
  const { owner } = readOwner(join(data, '.takeback'));
  if (owner && isRunning(owner.pid)) process.kill(owner.pid);
  while (owner?.serverPid && isRunning(owner.serverPid)) await sleep(50);
}
