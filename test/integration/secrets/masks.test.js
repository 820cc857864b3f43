// A mask stands for a hidden value, and must never be written in its place.
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { defineTool } from 'takeback';
import { agentSession } from 'takeback/agents';
import { files } from 'takeback/files';
import { http } from 'takeback/http';
import { testClient } from 'takeback/testing';
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { credentialsIn } from '../../../dist/platform/environment/credentials.js';
import { unique } from '../../support/harness.js';
import { plan, startProvider } from '../../support/provider.js';
import { inMemory } from '../../support/in-memory.js';
import { startDesk, TOKEN } from '../../support/toolkits/http-desk.js';
import { canary, leaks } from '../../support/secrets/search.js';

afterEach(() => vi.unstubAllEnvs());

describe('files and a tool of your own', () => {
  const folder = mkdtempSync(join(tmpdir(), 'takeback-masks-'));
  const root = join(folder, 'root');
  mkdirSync(root);
  const put = (name, text) => writeFileSync(join(root, name), text);
  const get = (name) => readFileSync(join(root, name), 'utf8');
  const sent = [];
  const post = defineTool({
    name: 'post',
    reversibility: 'compensable',
    run: ({ args }) => sent.push(args),
    undo() {},
  });
  const config = { tools: [...files({ root }), post] };
  let takeback;

  beforeAll(async () => (takeback = await testClient(config)));
  afterEach(() => sent.splice(0));
  afterAll(async () => {
    await takeback.disconnect();
    rmSync(folder, { recursive: true });
  });

  async function newAgent() {
    const agent = agentSession(await takeback.open(unique('chat')), config);
    onTestFinished(() => agent.stop());
    return agent;
  }

  test('a file that is written back with its mask is refused, and an edit keeps the key', async () => {
    const [agent, key] = [await newAgent(), canary()];
    vi.stubEnv('SHOP_API_KEY', key);
    put('.env', `SHOP_API_KEY=${key}\nPORT=1\n`);
    const { content } = (await agent.call('files_read', { path: '.env' })).result;
    expect(content).toBe('SHOP_API_KEY=[redacted]\nPORT=1\n');

    const write = await agent.call('files_write', { path: '.env', content: content.replace('PORT=1', 'PORT=2') });
    expect(write).toMatchObject({ status: 'stopped', message: expect.stringContaining('change only the rest') });
    expect(get('.env')).toBe(`SHOP_API_KEY=${key}\nPORT=1\n`);

    const edit = await agent.call('files_edit', { path: '.env', oldText: 'PORT=1', newText: 'PORT=2' });
    expect(edit.status, edit.message).toBe('done');
    expect(get('.env')).toBe(`SHOP_API_KEY=${key}\nPORT=2\n`);
    expect(leaks([write, edit])).toEqual([]);
  });

  test('a setting that only sounds secret is read and written back as it is', async () => {
    vi.stubEnv('SORT_KEY', 'created_at');
    const agent = await newAgent();
    put('q.sql', 'select 1 order by created_at');
    const { content } = (await agent.call('files_read', { path: 'q.sql' })).result;
    await agent.call('files_write', { path: 'q.sql', content: content.replace('1', '2') });
    expect(get('q.sql')).toBe('select 2 order by created_at');
  });

  test('a mask is refused wherever it is in the arguments, and however it is encoded', async () => {
    const agent = await newAgent();
    const base64 = (text) => Buffer.from(text).toString('base64');
    for (const args of [
      { rows: [{ pin: '[redacted]' }] },
      { '[redacted] 1': 'a key' },
      { url: 'https://example.com/?key=%5Bredacted%5D' },
      ...['', 'a', 'ab'].map((shift) => ({ data: base64(`${shift}KEY=[redacted]\nPORT=2`) })),
      { text: `${'x'.repeat(40_000)} [redacted]` },
    ])
      expect((await agent.call('post', args)).status, JSON.stringify(args).slice(0, 80)).toBe('stopped');
    expect(sent).toEqual([]);
  });

  test('the word itself can be written, in a live call and in a plan', async () => {
    const args = { text: 'Name: [literal:redacted]', escape: '[literal:literal:redacted]' };
    await (await newAgent()).call('post', args);
    await (await takeback.start([{ tool: 'post', args }])).wait();
    expect(sent).toEqual(Array(2).fill({ text: 'Name: [redacted]', escape: '[literal:redacted]' }));
  });

  test('a plan that holds a mask runs no step', async () => {
    const steps = [
      { tool: 'post', args: { text: 'first' } },
      { tool: 'post', args: { text: 'key [redacted]' } },
    ];
    const ledger = await (await takeback.start(steps)).wait();
    expect(ledger).toMatchObject({ status: 'invalid', faults: [{ path: expect.stringMatching(/\[1\].args.text$/) }] });
    expect(sent).toEqual([]);
  });

  test('a plan passes the real value on, and the word too where a file has it', async () => {
    vi.stubEnv('SHOP_API_KEY', canary());
    put('from', `${process.env.SHOP_API_KEY} [redacted]`);
    const saga = await takeback.start([
      { id: 'read', tool: 'files.read', args: { path: 'from' } },
      { tool: 'files.write', args: { path: 'to', content: { $from: 'read.content' } } },
    ]);
    expect((await saga.wait()).status).toBe('completed');
    expect(get('to')).toBe(get('from'));
  });
});

