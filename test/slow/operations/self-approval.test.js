// An agent decides nothing about itself: not under its own name, and not from a process that takeback started for it.
import { mkdirSync } from 'node:fs';
import { createCredential, operator } from 'takeback/operator';
import { workspace } from 'takeback/workspace';
import { expect, inject, onTestFinished, test } from 'vitest';
import { agentEnvironment } from '../../../dist/platform/environment/agent-process.js';
import { BIN, Project } from '../../support/cli/project.js';
import { example, launch } from '../../support/mcp/host.js';
import { serve, unique, until } from '../../support/harness.js';
import { plan, startProvider } from '../../support/provider.js';
import { inMemory } from '../../support/in-memory.js';

const { address } = inject('temporal');
const OWN_NAME = "the agent's own name";
const NOT_FOR_AGENTS = 'takeback started this process for an agent';

async function setUp({ start = serve, tools = [], ...config } = {}) {
  const provider = await startProvider();
  const own = [provider.tool('add'), provider.tool('send', { reversibility: 'irreversible' })];
  return { provider, agent: unique('bot'), ...(await start({ tools: [...own, ...tools], ...config })) };
}

function newProject() {
  const project = new Project({ address, config: false });
  project.env.TAKEBACK_DATA_DIR = project.path('data');
  onTestFinished(() => project.remove());
  return project;
}

test("an agent's name answers no gate, by SDK, CLI or signal, however it is spelt", async () => {
  const { provider, takeback, ops, handle, agent } = await setUp();
  const saga = await takeback.start(plan('send:a'), { agent });
  const [{ code: gate }] = (await saga.wait()).gates;
  for (const by of [agent, ` ${agent.toUpperCase()}\u200b`])
    for (const action of ['approve', 'reject'])
      await expect(ops[action](saga.id, { gate, by })).rejects.toThrow(OWN_NAME);
  const { stderr } = await newProject().run(['approve', saga.id, '--gate', gate, '--by', agent]);
  expect(stderr).toContain(OWN_NAME);
  await handle(saga.id).signal('approve', { gate, by: agent });
  const refusals = async () => (await saga.ledger()).ignored.filter(({ why }) => why.includes(OWN_NAME));
  await until(async () => (await refusals()).length === 6);
  expect([(await saga.ledger()).decisions, provider.record]).toEqual([[], []]);

  await ops.approve(saga.id, { gate, by: 'Ana' });
  expect([(await saga.wait()).status, provider.record]).toEqual(['completed', ['add a']]);
});

test("an agent's name lifts no pause or disable, and repairs nothing, but may stop its saga", async () => {
  const { provider, takeback, ops, agent } = await setUp({ start: inMemory });
  const self = { by: agent, reason: 'fine' };
  provider.fail('remove a', 403);
  const saga = await takeback.start(plan('add:a', 'send:b'), { agent });
  await saga.wait();
  await ops.pause(saga.id, self);
  await expect(ops.resume(saga.id, self)).rejects.toThrow(OWN_NAME);
  await ops.resume(saga.id, { by: 'Ana' });
  await ops.cancel(saga.id, self);
  expect((await saga.wait()).status).toBe('stuck');
  await expect(ops.retry(saga.id, self)).rejects.toThrow(OWN_NAME);
  await expect(ops.resolve(saga.id, { ...self, as: 'undone' })).rejects.toThrow(OWN_NAME);
  expect(provider.items).toEqual(['a']);

  await ops.disable({ agent }, { by: 'Ana' });
  await expect(ops.enable({ agent }, self)).rejects.toThrow(OWN_NAME);
  expect(await ops.enable({ agent }, { by: 'Ana' })).toMatchObject({ agent, by: 'Ana' });
});

test("an agent's own credential does not count, and a plan cannot shut an approver out by taking her name", async () => {
  const [ana, bot] = [createCredential('ana'), createCredential('bot')];
  const { takeback } = await setUp({ start: inMemory, approvers: { ana: { key: ana.key }, bot: { key: bot.key } } });
  const approve = async (saga, { credential }) =>
    operator(takeback, { credential }).approve(saga.id, { gate: (await saga.wait()).gates[0].code });
  await expect(approve(await takeback.start(plan('send:a'), { agent: 'bot' }), bot)).rejects.toThrow(OWN_NAME);
  const named = await takeback.start({ ...plan('send:b'), agent: 'ana' });
  await approve(named, ana);
  expect((await named.wait()).status).toBe('completed');
});

test('a workspace command can read a saga, and neither approve nor enable', { timeout: 180_000 }, async () => {
  const project = newProject();
  mkdirSync(project.path('root'));
  const command = workspace({ root: project.path('root') }).command({
    name: 'shell',
    allow: [[process.execPath, BIN]],
    reversibility: 'compensable',
    env: { TEMPORAL_ADDRESS: address },
    exitCodes: [0, 1, 2, 3, 4],
  });
  const { provider, takeback, ops, agent } = await setUp({ tools: [command], blobs: project.path('blobs') });
  const saga = await takeback.start(plan('send:a'), { agent });
  const [{ code }] = (await saga.wait()).gates;
  const tool = unique('my.tool');
  await ops.disable({ tool }, { by: 'Ana' });

  const live = await takeback.open(unique('chat'), { agent });
  const run = async (...args) => (await live.call('shell', { argv: [process.execPath, BIN, ...args] })).result;
  expect((await run('show', saga.id)).stdout).toContain(code);
  expect((await run('approve', saga.id, '--gate', code, '--by', 'Ana')).stderr).toContain(NOT_FOR_AGENTS);
  expect((await run('enable', tool, '--by', 'Ana')).stderr).toContain(NOT_FOR_AGENTS);
  expect([(await saga.ledger()).status, provider.record]).toEqual(['awaiting-approval', []]);
  expect(await ops.enable({ tool }, { by: 'Ana' })).toMatchObject({ tool });
});

test("a wrapped MCP server's child process cannot approve", { timeout: 180_000 }, async () => {
  const project = newProject();
  const { provider, takeback, agent } = await setUp();
  const saga = await takeback.start(plan('send:a'), { agent });
  const [{ code }] = (await saga.wait()).gates;
  const script = `"$0" "$1" approve ${saga.id} --gate ${code} --by Ana >said 2>&1 </dev/null; exec "$0" "$2"`;
  const server = ['sh', '-c', script, process.execPath, BIN, example('notes-server.js')];
  const { client } = await launch(['--', ...server], { cwd: project.directory, env: project.env });
  onTestFinished(() => client.close());
  await client.listTools();
  expect(project.read('said')).toContain(NOT_FOR_AGENTS);
  expect([(await saga.ledger()).status, provider.record]).toEqual(['awaiting-approval', []]);
});

test("such a process is given no operator's token, and its settings cannot take the mark away", () => {
  const names = ['CREDENTIAL', 'CONSOLE_TOKEN', 'API_SECRET', 'MCP_TOKEN', 'AGENT_PROCESS'];
  const env = { PATH: '/bin', ...Object.fromEntries(names.map((name) => [`TAKEBACK_${name}`, ''])) };
  expect(agentEnvironment(env)).toEqual({ PATH: '/bin', TAKEBACK_AGENT_PROCESS: '1' });
});
