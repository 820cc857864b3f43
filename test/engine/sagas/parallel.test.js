import { expect, test } from 'vitest';
import { reaches, states } from '../../support/harness.js';
import { plan, startProvider } from '../../support/provider.js';
import { inMemory } from '../../support/in-memory.js';
import { setUpGroups } from '../../support/sagas/groups.js';

const setUp = (config) => setUpGroups(inMemory, config);

test('when one fails, no undo starts until the others have settled', async () => {
  const { provider, start, hold } = await setUp();
  const slow = hold('b');
  provider.fail('add c', 400);
  const saga = await start('add:z', ['add:a', 'add:b', 'add:c']);
  await reaches(saga, ({ status, steps }) => status === 'unwinding' && steps[1]?.state === 'confirmed');
  slow.release();
  expect(states(await saga.wait())).toEqual(['undone', 'undone', 'undone', 'failed']);
  expect(provider.record).toEqual(['add z', 'add a', 'add b', 'remove b', 'remove a', 'remove z']);
});

test('a guard that objects stops the group before anything is sent', async () => {
  const { provider, start } = await setUp();
  expect(states(await (await start(['add:a', 'add:bad'])).wait())).toEqual(['pending', 'failed']);
  expect(provider.requests).toEqual([]);
});

test('steps on one resource, and a gated step, keep their written order', async () => {
  const { provider, start, hold, ops } = await setUp();
  const first = hold('a1');
  const saga = await start(['add:a1', 'add:a2', 'add:b', 'send:m', 'add:c']);
  await reaches(saga, ({ steps }) => steps[2]?.state === 'confirmed');
  first.release();
  const [gate] = (await saga.wait()).gates;
  expect(gate.rejectionUndoes).toEqual(['b', 'a2', 'a1']);
  await ops.approve(saga.id, { gate: gate.code, by: 'Ana' });
  await saga.wait();
  expect(provider.items).toEqual(['b', 'a1', 'a2', 'm', 'c']);
});

test('two unknown outcomes are both listed, and repaired one after the other', async () => {
  const { provider, start, ops } = await setUp();
  provider.fail('add p', 'lose');
  provider.fail('add q', 'lose');
  const saga = await start(['blind:p', 'blind:q', 'add:r']);
  const { stuck, remaining } = await saga.wait();
  expect(stuck.step).toBe('p');
  expect(remaining.map(({ step, certain }) => `${step} ${certain}`)).toEqual(['p false', 'q false', 'r true']);
  for (const step of ['p', 'q']) {
    await ops.resolve(saga.id, { step, as: 'happened', by: 'Ana', reason: 'seen' });
    await saga.wait();
  }
  expect((await saga.ledger()).status).toBe('completed');
  expect(provider.items.toSorted()).toEqual(['p', 'q', 'r']);
});

test('a reference inside a group is a fault, and a group is part of what a plan is', async () => {
  const { takeback } = await setUp();
  const [a] = plan('add:a').steps;
  const refers = await takeback.start([{ parallel: [a, { tool: 'add', args: { name: { $from: 'a.id' } } }] }]);
  expect((await refers.wait()).faults).toEqual([
    { path: 'steps[0].parallel[1].args.name', message: expect.stringContaining('is in the same group') },
  ]);
  const id = `${refers.id}-2`;
  await takeback.start({ id, steps: [a] });
  await expect(takeback.start({ id, steps: [{ parallel: [a] }] })).rejects.toMatchObject({ code: 'id-in-use' });
});

test('a group takes its order from the policy at its turn', async () => {
  let frozen = false;
  const { provider, hold, takeback } = await setUp({ gates: { freeze: ({ args }) => frozen && args.name === 'a' } });
  const first = hold('z');
  const saga = await takeback.start([...plan('blind:z').steps, { parallel: plan('blind:a', 'blind:b').steps }]);
  await first.arrived;
  frozen = true;
  first.release();
  expect(states(await saga.wait())).toEqual(['confirmed', 'awaiting-approval', 'pending']);
  expect(provider.record).toEqual(['add z']);
});

test('past the point of no return, a repair is aimed at the step that stopped the group', async () => {
  const { provider, start, hold, ops } = await setUp({ waivers: { mail: 'send' } });
  const slow = hold('a', () => 400);
  provider.fail('add b', 400);
  const saga = await start('send:m', ['add:a', 'add:b']);
  await reaches(saga, ({ status }) => status === 'unwinding');
  slow.release();
  expect((await saga.wait()).stuck).toMatchObject({ step: 'b', discrepancy: expect.stringMatching(/^b /) });
  await ops.resolve(saga.id, { as: 'skipped', by: 'Ana', reason: 'b is not needed' });
  expect((await saga.wait()).stuck).toMatchObject({ step: 'a', discrepancy: expect.stringMatching(/^a /) });
  await ops.retry(saga.id, { by: 'Ana' });
  expect((await saga.wait()).status).toBe('completed');
  expect(provider.record).toEqual(['add m', 'add a']);
});

test('a step that was prepared before its group parked is prepared again after the repair', async () => {
  const provider = await startProvider();
  const resources = ({ args }) => [args.name];
  let reversibility = 'compensable';
  const tools = [
    provider.tool('send', { reversibility: 'irreversible' }),
    provider.tool('barred', { resources, guards: { never: () => 'not today' } }),
    provider.tool('varies', { resources, reversibility: () => reversibility }),
  ];
  const { takeback, ops } = await inMemory({ tools, waivers: { mail: 'send' } });
  const saga = await takeback.start([...plan('send:m').steps, { parallel: plan('varies:a', 'barred:b').steps }]);
  expect((await saga.wait()).stuck.step).toBe('b');
  reversibility = 'irreversible';
  await ops.resolve(saga.id, { as: 'skipped', by: 'Ana', reason: 'b is not needed' });
  expect((await saga.wait()).gates).toMatchObject([{ step: 'a' }]);
  expect(provider.record).toEqual(['add m']);
});
