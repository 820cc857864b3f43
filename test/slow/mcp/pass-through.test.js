// Behind `takeback mcp`, a server and its client each see what the other sent.
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import getPort from 'get-port';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { until } from '../../support/cli/project.js';
import {
  ANSWERS,
  ANSWERS_ALL,
  clientOn,
  flagsFor,
  NEWEST,
  program,
  proxied,
  proxyProject,
  textOf,
} from '../../support/mcp/proxied.js';
import { ID, object } from '../../support/mcp/raw-server.js';

vi.setConfig({ testTimeout: 180_000, hookTimeout: 180_000 });

const QUESTIONS = {
  'roots/list': undefined,
  'sampling/createMessage': { messages: [{ role: 'user', content: { type: 'text', text: 'Sum up' } }], maxTokens: 9 },
  'elicitation/create': { message: 'Who?', requestedSchema: object({ name: { type: 'string' } }) },
};
const AWKWARD = [
  { name: 'build:dev' },
  { name: 'build_dev' },
  { name: 'build.dev', inputSchema: { type: 'object', required: true, properties: null }, description: null },
  { name: '查询', inputSchema: { type: 'array' }, outputSchema: { type: 'array' } },
  { name: '删除', inputSchema: object({ a: { $ref: '#/nowhere' } }) },
  { name: 'list_actions' },
  { name: 'long_'.repeat(14) },
  { name: 'longer_'.repeat(40) },
  { name: 'either', inputSchema: { anyOf: [object({ a: { type: 'string' } }), object({ b: { type: 'string' } })] } },
].map((tool) => ({ ...tool, annotations: { readOnlyHint: true, title: null } }));

const serverIn = (project, more = []) => ['--', ...program('raw-server.js'), project.path('log'), JSON.stringify(more)];
const linesIn = (project) => project.read('log').trim().split('\n');
const received = (project, method) =>
  linesIn(project)
    .map((line) => JSON.parse(line))
    .filter((each) => each.method === method);
const statusOf = (result) => result._meta.takeback.status;

async function answersEachQuestion({ call }) {
  for (const tool of ['ask_read', 'ask_write'])
    for (const [method, params] of Object.entries(QUESTIONS))
      expect(JSON.parse(textOf(await call(tool, { method, params }))).result, `${tool} ${method}`).toEqual(
        ANSWERS[method],
      );
}

describe('on stdio', () => {
  const project = proxyProject();
  let host;
  beforeAll(async () => {
    host = await proxied(project, [...flagsFor(project), ...serverIn(project, AWKWARD)], ANSWERS_ALL);
  });
  afterAll(() => host?.client.close().then(() => project.remove()));

  /** Cancels the call once its progress has come. */
  async function cancelled(name, args) {
    const controller = new AbortController();
    const onprogress = vi.fn(() => controller.abort('the user pressed stop'));
    await expect(host.call(name, args, { signal: controller.signal, onprogress })).rejects.toThrow('pressed stop');
    expect(onprogress).toHaveBeenCalledWith({ progress: 1, total: 2 });
    const { id } = received(project, 'tools/call').at(-1);
    await until(() => expect(received(project, 'notifications/cancelled').at(-1).params.requestId).toBe(id));
  }

  test('stderr counts the tools, and says how to make more of them undoable', () => {
    expect(host.stderr).toContain(
      'raw has 19 tools: 0 undoable, 5 with no undo (a call asks for approval), 14 read-only.',
    );
    expect(host.stderr).toContain('takeback init --mcp');
  });

  test('each awkward tool is served, under a name that any provider takes', async () => {
    const { tools } = await host.client.listTools();
    const names = tools.map(({ name }) => name);
    expect(new Set(names).size).toBe(19 + 8);
    for (const name of names) expect(name).toMatch(/^[\w-]{1,64}$/);
    for (const { name } of AWKWARD) {
      const alias = tools.find(({ description }) => description.includes(`calls this tool ${JSON.stringify(name)}`));
      expect(textOf(await host.call(alias?.name ?? name))).toBe(name);
    }
    const { inputSchema } = tools.find(({ name }) => name === 'either');
    expect([Object.keys(inputSchema.properties), inputSchema.anyOf]).toEqual([['a', 'b'], undefined]);
  });

  test("a write gets no default from its schema, and keeps the client's _meta", async () => {
    const params = { name: 'update', arguments: { id: 1, title: 'New' }, _meta: { 'example/trace': 'a' } };
    const { structuredContent } = await host.client.callTool(params, { timeout: 120_000 });
    expect(received(project, 'tools/call').at(-1).params).toEqual(params);
    expect(structuredContent.takeback).toMatchObject({ status: 'done', action: expect.any(String) });
    expect(statusOf(await host.call('update', { id: 'one' }))).toBe('stopped');
  });

  test('a 19-digit id in quotes reaches a field that takes an integer as a number, and stays text in any other', async () => {
    await host.call('update', { id: ID, title: ID });
    expect(linesIn(project).at(-1)).toContain(`{"id":${ID},"title":"${ID}"}`);
  });

  test('a tool that must run as a task does so', async () => {
    const result = await host.call('task');
    expect([textOf(result), statusOf(result)]).toEqual(['the result of t1', 'done']);
  });

  test("the server is told of the client's capabilities, and gets its answers", async () => {
    expect(Object.keys(received(project, 'initialize')[0].params.capabilities).sort()).toEqual([
      'elicitation',
      'roots',
      'sampling',
    ]);
    await answersEachQuestion(host);
    await host.client.sendRootsListChanged();
    await until(() =>
      expect(linesIn(project).slice(-2)).toEqual([
        expect.stringContaining('list_changed'),
        expect.stringContaining('file:///work'),
      ]),
    );
  });

  test('progress and a cancel pass through, and a write that finishes anyway is done, also in structuredContent', async () => {
    await cancelled('slow_read');
    await cancelled('slow_write', { finishAnyway: true });
    await until(async () =>
      expect((await host.call('find')).structuredContent.takeback.updates).toMatchObject([{ status: 'done' }]),
    );
  });

  test('a cancelled write that gets no answer is unknown', async () => {
    await cancelled('slow_write');
    await until(async () =>
      expect((await host.call('find')).structuredContent.takeback.updates).toMatchObject([{ status: 'unknown' }]),
    );
  });
});

