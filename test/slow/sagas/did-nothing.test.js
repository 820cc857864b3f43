// An error counts as "the provider did nothing" only if nothing else that the hook sent can have had an effect.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { Agent, createServer, request } from 'node:http';
import { connect, createServer as createTcpServer } from 'node:net';
import { promisify } from 'node:util';
import Stripe from 'stripe';
import { defineTool, Refused, Unavailable } from 'takeback';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { startFakeStripe } from '../../../examples/stripe/fake-stripe.js';
import { open, until } from '../../support/harness.js';

async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server.address().port;
}

/** Answers each request with the next of `script`: a status, `[status, headers]`, 'lose', or a promise of one. */
async function provider(...script) {
  const seen = [];
  const server = createServer(async (incoming, response) => {
    seen.push(`${incoming.method} ${incoming.url}`);
    await once(incoming.resume(), 'end');
    const answer = await (script.length > 1 ? script.shift() : script[0]);
    if (answer === 'lose') response.destroy();
    else response.writeHead(...[answer].flat()).end('{"error":{}}');
  });
  const url = `http://127.0.0.1:${await listen(server)}`;
  onTestFinished(() => server.close().closeAllConnections());
  return { url, seen };
}

const failure = (status) => Object.assign(new Error(`HTTP ${status}`), { status });

async function viaFetch(method, url, options) {
  const response = await fetch(url, { method, ...options });
  await response.text();
  if (!response.ok) throw failure(response.status);
}

async function viaHttp(method, url, options) {
  const [response] = await once(request(url, { method, ...options }).end(), 'response');
  await once(response.resume(), 'end');
  if (response.statusCode >= 400) throw failure(response.statusCode);
}

const CLIENTS = [
  ['fetch', viaFetch],
  ['node:http', viaHttp],
];

const hooks = new Map();
let takeback, down;

beforeAll(async () => {
  const closed = createTcpServer();
  down = `http://127.0.0.1:${await listen(closed)}`;
  await once(closed.close(), 'close');

  const tool = (name, fields) =>
    defineTool({
      name,
      input: { type: 'object' },
      reversibility: 'compensable',
      retry: { attempts: 3, initial: 10, max: 20 },
      run: (call) => hooks.get(call.args.id).run(call),
      undo: (call) => hooks.get(call.args.id).undo?.(call),
      ...fields,
    });
  const onError = ({ status, statusCode = status }) =>
    ({ 404: new Refused('not found'), 429: new Unavailable(), 503: new Unavailable() })[statusCode];
  const read = tool('read', { reversibility: 'read', undo: undefined });
  const found = tool('found', { idempotency: 'key', lookup: () => ({ result: null }) });
  ({ takeback } = await open({
    tools: [tool('plain'), tool('mapped', { onError }), tool('keyed', { idempotency: 'key' }), read, found],
  }));
});
afterAll(() => takeback.disconnect());

function step(run, { tool = 'plain', undo } = {}) {
  hooks.set(hooks.size, { run, undo });
  return { tool, args: { id: hooks.size - 1 } };
}
const finish = async (...steps) => (await takeback.start({ steps })).wait();
const outcomes = ({ attempts }) => attempts.map(({ outcome }) => outcome);
const attempt = async (run, options) => outcomes((await finish(step(run, options))).steps[0]);

test('a POST that is redirected to a port that is down is sent once, and its outcome is unknown', async () => {
  const { url, seen } = await provider([303, { location: `${down}/receipt` }]);
  const ledger = await finish(step(() => viaFetch('POST', `${url}/charge?token=hush`)));
  expect(ledger).toMatchObject({ status: 'stuck', stuck: { cause: 'unknown-outcome' } });
  expect(ledger.steps[0].attempts[0].message).toContain(`its earlier POST to ${url} was answered 303`);
  expect(JSON.stringify(ledger)).not.toContain('hush');
  expect(seen).toHaveLength(1);
});

test('a write that is redirected to a page that answers 200 is not taken for done, nor is such an undo', async () => {
  const login = () => provider([302, { location: '/login' }], 200);
  const [call, undo, receipt] = [await login(), await login(), await provider([303, { location: '/receipt' }], 200)];
  const { steps } = await finish(
    step(() => viaFetch('POST', call.url)),
    step(() => viaFetch('POST', receipt.url)),
  );
  expect(steps.map(({ accepted }) => accepted)).toEqual([true, undefined]);
  expect(call.seen).toEqual(['POST /', 'GET /login']);

  const refused = step(() => Promise.reject(new Refused('no')));
  const ledger = await finish(
    step(() => null, { undo: () => viaFetch('POST', undo.url) }),
    refused,
  );
  expect(ledger).toMatchObject({ status: 'partly-undone', remaining: [{ certain: false }] });
});

