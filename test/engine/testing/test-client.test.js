// What only a test client has: faults and virtual time.
import { execFile } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { Client } from '@modelcontextprotocol/client';
import { InMemoryTransport } from '@modelcontextprotocol/server';
import { files } from 'takeback/files';
import { testClient } from 'takeback/testing';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Clients } from '../../../dist/apps/mcp/clients.js';
import { mcpService } from '../../../dist/apps/mcp/server.js';
import { held, plan } from '../../support/provider.js';
import { bank } from '../../support/testing/bank.js';
import { inMemory } from '../../support/in-memory.js';

async function setUp(moreTools = () => [], config = {}) {
  const { record, tools, tool } = bank();
  const { takeback, ops } = await inMemory({ tools: [...tools, ...moreTools(tool)], ...config });
  const run = async (...steps) => (await takeback.start(plan(...steps))).wait();
  return { takeback, ops, record, run };
}

function folder() {
  const path = mkdtempSync(join(tmpdir(), 'takeback-testing-'));
  onTestFinished(() => rmSync(path, { recursive: true }));
  return path;
}

describe('faults', () => {
  const FAULTS = ['lost-answer', 'late', 'unavailable', 'crash'];

  test.each(FAULTS.flatMap((fault) => ['charge', 'wire'].map((tool) => [fault, tool])))(
    '%s on %s, which has a key or a lookup, takes effect once',
    async (fault, tool) => {
      const { takeback, record, run } = await setUp();
      takeback.fault(tool, fault);
      const { status, steps } = await run(`${tool}:a`);
      await takeback.advance('1h');
      expect([status, record]).toEqual(['completed', [`${tool} a`]]);
      expect(steps[0].attempts[0].outcome).not.toBe('ok');
    },
  );

  test.each([
    ['lost-answer', ['cash a']],
    ['crash', ['cash a']],
    ['late', []],
  ])('%s on a tool with neither is stuck, and is never sent again', async (fault, atFirst) => {
    const { takeback, record, run } = await setUp();
    takeback.fault('cash', fault);
    expect([(await run('cash:a')).stuck.cause, record]).toEqual(['unknown-outcome', atFirst]);
    await takeback.advance('1h');
    expect(record).toEqual(['cash a']);
  });

  test('they are used in order, as often as asked, and on an undo too', async () => {
    const { takeback, ops, record, run } = await setUp();
    takeback.fault('charge', 'unavailable', { times: 2 });
    takeback.fault('charge', 'lost-answer');
    takeback.fault('charge', 'unavailable', { on: 'undo', times: 5 });
    const { id, steps, stuck } = await run('charge:a', 'cash:declined');
    expect(steps[0].attempts.map(({ outcome }) => outcome)).toEqual(['unavailable', 'unavailable', 'unknown', 'ok']);
    expect([stuck.cause, record]).toEqual(['undo-failed', ['charge a']]);
    await ops.retry(id, { by: 'ana' });
    expect([(await takeback.get(id).wait()).status, record]).toEqual(['undone', ['charge a', 'refund a']]);
  });

  test.each([
    [['chrage', 'late'], 'no tool "chrage"; did you mean "charge"?'],
    [['charge', 'lost_answer'], 'no fault "lost_answer"; did you mean "lost-answer"?'],
    [['charge'], 'expected "lost-answer", "late", "unavailable" or "crash"'],
    [['charge', 'late', { time: 2 }], 'did you mean "times"?'],
    [['charge', 'late', { times: 0 }], 'times must be a whole number'],
    [['mail', 'late', { on: 'undo' }], 'mail has no undo'],
  ])('%j is refused', async (args, message) => {
    const { takeback } = await setUp();
    expect(() => takeback.fault(...args)).toThrow(message);
  });
});

