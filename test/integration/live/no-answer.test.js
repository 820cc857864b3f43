// A client that stops waiting cannot say that its request was refused: a worker may still take it.
import { WorkflowUpdateRPCTimeoutOrCancelledError } from '@temporalio/client';
import { defineTool } from 'takeback';
import { anthropicTools } from 'takeback/anthropic';
import { connect } from 'takeback/client';
import { expect, inject, onTestFinished, test, vi } from 'vitest';
import { originOf } from '../../../dist/client/live.js';
import { serve, unique, until } from '../../support/harness.js';

test('a first call that no worker takes in time "may still be carried out", and then runs once', async () => {
  let runs = 0;
  const add = defineTool({ name: 'add', reversibility: 'compensable', run: () => ++runs, undo() {} });
  const config = { tools: [add], taskQueue: unique('queue') };
  // Temporal goes on listing a worker that has stopped, as it does one that has stalled.
  const stalled = await serve(config);
  await (await stalled.takeback.open(unique('warm'))).check('add');
  await stalled.takeback.disconnect();

  const takeback = await connect({ ...inject('temporal'), taskQueue: config.taskQueue });
  onTestFinished(() => takeback.disconnect());
  const live = await takeback.open(unique('chat'));
  const { link } = originOf(live);
  link.ownWorker = true;
  // The Update is really sent. Only the client's wait for it is cut from 30 seconds to one.
  const { workflow } = takeback.temporal;
  const getHandle = workflow.getHandle.bind(workflow);
  const impatient = vi.spyOn(workflow, 'getHandle').mockImplementation((...names) => {
    const handle = getHandle(...names);
    const executeUpdate = (...args) =>
      new Promise((resolve, reject) => {
        handle.executeUpdate(...args).then(resolve, reject);
        setTimeout(reject, 1000, new WorkflowUpdateRPCTimeoutOrCancelledError('timed out'));
      });
    return { ...handle, executeUpdate };
  });

  const errors = [];
  const { dispatch } = anthropicTools(live, config, { onError: (error) => errors.push(error) });
  const told = JSON.parse((await dispatch({ id: 'c1', name: 'add', input: {} })).content);
  const message = expect.stringContaining('may still be carried out');
  expect([told, errors, runs]).toMatchObject([{ status: 'unknown', message }, [{ code: 'no-worker', message }], 0]);

  impatient.mockRestore();
  await serve(config);
  await until(() => runs === 1);
  expect([(await live.call('add', {}, { callId: 'c1' })).result, runs]).toEqual([1, 1]);
});
