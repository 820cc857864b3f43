// Runs each `ts` block of the manual in a reader's project: in memory, or on the project's embedded server if it needs one.
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { NativeConnection } from '@temporalio/worker';
import { MockLanguageModelV3 } from 'ai/test';
import getPort from 'get-port';
import { Webhook } from 'standardwebhooks';
import { redactLedger } from 'takeback';
import { connect } from 'takeback/client';
import { embed } from 'takeback/embedded';
import { operator } from 'takeback/operator';
import { testClient } from 'takeback/testing';
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { buildCatalog } from '../../../dist/contract/catalog/catalog.js';
import { acquireServer } from '../../../dist/platform/server/server.js';
import { SECRET, startReceiver } from '../../support/notify/receiver.js';
import { givens, resetWorld, world } from '../../support/docs/given.js';
import { bank as deferringBank, started } from '../../support/deferring-bank.js';
import { blocks, writeProject } from '../../support/docs/project.js';

const directory = writeProject();
const start = process.cwd();
let server;

const give = (values) => Object.entries(values).forEach(([name, value]) => vi.stubGlobal(name, value));
const load = (name) => import(join(directory, `${name}.ts`));
const text = (path) => (existsSync(path) ? readFileSync(path, 'utf8') : null);
const until = (condition) => vi.waitFor(condition, { timeout: 40_000, interval: 50 });
const by = 'Ana';
const MAIL = { tool: 'mail.send', args: { to: 'sam@elsewhere.example' } };

beforeAll(async () => {
  process.chdir(directory);
  for (const folder of ['site', 'data']) mkdirSync(folder);
  server = await acquireServer({ directory, port: 0, uiPort: 0 });
  vi.stubEnv('TAKEBACK_LOG_LEVEL', 'silent');
  vi.spyOn(console, 'log').mockImplementation(() => {});
  give(givens());
});
beforeEach(({ task }) => {
  resetWorld();
  vi.stubEnv('TAKEBACK_TASK_QUEUE', task.id);
});
afterAll(async () => {
  await server.release();
  process.chdir(start);
  rmSync(directory, { recursive: true, force: true, maxRetries: 5 });
});

const openOnServer = (config) => open(config, embed);

async function open(config = globalThis.config, client = testClient) {
  const takeback = await client(config);
  onTestFinished(() => takeback.disconnect());
  const ops = operator(takeback);
  give({ takeback, ops });
  const run = async (plan, identity = { agent: 'support-bot' }) => (await takeback.start(plan, identity)).wait();
  const undo = async ({ id }) => (await ops.undo(id, { by }), takeback.get(id).wait());
  return { takeback, ops, run, undo, ended: (id) => takeback.get(id).wait({ until: 'end' }) };
}

/** Makes the call, sees `look` give `changed`, undoes the call, and sees it give what it did before. */
async function thereAndBack(config, step, look, changed) {
  const before = look();
  const { run, undo } = await open(config);
  const ledger = await run(step, { user: 'u_17' });
  expect([ledger.status, look()]).toEqual(['completed', changed]);
  expect([(await undo(ledger)).status, look()]).toEqual(['undone', before]);
}

/** For a config whose provider is elsewhere: a worker would accept it. The provider's own suite calls such tools. */
const offers = (config, ...names) =>
  expect([...buildCatalog(config).tools.keys()]).toEqual(expect.arrayContaining(names));

const charged = () => [...world.charges.values()];
const withMail = () => ({ steps: [...globalThis.plan.steps, MAIL] });