test('a resend that is answered 202, and then found, leaves no doubt after its undo', async () => {
  const { url } = await provider(500, 202);
  const refused = step(() => Promise.reject(new Refused('no')));
  const ledger = await finish(
    step(() => viaFetch('POST', url), { tool: 'found' }),
    refused,
  );
  expect(outcomes(ledger.steps[0])).toEqual(['unknown', 'ok']);
  expect(ledger).toMatchObject({ status: 'undone', remaining: [] });
});

test('an undo that is answered 404 does not say that the effect is still there', async () => {
  const { url } = await provider(404);
  const refused = step(() => Promise.reject(new Refused('no')));
  const { stuck, remaining } = await finish(
    step(() => null, { undo: () => viaFetch('DELETE', url) }),
    refused,
  );
  expect(stuck.discrepancy).toContain('The effect may be there');
  expect(remaining).toMatchObject([{ certain: false }]);
});

test('an undo that is redirected to a port that is down has an unknown outcome', async () => {
  const { url, seen } = await provider([303, { location: `${down}/receipt` }]);
  const refused = step(() => Promise.reject(new Refused('no')));
  const ledger = await finish(
    step(() => null, { undo: () => viaFetch('POST', url) }),
    refused,
  );
  expect([ledger.status, ...outcomes(ledger.steps[0].undo)]).toEqual(['stuck', 'unknown']);
  expect(seen).toHaveLength(1);
});

test('with keys, it ends with no person once the page is back', async () => {
  const { url } = await provider([303, { location: `${down}/receipt` }], 200);
  expect(await attempt(() => viaFetch('POST', url), { tool: 'keyed' })).toEqual(['unknown', 'ok']);
});

test.each(CLIENTS)('%s: a 404 or a refused connection after a write is unknown', async (_name, send) => {
  const { url, seen } = await provider(201, 404, 201);
  expect(await attempt(() => send('POST', `${url}/a`).then(() => send('GET', `${url}/b`)))).toEqual(['unknown']);
  expect(await attempt(() => send('PUT', `${url}/c`).then(() => send('POST', down)))).toEqual(['unknown']);
  expect(seen).toEqual(['POST /a', 'GET /b', 'PUT /c']);
});

test.each(CLIENTS)(
  '%s: after only reads, a 404 is a refusal and a refused connection is retried',
  async (_name, send) => {
    const { url, seen } = await provider(200, 404, 200);
    expect(await attempt(() => send('GET', url).then(() => send('POST', url)))).toEqual(['refused']);
    const targets = [down, down, url];
    const run = () => send('GET', url).then(() => send('POST', targets.shift()));
    expect(await attempt(run)).toEqual(['unavailable', 'unavailable', 'ok']);
    expect(seen.filter((line) => line.startsWith('POST'))).toHaveLength(2);
  },
);

test('a 307 did nothing, so a refused connection after it is retried', async () => {
  const { url } = await provider([307, { location: down }], 200);
  expect(await attempt(() => viaFetch('POST', url))).toEqual(['unavailable', 'ok']);
});

test('a tool that only reads is refused by a 404, whatever it sent before', async () => {
  const { url } = await provider(200, 404);
  const run = () => viaFetch('POST', `${url}/token`).then(() => viaFetch('GET', url));
  expect(await attempt(run, { tool: 'read' })).toEqual(['refused']);
});

test('a query to a database, or a command, before a refused connection leaves the outcome unknown', async () => {
  const queries = [];
  const database = createTcpServer((socket) => socket.on('data', (query) => socket.write(`${queries.push(query)}`)));
  const pooled = connect(await listen(database), '127.0.0.1');
  onTestFinished(() => database.close(pooled.destroy() && undefined));
  await once(pooled, 'connect');
  async function run() {
    pooled.write('insert');
    await once(pooled, 'data');
    await viaFetch('POST', down);
  }
  expect(await attempt(run)).toEqual(['unknown']);
  expect(queries).toHaveLength(1);
  const command = () => promisify(execFile)(process.execPath, ['--version']).then(() => viaFetch('POST', down));
  expect(await attempt(command)).toEqual(['unknown']);
});

test('a database that refuses the connection is retried, also after a log line and a blob', async () => {
  async function run({ blobs }) {
    process.stdout.write('');
    await blobs.put('receipt');
    await once(connect(new URL(down).port, '127.0.0.1').end('insert'), 'data');
  }
  expect(await attempt(run)).toEqual(['unavailable', 'unavailable', 'unavailable']);
});

