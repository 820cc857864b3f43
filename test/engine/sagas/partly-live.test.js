// A batch that stops halfway, in a conversation and after a terminate.
import { expect, test } from 'vitest';
import { Refused } from 'takeback';
import { linkOf } from '../../support/events.js';
import { reaches } from '../../support/harness.js';
import { inMemory } from '../../support/in-memory.js';
import { batchWorld, INSERT } from '../../support/sagas/batch.js';

const ANA = { by: 'Ana', reason: 'I counted the rows' };
const PART = { as: 'partly', result: { ids: [1, 2] }, ...ANA };
const IRREVERSIBLE = { reversibility: 'irreversible', undo: undefined, verifyUndo: undefined, approval: () => false };

async function open(options) {
  const { world, tools } = batchWorld(options);
  const { takeback, ops } = await inMemory({ tools });
  const live = await takeback.open('chat');
  return { world, takeback, ops, live, saga: takeback.get('chat'), call: () => live.call('insert', INSERT.args) };
}

test('a call is finished, undone whole, and redone whole', async () => {
  const { world, live, call } = await open({ stops: [2] });
  expect((await call()).message).toMatch(/^Done/);
  await live.undo();
  expect([world.written, world.rows]).toEqual([[1, 2, 3, 4], []]);
  await live.redo();
  expect([world.rows, world.runs.at(-1).done]).toEqual([[1, 2, 3, 4], undefined]);
});

test('a part that is rolled back is told as that, and the same call then starts afresh', async () => {
  const { world, call } = await open({ stops: [2, new Refused('quota')] });
  expect((await call()).message).toBe('Rolled back, so nothing has changed: only a part of it was done: quota.');
  expect(world.rows).toEqual([]);
  expect([(await call()).state, world.rows]).toEqual(['confirmed', [1, 2, 3, 4]]);
});

test('an irreversible part is told as a part, and a person can have it finished', async () => {
  const { world, ops, saga, call } = await open({ stops: [2, new Refused('quota')], ...IRREVERSIBLE });
  expect(await call()).toMatchObject({ message: expect.stringMatching(/stopped halfway/), result: { ids: [1, 2] } });
  await ops.retry('chat', ANA);
  await reaches(saga, ({ steps }) => steps[0].live.settledAt);
  expect([(await saga.ledger()).status, world.written]).toEqual(['running', [1, 2, 3, 4]]);
});

test('a later call on the same rows waits for the rest', async () => {
  const { world, ops, live, saga, call } = await open({ stops: [2], lookup: undefined });
  await call();
  await live.call('insert', { ids: [5] });
  await ops.resolve('chat', PART);
  await reaches(saga, ({ steps }) => steps[1].state === 'confirmed');
  expect(world.written).toEqual([1, 2, 3, 4, 5]);
});

test('a plan inside a conversation undoes its part', async () => {
  const { world, live } = await open({ stops: [2, new Refused('quota')] });
  const ledger = await live.plan({ steps: [INSERT] });
  expect([ledger.status, world.removed, world.rows]).toEqual(['undone', [1, 2], []]);
});

test('after a terminate the part is listed, and an undo takes it back with no rest sent', async () => {
  const { world, tools } = batchWorld({ stops: [2], lookup: undefined });
  const { takeback, ops } = await inMemory({ tools });
  const saga = await takeback.start({ steps: [INSERT] });
  await saga.wait();
  await ops.pause(saga.id, ANA);
  await ops.resolve(saga.id, PART);
  await linkOf(takeback).backend.terminate({ workflowId: saga.id }, 'by hand');
  const { status, remaining } = await saga.ledger();
  expect([status, remaining]).toMatchObject([
    'abandoned',
    [{ certain: true, reason: expect.stringMatching(/only a part/) }],
  ]);
  await ops.undo(saga.id, ANA);
  expect([(await saga.wait()).status, world.written, world.removed]).toEqual(['undone', [1, 2], [1, 2]]);
});

test('to correct a wrong "undone" brings back the part, and not the whole call', async () => {
  const { world, ops, saga, call } = await open({
    stops: [2, new Refused('quota')],
    undoStops: [new Refused('locked')],
  });
  await call();
  await ops.resolve('chat', { as: 'undone', ...ANA });
  await ops.resolve('chat', { as: 'happened', step: 'step-1', corrects: 'undone', ...ANA });
  await ops.undo('chat', ANA);
  await reaches(saga, ({ steps }) => steps[0].state === 'undone');
  expect([world.undos.at(-1).result, world.rows]).toEqual([{ ids: [1, 2] }, []]);
});
