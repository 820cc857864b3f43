// Lists and notices on the embedded server show only what was written with the project's key.
import { expect, test } from 'vitest';
import { hasOwnMemo } from '../../../dist/platform/history/keyed.js';
import { findHeld, findSagas } from '../../../dist/platform/history/list.js';
import { Survey } from '../../../dist/platform/history/survey.js';
import { embedIn, newProject } from '../../support/embedded/private.js';
import { until } from '../../support/harness.js';
import { plan, startProvider } from '../../support/provider.js';

test('a start without the key puts no gate in a list, the inbox or a notice', async () => {
  const { tool } = await startProvider();
  const { takeback, keyless } = await embedIn(newProject(), {
    tools: [tool('send', { reversibility: 'irreversible' })],
  });
  const client = takeback.temporal;
  await (await takeback.start({ id: 'real', ...plan('send:mail') })).wait();
  await until(async () => (await findHeld(client)).length === 1);
  const real = await client.workflow.getHandle('real').describe();
  // Otherwise each row of a list would cost a read of its history.
  expect(await hasOwnMemo(client, real)).toBe(true);

  // No worker polls this queue, so these stay open.
  const taskQueue = 'idle';
  const start = (sender, workflowId, memo, type = 'takebackPlan', args = []) =>
    sender.workflow.start(type, { workflowId, taskQueue, memo, args });
  await start(keyless.client, 'plain', real.memo);
  await start(keyless.copier, 'copied', real.raw.workflowExecutionInfo.memo.fields);
  await start(keyless.client, 'null', { takeback: null });
  await start(keyless.client, 'borrowed', undefined, 'takebackResume', [{ from: { workflowId: 'real' } }]);
  const survey = new Survey(client, taskQueue);
  await until(async () => (await survey.rows("ExecutionStatus = 'Running'")).length === 4);

  expect((await findHeld(client)).map(({ id }) => id)).toEqual(['real']);
  expect((await findSagas(client, { limit: 50 }, () => true)).map(({ saga }) => saga.id)).toEqual(['real']);
  expect(await survey.held()).toEqual([]);
});
