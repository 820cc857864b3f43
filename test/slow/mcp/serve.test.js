// `takeback mcp` with a config that has a tool of its own and a server to wrap.
import { get } from 'node:http';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import getPort from 'get-port';
import { connect as connectTakeback } from 'takeback/client';
import { operator } from 'takeback/operator';
import { afterAll, beforeAll, describe, expect, inject, onTestFinished, test } from 'vitest';
import { Project, until } from '../../support/cli/project.js';
import { connect, example } from '../../support/mcp/host.js';

const { address } = inject('temporal');
const project = new Project({ address, config: false });
project.write(
  'takeback.config.mjs',
  `import { appendFileSync } from 'node:fs';
  console.log('loading');
  export default {
    tools: [{
      name: 'log.add',
      reversibility: 'compensable',
      confirm: ({ args }) => args.ask === true,
      run({ args }) {
        console.log('running');
        appendFileSync(${JSON.stringify(project.path('log'))}, args.text);
      },
      undo() {},
    }],
    mcp: { notes: { command: ${JSON.stringify([process.execPath, example('notes-server.js'), 'notes'])} } },
  };`,
);
afterAll(() => project.remove());

test('stdout holds only JSON-RPC when a tool prints', { timeout: 180_000 }, async () => {
  const run = project.start(['mcp', '--id', `${project.queue}-stdio`]);
  const params = { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'raw', version: '1' } };
  const requests = [
    { method: 'initialize', params },
    { method: 'tools/call', params: { name: 'log_add', arguments: { text: '' } } },
  ];
  for (const [id, request] of requests.entries()) {
    run.child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id, ...request })}\n`);
    await until(() => expect(run.stdout, run.stderr).toContain(`"id":${id}`));
  }
  run.child.stdin.end();
  expect((await run.done).code).toBe(0);
  expect(run.stdout.trim().split('\n').map(JSON.parse)[1].result._meta.takeback.status).toBe('done');
  expect(run.stderr).toMatch(/loading[^]*running/);
});

describe('over HTTP', { timeout: 180_000 }, () => {
  const id = `${project.queue}-http`;
  let url, authorization, takeback;
  async function join(options) {
    const host = await connect(
      new StreamableHTTPClientTransport(url, { requestInit: { headers: { authorization } } }),
      options,
    );
    onTestFinished(() => host.client.close());
    return host;
  }
  const gateOf = async ({ told }) =>
    (await takeback.get(id).ledger()).gates.find(({ step }) => step === told.action).code;

  beforeAll(async () => {
    const port = await getPort({ host: '127.0.0.1' });
    const run = project.start(['mcp', '--http', '--port', String(port), '--id', id]);
    await until(() => expect(run.stdout, run.stderr).toContain('Ctrl-C'));
    url = new URL(`http://127.0.0.1:${port}/mcp`);
    authorization = `Bearer ${project.read('.takeback/mcp-token')}`;
    takeback = await connectTakeback({ address });
  });
  afterAll(() => takeback?.disconnect());

  test('a request needs the token, and its own Host and Origin', async () => {
    const status = (headers) =>
      new Promise((resolve) => get(url, { headers }, (res) => resolve(res.resume().statusCode)));
    expect(await status({})).toBe(401);
    expect(await status({ authorization: 'Bearer wrong' })).toBe(401);
    expect(await status({ authorization, origin: 'https://example.com' })).toBe(403);
    expect(await status({ authorization, host: 'example.com' })).toBe(403);
  });

  test('a call id takes effect once, and the same request on a new connection is a flagged repeat', async () => {
    const [one, two] = [await join(), await join()];
    const first = await one.call('log_add', { text: 'a' }, { 'takeback/callId': 'c1' });
    const resent = await one.call('log_add', { text: 'a' }, { 'takeback/callId': 'c1' });
    expect(resent.told.action).toBe(first.told.action);
    expect((await two.call('log_add', { text: 'a' })).told.message).toContain('repeat');
    expect(project.read('log')).toBe('aa');
    expect((await two.client.listPrompts()).prompts).toMatchObject([{ name: 'notes_tidy' }]);
  });

  test.each([
    ['2025', undefined],
    ['2026', { mode: { pin: '2026-07-28' } }],
  ])('the user is asked through a client of %s', async (year, versionNegotiation) => {
    const host = await join({ capabilities: { elicitation: {} }, versionNegotiation });
    const answers = ['decline', 'accept'];
    host.client.setRequestHandler('elicitation/create', () => ({ action: answers.shift(), content: {} }));
    expect((await host.call('log_add', { text: 'no', ask: true })).told.status).toBe('stopped');
    expect((await host.call('log_add', { text: year, ask: true })).told.status).toBe('done');
    expect(project.read('log')).toMatch(new RegExp(`^[a\\d]*${year}$`));
  });

  test('a client that cannot ask leaves the gate open', async () => {
    const { told } = await (await join()).call('log_add', { text: 'unasked', ask: true });
    expect(told).toMatchObject({ status: 'awaiting-confirmation', note: expect.stringContaining('elicitation') });
    expect(project.read('log')).not.toContain('unasked');
  });

  test('of two gated calls only the approved one runs, and an isError is not confirmed', async () => {
    const host = await join();
    const powers = operator(takeback);
    const first = await host.call('notes_write_note', { id: 'first', text: '1' });
    const second = await host.call('notes_write_note', { id: 'second', text: '2' });
    const failing = await host.call('notes_publish_note', { id: 'missing' });
    await powers.approve(id, { gate: await gateOf(second), by: 'ann' });
    await powers.reject(id, { gate: await gateOf(first), by: 'ann' });
    await powers.approve(id, { gate: await gateOf(failing), by: 'ann' });
    await until(() => expect(host.logs.map(({ status }) => status).sort()).toEqual(['done', 'stopped']));
    expect([project.read('notes/first.txt'), project.read('notes/second.txt')]).toEqual([null, '2']);

    const step = await until(async () => {
      const found = (await takeback.get(id).ledger()).steps.find((each) => each.id === failing.told.action);
      expect(found.live.stuck).toBeDefined();
      return found;
    });
    expect(step).toMatchObject({
      state: 'submitted',
      attempts: [{ outcome: 'unknown', message: 'There is no note missing.' }],
    });
  });
});
