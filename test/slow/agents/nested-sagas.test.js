// On the private embedded server, so that each request and answer also has to pass its guard.
import { fileURLToPath } from 'node:url';
import { Client, Connection } from '@temporalio/client';
import { bundleWorkflowCode, NativeConnection, Worker } from '@temporalio/worker';
import { connect } from 'takeback/client';
import { operator } from 'takeback/operator';
import { takebackWorkerOptions } from 'takeback/worker';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, test, vi } from 'vitest';
import { defineTool, z } from 'takeback';
import { isRunning, readOwner } from '../../../dist/platform/server/lease.js';
import { acquireServer } from '../../../dist/platform/server/server.js';
import { loadSdk, sdkLogger } from '../../../dist/workers/runtime.js';
import { ANY_PORTS } from '../../support/embedded/private.js';
import { silent, unique, until } from '../../support/harness.js';

let world, client, takeback, ops, workflowBundle, stop;

const tool = (name, mark, contract) =>
  defineTool({
    name,
    input: z.object({ name: z.string() }),
    reversibility: 'compensable',
    resources: ({ args }) => [args.name],
    run: ({ args }) => void world.push(`+${args.name}${mark}`),
    undo: ({ args }) => void world.push(`-${args.name}${mark}`),
    ...contract,
  });
const CONFIGS = {
  own: { tools: [tool('add', ''), tool('ask', '')], gates: { careful: 'ask' } },
  other: { tools: [tool('add', ' there')] },
};

beforeAll(async () => {
  await loadSdk(silent);
  const directory = mkdtempSync(join(tmpdir(), 'takeback-nested-'));
  const server = await acquireServer({ directory, ...ANY_PORTS });
  const { address } = server.target;
  const workflowsPath = fileURLToPath(new URL('../../support/agents/nested-workflows.js', import.meta.url));
  workflowBundle = await bundleWorkflowCode({ workflowsPath, logger: sdkLogger(() => silent) });
  const connection = await NativeConnection.connect({ address });
  client = new Client({ connection: Connection.lazy({ address }) });
  takeback = await connect({ address });
  ops = operator(takeback);
  const workers = [];
  for (const [taskQueue, config] of Object.entries(CONFIGS)) {
    const blobs = join(directory, 'blobs');
    const options = await takebackWorkerOptions({ ...config, blobs }, { client, taskQueue, logger: silent });
    workers.push(await Worker.create({ connection, workflowBundle, ...options }));
  }
  const running = workers.map((worker) => worker.run());
  stop = async () => {
    for (const worker of workers) worker.shutdown();
    await Promise.all(running);
    await Promise.all([takeback.disconnect(), connection.close(), client.connection.close(), server.release()]);
    const { pid, serverPid } = readOwner(join(directory, '.takeback')).owner ?? {};
    if (pid && isRunning(pid)) process.kill(pid);
    await vi.waitUntil(() => ![pid, serverPid].some((each) => each && isRunning(each)), 40_000);
    rmSync(directory, { recursive: true, force: true });
  };
}, 180_000);
afterAll(() => stop?.(), 60_000);

let id, childId;
beforeEach(() => void ([world, id, childId] = [[], unique('outer'), unique('child')]));

const start = (entries) =>
  client.workflow.start('script', { workflowId: unique('flow'), taskQueue: 'own', args: [entries] });
const inOuter = (...entries) => start([{ saga: entries, options: { id } }]);
const child = (entries, options, leave) => ({ child: entries, options: { workflowId: childId, ...options }, leave });
const ledger = (name) => takeback.get(name ? `${id}~~${name}` : id).ledger();
const seen = (entry) => until(() => world.includes(entry));
const failureOf = (handle) =>
  handle.result().then(
    () => 'none',
    ({ cause }) => (cause.type === 'Error' ? cause.message : cause.type),
  );

test("the outer saga's unwind takes back nested sagas at every depth, in one order", async () => {
  const grandchild = { child: [{ next: [{ saga: ['add:c'] }] }] };
  const inner = { saga: ['add:b'], options: { id: 'inner', agent: 'helper' } };
  const flow = await inOuter('add:a', inner, child([grandchild]), 'add:d', 'throw');
  expect(await failureOf(flow)).toBe('on purpose');
  expect(world).toEqual(['+a', '+b', '+c', '+d', '-d', '-c', '-b', '-a']);
  expect(await ledger()).toMatchObject({ status: 'undone', remaining: [] });
  expect(await ledger('inner')).toMatchObject({ status: 'undone', agent: 'helper' });
});

test('a nested saga that throws unwinds alone, and its gate is in the outer ledger', async () => {
  const flow = await inOuter('add:a', { try: [{ saga: ['ask:b', 'throw'] }] }, 'add:c');
  const { code } = await until(async () => (await ledger().catch(() => undefined))?.gates[0]);
  await ops.approve(id, { gate: code, by: 'Ana' });
  await flow.result();
  expect([world, (await ledger()).status]).toEqual([['+a', '+b', '-b', '+c'], 'completed']);
});

test('sagas side by side, and a standalone one, are not nested', async () => {
  const outer = { saga: [{ saga: ['add:a'], options: { standalone: true } }, 'wait', 'throw'], options: { id } };
  const flow = await start([{ all: [{ try: [outer] }, { saga: ['add:b'] }] }]);
  await Promise.all([seen('+a'), seen('+b')]);
  await flow.signal('go');
  await flow.result();
  expect([world.toSorted(), (await ledger()).steps]).toEqual([['+a', '+b'], []]);
});