test('a credential that an HTTP answer quotes is sent on as a mask by no step and no undo', async () => {
  const desk = await startDesk();
  const tools = http({
    origin: desk.origin,
    headers: { authorization: `Bearer ${TOKEN}`, 'x-sort-key': 'created_at' },
    calls: {
      show: { method: 'GET', path: '/v1/tickets/1' },
      rename: {
        method: 'PUT',
        path: '/v1/tickets/1',
        undo: { method: 'PUT', path: '/v1/tickets/1', body: ({ result }) => ({ title: result.title }) },
      },
    },
  });
  const { takeback, ops } = await inMemory({ tools });
  const quote = () => ({ status: 200, body: JSON.stringify({ title: `key ${TOKEN}`, order: 'created_at' }) });

  desk.faults.GET.push(quote);
  const copy = await takeback.start([
    { id: 'show', tool: 'show' },
    { tool: 'rename', args: { title: { $from: 'show.title' } } },
  ]);
  const { steps } = await copy.wait();
  expect(steps[0].result).toEqual({ title: 'key [redacted:credential]', order: 'created_at' });
  expect([steps[1].state, desk.writes()]).toEqual(['failed', []]);

  desk.faults.PUT.push(quote);
  const rename = await takeback.start([{ tool: 'rename', args: { title: 'Toner' } }]);
  await rename.wait();
  await ops.undo(rename.id, { by: 'Ana' });
  expect((await rename.wait()).stuck.discrepancy).toContain('[redacted:credential]');
  expect(desk.writes()).toHaveLength(1);
});

test("an operator's result that holds a mask is refused, so no undo sends it", async () => {
  const provider = await startProvider({ keys: false });
  provider.fail('add a', 500);
  const { takeback, ops } = await inMemory({ tools: [provider.tool('add', { idempotency: 'none' })] });
  const saga = await takeback.start(plan('add:a'));
  expect((await saga.wait()).stuck.cause).toBe('unknown-outcome');
  const resolution = { as: 'happened', result: { id: '[redacted]' }, by: 'Ana', reason: 'seen' };
  await expect(ops.resolve(saga.id, resolution)).rejects.toThrow('give the real value');
  expect((await saga.ledger()).status).toBe('stuck');
});

test.each([
  ['SORT_KEY', 'created_at', false],
  ['PRIMARY_KEY', 'customer_id', false],
  ['CACHE_KEY', 'a81f03c9d2e74b56', false],
  ['S3_KEY', 'reports/2030/summary.csv', false],
  ['USE_AUTH', 'Disabled', false],
  ['MAX_OUTPUT_TOKENS', '10000000', false],
  ['STRIPE_PUBLISHABLE_KEY', 'pk_a81f03c9d2e74b56', false],
  ['SHOP_KEY', 'a81f03c9d2e74b56', true],
  ['SHOP_API_KEY', 'made-up-value', true],
  ['DB_PASSWORD', 'correct_horse', true],
  ['GITHUB_TOKEN', 'created_at', true],
])('%s=%s is a credential: %s', (name, value, secret) => {
  expect(credentialsIn({ [name]: value })).toEqual(secret ? [value] : []);
});
