// `takeback mcp` in front of a test server, with the official client in front of that.
import { fileURLToPath } from 'node:url';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { inject } from 'vitest';
import { BIN, Project } from '../cli/project.js';

export const NEWEST = { versionNegotiation: { mode: { pin: '2026-07-28' } } };
export const program = (name) => [process.execPath, fileURLToPath(new URL(name, import.meta.url))];
export const textOf = ({ content }) => content[0].text;

export const ANSWERS = {
  'roots/list': { roots: [{ uri: 'file:///work' }] },
  'sampling/createMessage': { model: 'm', role: 'assistant', content: { type: 'text', text: 'a summary' } },
  'elicitation/create': { action: 'accept', content: { name: 'Ana' } },
};
export const ANSWERS_ALL = { capabilities: { roots: { listChanged: true }, sampling: {}, elicitation: {} } };

/** Each write but `publish` runs with no approval. */
export function proxyProject() {
  const project = new Project({ address: inject('temporal').address, config: false });
  project.env.TAKEBACK_DATA_DIR = project.path('data');
  project.write(
    'takeback.config.mjs',
    `export default { tools: [], waivers: { test: ({ tool }) => tool !== 'publish' } };`,
  );
  return project;
}

export const flagsFor = (project) => ['--config', 'takeback.config.mjs', '--id', project.queue];

export async function clientOn(transport, options) {
  const client = new Client({ name: 'test', version: '1' }, options);
  if (options?.capabilities)
    for (const [method, answer] of Object.entries(ANSWERS)) client.setRequestHandler(method, () => answer);
  await client.connect(transport, { timeout: 120_000 });
  const call = (name, args = {}, more) => client.callTool({ name, arguments: args }, { timeout: 120_000, ...more });
  return { client, call };
}

export async function proxied(project, args, options) {
  const { directory: cwd, env } = project;
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [BIN, 'mcp', ...args],
    cwd,
    env,
    stderr: 'pipe',
  });
  const host = { stderr: '' };
  transport.stderr.on('data', (text) => (host.stderr += text));
  return Object.assign(host, await clientOn(transport, options));
}
