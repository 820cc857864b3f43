// A part while its saga moves to a new run, is reset or is redone, and when the rest would need a gate.
import { Refused } from 'takeback';
import { expect, test } from 'vitest';
import { compact } from '../../../workflows/machine/live/compact.js';
import { markReset } from '../../../workflows/machine/recover.js';
import { reaches } from '../../support/harness.js';
import { inMemory } from '../../support/in-memory.js';
import { batchWorld, INSERT } from '../../support/sagas/batch.js';

const ANA = { by: 'Ana', reason: 'I counted the rows' };
const LOOK = { name: 'look', reversibility: 'read', run() {} };

/** A conversation whose call has done rows 1 and 2, and whose rest waits for the pause to end. */
async function pausedAtPart() {
  const { world, tools } = batchWorld({ stops: [2], lookup: undefined });
  const { takeback, ops } = await inMemory({ tools: [...tools, LOOK] });
  const live = await takeback.open('chat');
  await live.call('insert', INSERT.args);
  for (const page of [1, 2, 3]) await live.call('look', { page });
  await ops.pause('chat', ANA);
  await ops.resolve('chat', { as: 'partly', result: { ids: [1, 2] }, ...ANA });
  return { world, ledger: await live.ledger() };
}

test('a reset keeps the part, and lists it as certain', async () => {
  const { ledger } = await pausedAtPart();
  const { steps, remaining } = markReset(ledger, Date.now());
  expect([steps[0].state, steps[0].part.result]).toEqual(['submitted', { ids: [1, 2] }]);
  expect(remaining).toMatchObject([{ certain: true, reason: expect.stringMatching(/only a part/) }]);
});

test('a new run takes over a part whose rest is due, however old it is', async () => {
  const { ledger } = await pausedAtPart();
  expect(compact(ledger, 1).steps[0]).toEqual(ledger.steps[0]);
});

test('a redo does not send again a part that was rolled back', async () => {
  const { world, tools } = batchWorld({ stops: [2, new Refused('quota')] });
  const { takeback } = await inMemory({ tools });
  const live = await takeback.open('chat');
  await live.call('insert', INSERT.args);
  await live.redo().catch(() => undefined);
  expect([world.written, world.rows]).toEqual([[1, 2], []]);
});

test.each([
  ['approval', (world) => ({ approval: () => world.written.length > 0 && 'the table is frozen' })],
  ['confirmation', (world) => ({ confirm: () => world.written.length > 0 })],
])('the rest is not sent if it now needs %s, which the call never got', async (_, fields) => {
  const { world, tools } = batchWorld({ stops: [2], with: fields });
  const { takeback } = await inMemory({ tools });
  const { status, steps } = await (await takeback.start({ steps: [INSERT] })).wait();
  expect([status, world.written, world.rows]).toEqual(['undone', [1, 2], []]);
  expect(steps[0].reason).toContain('would now need');
});

test('the rest of an approved call needs no second approval', async () => {
  const { world, tools } = batchWorld({ stops: [2], approval: () => 'it is large' });
  const { takeback, ops } = await inMemory({ tools });
  const saga = await takeback.start({ steps: [INSERT] });
  await ops.approve(saga.id, { gate: (await saga.wait()).gates[0].code, by: 'Ana' });
  await reaches(saga, ({ status }) => status === 'completed');
  expect(world.written).toEqual([1, 2, 3, 4]);
});
