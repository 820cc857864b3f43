// A wrapped server's tools and identity, with no saga.
import { mkdirSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { wrapTools } from '../../../dist/toolkits/mcp/tools.js';
import { mcpTarget } from '../../../dist/toolkits/shared/targets.js';
import { setUpMcp } from '../../../dist/apps/cli/mcp-setup.js';
import { buildCatalog } from '../../../dist/contract/catalog/catalog.js';
import { Project } from '../../support/cli/project.js';
import { start } from '../../support/mcp/contracts-servers.js';
import { program } from '../../support/mcp/proxied.js';

vi.setConfig({ testTimeout: 60_000 });

function newProject() {
  const project = new Project({ config: false });
  onTestFinished(() => project.remove());
  return project;
}

const startRaw = (project) => start([...program('raw-server.js'), project.path('log')], project.directory);

test('a contract renames and hides tools, and a name that the config has is left to it', async () => {
  const upstream = await startRaw(newProject());
  const contract = () => ({ update: { name: 'edit' }, publish: { alternative: 'update' }, huge: { hidden: true } });
  const wrapped = await wrapTools(upstream, 'wiki', contract, ['wiki_find']);
  const tools = Object.fromEntries(wrapped.map(({ listed, tool }) => [listed.name, tool]));
  expect(tools).toMatchObject({ update: { name: 'wiki.edit' }, publish: { alternative: 'wiki.edit' } });
  expect([tools.huge, tools.find.name]).toEqual([undefined, expect.stringMatching(/^wiki\.find_[\da-f]{8}$/)]);
  expect(buildCatalog({ tools: Object.values(tools) }).tools.get('wiki.edit').terms.timeout).toBe(600_000);
  await expect(wrapTools(upstream, undefined, () => ({ update: { name: 'a b' } }))).rejects.toThrow(/the name "a b"/);
});

test('whileStopped runs with the server gone, and a call made meanwhile waits and starts it again', async () => {
  const project = newProject();
  const upstream = await startRaw(project);
  const methods = () =>
    project
      .read('log')
      .match(/"initialize"|"tools\/call"/g)
      .join();
  const { transport } = await upstream.client();
  const stopping = upstream.whileStopped(async () => [transport.isRunning, methods()]);
  await upstream.call('update', {});
  expect(await stopping).toEqual([false, '"initialize"']);
  expect(methods()).toBe('"initialize","initialize","tools/call"');
});

test('a new folder, or `git init`, changes neither the target nor the saga', async () => {
  const project = newProject();
  vi.stubEnv('TAKEBACK_DATA_DIR', project.path('data'));
  const cwd = vi.spyOn(process, 'cwd').mockReturnValue(project.directory);
  onTestFinished(() => [vi.unstubAllEnvs(), cwd.mockRestore()]);
  const command = ['uv', 'run', 'x', '--root=./notes', 'shop.db', './v2/server.py', '--api-key', '/abc+def'];
  const identity = async () => [
    mcpTarget({ info: { name: 'x' }, command, cwd: project.directory }),
    (await setUpMcp({}, command)).id,
  ];
  const first = await identity();
  expect(first[0]).toBe(`mcp:x ${project.path('notes')} ${project.path('shop.db')}`);
  for (const folder of ['run', 'notes', '.git']) mkdirSync(project.path(folder));
  expect(await identity()).toEqual(first);
});
