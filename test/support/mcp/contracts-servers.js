// The official servers, as their packages ship them, with takeback's contracts laid over their tools.
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { wrapTools } from '../../../dist/toolkits/mcp/tools.js';
import { startUpstream } from '../../../dist/toolkits/mcp/upstream.js';

export const commandOf = (name, ...args) => [
  process.execPath,
  createRequire(import.meta.url).resolve(`@modelcontextprotocol/server-${name}/dist/index.js`),
  ...args,
];

export async function start(command, cwd, env) {
  const upstream = await startUpstream({ command, cwd, env: { ...process.env, ...env } }, '0');
  onTestFinished(() => upstream.close());
  return upstream;
}

export const toolsOf = async (upstream) => (await wrapTools(upstream)).map(({ tool }) => tool);

/** Every tool that the server does not list as read-only. Each must have a verified undo. */
export async function writesOf(upstream) {
  const writes = (await wrapTools(upstream)).filter(({ listed }) => !listed.annotations.readOnlyHint);
  for (const { tool } of writes)
    expect(tool, tool.name).toMatchObject({ undo: expect.any(Function), verifyUndo: expect.any(Function) });
  return writes.map(({ tool }) => tool);
}

/** The server, but `answer(name, args, send)` stands between it and the contract. */
export const through = (upstream, answer) => ({
  ...upstream,
  call: (name, args, options) => answer(name, args, () => upstream.call(name, args, options)),
});

export const entity = (name, ...observations) => ({ name, entityType: 'company', observations });
export const relation = (from, to) => ({ from, to, relationType: 'supplies' });

/** A graph in which a relation waits for an entity that does not exist yet. */
export const GRAPH = [
  ...[entity('Acme', 'old', 'large'), entity('Globex', 'small')].map((each) => ({ type: 'entity', ...each })),
  ...[relation('Acme', 'Globex'), relation('Globex', 'Acme'), relation('Acme', 'Initech')].map((each) => ({
    type: 'relation',
    ...each,
  })),
]
  .map((line) => JSON.stringify(line))
  .join('\n');

export const memoryIn = (directory) => ({ MEMORY_FILE_PATH: join(directory, 'memory.jsonl') });

/** The lines of a memory file, whatever their order. */
export const unordered = (text) =>
  text
    .split('\n')
    .map((line) => JSON.stringify(JSON.parse(line), (key, value) => (key === 'observations' ? value.sort() : value)))
    .sort();
