import { connect } from 'takeback/client';
import { operator } from 'takeback/operator';
import { expect, inject, onTestFinished, test } from 'vitest';
import { runScript } from '../../support/embedded/processes.js';
import { open, serve, unique, until } from '../../support/harness.js';
import { held, plan, startProvider } from '../../support/provider.js';

/** A client, and workers in processes of their own. `contract` is source text, with `lookup` in scope. */
async function cluster(provider, contract) {
  const [server, taskQueue] = [inject('temporal'), unique('queue')];
  const takeback = await connect({ ...server, taskQueue });
  onTestFinished(() => takeback.disconnect());
  async function spawnWorker() {
    const script = runScript(`
      import { startWorker } from 'takeback/worker';
      import { toolsFor } from './test/support/provider-tools.js';
      const { tool, lookup } = toolsFor('${provider.url}');
      await startWorker({ tools: [tool('add', ${contract})], taskQueue: '${taskQueue}' }, ${JSON.stringify(server)});
      console.log('true');`);
    await script.firstLine();
    return script.child;
  }
  return { takeback, spawnWorker };
}

test('a worker killed after the provider forgot the key: the next one looks the call up, and never resends', async () => {
  const provider = await startProvider({ keys: false });
  const { takeback, spawnWorker } = await cluster(provider, `{ keyLifetime: '3s', lookup }`);
  const request = held();
  provider.fail('add a', (commit) => request(commit()));
  const first = await spawnWorker();
  const saga = await takeback.start(plan('add:a', 'add:b'));
  await request.arrived;
  first.kill('SIGKILL');
  await spawnWorker();

  const ledger = await saga.wait();
  expect(ledger.status).toBe('completed');
  expect(ledger.steps[0]).toMatchObject({ attempts: [{ outcome: 'unknown' }], checks: [{ answer: 'found' }] });
  expect(provider.record).toEqual(['add a', 'add b']);
});

test('a worker frozen before its call sends nothing when it wakes past the deadline', async () => {
  const provider = await startProvider({ keys: false });
  // The second snapshot is the activity's own look at the state, just before it sends.
  const freezeOnce = `{ idempotency: 'none', timeout: '1s', snapshot() {
    if ((globalThis.looks = (globalThis.looks ?? 0) + 1) === 2) process.kill(process.pid, 'SIGSTOP');
  } }`;
  const { takeback, spawnWorker } = await cluster(provider, freezeOnce);
  const frozen = await spawnWorker();
  const saga = await takeback.start(plan('add:a'));
  const { notAfter } = await until(async () => (await saga.ledger()).steps[0]?.attempts[0]);
  await until(() => Date.now() > Date.parse(notAfter));
  frozen.kill('SIGCONT');

  // Its late answer says that it sent nothing, so the call is made afresh, with no person.
  const { status, steps } = await saga.wait({ until: 'end' });
  frozen.kill('SIGTERM');
  expect(status).toBe('completed');
  expect(steps[0].attempts).toMatchObject([{ outcome: 'not-sent', late: true }, { outcome: 'ok' }]);
  expect(provider.requests).toHaveLength(1);
});

test('a saga paused at a gate goes on under an upgraded worker, with the same keys', async () => {
  const provider = await startProvider();
  const send = provider.tool('send', { reversibility: 'irreversible' });
  const taskQueue = unique('queue');
  const old = await open({ tools: [provider.tool('add'), send], taskQueue });
  const { id } = await old.takeback.start(plan('add:a', 'send:b', 'add:c'));
  const paused = await old.takeback.get(id).wait();
  await old.takeback.disconnect();

  const upgraded = [provider.tool('new'), send, provider.tool('add', { lookup: provider.lookup, timeout: '1m' })];
  const { takeback } = await serve({ tools: upgraded, taskQueue, gateTimeout: '1h' });
  await operator(takeback).approve(id, { gate: paused.gates[0].code, by: 'Ana' });
  expect((await takeback.get(id).wait()).status).toBe('completed');
  expect(provider.requests.map(({ key }) => key)).toEqual(paused.steps.map(({ key }) => key));
});
