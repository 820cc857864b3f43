import { mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { files } from 'takeback/files';
import { expect, inject, onTestFinished, test } from 'vitest';
import { Project } from '../../support/cli/project.js';
import { example, launch } from '../../support/mcp/host.js';
import { open, serve, states, unique } from '../../support/harness.js';
import { plan, startProvider } from '../../support/provider.js';
import { inMemory } from '../../support/in-memory.js';

const BOT = { agent: 'bot' };
const PAST = '2001-01-01T00:00:00Z';
const resources = ({ args }) => [`item:${args.name}`];

/** The worker reads the grant at each call, so a test makes time run out by moving `expires`. */
const lasting = (rest) => ({ tools: ['*'], expires: '2999-01-01T00:00:00Z', ...rest });

test('a plan with one step out of scope runs none, whatever agent its text names', async () => {
  const provider = await startProvider();
  const scopes = { bot: { tools: ['add'] }, admin: { tools: ['*'] } };
  const { takeback } = await inMemory({ tools: [provider.tool('add'), provider.tool('other')], scopes });
  for (const [identity, fault] of [
    [BOT, { path: 'steps[1]', message: expect.stringContaining('"bot" may not use other') }],
    [{}, { path: '', message: expect.stringContaining('the host named no agent') }],
  ]) {
    const saga = await takeback.start({ ...plan('add:a', 'other:b'), agent: 'admin' }, identity);
    expect(await saga.wait()).toMatchObject({ status: 'invalid', faults: [fault] });
  }
  expect(provider.requests).toEqual([]);
});

test('a resource that comes from a result is refused before its snapshot is read, and the plan unwinds', async () => {
  const provider = await startProvider();
  const read = [];
  const tools = [
    provider.tool('add', { resources }),
    provider.tool('edit', { resources, snapshot: () => read.push(1) }),
  ];
  const { takeback } = await inMemory({ tools, scopes: { bot: { tools: ['*'], resources: ['item:a'] } } });
  const steps = [...plan('add:a').steps, { tool: 'edit', args: { name: { $from: 'a.id' } } }];
  const ledger = await (await takeback.start({ steps }, BOT)).wait();
  expect(states(ledger)).toEqual(['undone', 'failed']);
  expect(ledger.reason).toContain('may not use edit on "item:item-1"');
  expect([provider.record, read]).toEqual([['add a', 'remove a'], []]);
});

test('a scope that expires at a gate outlasts no approval, and blocks no undo', async () => {
  const provider = await startProvider();
  const bot = lasting();
  const tools = [provider.tool('add'), provider.tool('send', { reversibility: 'irreversible' })];
  const { takeback, ops } = await inMemory({ tools, scopes: { bot } });
  const saga = await takeback.start(plan('add:a', 'send:b'), BOT);
  const [{ code }] = (await saga.wait()).gates;
  bot.expires = PAST;
  await ops.approve(saga.id, { gate: code, by: 'Ana' });
  expect(await saga.wait()).toMatchObject({ status: 'undone', reason: expect.stringContaining('renew its scope') });
  expect(provider.record).toEqual(['add a', 'remove a']);
});

test('a scope that expires after the call was prepared stops it from being sent', async () => {
  const provider = await startProvider();
  const bot = lasting();
  const describe = async () => ((bot.expires = PAST), 'Add');
  const { takeback } = await inMemory({ tools: [provider.tool('add', { describe })], scopes: { bot } });
  const { steps } = await (await takeback.start(plan('add:a'), BOT)).wait();
  expect(steps).toMatchObject([{ state: 'failed', attempts: [{ outcome: 'not-sent', cause: 'barred' }] }]);
  expect(provider.requests).toEqual([]);
});

test.each([
  ['a lookup settles it', true, { status: 'completed', remaining: [] }],
  ['without one it stays unknown', false, { stuck: { cause: 'unknown-outcome' }, remaining: [{ certain: false }] }],
])('an unanswered call is not resent once the scope has expired: %s', async (_name, canLook, expected) => {
  const provider = await startProvider();
  const bot = lasting();
  provider.fail('add a', (commit) => (commit(), (bot.expires = PAST), 'lose'));
  const tools = [provider.tool('add', canLook ? { lookup: provider.lookup } : {})];
  const { takeback } = await inMemory({ tools, scopes: { bot } });
  expect(await (await takeback.start(plan('add:a'), BOT)).wait()).toMatchObject(expected);
  expect(provider.requests).toHaveLength(1);
  expect(provider.items).toEqual(['a']);
});

test("a plan that named itself before there were scopes gains nothing from that name's", async () => {
  const provider = await startProvider();
  const tools = [provider.tool('add'), provider.tool('send', { reversibility: 'irreversible' })];
  const before = await open({ tools });
  const saga = await before.takeback.start({ ...plan('add:a', 'send:b'), agent: 'admin' });
  const [{ code }] = (await saga.wait()).gates;
  await before.takeback.disconnect();

  const { takeback, ops } = await serve({ tools, taskQueue: before.taskQueue, scopes: { admin: { tools: ['*'] } } });
  await ops.approve(saga.id, { gate: code, by: 'Ana' });
  expect((await takeback.get(saga.id).wait()).reason).toContain('the host named no agent');
  expect(provider.record).toEqual(['add a', 'remove a']);
});

test('a live saga stays in its folder, also by way of ".." or a link, and can undo after its scope has ended', async () => {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'takeback-scopes-')));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const name of ['own', 'other']) mkdirSync(join(root, name));
  symlinkSync(join(root, 'other'), join(root, 'own', 'door'));
  const bot = lasting({ resources: [`file:${root}/own`] });
  const { takeback } = await inMemory({ tools: files({ root }), scopes: { bot } });
  const live = await takeback.open(unique('live'), BOT);
  const write = (path) => live.call('files.write', { path, content: 'x' });

  expect(await write('own/a')).toMatchObject({ state: 'confirmed' });
  for (const path of ['other/a', 'own/../other/a', 'own/door/a'])
    expect(await write(path)).toMatchObject({ state: 'failed', message: expect.stringContaining('out of scope') });
  expect(await live.check('files.read', { path: 'other/a' })).toMatchObject({ allowed: false });
  expect(readdirSync(join(root, 'other'))).toEqual([]);

  bot.expires = PAST;
  expect((await write('own/b')).reason).toContain('renew its scope');
  expect((await live.undo()).undone).toHaveLength(1);
  expect(readdirSync(join(root, 'own'))).toEqual(['door']);
});