/** Each is given `block`, which runs the block and resolves to what it has made. */
const runs = {
  async 'deferred-1'(block) {
    const { payout } = await block();
    const { takeback, ops } = await open({ tools: [payout] });
    const bank = vi.spyOn(globalThis, 'fetch').mockResolvedValue(new Response(null, { status: 202 }));
    onTestFinished(() => bank.mockRestore());
    const saga = await takeback.start([{ tool: 'bank.payout', args: { cents: 4200 } }]);
    await ops.approve(saga.id, { gate: (await saga.wait()).gates[0].code, by });
    await takeback.advance('1h');
    expect((await saga.ledger()).steps[0].state).toBe('submitted');
    const { reference } = JSON.parse(bank.mock.calls[0][1].body);
    await (await load('deferred-2')).onPayout(takeback, { reference, id: 'po_1' });
    expect(await saga.wait()).toMatchObject({ status: 'completed', steps: [{ result: { id: 'po_1' } }] });
    expect(bank).toHaveBeenCalledOnce();
  },
  async 'deferred-2'(block) {
    const { world: bank, tools } = deferringBank();
    const { takeback, saga } = await started({ world: bank, tools });
    await (await block()).onPayout(takeback, { reference: bank.token, error: 'account closed' });
    expect(await saga.wait()).toMatchObject({ status: 'undone', reason: expect.stringContaining('account closed') });
  },
  'README-1': async (block) => thereAndBack((await block()).default, globalThis.plan, charged, [4200]),
  async 'tutorial-1'(block) {
    const { live } = await block();
    const { takeback } = await openOnServer();
    expect((await takeback.get(live.id).ledger()).steps).toMatchObject([{ tool: 'files.write', state: 'undone' }]);
    expect(text('site/pricing.md')).toBeNull();
  },
  'tools-1': async (block) => thereAndBack({ tools: [(await block()).charge] }, globalThis.plan, charged, [4200]),
  async 'tools-2'(block) {
    const step = { tool: 'catalog.set_price', args: { sku: 'A-1', cents: 1200 } };
    await thereAndBack({ tools: [(await block()).setPrice] }, step, () => world.price, 1200);
  },
  async 'tools-3'(block) {
    const step = { tool: 'desk.open', args: { title: 'Late order' } };
    await thereAndBack({ tools: [(await block()).openTicket] }, step, () => [...world.tickets.values()], [
      'Late order',
    ]);
  },
  async 'reference-batches-1'(block) {
    const [rows, drops] = [[], [3]];
    const insert = async (id) => {
      if (id === drops[0]) throw new Error(`connection reset at ${drops.pop()}`);
      rows.push(id);
    };
    give({ table: { insert, remove: async (id) => rows.splice(rows.indexOf(id), 1), idsOf: async () => [...rows] } });
    const step = { tool: 'rows.import', args: { ids: [1, 2, 3, 4] } };
    await thereAndBack({ tools: [(await block()).importRows] }, step, () => [...rows], [1, 2, 3, 4]);
  },
  async 'tools-4'(block) {
    const { takeback } = await open({ tools: [(await block()).refund] });
    for (const charge of ['ch_1', 'ch_2']) world.charges.set(charge, 19_900);
    const live = await takeback.open('chat');
    const refund = async (charge) => (await live.call('billing.refund', { charge, cents: 19_900 })).state;
    expect([await refund('ch_1'), await refund('ch_2'), charged()]).toEqual([
      'confirmed',
      'awaiting-approval',
      [19_900],
    ]);
  },
  async 'reference-config-1'(block) {
    const { run } = await open((await block()).default);
    expect((await run({ tool: 'billing.charge', args: { cents: 60_000 } }, { agent: 'trainee' })).status).toBe(
      'awaiting-approval',
    );
    expect((await run({ tool: 'mail.send', args: { to: 'ana@example.com' } })).status).toBe('completed');
    expect([charged(), world.sent.length]).toEqual([[], 1]);
  },
  async 'live-sagas-1'(block) {
    await open();
    const { step, message } = await block();
    expect([step.state, message, text('site/pricing.md')]).toEqual([
      'confirmed',
      expect.stringMatching(/undone/i),
      null,
    ]);
  },
  async 'live-sagas-2'(block) {
    await open();
    const { steps } = await (await block()).chat.ledger();
    expect(steps.map(({ state }) => state)).toEqual(['undone', 'undone', 'confirmed', 'confirmed']);
    expect([text('site/plans.md'), text('site/notes.md')]).toEqual(['Pro: $42', 'Renamed']);
  },
  async 'reference-events-1'(block) {
    await open();
    await block();
    expect(console.log).toHaveBeenCalledWith(expect.any(String), 'turn');
  },
  async 'approvals-1'(block) {
    const { run, ended } = await open();
    await run({ id: 'order-1042', ...withMail() });
    await block();
    expect([(await ended('order-1042')).status, charged(), world.sent]).toEqual(['undone', [], []]);
  },
  async 'reference-operations-1'(block) {
    const { run } = await open();
    const { id } = await run(globalThis.plan);
    expect((await block()).first.sagas).toMatchObject([{ id }]);
  },
  async 'reference-operations-2'(block) {
    const { ops, run, ended } = await open();
    const { id } = await run(MAIL);
    await until(async () => expect((await ops.inbox({ agent: 'support-bot' })).map(({ id }) => id)).toEqual([id]));
    expect((await block()).outcomes).toMatchObject([{ id, ok: true }]);
    expect([(await ended(id)).status, world.sent]).toEqual(['completed', [MAIL.args]]);
  },
  async 'reference-operations-3'(block) {
    const { ops, run, undo, ended } = await open();
    world.refundsFail = true;
    const { id } = await undo(await run(globalThis.plan));
    await until(async () => expect(await ops.stuckGroups()).toHaveLength(1));
    world.refundsFail = false;
    await block();
    expect([(await ended(id)).status, charged()]).toEqual(['undone', []]);
  },
  async 'reference-undo-agent-1'(block) {
    const { takeback, run } = await openOnServer();
    const { id } = await run(globalThis.plan);
    await until(async () =>
      expect(await takeback.list({ status: 'completed' })).toContainEqual(expect.objectContaining({ id })),
    );
    expect((await block()).report.undone).toMatchObject([{ id }]);
    expect(charged()).toEqual([]);
  },
  async 'reference-audit-1'(block) {
    await (await openOnServer()).run({ id: 'order-7', ...globalThis.plan });
    expect((await block()).verdict.intact).toBe(true);
    expect(text('order-7.jsonl')).toContain('billing.charge');
  },
  async 'security-1'(block) {
    const { ops, run } = await open((await block()).default);
    const { id, gates } = await run(MAIL, {});
    await expect(ops.approve(id, { gate: gates[0].code, by: 'ana' })).rejects.toMatchObject({ code: 'refused' });
    expect(world.sent).toEqual([]);
  },
  async 'security-2'(block) {
    const { run } = await open((await block()).default);
    expect((await run({ tool: 'crm.get' }, { agent: 'analyst' })).status).toBe('completed');
    expect((await run({ tool: 'tickets.open' }, { agent: 'analyst' })).status).toBe('invalid');
    expect(world.sent).toHaveLength(1);
  },
  async 'security-3'(block) {
    const { run } = await open({ tools: [(await block()).setPassword], waivers: { here: 'user.set_password' } });
    const ledger = await run({ tool: 'user.set_password', args: { user: 'sam', password: 'correct-horse' } }, {});
    expect(world.sent).toEqual(['correct-horse']);
    expect(JSON.stringify(redactLedger(ledger))).not.toMatch(/correct-horse|RC-123456/);
  },
  async 'reference-deployment-1'(block) {
    const once = vi.spyOn(process, 'once');
    const running = block();
    const takeback = await connect();
    onTestFinished(() => takeback.disconnect());
    const [, stop] = await until(
      () => once.mock.calls.find(([signal]) => signal === 'SIGTERM') ?? expect.unreachable(),
    );
    once.mockRestore();
    expect([(await (await takeback.start(globalThis.plan)).wait()).status, charged()]).toEqual(['completed', [4200]]);
    process.off('SIGTERM', stop);
    await Promise.all([stop(), running]);
  },
  'plans-1': async (block) => expect([(await block()).ledger.status, charged()]).toEqual(['completed', [4200]]),
  'reference-blobs-1': async (block) =>
    expect((await block()).default.blobs.location).toBe('s3://acme-takeback/takeback'),
  async 'reference-blobs-2'(block) {
    writeFileSync('big.txt', 'old');
    const step = { tool: 'file.rewrite', args: { path: 'big.txt', text: 'new' } };
    await thereAndBack({ tools: [(await block()).rewrite] }, step, () => text('big.txt'), 'new');
  },
  async 'testing-1'(block) {
    const { steps } = await (await block()).saga.ledger();
    expect([steps[0].attempts.length, charged()]).toEqual([2, [4200]]);
  },
  'testing-2': async (block) => expect([await block(), charged(), world.sent]).toEqual([expect.anything(), [], []]),
  'testing-3': async (block) => expect(await (await block()).observe()).toEqual({ balance: 0, tickets: 0 }),
  async 'reference-drill-1'(block) {
    const [port, complete] = [await getPort(), vi.fn()];
    vi.stubEnv('WEBHOOK_PORT', String(port));
    onTestFinished((await block()).webhooks({ complete }));
    const body = JSON.stringify({ token: 't', id: 'p1' });
    await until(() => fetch(`http://127.0.0.1:${port}`, { method: 'POST', body }));
    expect(complete.mock.calls).toEqual([['t', { result: { id: 'p1' } }]]);
  },
  'reference-drill-2': async (block) => expect([(await block()).report.verdict, charged()]).toEqual(['passed', []]),
  async 'reference-notifications-1'(block) {
    const receiver = await startReceiver();
    const settings = { SLACK_URL: receiver.url('/slack'), HOOK_URL: receiver.url('/hook'), HOOK_SECRET: SECRET };
    for (const [name, value] of Object.entries(settings)) vi.stubEnv(name, value);
    const { run, undo } = await openOnServer((await block()).default);
    world.refundsFail = true;
    await undo(await run(globalThis.plan, {}));
    await until(() => expect([world.pages.length, receiver.at('/hook')[0]?.type]).toEqual([1, 'saga.stuck']));
  },
  async 'reference-notifications-2'(block) {
    const [rawBody, now] = ['{"type":"saga.stuck"}', new Date()];
    const headers = {
      'webhook-id': 'n1',
      'webhook-timestamp': String(Math.floor(now / 1000)),
      'webhook-signature': new Webhook(SECRET).sign('n1', now, rawBody),
    };
    vi.stubEnv('HOOK_SECRET', SECRET);
    give({ rawBody, request: { headers } });
    expect((await block()).notice).toEqual({ type: 'saga.stuck' });
  },
  async 'files-1'(block) {
    const step = { tool: 'files.write', args: { path: 'a.txt', content: 'a' } };
    await thereAndBack((await block()).default, step, () => text('data/a.txt'), 'a');
  },
  'workspace-1': async (block) => offers((await block()).default, 'workspace.run'),
  async 'workspace-2'(block) {
    const step = { tool: 'site.rebuild', args: { theme: 'dark' } };
    await thereAndBack({ tools: [(await block()).rebuild] }, step, () => text('site/index.html'), 'dark');
  },
  'reference-workspace-1': async (block) => offers({ tools: Object.values(await block()) }, 'site.publish'),
  async 'reference-workspace-2'(block) {
    writeFileSync('site/logo.png', 'large');
    const step = { tool: 'images.shrink', args: { path: 'logo.png' } };
    await thereAndBack({ tools: [(await block()).shrinkImage] }, step, () => text('site/logo.png'), 'small');
  },
  async 'state-1'(block) {
    const step = { tool: 'cart.add_item', args: { sku: 'A-1' } };
    await thereAndBack((await block()).default, step, () => world.cart?.items ?? [], ['A-1']);
  },
  async 'sql-1'(block) {
    vi.stubEnv('DATABASE_URL', globalThis.url);
    offers((await block()).default, 'db.update', 'notes.update');
  },
  'sql-2': async (block) => offers({ tools: (await block()).tools }, 'db.select', 'db.update'),
  'reference-sql-2': async (block) => offers({ tools: (await block()).tools }, 'db.update'),
  'reference-sql-1': async (block) => offers({ tools: (await block()).tools }, 'db.delete'),
  'rest-1': async (block) => offers((await block()).default, 'desk.open', 'desk.rename'),
  async 'email-1'(block) {
    vi.stubEnv('SMTP_URL', 'smtp://127.0.0.1:2525');
    offers((await block()).default, 'mail.draft', 'mail.send');
  },
  async 'mcp-1'(block) {
    const call = vi.fn(async () => ({ structuredContent: { text: 'old' } }));
    const { snapshot, undo } = (await block()).contract({ call }).write_note;
    await undo({ args: { id: 'a' }, before: await snapshot({ args: { id: 'a' } }) });
    expect(call).toHaveBeenLastCalledWith('write_note', { id: 'a', text: 'old' });
  },
  'reference-mcp-1': async (block) => expect(buildCatalog((await block()).default).tools.size).toBe(0),
  async 'reference-mcp-servers-1'(block) {
    const config = (await block()).default;
    expect([buildCatalog(config).tools.size, config.mcp.notes.contract]).toEqual([0, expect.any(Function)]);
  },
  async 'reference-http-api-2'(block) {
    const { takeback, server } = await block();
    onTestFinished(() => server.close().then(() => takeback.disconnect()));
    const headers = { authorization: `Bearer ${(await load('reference-http-api-1')).token}` };
    expect(await (await fetch(`${server.url}/tools`, { headers })).text()).toContain('billing_charge');
  },
  'reference-http-api-1': async (block) => expect((await block()).token).toMatch(/^[\w-]+\.[\w-]+\.[\w-]+$/),
  async 'frameworks-1'(block) {
    const call = { type: 'tool-call', toolCallId: 'c1', toolName: 'billing_charge', input: '{"cents":7}' };
    const model = new MockLanguageModelV3({
      doGenerate: async ({ prompt }) => ({
        content: prompt.at(-1).role === 'user' ? [call] : [],
        finishReason: { unified: prompt.at(-1).role === 'user' ? 'tool-calls' : 'stop' },
        usage: { inputTokens: {}, outputTokens: {} },
        warnings: [],
      }),
    });
    give({ model, conversationId: 'chat-ai', messages: [{ role: 'user', content: 'Charge 7 cents.' }] });
    await block();
    expect(charged()).toEqual([7]);
  },
  async 'frameworks-2'(block) {
    const output = [{ type: 'function_call', call_id: 'c1', name: 'billing_charge', arguments: '{"cents":7}' }];
    const live = await (await open()).takeback.open('chat-openai');
    give({ live, model: 'scripted', input: [], openai: { responses: { create: async () => ({ output }) } } });
    await block();
    expect([globalThis.input.at(-1).type, charged()]).toEqual(['function_call_output', [7]]);
  },
  'reference-types-1': async (block) =>
    expect((await block()).step).toMatchObject({ state: 'confirmed', result: { cents: 500 } }),
  async 'activities-1'(block) {
    const { ledger, held } = await block();
    expect([ledger.steps.map(({ state }) => state), held.size]).toEqual([['undone', 'failed'], 0]);
  },
  'own-workflows-1': async (block) => expect(Object.keys(await block())).toContain('takebackLive'),
  async 'own-workflows-2'(block) {
    const [takeback, connection] = await Promise.all([connect(), NativeConnection.connect(server.target)]);
    onTestFinished(() => Promise.all([takeback.disconnect(), connection.close()]));
    give({
      connection,
      client: takeback.temporal,
      workflowsPath: join(directory, 'own-workflows-1.ts'),
      activities: {},
    });
    await (
      await block()
    ).worker.runUntil(async () => {
      const options = { workflowId: 'upgrade', taskQueue: 'orders', args: ['acme'] };
      const upgrade = await takeback.temporal.workflow.start('upgrade', options);
      const ops = operator(takeback);
      const waiting = async () => (await ops.inbox()).find(({ id }) => id.startsWith('upgrade'));
      const { id, gates } = await vi.waitUntil(waiting, { timeout: 40_000 });
      await ops.approve(id, { gate: gates[0].code, by });
      expect(world.charges.get(await upgrade.result())).toBe(4200);
    });
    expect(world.sent).toEqual([{ customer: 'acme', plan: 'pro' }]);
  },
};

test('each block has a run here', () => {
  expect(Object.keys(runs).sort()).toEqual(blocks.map(({ name }) => name).sort());
});

test.each(Object.keys(runs))('%s runs', (name) => runs[name](() => load(name)));