test('a child on another queue keeps the tools of that queue', async () => {
  await failureOf(await inOuter('add:a', child([{ saga: ['add:b'] }], { taskQueue: 'other' }), 'throw'));
  expect(world).toEqual(['+a', '+b there', '-b there', '-a']);
});

test("a terminated child's saga unwinds while the outer saga goes on", async () => {
  const flow = await inOuter({ try: [child([{ saga: ['add:a', 'wait'] }])] }, 'wait', 'add:b');
  await seen('+a');
  await client.workflow.getHandle(childId).terminate();
  await seen('-a');
  await flow.signal('go');
  await flow.result();
  expect(world).toEqual(['+a', '-a', '+b']);
});

test("a retried child's first saga is undone before its second does the same", async () => {
  const first = { onFirstTry: [{ background: [{ saga: ['add:a', 'ask:never'] }] }, 'wait', { failRun: true }] };
  const flow = await inOuter(child([first, { saga: ['add:a'] }], { retry: { initialInterval: 10 } }));
  await until(async () => (await ledger().catch(() => undefined))?.gates[0]);
  await client.workflow.getHandle(childId).signal('go');
  await flow.result();
  expect(world).toEqual(['+a', '-a', '+a']);
});

test('when the outer body ends, an unfinished saga unwinds, and a later one stands alone', async () => {
  const later = { saga: ['add:c'], options: { id: `${id}-later` } };
  const entries = [{ try: [{ saga: ['add:a', 'wait', 'add:b'] }] }, later];
  const flow = await inOuter(child(entries, { parentClosePolicy: 'ABANDON' }, true), 'wait');
  await seen('+a');
  await flow.signal('go');
  await flow.result();
  expect(world).toEqual(['+a', '-a']);
  await client.workflow.getHandle(childId).signal('go');
  await client.workflow.getHandle(childId).result();
  expect([world, (await takeback.get(`${id}-later`).ledger()).status]).toEqual([['+a', '-a', '+c'], 'completed']);
});

test('a saga in the body of one that an operator has cancelled runs nothing', async () => {
  const flow = await inOuter('add:a', 'wait', { saga: ['add:b'] });
  await seen('+a');
  await ops.cancel(id, { by: 'Ana' });
  await takeback.get(id).wait({ until: 'end' });
  await flow.signal('go');
  expect([await failureOf(flow), world]).toEqual(['TakebackSagaStopped', ['+a', '-a']]);
});

test('an answer that was sent without the key does not pass a nested gate, and a cancel unwinds it all', async () => {
  const flow = await inOuter('add:a', { saga: ['ask:b', 'add:c'], options: { id: 'inner' } });
  await until(async () => (await ledger().catch(() => undefined))?.gates[0]);
  const saga = `${id}~~inner`;
  await flow.signal(`takeback:answer ${saga}`, { digest: `call-1 ${saga}`, ok: true, saga });
  await flow.cancel();
  await expect(flow.result()).rejects.toThrow(/cancel/i);
  expect([world, (await ledger()).steps.length]).toEqual([['+a', '-a'], 2]);
});

test("a child workflow's saga runs nothing after an operator has cancelled the outer one", async () => {
  const flow = await inOuter('add:a', child(['wait', { saga: ['add:b'] }]));
  await until(() =>
    client.workflow
      .getHandle(childId)
      .describe()
      .catch(() => undefined),
  );
  await ops.cancel(id, { by: 'Ana' });
  await takeback.get(id).wait({ until: 'end' });
  await client.workflow.getHandle(childId).signal('go');
  expect([await failureOf(client.workflow.getHandle(childId)), world]).toEqual(['TakebackSagaStopped', ['+a', '-a']]);
  await failureOf(flow);
});

test.each([
  ['the outermost saga', (body) => ({ saga: body, options: { id } })],
  ['a nested saga', (body) => ({ saga: [{ try: [{ saga: body }] }, 'join'], options: { id } })],
])('code that outlives the body of %s that threw starts no saga', async (_name, around) => {
  const late = { background: ['wait', { try: [{ saga: ['add:b'] }] }] };
  const flow = await start([{ try: [around(['add:a', late, 'throw'])] }, 'join']);
  await seen('-a');
  await until(async () => (await ledger()).status === 'undone' || (await ledger()).live.branches?.[0].endedAt);
  await flow.signal('go');
  await flow.result();
  expect(world).toEqual(['+a', '-a']);
});

test('a nested saga that waits learns that the outermost was terminated, and no later one runs', async () => {
  const flow = await inOuter(child([{ try: [{ saga: ['add:a', 'ask:b'] }] }, { saga: ['add:c'] }]));
  await until(async () => (await ledger().catch(() => undefined))?.gates[0]);
  await client.workflow.getHandle(id).terminate();
  expect([await failureOf(client.workflow.getHandle(childId)), world]).toEqual(['TakebackSagaStopped', ['+a']]);
  expect(await ledger()).toMatchObject({ status: 'abandoned', remaining: [{ tool: 'add' }] });
  await failureOf(flow);
});
