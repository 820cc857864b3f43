// Secrets that no tool declared, or that came under another name, on every surface that shows a saga.
import { pino } from 'pino';
import { defineTool, Refused, z } from 'takeback';
import { agentSession } from 'takeback/agents';
import { afterAll, beforeAll, expect, inject, onTestFinished, test, vi } from 'vitest';
import { startConsole } from '../../../dist/apps/console/index.js';
import { Project } from '../../support/cli/project.js';
import { example, launch } from '../../support/mcp/host.js';
import { open, unique, until } from '../../support/harness.js';
import { canary, leaks, rawRecords, textOf } from '../../support/secrets/search.js';

const { address } = inject('temporal');
// Its commands do not have the worker's environment.
const project = new Project({ address, config: false });
project.env.TAKEBACK_DATA_DIR = project.path('data');
const [logs, notices, sent] = [[], [], []];
const key = canary();

const tool = (name, shape, more) =>
  defineTool({
    name,
    input: z.object(shape),
    reversibility: 'irreversible',
    run({ args, log }) {
      log.info({ args }, `sending ${JSON.stringify(args)}`);
      sent.push(args);
      if (args.user === 'nobody') throw new Refused(`no login for ${JSON.stringify(args)}`);
    },
    ...more,
  });
const config = {
  tools: [
    tool('login', { user: z.string(), password: z.string() }),
    tool('card', { user: z.string(), number: z.string() }, { secrets: ['number'] }),
    tool('mail', { text: z.string() }),
    tool('mint', {}, { reversibility: 'read', run: () => ({ accessToken: canary() }) }),
  ],
  blobs: project.path('blobs'),
  allowUnencryptedSecrets: true,
  notify: { to: (notice) => void notices.push(notice), every: '200ms' },
};
let takeback, ops, handle, page;

beforeAll(async () => {
  vi.stubEnv('MY_API_KEY', key);
  const logger = pino({ level: 'debug' }, { write: (line) => logs.push(line) });
  ({ takeback, ops, handle } = await open(config, { logger }));
  page = await startConsole(takeback, ops, { port: 0, onError: console.error });
});
afterAll(async () => {
  vi.unstubAllEnvs();
  await page.close();
  await takeback.disconnect();
  await project.remove();
});

/** All that is shown of the saga, by surface. */
async function shown(saga) {
  const { id, status, agent, gates, endedAt } = await saga.ledger();
  await until(async () => (await takeback.list({ agent, status })).length > 0);
  if (gates.length > 0) await until(() => notices.some((notice) => notice.saga.id === id));
  const { rows, events } = await rawRecords(takeback.temporal, `WorkflowId = '${id}'`);
  const headers = { Authorization: `Bearer ${page.link.split('=')[1]}` };
  const commands = [
    ['show', id, '--attempts'],
    ['show', id, '--json'],
    ['list', '--agent', agent, '--json'],
    ['audit', '--saga', id, '--snapshots'],
  ];
  const runs = await Promise.all(commands.map((args) => project.run(args)));
  const surfaces = {
    ...Object.fromEntries(runs.map(({ stdout, stderr }, index) => [commands[index].join(' '), stdout + stderr])),
    console: await (await fetch(`${page.url}/api/saga?id=${id}`, { headers })).text(),
    temporal: [rows, events.map(({ userMetadata }) => userMetadata)],
  };
  for (const [name, surface] of Object.entries(surfaces)) expect(textOf(surface), name).toContain(id);
  const details = endedAt ? '' : await handle(id).query('__temporal_workflow_metadata');
  return { ...surfaces, details, logs, notices };
}

test("a plan's undeclared password, a returned token and an environment key are shown nowhere", async () => {
  const password = canary();
  const steps = [
    { id: 'mint', tool: 'mint' },
    { tool: 'mail', args: { text: { $join: [`key ${key}, token `, { $from: 'mint.accessToken' }] } } },
    { tool: 'login', args: { user: 'nobody', password } },
  ];
  const saga = await takeback.start({ goal: `Rotate ${key} and ${password}`, steps }, { agent: unique('bot') });
  const [mail] = (await saga.wait()).gates;
  expect(mail.args).toEqual({ text: 'key [redacted], token [redacted]' });
  await until(() => notices.some(({ gate }) => gate.code === mail.code));
  await ops.approve(saga.id, { gate: mail.code, by: 'Ana', reason: `checked ${key}` });

  const [login] = (await saga.wait()).gates;
  await until(() => notices.some(({ gate }) => gate.code === login.code));
  const atGate = await shown(saga);
  expect(leaks(atGate)).toEqual([]);
  expect(textOf(atGate.details)).toContain('`password`: ` "[redacted]" `');
  expect(notices.at(-1)).toMatchObject({
    saga: { goal: 'Rotate [redacted] and [redacted]' },
    message: expect.stringContaining('user nobody, password [redacted]'),
  });

  await ops.approve(saga.id, { gate: login.code, by: 'Ana' });
  expect((await saga.wait()).status).toBe('stuck');
  expect(sent).toEqual([{ text: expect.stringMatching(/^key CANARY\w+, token CANARY/) }, { user: 'nobody', password }]);
  expect(leaks(await shown(saga))).toEqual([]);
  expect(logs.join()).toContain('key [redacted], token [redacted]');
});

test('a secret under a wrong name is shown nowhere, and the other arguments still are', async () => {
  const live = await takeback.open(unique('chat'), { agent: unique('bot') });
  const agent = agentSession(live, config);
  onTestFinished(() => agent.stop());
  const replies = [
    await agent.call('login', { user: 'ana', pasword: canary() }),
    await agent.call('card', { user: 'ana', nubmer: canary() }),
    await agent.call('card', { user: 'ana', pan: canary() }),
    await agent.call('card', { usr: 'benjamin', number: canary() }),
    await agent.call('mail', { text: key, cc: 1 }),
  ];
  expect(replies.map(({ status }) => status).slice(0, 4)).toEqual(Array(4).fill('stopped'));
  const surfaces = await shown(live);
  expect(leaks([replies, surfaces])).toEqual([]);
  expect(surfaces.console).toContain('"usr":"benjamin"');
});

test('a plan that is refused shows no secret in its goal or faults', async () => {
  const [password, number] = [canary(), canary()];
  const steps = [
    { tool: 'login', args: { user: 7, password: [password] } },
    { tool: 'card', args: { user: 'ana', numbr: number } },
  ];
  const saga = await takeback.start({ goal: `${key} ${password} ${number}`, steps }, { agent: unique('bot') });
  expect((await saga.wait()).status).toBe('invalid');
  expect(leaks(await shown(saga))).toEqual([]);
});

test("a wrapped server's reads, resources and prompts show no credential", { timeout: 180_000 }, async () => {
  // The example server's one resource holds this.
  const env = { ...project.env, NOTES_SECRET: 'plain text.', NOTES_TOKEN: key };
  const server = [process.execPath, example('notes-server.js'), project.directory];
  project.write('a.txt', `token ${key}`);
  const { client } = await launch(['--', ...server], { cwd: project.directory, env });
  onTestFinished(() => client.close());
  const read = await client.callTool({ name: 'read_note', arguments: { id: 'a' } });
  expect(read.structuredContent).toEqual({ text: 'token [redacted]' });
  expect((await client.readResource({ uri: 'notes://about' })).contents[0].text).toBe('Notes are [redacted]');
  const { messages } = await client.getPrompt({ name: 'tidy', arguments: { id: key } });
  expect(messages[0].content.text).toBe('Tidy the note [redacted].');
});
