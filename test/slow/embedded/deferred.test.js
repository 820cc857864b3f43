// Deferred steps on the private embedded server, and in a saga that a client of 0.1.0 started.
import { expect, test } from 'vitest';
import { ANN, bank, planOf } from '../../support/deferring-bank.js';
import { embedIn, newProject } from '../../support/embedded/private.js';
import { reaches, serve, unique, until } from '../../support/harness.js';

async function thereAndBack({ takeback, ops }, saga, world) {
  await reaches(saga, ({ steps }) => steps[0]?.attempts[0]?.deferred);
  const { token } = world;
  await takeback.complete(token, { result: { id: 'p1' } });
  expect((await saga.wait()).status).toBe('completed');
  await expect(takeback.complete(token, { refused: 'no' })).rejects.toMatchObject({ code: 'refused' });
  await until(async () => (await saga.ledger()).ignored.length > 0);
  await ops.undo(saga.id, ANN);
  await reaches(saga, ({ steps }) => steps[0].undo?.attempts[0]?.deferred);
  await takeback.complete(world.token, { result: null });
  const ledger = await saga.wait();
  expect([ledger.status, ledger.remaining, world.sent]).toEqual(['undone', [], ['pay', 'recall p1']]);
  return ledger;
}

test('a call and its undo are completed on the private server', async () => {
  const { world, tools } = bank({ undoLater: true, resources: ['account'] });
  const rig = await embedIn(newProject(), { tools });
  await thereAndBack(rig, await rig.takeback.start(planOf('pay')), world);
});

test('so they are in a saga of format 1', async () => {
  const { world, tools } = bank({ undoLater: true });
  const [taskQueue, workflowId] = [unique('queue'), unique('old')];
  const rig = await serve({ tools, taskQueue, blobs: newProject() });
  await rig.takeback.temporal.workflow.start('takebackPlan', { taskQueue, workflowId, args: [planOf('pay')] });
  expect((await thereAndBack(rig, rig.takeback.get(workflowId), world)).format).toBe(1);
});