test("a client of the newest revision answers the server's questions, and each call runs once", async () => {
  const project = proxyProject();
  const host = await proxied(project, [...flagsFor(project), ...serverIn(project)], { ...ANSWERS_ALL, ...NEWEST });
  onTestFinished(() => host.client.close().then(() => project.remove()));
  await answersEachQuestion(host);
  expect(received(project, 'tools/call')).toHaveLength(6);
});

test('a server that speaks only the newest revision is served, questions included', async () => {
  const project = proxyProject();
  const host = await proxied(project, [...flagsFor(project), '--', ...program('newest-server.js')], ANSWERS_ALL);
  onTestFinished(() => host.client.close().then(() => project.remove()));
  expect(textOf(await host.call('greet'))).toBe('Hello, Ana');
});

// The official client would round these numbers itself, so these two write and read the JSON text.
test('on stdio a number keeps its digits both ways, through a gate too, and no capability is made up', async () => {
  const project = proxyProject();
  onTestFinished(() => project.remove());
  const run = project.start(['mcp', ...flagsFor(project), ...serverIn(project)]);
  let sent = 0;
  async function ask(method, params) {
    run.child.stdin.write(`{"jsonrpc":"2.0","id":${++sent},"method":"${method}","params":${params}}\n`);
    const answer = () => run.stdout.split('\n').find((line) => line.endsWith(`"id":${sent}}`));
    await vi.waitFor(() => expect(answer(), run.stderr).toBeDefined(), 120_000);
    return answer();
  }
  await ask(
    'initialize',
    '{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"raw","version":"1"}}',
  );
  expect(received(project, 'initialize')[0].params.capabilities).toEqual({});
  const args = `{"id":${ID},"title":"a:${ID},","rest":[-${ID},0.12345678901234567891,1.5]}`;
  for (const name of ['find', 'update']) {
    expect(await ask('tools/call', `{"name":"${name}","arguments":${args}}`)).toContain(
      `"structuredContent":{"id":${ID}`,
    );
    expect(linesIn(project).at(-1)).toContain(args);
  }
  await ask('tools/call', `{"name":"publish","arguments":{"id":${ID}}}`);
  const [gate] = (await project.json(['show', project.queue])).document.gates;
  expect(gate.summary).toContain(`{"id":${ID}}`);
  await project.run(['approve', project.queue, '--gate', gate.code, '--by', 'ann']);
  await until(() => expect(linesIn(project).at(-1)).toContain(`"publish","arguments":{"id":${ID}}`));
});

test("with --http a number keeps its digits both ways, and clients of both eras answer the server's questions", async () => {
  const project = proxyProject();
  onTestFinished(() => project.remove());
  const port = await getPort({ host: '127.0.0.1' });
  const run = project.start(['mcp', '--http', '--port', String(port), ...flagsFor(project), ...serverIn(project)]);
  await until(() => expect(run.stdout, run.stderr).toContain('Ctrl-C'));
  const requestInit = { headers: { authorization: `Bearer ${project.read('.takeback/mcp-token')}` } };
  for (const era of [{}, NEWEST]) {
    let answer;
    async function unquoting(url, init) {
      const response = await fetch(url, { ...init, body: init.body?.replace(`"${ID}"`, ID) });
      if (init.body?.includes(ID)) answer = response.clone().text();
      return response;
    }
    const transport = new StreamableHTTPClientTransport(new URL(`http://127.0.0.1:${port}/mcp`), {
      requestInit,
      fetch: unquoting,
    });
    const host = await clientOn(transport, { ...ANSWERS_ALL, ...era });
    await host.call('find', { id: ID });
    expect(linesIn(project).at(-1)).toContain(`{"id":${ID}}`);
    expect(await answer).toContain(`"structuredContent":{"id":${ID}}`);
    await answersEachQuestion(host);
    await host.client.close();
  }
});