test(
  "a wrapped MCP server's reads are within scopes, and nothing passes round them",
  { timeout: 180_000 },
  async () => {
    const project = new Project({ address: inject('temporal').address, config: false });
    const mcp = { notes: { command: [process.execPath, example('notes-server.js'), project.path('notes')] } };
    const scopes = { reader: { tools: ['notes.read_note'] }, writer: { tools: ['notes.write_note'] } };
    project.write('takeback.config.mjs', `export default ${JSON.stringify({ tools: [], mcp, scopes })};`);
    const as = (agent) =>
      launch(['--agent', agent, '--id', unique('mcp')], { cwd: project.directory, env: project.env });
    const [reader, writer] = await Promise.all([as('reader'), as('writer')]);
    onTestFinished(async () => {
      await Promise.all([reader.client.close(), writer.client.close()]);
      await project.remove();
    });
    project.write('notes/a.txt', 'for readers');

    const [allowed, refused] = await Promise.all(
      [reader, writer].map(({ call }) => call('notes_read_note', { id: 'a' })),
    );
    expect(allowed.structuredContent).toEqual({
      text: 'for readers',
      takeback: expect.objectContaining({ status: 'done' }),
    });
    expect(refused.told.message).toContain('may not use notes.read_note');
    expect(JSON.stringify(refused)).not.toContain('for readers');
    await expect(writer.client.readResource({ uri: 'notes://about' })).rejects.toThrow();
  },
);
