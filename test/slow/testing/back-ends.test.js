// What the client and the operator do, with the same expectations on Temporal and in memory.
import { agentSession } from 'takeback/agents';
import { createCredential, operator } from 'takeback/operator';
import { testClient } from 'takeback/testing';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { open, reaches, states, unique, until } from '../../support/harness.js';
import { plan } from '../../support/provider.js';
import { bank } from '../../support/testing/bank.js';

const backEnds = { temporal: async (config) => (await open(config)).takeback, memory: testClient };

describe.each(Object.keys(backEnds))('%s', (backEnd) => {
  const { record, tools } = bank();
  const { credential, key } = createCredential('ana');
  const config = { tools, approvers: { ana: { key } } };
  let takeback, ops, agent;
  const start = (...steps) => takeback.start(plan(...steps), { agent });

  beforeAll(async () => {
    takeback = await backEnds[backEnd](config);
    ops = operator(takeback, { credential });
  });
  afterAll(() => takeback.disconnect());
  beforeEach(() => {
    record.length = 0;
    agent = unique('bot');
  });

  test('a plan runs once for its id, and is undone after it has ended', async () => {
    const named = { ...plan('charge:a', 'charge:b'), id: unique('order') };
    const saga = await takeback.start(named, { agent });
    expect([saga.attached, (await saga.wait()).status]).toEqual([false, 'completed']);
    expect((await takeback.start(named, { agent })).attached).toBe(true);
    await expect(takeback.start({ ...plan('charge:c'), id: named.id })).rejects.toMatchObject({ code: 'id-in-use' });
    await expect(takeback.open(named.id)).rejects.toMatchObject({ code: 'id-in-use' });

    expect((await ops.previewUndo(saga.id)).undo.map(({ step }) => step)).toEqual(['b', 'a']);
    await ops.undo(saga.id);
    expect((await takeback.get(saga.id).wait({ until: 'end' })).status).toBe('undone');
    await ops.undo(saga.id);
    expect(record).toEqual(['charge a', 'charge b', 'refund b', 'refund a']);
  });

  test('a plan with no id runs each time that it is started, and a faulty one runs nothing', async () => {
    const ledgers = [await (await start('charge:a')).wait(), await (await start('charge:a')).wait()];
    expect(ledgers[0].id).not.toBe(ledgers[1].id);
    expect(await (await start('charge:b', 'chrage:c')).wait()).toMatchObject({ status: 'invalid' });
    expect(record).toEqual(['charge a', 'charge a']);
  });

  test('a refusal unwinds, and a failed undo is stuck until an operator resolves it', async () => {
    const saga = await start('charge:a', 'charge:final', 'charge:declined');
    expect((await saga.wait()).stuck).toMatchObject({ cause: 'undo-failed', step: 'final' });
    expect(await until(async () => (await ops.stuckGroups({ agent }))[0])).toMatchObject({
      members: [{ id: saga.id, step: 'final' }],
    });
    await ops.resolve(saga.id, { as: 'kept', reason: 'agreed with the customer' });
    expect((await saga.wait({ until: 'end' })).status).toBe('partly-undone');
    expect(record).toEqual(['charge a', 'charge final', 'refund a']);
  });

  test('a gate is listed, takes only a signed approval, and is in the audit', async () => {
    const saga = await start('charge:a', 'mail:m');
    const [{ code: gate }] = (await saga.wait()).gates;
    expect(await until(async () => (await ops.inbox({ agent }))[0])).toMatchObject({ gates: [{ code: gate }] });
    await expect(operator(takeback).approve(saga.id, { gate, by: 'ana' })).rejects.toMatchObject({ code: 'refused' });
    await expect(ops.approve(saga.id, { gate: 'AAAAAA' })).rejects.toMatchObject({ code: 'refused' });
    expect(record).toEqual(['charge a']);

    const end = reaches(saga, ({ status }) => status === 'completed');
    expect(await ops.approveAll([{ id: saga.id, gate }], { wait: '50s' })).toMatchObject([{ ok: true }]);
    expect([states(await end), record]).toEqual([Array(2).fill('confirmed'), ['charge a', 'mail m']]);
    const audit = [];
    for await (const each of ops.audit({ agent, since: '1h' })) audit.push(each);
    expect(audit.map(({ type }) => type)).toEqual(['saga', 'call', 'ignored', 'decision', 'call', 'end']);
    expect(audit[3]).toMatchObject({ by: 'ana', proof: 'signed' });
  });

  test('a live saga calls, confirms, undoes, closes and opens again', async () => {
    const id = unique('chat');
    const live = await takeback.open(id, { agent });
    for (const callId of ['c1', 'c1']) await live.call('charge', { name: 'a' }, { callId });
    expect(await live.check('mail', { name: 'm' })).toMatchObject({ approvals: 1 });
    const { gate } = await live.call('wipe', { name: 'b' });
    expect((await live.confirm(gate.code)).state).toBe('confirmed');
    expect((await live.undo()).undone).toMatchObject([{ tool: 'wipe' }]);
    await live.close();
    await expect(live.call('charge', { name: 'c' })).rejects.toMatchObject({ code: 'refused' });

    const again = await takeback.open(id, { agent });
    expect(await again.undoable()).toMatchObject([{ step: 'step-1' }]);
    await again.undo();
    expect(record).toEqual(['charge a', 'wipe b', 'refund b', 'refund a']);
  });

  test('a large value goes through the blob store, and comes back whole', async () => {
    const note = 'é'.repeat(200_000);
    const live = await takeback.open(unique('chat'), { agent });
    expect((await live.call('charge', { name: 'a', note })).result.note).toBe(note);
    const [{ args }] = (await live.ledger()).steps;
    expect([args.note, (await takeback.value(args)).note]).toEqual([undefined, note]);
  });

  test("a switch stops an agent's calls, and all that it did is undone, the newest first", async () => {
    const live = await takeback.open(unique('chat'), { agent });
    const session = agentSession(live, config);
    await session.call('charge', { name: 'a' });
    await session.call('run_plan', plan('charge:b'));
    await session.call('charge', { name: 'c' });

    expect(await ops.disable({ agent }, { reason: 'a bad deploy' })).toMatchObject({ agent, by: 'ana' });
    await until(async () => (await ops.disabled()).some((off) => off.agent === agent));
    expect((await session.call('charge', { name: 'd' })).message).toContain('a bad deploy');
    expect(await ops.undoAgent({ agent, since: '1h' })).toMatchObject({ complete: true });
    expect(await ops.enable({ agent })).toMatchObject({ reason: 'a bad deploy' });
    await session.call('charge', { name: 'e' });
    expect(record).toEqual(['charge a', 'charge b', 'charge c', 'refund c', 'refund b', 'refund a', 'charge e']);
    expect(await takeback.list({ agent, tool: 'charge', limit: 1 })).toMatchObject([{ id: live.id, live: true }]);
  });

  test('bad requests get the same codes', async () => {
    const saga = await start('mail:m');
    await saga.wait();
    const codeOf = (request) => request.catch(({ code }) => code);
    expect([
      await codeOf(takeback.get(unique('none')).ledger()),
      await codeOf(takeback.get(unique('none')).wait()),
      await codeOf(takeback.list({ status: 'done' })),
      await codeOf(saga.wait({ until: 'end', timeout: 20 })),
      await codeOf(ops.retry(saga.id)),
    ]).toEqual(['not-found', 'not-found', 'usage', 'timeout', 'refused']);
    await expect(saga.wait({ until: 'end', signal: AbortSignal.abort('enough') })).rejects.toBe('enough');
    expect([await takeback.hasWorker(), await takeback.hasWorker(unique('queue'))]).toEqual([true, false]);
  });
});
