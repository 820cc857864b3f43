import { connect } from 'takeback/client';
import { expect, inject, test } from 'vitest';
import { open, reaches, serve, unique, until } from '../../support/harness.js';
import { plan, startProvider } from '../../support/provider.js';

async function setUp(config = {}) {
  const provider = await startProvider();
  const tools = [
    provider.tool('add'),
    provider.tool('send', { reversibility: 'irreversible' }),
    provider.tool('drop', { reversibility: 'catastrophic' }),
  ];
  const served = await serve({ tools, ...config });
  const park = async (...steps) => {
    const saga = await served.takeback.start(plan(...steps));
    const [gate] = (await saga.wait()).gates;
    return { saga, gate, handle: served.handle(saga.id) };
  };
  return { provider, park, ...served };
}

test('an irreversible call waits for one approval, and shows in the inbox until then', async () => {
  const { provider, park, ops } = await setUp();
  const { saga, gate } = await park('add:a', 'send:b');
  expect(gate).toMatchObject({ step: 'b', tier: 2, summary: 'Add b', args: { name: 'b' }, rejectionUndoes: ['a'] });
  expect(provider.record).toEqual(['add a']);
  await until(async () => (await ops.inbox()).some(({ id, gates }) => id === saga.id && gates[0].code === gate.code));

  await expect(ops.approve(saga.id, { gate: 'WRONG2', by: 'Ana' })).rejects.toMatchObject({ code: 'refused' });
  await ops.approve(saga.id, { gate: gate.code, by: 'Ana', reason: 'fine' });
  const ledger = await saga.wait();
  expect(ledger).toMatchObject({
    status: 'completed',
    decisions: [{ action: 'approve', by: 'Ana', reason: 'fine', step: 'b' }],
  });
  expect(provider.record).toEqual(['add a', 'add b']);
  await expect(ops.approve(saga.id, { gate: gate.code, by: 'Ana' })).rejects.toThrow(/already approved/);
  await until(async () => !(await ops.inbox()).some(({ id }) => id === saga.id));
});

test('an approval handled after the deadline counts for nothing', async () => {
  const provider = await startProvider();
  const config = {
    tools: [provider.tool('send', { reversibility: 'irreversible' })],
    gateTimeout: '4s',
    taskQueue: unique('queue'),
  };
  const first = await open(config);
  const saga = await first.takeback.start(plan('send:a'));
  const [gate] = (await saga.wait()).gates;
  await first.takeback.disconnect();

  const client = await connect(inject('temporal'));
  await until(() => Date.now() > Date.parse(gate.deadline));
  await client.temporal.workflow.getHandle(saga.id).signal('approve', { gate: gate.code, by: 'Ana' });
  await client.disconnect();
  const ledger = await (await serve(config)).takeback.get(saga.id).wait();
  expect(ledger).toMatchObject({ status: 'undone', ignored: [{ why: expect.stringContaining('expired') }] });
  expect(provider.requests).toEqual([]);
});

test('tier 3 takes two different people, and no rule waives it', async () => {
  const { provider, park, ops } = await setUp({ waivers: { everything: () => true } });
  const { saga, gate, handle } = await park('drop:a');
  await handle.signal(`approve drop (${gate.code})`);
  await ops.approve(saga.id, { gate: gate.code, by: 'Ana' });
  for (const by of [' ana', 'ＡＮＡ', 'A\u200bna']) {
    await expect(ops.approve(saga.id, { gate: gate.code, by })).rejects.toThrow(/different person/);
  }
  expect(await saga.wait()).toMatchObject({
    gates: [{ approvals: ['Ana'] }],
    ignored: [{ why: expect.stringContaining('send a name') }],
  });
  expect(provider.requests).toEqual([]);

  await handle.signal(`approve drop (${gate.code})`, { by: 'Ben' });
  expect((await saga.wait()).steps[0]).toMatchObject({ state: 'confirmed', approval: { by: ['Ana', 'Ben'] } });
  expect(provider.record).toEqual(['add a']);
});

test('a signal that counts for nothing is recorded as ignored, and a good one still works', async () => {
  const { provider, park } = await setUp();
  const { saga, gate, handle } = await park('send:a');
  await handle.signal('approve', 42);
  await handle.signal('approve');
  await handle.signal('aprove', { gate: gate.code });
  await handle.signal('approve', { gate: gate.code, approved: false });
  await handle.signal(`approve send (${gate.code})`, { action: 'reject' });
  const waiting = await saga.wait();
  expect(waiting.status).toBe('awaiting-approval');
  expect(waiting.ignored.map(({ why }) => why)).toEqual(
    ['expected an object', 'needs "gate"', 'no such signal', 'unknown field "approved"', 'disagree'].map((text) =>
      expect.stringContaining(text),
    ),
  );
  expect(provider.requests).toEqual([]);

  await handle.signal('approve', { gate: gate.code, by: 'Ana' });
  expect((await saga.wait()).status).toBe('completed');
  expect(provider.record).toEqual(['add a']);
});

test('the same approval sent twice leaves the next gate shut', async () => {
  const { provider, park } = await setUp();
  const { saga, gate, handle } = await park('send:a', 'send:b');
  await handle.signal('approve', { gate: gate.code, by: 'Ana' });
  await reaches(saga, ({ gates }) => gates[0]?.step === 'b');
  await handle.signal('approve', { gate: gate.code, by: 'Ana' });
  await handle.signal(`approve send (${gate.code})`);
  const ledger = await saga.wait();
  expect(ledger).toMatchObject({ status: 'awaiting-approval', gates: [{ step: 'b', approvals: [] }] });
  expect(ledger.ignored).toHaveLength(2);
  expect(provider.record).toEqual(['add a']);
});
