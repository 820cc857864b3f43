// Whether the first page of a search takes as long among many sagas as among few.
import { strict as assert } from 'node:assert';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { figure, inPool, ratioRow, timed, turnAbout } from './measure.js';
import { Rig, stepsOf } from './rig.js';

const AGENTS = 10;
const COMPLETE_WORKFLOW = 4;
const payload = (value) => ({
  metadata: { encoding: Buffer.from('json/plain') },
  data: Buffer.from(JSON.stringify(value)),
});

/**
 * Adds completed sagas in two requests each, with no worker. Each has the memo and search attributes of one real saga
 * under its own id and agent. That is all that a list reads of a completed saga.
 */
async function fill({ client, run, stop }, count) {
  const { workflow, workflowService, options } = client.temporal;
  const real = await workflow.getHandle((await run(stepsOf(5))).id).describe();
  await stop();
  const { namespace } = options;
  await inPool(count - 1, 32, async (index) => {
    const [id, agent] = [`order-${index + 1}`, `agent-${index % AGENTS}`];
    const { indexedFields } = real.raw.workflowExecutionInfo.searchAttributes;
    const { TakebackStatus, TakebackTool } = indexedFields;
    const { eagerWorkflowTask } = await workflowService.startWorkflowExecution({
      namespace,
      workflowId: id,
      requestId: randomUUID(),
      workflowType: { name: real.type },
      taskQueue: { name: 'filled' },
      workflowTaskTimeout: { seconds: 60 },
      memo: { fields: { takeback: payload({ ...real.memo.takeback, id, agent }) } },
      searchAttributes: { indexedFields: { TakebackStatus, TakebackTool, TakebackAgent: payload(agent) } },
      requestEagerExecution: true,
    });
    const commands = [{ commandType: COMPLETE_WORKFLOW, completeWorkflowExecutionCommandAttributes: {} }];
    await workflowService.respondWorkflowTaskCompleted({ namespace, taskToken: eagerWorkflowTask.taskToken, commands });
  });
  const completed = `WorkflowType = '${real.type}' AND ExecutionStatus = 'Completed'`;
  while ((await workflow.count(completed)).count < count) await sleep(500);
  return client;
}

const SEARCHES = {
  'the first page': {},
  'the first page by id': { id: 'order-1' },
  'the first page by agent': { agent: 'agent-1' },
  'the first page by tool, status and time': { tool: 'add', status: 'completed', since: '1d' },
};

/** Each size has a server of its own, so that the two can be timed turn about. */
export const search = ({ directory, sized, rounds }) =>
  Rig.use(directory, (small) =>
    Rig.use(directory, async (large) => {
      const count = Math.max(sized(1000), 2 * AGENTS);
      const few = await fill(await small.takeback(), count);
      const many = await fill(await large.takeback(), 10 * count);
      // The console's page, or as many as each search finds in a smaller run.
      const limit = Math.min(50, Math.floor(count / AGENTS));
      const rows = [];
      for (const [name, filter] of Object.entries(SEARCHES)) {
        const page = (client) => () =>
          timed(async () => assert.equal((await client.search({ ...filter, limit })).sagas.length, limit));
        const times = await turnAbout(page(many), page(few), { rounds, pairs: 5 });
        rows.push(
          ratioRow(`${figure(10 * count)} sagas, against ${figure(count)}: ${name}`, times, 'ms', { atMost: 2 }),
        );
      }
      return rows;
    }),
  );
