import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { z } from 'takeback';
import { mintToken } from 'takeback/api';
import { expect, onTestFinished, test } from 'vitest';
import { Project, until as eventually } from '../../support/cli/project.js';
import { reaches, until } from '../../support/harness.js';
import { plan } from '../../support/provider.js';
import { newNamespace, serveConsole, startShop } from '../../support/console/support.js';

/** `fetch` would not send a `Host` of our choosing. */
function ask({ url, token }, path, { body, headers } = {}) {
  const all = Object.entries({ authorization: `Bearer ${token}`, ...headers }).filter(([, value]) => value);
  return new Promise((resolve, reject) => {
    request(url + path, { method: body ? 'POST' : 'GET', headers: Object.fromEntries(all) }, async (response) =>
      resolve({ status: response.statusCode, headers: response.headers, text: await text(response) }),
    )
      .on('error', reject)
      .end(typeof body === 'string' ? body : JSON.stringify(body));
  });
}

const read = async (served, path) => JSON.parse((await ask(served, path)).text);

test('only its own page, with its token, can read or decide', async () => {
  const shop = await startShop({ inMemory: true, allowedHosts: ['Ops.Example.com'] });
  const saga = await shop.start('order', plan('send:ship'));
  const body = { by: 'Ana', targets: [{ id: 'order', gate: (await saga.ledger()).gates[0].code }] };
  const { host, hostname, port } = new URL(shop.url);
  expect(hostname).toBe('127.0.0.1');
  const agentToken = await mintToken({ agent: 'shop-bot' }, { secret: shop.token });
  const refused = [
    [401, { authorization: undefined }],
    [401, { authorization: undefined, cookie: `token=${shop.token}` }],
    [401, { authorization: `Bearer ${shop.token.slice(1)}` }],
    [401, { authorization: `Bearer ${agentToken}` }],
    [401, { authorization: `Bearer ${(await serveConsole(shop.takeback)).token}` }],
    [403, { host: `rebound.example:${port}`, origin: `http://rebound.example:${port}` }],
    [403, { origin: 'https://other.example' }],
    [403, { origin: 'http://127.0.0.1:1' }],
    [403, { origin: 'null' }],
    [403, { 'sec-fetch-site': 'same-site' }],
  ];
  for (const [status, headers] of refused) {
    const answers = [await ask(shop, '/api/overview', { headers }), await ask(shop, '/api/approve', { headers, body })];
    expect(answers, JSON.stringify(headers)).toMatchObject([{ status }, { status }]);
  }
  expect((await ask({ ...shop, token: '' }, `/api/overview?token=${shop.token}`)).status).toBe(401);
  expect((await ask(shop, '/', { headers: { host: 'rebound.example' } })).status).toBe(403);
  expect((await ask(shop, '/api/overview', { headers: { host: 'ops.example.com' } })).status).toBe(200);
  const page = await ask({ ...shop, token: '' }, '/');
  expect(page.headers['content-security-policy']).toMatch(/default-src 'none'.*frame-ancestors 'none'/);
  expect(page.headers['content-security-policy']).not.toContain('unsafe');
  expect(page.text).not.toContain(shop.token);

  for (const bad of [
    { ...body, by: undefined },
    { ...body, targets: [{ id: 'order' }] },
    { ...body, all: true },
    '{',
  ]) {
    expect((await ask(shop, '/api/approve', { body: bad })).status).toBe(400);
  }
  const large = { 'content-length': 4 * 1024 * 1024 + 1, connection: 'close' };
  expect((await ask(shop, '/api/approve', { body, headers: large })).status).toBe(413);
  expect((await ask(shop, '/api/reject', { body })).text).toContain('reason');
  expect((await ask(shop, '/api/saga?id=missing')).status).toBe(404);
  expect((await saga.ledger()).decisions).toEqual([]);

  await ask(shop, '/api/approve', { body, headers: { origin: `http://${host}` } });
  await saga.wait({ until: 'end' });
  expect(shop.provider.record).toEqual(['add ship']);
});

