import { expect, test } from 'vitest';
import { WORKFLOWS } from '../../../dist/contract/protocol/names.js';
import { serve, unique, until } from '../../support/harness.js';
import { plan, startProvider } from '../../support/provider.js';
import { inMemory } from '../../support/in-memory.js';

const numbered = (count) => Array.from({ length: count }, (_, index) => `n${index}`);
const refOf = ({ id, gates }) => ({ id, gate: gates[0].code });

async function setUp(start = inMemory) {
  const provider = await startProvider();
  const tools = [
    provider.tool('charge', { owner: 'payments' }),
    provider.tool('send', { reversibility: 'irreversible' }),
    provider.tool('drop', { reversibility: 'catastrophic' }),
  ];
  const served = await start({ tools });
  const agent = unique('agent');
  const run = async (...steps) => (await served.takeback.start(plan(...steps), { agent })).wait();
  return { ...served, provider, agent, run };
}

test('each listed gate is approved, and one that is stale or unknown stops no other', async () => {
  const { ops, provider, run } = await setUp();
  const names = numbered(7);
  const gates = (await Promise.all(names.map((name) => run(`send:${name}`)))).map(refOf);
  const twice = refOf(await run('send:first', 'send:second'));
  await ops.approve(twice.id, { gate: twice.gate, by: 'Bo' });
  const two = refOf(await run('drop:table'));

  const heard = [];
  const onOutcome = (outcome) => {
    heard.push(outcome);
    throw new Error('a broken listener');
  };
  const list = [twice, { id: unique('none'), gate: 'AAAAAA' }, two, ...gates];
  const outcomes = await ops.approveAll(list, { by: 'Ana', wait: '50s', onOutcome });

  expect(outcomes).toMatchObject([
    { ...twice, ok: false, message: expect.stringContaining('already approved') },
    { ok: false, message: expect.stringContaining('There is no saga') },
    { ...two, ok: true, status: 'awaiting-approval', message: expect.stringContaining('1 of 2') },
    ...gates.map((gate) => ({ ...gate, ok: true, status: 'completed' })),
  ]);
  expect(heard).toHaveLength(list.length);
  expect(provider.items.toSorted()).toEqual(['first', ...names]);
});

test('rejecting a set unwinds each saga, and nothing is sent after an abort or for a list with a hole', async () => {
  const { ops, provider, run } = await setUp();
  const gates = (await Promise.all(['a', 'b'].map((name) => run(`charge:${name}`, 'send:mail')))).map(refOf);

  await expect(ops.rejectAll([gates[0], { id: gates[1].id }], { by: 'Ana' })).rejects.toThrow('needs "gate"');
  const aborted = await ops.rejectAll(gates, { by: 'Ana', signal: AbortSignal.abort() });
  expect(aborted).toMatchObject(gates.map(() => ({ ok: false, message: 'Interrupted: nothing was sent.' })));
  expect(provider.items).toHaveLength(2);

  const outcomes = await ops.rejectAll(gates, { by: 'Ana', reason: 'wrong list', wait: '50s' });
  expect(outcomes).toMatchObject(gates.map(() => ({ ok: true, status: 'undone' })));
  expect(provider.items).toEqual([]);
});

test('a group has its owner and age, and a retry is tied to the step and the cause that were listed', async () => {
  const { ops, provider, agent, run, takeback } = await setUp();
  const names = numbered(3);
  for (const name of names) provider.fail(`remove ${name}`, ...Array(name === 'n0' ? 6 : 3).fill(429));
  const charged = await Promise.all(names.map((name) => run(`charge:${name}`)));
  await Promise.all(charged.map(({ id }) => ops.undo(id, { by: 'Bo' }).then(() => takeback.get(id).wait())));

  const [group, ...others] = await until(async () => {
    const groups = await ops.stuckGroups({ agent });
    return groups[0]?.members.length === 3 && groups;
  });
  expect(others).toEqual([]);
  expect(group).toMatchObject({ tool: 'charge', cause: 'undo-failed', owner: 'payments', retryable: true });
  expect(group.since).toBe(group.members.map(({ since }) => since).sort()[0]);
  expect(provider.requests.filter(({ op }) => op === 'remove')).toHaveLength(9);
  expect(await ops.stuckGroups({ agent, owner: 'someone else' })).toEqual([]);

  const { id, step } = group.members[0];
  const loose = [{ id }, { id, step: 'other' }, { id, step, cause: 'conflict' }];
  expect((await ops.retryAll(loose, { by: 'Ana' })).map(({ ok }) => ok)).toEqual([false, false, false]);
  expect((await takeback.get(id).ledger()).decisions.map(({ action }) => action)).toEqual(['undo']);

  const outcomes = await ops.retryAll(group.members, { by: 'Ana', wait: '50s' });
  expect(outcomes.filter(({ ok, status }) => ok && status === 'undone')).toHaveLength(2);
  expect(outcomes.filter(({ ok }) => !ok)).toMatchObject([
    { step: 'n0', status: 'stuck', message: expect.stringContaining('stuck again') },
  ]);
  expect(provider.items).toEqual(['n0']);
});

test('each stuck step of a live saga is a member, and is retried', async () => {
  const { ops, provider, agent, takeback } = await setUp();
  const live = await takeback.open(unique('chat'), { agent });
  for (const name of ['a', 'b']) {
    provider.fail(`add ${name}`, 500, 500, 500);
    await live.call('charge', { name });
  }
  const { members } = await until(async () =>
    (await ops.stuckGroups({ agent })).find((group) => group.members.length === 2),
  );
  const outcomes = await ops.retryAll(members, { by: 'Ana', wait: '50s' });
  expect(outcomes).toMatchObject([
    { step: 'step-1', ok: true },
    { step: 'step-2', ok: true },
  ]);
  expect(provider.items.toSorted()).toEqual(['a', 'b']);
});

test('with no worker on their queue, gates are reported as not sent, and those of a served queue are decided', async () => {
  const { ops, provider, takeback, run } = await setUp(serve);
  const id = unique('unserved');
  const options = { workflowId: id, taskQueue: unique('queue'), args: [null] };
  const unserved = await takeback.temporal.workflow.start(WORKFLOWS.plan, options);
  const served = refOf(await run('send:mail'));

  const outcomes = await ops.approveAll([...Array(20).fill({ id, gate: 'AAAAAA' }), served], {
    by: 'Ana',
    wait: '50s',
  });
  await unserved.terminate();
  expect(outcomes).toMatchObject([...Array(20).fill({ ok: false, code: 'no-worker' }), { ok: true }]);
  expect(provider.items).toEqual(['mail']);
});