describe('virtual time', () => {
  test("a gate's deadline and an undo window pass by `advance`", async () => {
    const { takeback, record, run } = await setUp();
    const live = await takeback.open('chat');
    await live.call('charge', { name: 'a' });
    const { id } = await run('cash:b', 'mail:m');

    await Promise.all([takeback.advance('1h'), takeback.advance('59m')]);
    expect(await live.undoable()).toHaveLength(1);
    await takeback.advance('2m');
    expect([await live.undoable(), (await live.undo()).undone]).toEqual([[], []]);
    expect((await takeback.get(id).ledger()).status).toBe('awaiting-approval');
    await takeback.advance('22h');
    expect((await takeback.get(id).ledger()).status).toBe('undone');
    expect(record).toEqual(['charge a', 'cash b', 'refund b']);
    await expect(takeback.advance('25')).rejects.toThrow('advance: expected milliseconds or text');
  });

  test('neither real time nor a retry passes a deadline, and the wait says so', async () => {
    const { takeback, ops, record, run } = await setUp(undefined, { gateTimeout: 200 });
    await (await takeback.start(plan('cash:b'), { agent: 'bot' })).wait();
    takeback.fault('cash', 'unavailable', { on: 'undo' });
    const gated = takeback.get((await run('mail:m')).id);
    takeback.fault('charge', 'unavailable');
    const saga = await takeback.start(plan('charge:a'));
    const undoing = ops.undoAgent({ agent: 'bot', since: '1h', by: 'ana' });
    await expect(saga.wait()).rejects.toThrow(/next timer comes after the deadline of gate \w+ of saga-.*`advance`/);
    expect(await undoing).toMatchObject({ remaining: [{ step: 'b', why: 'unfinished' }] });
    expect((await gated.ledger()).status).toBe('awaiting-approval');

    const waiting = saga.wait();
    await takeback.advance('1s');
    expect([(await waiting).status, (await gated.ledger()).status]).toEqual(['completed', 'undone']);
    expect(record.toSorted()).toEqual(['cash b', 'charge a', 'refund b']);
  });

  test('a wait that can never end says why, and one that the test ends later does not', async () => {
    const [blocked, decided] = [await setUp(), await setUp()];
    const { takeback, ops, run } = blocked;
    takeback.fault('cash', 'lost-answer');
    const [gated, stuck, idle, paused] = [
      await run('mail:m'),
      await run('cash:a'),
      await takeback.open('idle'),
      await takeback.open('paused'),
    ];
    await ops.pause('paused', { by: 'ana' });
    const call = await paused.call('charge', { name: 'b' });
    const waits = [gated, stuck, idle].map(({ id }) => takeback.get(id).wait({ until: 'end' }));
    const errors = Promise.all([...waits, paused.wait(call.id)].map((wait) => wait.catch((e) => e)));

    const { id, gates } = await decided.run('mail:m');
    const end = decided.takeback.get(id).wait({ until: 'end' });
    await sleep(50);
    await decided.ops.approve(id, { gate: gates[0].code, by: 'ana' });
    expect((await end).status).toBe('completed');
    expect(await errors).toMatchObject(
      [`at gate ${gated.gates[0].code}`, 'stuck (unknown-outcome)', 'Close it first', 'is paused'].map((why) => ({
        code: 'timeout',
        message: expect.stringContaining(why),
      })),
    );
  });

  test("a tool's real I/O is waited for, and the saga can be cancelled meanwhile", async () => {
    const gate = held();
    const { takeback, record } = await setUp((tool) => [tool('slow', { idempotency: 'none', run: () => gate() })]);
    const saga = await takeback.start(plan('slow:a', 'charge:b'));
    const end = saga.wait();
    await gate.arrived;
    await saga.cancel();
    await sleep(50);
    gate.release();
    const { status, steps } = await end;
    expect([status, steps[0].attempts, record]).toMatchObject(['undone', [{ outcome: 'ok' }], ['refund a']]);
  });

  test('a tool that never answers times out', async () => {
    const hung = { idempotency: 'none', timeout: 50, run: () => new Promise(() => {}) };
    const { run } = await setUp((tool) => [tool('hung', hung)]);
    expect((await run('hung:a')).stuck.cause).toBe('unknown-outcome');
    expect((await run('charge:b')).status).toBe('completed');
  });

  test("the operator's windows are in virtual time", async () => {
    const { takeback, ops, record } = await setUp();
    const live = await takeback.open('chat', { agent: 'bot' });
    await live.call('cash', { name: 'old' });
    await takeback.advance('3h');
    const since = takeback.now();
    await live.call('cash', { name: 'new' });
    expect((await ops.previewUndoAgent({ agent: 'bot', since })).undone).toMatchObject([{ step: 'step-2' }]);
    await ops.undoAgent({ agent: 'bot', since: '1h', by: 'ana' });
    expect(record).toEqual(['cash old', 'cash new', 'refund new']);
  });
});