test('an undo holds only for its dry run, and a resolution only for the stuck step that was seen', async () => {
  const shop = await startShop({ inMemory: true });
  const { provider, ops } = shop;
  const live = await shop.takeback.open('chat', { agent: 'shop-bot' });
  await live.call('charge', { name: 'one' });
  const seen = (await read(shop, '/api/dry-run?id=chat')).undo.map(({ step }) => step);
  await live.call('charge', { name: 'two' });
  const undo = await ask(shop, '/api/undo', { body: { id: 'chat', by: 'Ana', seen } });
  expect(undo).toMatchObject({ status: 409, text: expect.stringContaining('has moved since the dry run') });
  expect(provider.items).toEqual(['one', 'two']);

  provider.fail('add no', 400);
  provider.fail('remove pay', 400, 400);
  const saga = await shop.start('order', plan('charge:pay', 'charge:no'));
  const { since } = (await saga.ledger()).stuck;
  await ops.retry('order', { by: 'Ben' });
  await reaches(saga, ({ stuck }) => stuck && stuck.since !== since);
  const body = { id: 'order', step: 'pay', since, as: 'undone', by: 'Ana', reason: 'refunded by hand' };
  expect((await ask(shop, '/api/resolve', { body })).status).toBe(409);
  const { text: refusal } = await ask(shop, '/api/resolve', { body: { ...body, result: '{' } });
  expect(refusal).toMatch(/is not JSON.*line 1, column 2/);
  expect(refusal).not.toContain('plan');
  expect((await saga.ledger()).status).toBe('stuck');
});

test('no secret reaches the browser', async () => {
  const secret = 'card-4000056655665556';
  const leaky = {
    input: z.object({ name: z.string(), card: z.string(), note: z.string().optional() }),
    secrets: ['card'],
    describe: ({ args }) => `Bill ${args.card}`,
    preview: ({ args }) => ({ line: `Bill ${args.card}` }),
  };
  const undo = ({ args }) => Promise.reject(Object.assign(new Error(`no refund to ${args.card}`), { status: 400 }));
  const shop = await startShop({
    inMemory: true,
    config: ({ tool }) => ({
      allowUnencryptedSecrets: true,
      tools: [
        tool('bill', { ...leaky, undo, describeUndo: ({ args }) => `Refund ${args.card}` }),
        tool('wire', { ...leaky, reversibility: 'irreversible' }),
      ],
    }),
  });
  const bill = { id: 'bill', tool: 'bill', args: { name: 'a', card: secret } };
  const wire = { tool: 'wire', args: { name: 'b', card: secret, note: `${'x'.repeat(20_000)} ${secret} end` } };
  shop.provider.fail('add no', 400);
  await shop.start('gated', { steps: [bill, wire] });
  await shop.start('stuck', { steps: [bill, ...plan('charge:no').steps] });
  await until(async () => {
    const { gates, stuck } = await read(shop, '/api/overview');
    return gates.length + stuck.length === 2;
  });

  const retry = { by: 'Ana', targets: [{ id: 'stuck', step: 'bill', cause: 'undo-failed' }] };
  const paths = ['overview', 'sagas', 'saga?id=gated', 'saga?id=stuck', 'dry-run?id=gated'];
  const answers = await Promise.all(paths.map((path) => ask(shop, `/api/${path}`)));
  for (const answer of [...answers, await ask(shop, '/api/retry', { body: retry })]) {
    expect(answer.text).not.toContain(secret);
    expect(answer.text).toContain('[redacted]');
  }
  expect(JSON.parse(answers[2].text).ledger.gates[0].args.note).toMatch(/x \[redacted\] end$/);
});

test('the command serves with a broken config and no worker, and keeps its token out of the log', async () => {
  const { address, namespace } = await newNamespace();
  const project = new Project({ address, config: false });
  onTestFinished(() => project.remove());
  project.write('takeback.config.mjs', 'export default {');
  const env = { TEMPORAL_NAMESPACE: namespace, TAKEBACK_LOG_LEVEL: 'debug' };
  const run = project.start(['console', '--json'], { env });
  const [url, token] = (await eventually(() => JSON.parse(run.stdout))).consoleUrl.split('/#token=');
  expect(await read({ url, token }, '/api/overview')).toMatchObject({
    namespace,
    gates: [],
    unserved: [project.queue],
  });

  const taken = await project.run(['console', '--port', new URL(url).port], { env });
  expect(taken).toMatchObject({ code: 2, stderr: expect.stringContaining('The console cannot listen') });
  const weak = await project.run(['console'], { env: { ...env, TAKEBACK_CONSOLE_TOKEN: 'short' } });
  expect(weak).toMatchObject({ code: 2, stderr: expect.stringContaining('TAKEBACK_CONSOLE_TOKEN must hold') });

  run.child.kill('SIGINT');
  expect(await run.done).toMatchObject({ code: 0, stderr: expect.stringContaining('goes on without the config') });
  expect(run.stderr).not.toContain(token);
});
