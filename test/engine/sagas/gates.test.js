import { expect, test } from 'vitest';
import { states } from '../../support/harness.js';
import { plan, startProvider } from '../../support/provider.js';
import { inMemory } from '../../support/in-memory.js';

async function setUp(config = {}, send = {}) {
  const provider = await startProvider();
  const tools = [
    provider.tool('add'),
    provider.tool('send', { reversibility: 'irreversible', ...send }),
    provider.tool('drop', { reversibility: 'catastrophic' }),
  ];
  const served = await inMemory({ tools, ...config });
  const park = async (...steps) => {
    const saga = await served.takeback.start(plan(...steps));
    const [gate] = (await saga.wait()).gates;
    return { saga, gate };
  };
  return { provider, park, ...served };
}

test('a rejection unwinds', async () => {
  const { provider, park, ops } = await setUp();
  const { saga, gate } = await park('add:a', 'send:b');
  await ops.reject(saga.id, { gate: gate.code, by: 'Ana', reason: 'wrong customer' });
  const ledger = await saga.wait();
  expect(ledger).toMatchObject({ status: 'undone', reason: 'b (send): rejected by Ana: wrong customer' });
  expect(states(ledger)).toEqual(['undone', 'rejected']);
  expect(provider.record).toEqual(['add a', 'remove a']);
});

test('silence never approves', async () => {
  const { provider, takeback } = await setUp({ gateTimeout: '1h' });
  const saga = await takeback.start(plan('add:a', 'send:b'));
  await saga.wait();
  await takeback.advance('59m');
  expect((await saga.wait()).status).toBe('awaiting-approval');
  await takeback.advance('2m');
  const ledger = await saga.wait({ until: 'end' });
  expect(ledger).toMatchObject({ status: 'undone', stop: { cause: 'expired' }, decisions: [{ action: 'expire' }] });
  expect(provider.record).toEqual(['add a', 'remove a']);
});

test('a plan cannot lower the tier of its own step', async () => {
  const { provider, takeback } = await setUp();
  const saga = await takeback.start([{ tool: 'drop', args: { name: 'users' }, reversibility: 'compensable' }]);
  expect((await saga.wait()).gates).toMatchObject([{ tier: 3, needs: 2 }]);
  expect(provider.requests).toEqual([]);
});

test('the config gates a reversible call, and waives tier 2 by a rule that the ledger records', async () => {
  const rules = { gates: { risky: ({ args }) => args.name.startsWith('risky') }, waivers: { internal: 'send' } };
  const { provider, park, ops } = await setUp(rules);
  const { saga, gate } = await park('send:a', 'add:risky1', 'send:risky2');
  expect(gate).toMatchObject({ step: 'risky1', tier: 1, why: 'the rule "risky" asks for it' });
  await ops.approve(saga.id, { gate: gate.code, by: 'Ana' });
  const ledger = await saga.wait();
  expect(ledger.steps[0].call.waivedBy).toBe('internal');
  expect(ledger.gates).toMatchObject([{ step: 'risky2' }]);
  expect(provider.record).toEqual(['add a', 'add risky1']);
});

test('a preview that has changed since the approval opens a new gate, a bounded number of times', async () => {
  let refund = 10;
  const { provider, park, ops } = await setUp({}, { preview: () => ({ refund }) });
  const { saga, gate } = await park('send:a');
  const codes = new Set();
  for (let next = gate; next; [next] = (await saga.wait()).gates) {
    expect(next.preview).toEqual({ refund });
    codes.add(next.code);
    refund *= 10;
    await ops.approve(saga.id, { gate: next.code, by: 'Ana' });
  }
  expect(codes.size).toBe(4);
  expect(await saga.ledger()).toMatchObject({ status: 'undone', reason: expect.stringContaining('changed') });
  expect(provider.requests).toEqual([]);
});