/** A dispatcher of Node's own undici that has one connection an origin. */
async function oneConnection() {
  await fetch(down).catch(() => undefined);
  const dispatcher = new globalThis[Symbol.for('undici.globalDispatcher.1')].constructor({ connections: 1 });
  onTestFinished(() => dispatcher.destroy());
  return { dispatcher };
}

test.each([
  ['fetch', viaFetch, oneConnection],
  ['node:http', viaHttp, () => ({ agent: new Agent({ keepAlive: true, maxSockets: 1 }) })],
])('%s: a write that waited for a connection of another saga is still seen', async (_name, send, pool) => {
  const options = await pool();
  let release;
  const { url, seen } = await provider(new Promise((resolve) => (release = resolve)), 200);
  const first = attempt(() => send('POST', `${url}/first`, options));
  await until(() => seen.length);
  const second = attempt(async () => {
    setTimeout(release, 50, 200);
    await send('POST', `${url}/second`, options);
    await send('POST', down);
  });
  expect([await first, await second]).toEqual([['ok'], ['unknown']]);
  expect(seen).toEqual(['POST /first', 'POST /second']);
});

test.each(CLIENTS)("%s: another saga's write on the same connection casts no doubt", async (_name, send) => {
  const { url } = await provider(200, 200, 404);
  async function run() {
    await send('GET', url);
    await attempt(() => send('POST', url));
    await send('POST', url);
  }
  expect(await attempt(run)).toEqual(['refused']);
});

test.each([
  ['node:http', () => undefined],
  ['fetch', () => Stripe.createFetchHttpClient()],
])("Stripe's own retry over %s, refused after a lost answer, is unknown", async (_name, httpClient) => {
  const fake = await startFakeStripe();
  onTestFinished(fake.stop);
  // The charge is made, and then the provider goes down.
  fake.faults.push({ then: (resolve) => resolve(fake.stop() ?? 'lose') });
  const stripe = new Stripe('sk_test_fake', { ...fake.connection, maxNetworkRetries: 1, httpClient: httpClient() });
  const run = () =>
    stripe.paymentIntents.create({ amount: 100, currency: 'usd' }).catch((error) => {
      throw new Error(error.message, { cause: error.detail });
    });
  const [{ attempts }] = (await finish(step(run))).steps;
  expect(attempts).toMatchObject([{ outcome: 'unknown', message: expect.stringContaining('got no answer') }]);
  expect(fake.balance()).toBe(100);
});

test.each(['plain', 'mapped'])("%s: a 429 to Stripe's own retry says nothing about the first request", async (tool) => {
  const { url, seen } = await provider('lose', 429);
  const stripe = new Stripe('sk_test_fake', {
    host: '127.0.0.1',
    port: new URL(url).port,
    protocol: 'http',
    maxNetworkRetries: 1,
  });
  const run = () => stripe.paymentIntents.create({ amount: 100, currency: 'usd' });
  expect(await attempt(run, { tool })).toEqual(['unknown']);
  expect(seen).toHaveLength(2);
});

test("a tool's own verdict holds after a token request, and after the same answer twice", async () => {
  const { url } = await provider(200, 404, 200, 503, 503, 200);
  const token = () => viaFetch('POST', `${url}/graphql`);
  expect(await attempt(() => token().then(token), { tool: 'mapped' })).toEqual(['refused']);
  expect(await attempt(() => token().then(() => Promise.reject(new Refused('no stock'))))).toEqual(['refused']);
  expect(await attempt(() => token().catch(token), { tool: 'mapped' })).toEqual(['unavailable', 'ok']);
});

test("a tool's own verdict on the page after a redirect does not hold for the write", async () => {
  const { url, seen } = await provider([303, { location: '/receipt' }], 404);
  expect(await attempt(() => viaFetch('POST', `${url}/charge`), { tool: 'mapped' })).toEqual(['unknown']);
  expect(seen).toEqual(['POST /charge', 'GET /receipt']);
});

test.each(CLIENTS)(
  '%s: a last write that was answered 202 is recorded, unless the hook says more',
  async (_name, send) => {
    const { url } = await provider(202, 200, 202, 200, 202);
    const { steps } = await finish(
      step(() => send('PUT', url).then(() => send('GET', url))),
      step(() => send('PUT', url).then(() => send('POST', url))),
      step(({ record }) => send('PUT', url).then(() => record({ status: 200 }))),
    );
    expect(steps.map(({ attempts }) => attempts[0].status)).toEqual([202, undefined, 200]);
  },
);