test('two clients share no saga, fault, switch or time, even with one config', async () => {
  const { record, tools } = bank();
  const [one, two] = [await inMemory({ tools }), await inMemory({ tools })];
  one.takeback.fault('cash', 'lost-answer');
  await one.ops.disable({ tool: 'mail' }, { by: 'ana' });
  await (await one.takeback.start({ ...plan('charge:a'), id: 'order' })).wait();
  const saga = await two.takeback.start({ ...plan('cash:b', 'mail:m'), id: 'order' });
  await saga.wait();
  await one.takeback.advance('25h');
  expect([(await saga.ledger()).status, record]).toEqual(['awaiting-approval', ['charge a', 'cash b']]);
});

test("a ledger is the caller's own copy", async () => {
  const { takeback, run } = await setUp();
  const { id, steps } = await run('charge:a');
  steps[0].result.id = 'edited';
  expect((await takeback.get(id).ledger()).steps[0].result).toEqual({ id: 1 });
});

test('a toolkit works on real files, also after time has moved', async () => {
  const root = folder();
  writeFileSync(join(root, 'a.txt'), 'old');
  const { takeback } = await inMemory({ tools: files({ root }) });
  await takeback.advance('3d');
  const live = await takeback.open('chat');
  takeback.fault('files.write', 'lost-answer');
  await live.wait((await live.call('files.write', { path: 'a.txt', content: 'new' })).id);
  expect(readFileSync(join(root, 'a.txt'), 'utf8')).toBe('new');
  await live.undo();
  expect(readFileSync(join(root, 'a.txt'), 'utf8')).toBe('old');
});

test("large values stay in memory, and not in the config's store, unless the client is given one", async () => {
  const [configured, given] = [folder(), folder()];
  for (const options of [undefined, { blobs: given }]) {
    const { takeback } = await inMemory({ tools: bank().tools, blobs: configured }, options);
    const note = 'x'.repeat(200_000);
    const { attempts, result } = await (await takeback.open('chat')).call('charge', { name: 'a', note });
    expect([attempts, result.note === note]).toMatchObject([[{ outcome: 'ok' }], true]);
  }
  expect([readdirSync(configured), readdirSync(given).length > 0]).toEqual([[], true]);
});

test('the MCP server runs on it', async () => {
  const { record, tools } = bank();
  const { takeback } = await inMemory({ tools });
  const open = () => takeback.open('chat');
  const service = await mcpService({ config: { tools }, servers: [], clients: new Clients(), version: '1', open });
  const [near, far] = InMemoryTransport.createLinkedPair();
  const client = new Client({ name: 'test', version: '1' });
  await Promise.all([service.connection({ era: 'legacy' }).connect(far), client.connect(near)]);
  onTestFinished(() => client.close());
  await client.callTool({ name: 'charge', arguments: { name: 'a' } });
  await client.callTool({ name: 'undo_last_action', arguments: {} });
  expect(record).toEqual(['charge a', 'refund a']);
});

test('a bad config, `temporal`, and use after `disconnect` are clear errors', async () => {
  await expect(testClient({ tools: [{ name: 'a' }] })).rejects.toMatchObject({ code: 'invalid-config' });
  const { takeback, run } = await setUp();
  expect(() => takeback.temporal).toThrow('no Temporal server');
  const waiting = takeback.get((await run('mail:m')).id).wait({ until: 'end' });
  await takeback.disconnect();
  for (const request of [() => waiting, () => run('charge:a'), () => takeback.list(), () => takeback.advance(1)])
    await expect(request()).rejects.toThrow('disconnected');
});

test('a program that never disconnects ends, loads no native code, and writes no file', async () => {
  const cwd = folder();
  const from = (path) => JSON.stringify(new URL(path, import.meta.url));
  const program = `
    import { testClient } from ${from('../../../dist/testing/index.js')};
    import { agentSession } from ${from('../../../dist/client/agents/index.js')};
    import { bank } from ${from('../../support/testing/bank.js')};
    const config = { tools: bank().tools };
    const takeback = await testClient(config);
    const session = agentSession(await takeback.open('chat'), config);
    takeback.fault('wire', 'crash');
    for (const tool of ['wire', 'mail']) console.log((await session.call(tool, { name: 'a' })).status);
    const native = process.report.getReport().sharedObjects.filter((path) => path.endsWith('.node'));
    console.log(native, process.getActiveResourcesInfo().filter((kind) => kind === 'Timeout'));`;
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', program], { cwd });
  expect([stdout, readdirSync(cwd)]).toEqual(['done\nawaiting-approval\n[] []\n', []]);
});
