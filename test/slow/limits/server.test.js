// The tests' server has production's limits, and takeback's clients cope with them.
import { Connection } from '@temporalio/client';
import { expect, onTestFinished, test } from 'vitest';
import { newNamespace } from '../../support/secrets/search.js';
import { serve } from '../../support/harness.js';

test('the server throttles lists, and a client asks again until it is answered', async () => {
  const namespace = await newNamespace();
  const { takeback } = await serve({ tools: [] }, { namespace });
  const bare = await Connection.connect({ address: takeback.temporal.connection.options.address, interceptors: [] });
  onTestFinished(() => bare.close());
  const many = (call) => Array.from({ length: 40 }, call);

  const refused = await Promise.allSettled(many(() => bare.workflowService.listWorkflowExecutions({ namespace })));
  expect(refused.map(({ reason }) => reason?.code)).toContain(8);
  expect((await Promise.all(many(() => takeback.list()))).flat()).toEqual([]);
});
