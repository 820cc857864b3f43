// `takeback mcp --url`, in front of servers on loopback.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { Client, Connection } from '@temporalio/client';
import { afterAll, beforeAll, describe, expect, inject, onTestFinished, test, vi } from 'vitest';
import { newestServer } from '../../support/mcp/newest-server.js';
import { ANSWERS, ANSWERS_ALL, flagsFor, proxied, proxyProject, textOf } from '../../support/mcp/proxied.js';
import { ID, object, rawServer } from '../../support/mcp/raw-server.js';

vi.setConfig({ testTimeout: 180_000, hookTimeout: 180_000 });

const TOKEN = 'made-up-token-4471-for-this-test';
const TENANT = 'made-up-value-3318-in-a-header';
const KEY = 'made-up-key-9920-in-the-query';

async function listening(handler) {
  const server = createServer(handler);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${server.address().port}/mcp`, close: () => server.close().closeAllConnections() };
}

describe('a remote server with sessions', () => {
  const project = proxyProject();
  project.env.REMOTE = TOKEN;
  const world = { lines: [], session: 1, next: undefined };
  const handle = rawServer((line) => world.lines.push(line));
  const callsOf = (name) => world.lines.filter((line) => line.includes(`"name":"${name}"`));
  let remote, host;

  async function serve(request, response) {
    const body = await text(request);
    if (request.headers.authorization !== `Bearer ${TOKEN}`) return response.writeHead(401).end('who are you?');
    if (request.method !== 'POST') return response.writeHead(405).end();
    const { id, method } = JSON.parse(body);
    const session = { 'mcp-session-id': String(world.session) };
    if (method !== 'initialize' && request.headers['mcp-session-id'] !== session['mcp-session-id'])
      return response.writeHead(404).end();
    if (id === undefined || method === undefined)
      return handle(body, () => {}).then(() => response.writeHead(202).end());
    const { next } = world;
    world.next = undefined;
    if (typeof next === 'number') return response.writeHead(next).end(`no, ${TOKEN} and ${KEY}`);
    const json = next === 'json';
    response.writeHead(200, { ...session, 'content-type': json ? 'application/json' : 'text/event-stream' });
    const send = (line) => next !== 'cut' && response.write(json ? line : `event: message\r\ndata: ${line}\r\n\r\n`);
    await handle(body, send, `${request.headers.authorization} ${request.url} ${request.headers['x-tenant']}`);
    response.end();
  }

  beforeAll(async () => {
    remote = await listening(serve);
    const flags = ['--url', `${remote.url}?api_key=${KEY}`, '--header', 'Authorization: Bearer ${REMOTE}'];
    flags.push('--header', `X-Tenant: ${TENANT}`);
    host = await proxied(project, [...flagsFor(project), ...flags], ANSWERS_ALL);
  });
  afterAll(async () => {
    await host?.client.close();
    remote.close();
    await project.remove();
  });
  const outcomeOf = async (name, args) => (await host.call(name, args))._meta.takeback;

  test('a write runs, with its 19-digit id, and a question in the middle of one leaves it done', async () => {
    const result = await host.call('update', { id: ID });
    expect(result._meta.takeback.status).toBe('done');
    expect(callsOf('update')).toEqual([expect.stringContaining(`{"id":${ID}}`)]);
    const params = { message: 'Who?', requestedSchema: object({ name: { type: 'string' } }) };
    const asked = await host.call('ask_write', { method: 'elicitation/create', params });
    expect([JSON.parse(textOf(asked)).result, asked._meta.takeback.status]).toEqual([
      ANSWERS['elicitation/create'],
      'done',
    ]);
  });

  test('after the server has lost the session, a write runs once', async () => {
    world.session++;
    expect((await outcomeOf('update', { id: 2 })).status).toBe('done');
    expect(callsOf('update')).toHaveLength(2);
  });

  test.each(['json', 'events'])('an answer of 70 MB, as %s, is an error that says so', async (form) => {
    world.next = form;
    await expect(host.call('huge')).rejects.toThrow('the answer is larger than 64 MiB');
  });

  test('a 403 ran nothing, and a stream that ends with no answer is unknown', async () => {
    world.next = 403;
    expect(await outcomeOf('update', { id: 3 })).toMatchObject({
      status: 'stopped',
      message: expect.stringContaining('403'),
    });
    world.next = 'cut';
    expect((await outcomeOf('update', { id: 4 })).status).toBe('unknown');
    expect(callsOf('update')).toHaveLength(3);
  });

  test('no credential is in an answer, the ledger, the history or stderr', async () => {
    const echoed = textOf(await host.call('echo'));
    world.next = 500;
    const error = await host.call('echo').catch((thrown) => JSON.stringify([thrown.message, thrown.data]));
    const connection = await Connection.connect({ address: inject('temporal').address });
    onTestFinished(() => connection.close());
    const history = await new Client({ connection }).workflow.getHandle(project.queue).fetchHistory();
    const stored = JSON.stringify(history.events.map((event) => ({ ...event })));
    const payloads = stored
      .match(/[\w+/=]{24,}/g)
      .map((each) => Buffer.from(each, 'base64').toString())
      .join();
    expect(payloads).toContain(`mcp:${remote.url}`);
    const { stdout } = await project.json(['show', project.queue]);
    expect(echoed).toContain('api_key=[redacted] [redacted]');
    for (const secret of [TOKEN, KEY, TENANT])
      expect([echoed, error, stored, payloads, stdout, host.stderr].join()).not.toContain(secret);
  });

  test('init drafts a contract for it', async () => {
    const run = await project.run(['init', '--mcp', '--url', remote.url, '--header', `Authorization: Bearer ${TOKEN}`]);
    expect(project.read('raw.contract.ts'), run.stderr).toContain('"update"');
  });

  test.each([
    [['--header', `Authorization: Bearer ${KEY}`], /HTTP 401.*Check the URL/s],
    [['--header', `Bearer ${KEY}`], /has no name/],
    [['--header', `Authorization: a\n${KEY}`], /HTTP does not allow/],
    [['--header', 'Authorization: ${NOT_SET_HERE}'], /NOT_SET_HERE is not set/],
    [['--', 'node'], /not both/],
  ])('%j stops the start, and is not quoted', async (flags, message) => {
    const { code, stderr } = await project.run(['mcp', '--url', remote.url, ...flags]);
    expect([code === 0, stderr]).toEqual([false, expect.stringMatching(message)]);
    expect(stderr).not.toContain(KEY);
  });
});

test('a config wraps a remote server that speaks only the newest revision', async () => {
  const remote = await listening(toNodeHandler(createMcpHandler(newestServer, { legacy: 'reject' })));
  const project = proxyProject();
  project.write('takeback.config.mjs', `export default { tools: [], mcp: { far: { url: '${remote.url}' } } };`);
  const host = await proxied(project, flagsFor(project), ANSWERS_ALL);
  onTestFinished(() =>
    host.client
      .close()
      .then(remote.close)
      .then(() => project.remove()),
  );
  expect(textOf(await host.call('far_greet'))).toBe('Hello, Ana');
});
