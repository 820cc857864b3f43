import { connect } from 'takeback/client';
import { operator } from 'takeback/operator';
import { expect, inject, onTestFinished, test } from 'vitest';
import { reaches, serve, states, unique, until } from '../../support/harness.js';
import { held, plan, startProvider } from '../../support/provider.js';
import { inMemory } from '../../support/in-memory.js';

const ana = { by: 'Ana', reason: 'incident' };

/** A switch holds for the whole namespace, so each test has its own names to disable. */
async function setUp(start = inMemory) {
  const provider = await startProvider();
  const [tool, agent] = [unique('my.tool'), unique('agent')];
  const tools = [provider.tool('add'), provider.tool(tool), provider.tool('send', { reversibility: 'irreversible' })];
  return { provider, tool, agent, tools, ...(await start({ tools })) };
}

test('a pause lets the call in flight finish, and holds the next until resume', async () => {
  const { provider, takeback, ops } = await setUp();
  const slow = held();
  provider.fail('add a', slow);
  const saga = await takeback.start(plan('add:a', 'add:b'));
  await slow.arrived;
  expect(await ops.pause(saga.id, ana)).toMatchObject({ status: 'running', paused: ana });
  slow.release();
  const ledger = await saga.wait();
  expect(ledger).toMatchObject({ status: 'paused', reason: 'held by Ana: incident' });
  await until(async () => (await takeback.list({ status: 'paused' })).some(({ id }) => id === saga.id));
  expect(provider.record).toEqual(['add a']);

  await ops.resume(saga.id, ana);
  expect((await saga.wait()).status).toBe('completed');
  expect(provider.record).toEqual(['add a', 'add b']);
  await expect(ops.resume(saga.id, ana)).rejects.toThrow('not paused');
  await expect(ops.pause(saga.id, ana)).rejects.toThrow('has ended');
});

test('a call approved during a pause waits, and a cancel still unwinds', async () => {
  const { provider, takeback, ops, handle } = await setUp(serve);
  const saga = await takeback.start(plan('add:a', 'send:b'));
  const [gate] = (await saga.wait()).gates;
  await handle(saga.id).signal('pause');
  expect((await ops.approve(saga.id, { gate: gate.code, by: 'Ben' })).status).toBe('paused');
  await until(async () => (await takeback.list({ status: 'paused' })).some(({ id }) => id === saga.id));
  await ops.cancel(saga.id, ana);
  expect((await saga.wait()).status).toBe('undone');
  expect(provider.record).toEqual(['add a', 'remove a']);
});

test('a paused live saga answers that a call waits, still undoes, and stays paused when opened again', async () => {
  const { provider, takeback, ops } = await setUp();
  const id = unique('chat');
  const first = await takeback.open(id);
  await first.call('add', { name: 'a' });
  await ops.pause(id, ana);
  await first.undo();
  await first.close();

  const saga = await takeback.open(id);
  const reply = await saga.call('add', { name: 'b' });
  expect(reply).toMatchObject({
    state: 'pending',
    message: expect.stringContaining('until an operator ends the pause'),
  });
  expect(provider.record).toEqual(['add a', 'remove a']);
  await ops.resume(id, ana);
  await reaches(takeback.get(id), ({ steps }) => steps[1].state === 'confirmed');
  expect(provider.items).toEqual(['b']);
});

test('a disabled tool stops on every worker, its undo goes on, and enable lifts it', async () => {
  const { provider, tool, tools, takeback, ops } = await setUp(serve);
  const other = await serve({ tools });
  const chat = await other.takeback.open(unique('chat'));
  await chat.call(tool, { name: 'x' });
  const slow = held();
  provider.fail('add b', slow);
  const running = await takeback.start(plan(`${tool}:a`, 'add:b', `${tool}:c`));
  await slow.arrived;

  // This client has no worker.
  const alone = await connect({ ...inject('temporal'), taskQueue: unique('queue') });
  onTestFinished(() => alone.disconnect());
  expect(await operator(alone).disable({ tool }, ana)).toMatchObject({ tool, ...ana });
  slow.release();
  const why = `the tool ${tool} was disabled by Ana (incident)`;
  expect((await chat.call(tool, { name: 'y' })).message).toContain(why);
  const ledger = await running.wait();
  expect(ledger).toMatchObject({ status: 'undone', reason: expect.stringContaining(why) });
  await chat.undo({ all: true });
  expect(provider.items).toEqual([]);

  const refused = await (await takeback.start(plan('add:d', `${tool}:e`))).wait();
  expect(refused).toMatchObject({ status: 'invalid', faults: [{ path: 'steps' }] });
  expect(provider.requests.filter(({ op }) => op === 'add').map(({ name }) => name)).toEqual(['x', 'a', 'b']);
  expect(await ops.disable({ tool: tool.replace('.', '_') }, { by: 'Ben' })).toMatchObject({ tool, ...ana });
  await until(async () => (await ops.disabled()).some((off) => off.tool === tool));

  expect(await ops.enable({ tool }, ana)).toMatchObject({ tool });
  expect(await ops.enable({ tool }, ana)).toBeUndefined();
  expect((await chat.call(tool, { name: 'y' })).state).toBe('confirmed');
});

test('a disabled agent sends nothing, not even a call that is then approved, while others go on', async () => {
  const { provider, agent, takeback, ops } = await setUp();
  const saga = await takeback.start(plan('add:a', 'send:b'), { agent });
  const [gate] = (await saga.wait()).gates;
  await ops.disable({ agent }, ana);
  await ops.approve(saga.id, { gate: gate.code, by: 'Ben' });
  expect(states(await saga.wait())).toEqual(['undone', 'failed']);
  expect((await (await takeback.start(plan('add:c'), { agent })).wait()).faults[0].path).toBe('agent');
  await (await takeback.start(plan('add:d'), { agent: `${agent}-2` })).wait();
  expect(provider.record).toEqual(['add a', 'remove a', 'add d']);
});

test('a disable bars a resend, and the call is never taken for one that did not happen', async () => {
  const { provider, tool, takeback, ops } = await setUp();
  const lost = held((commit) => (commit(), 'lose'));
  provider.fail('add a', lost);
  const saga = await takeback.start(plan(`${tool}:a`));
  await lost.arrived;
  await ops.disable({ tool }, ana);
  lost.release();
  expect((await saga.wait()).stuck).toMatchObject({ cause: 'unknown-outcome' });
  expect(provider.requests).toHaveLength(1);

  await ops.enable({ tool }, ana);
  await ops.retry(saga.id, ana);
  expect((await saga.wait()).status).toBe('completed');
  expect(provider.record).toEqual(['add a']);
});

test('a switch that names nothing, or two things, is refused', async () => {
  const { ops } = await setUp();
  for (const target of [{}, { tool: 'a', agent: 'b' }, { tool: 'billing.*' }, { agent: '' }])
    await expect(ops.disable(target, ana)).rejects.toMatchObject({ code: 'usage' });
});
