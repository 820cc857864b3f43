// How an application uses the textbook saga. Its report has a status and `remaining`, and no state for each step.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Client, Connection, TerminatedFailure, WorkflowFailedError } from '@temporalio/client';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { TASK_QUEUE } from '../terms.js';

export async function prepare(directory) {
  const workflowsPath = fileURLToPath(new URL('workflow.js', import.meta.url));
  const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('ERROR') });
  await writeFile(join(directory, 'textbook.bundle.js'), code);
}

const unless = (name) => (error) => {
  if (error.name !== name) throw error;
};

export async function open(cluster) {
  const { address, namespace } = cluster.target;
  const temporal = new Client({ connection: await Connection.connect({ address }), namespace });
  const gates = new Map();
  cluster.on('gate', (id) => gates.get(id).open({ status: 'awaiting-approval' }));

  async function result(id, timeout) {
    const handle = temporal.workflow.getHandle(id);
    try {
      return await temporal.withDeadline(Date.now() + timeout, () => handle.result());
    } catch (error) {
      if (!(error instanceof WorkflowFailedError)) throw error;
      // A reset terminates the run that it replaces, so look at the latest one.
      const { status } = await handle.describe();
      if (error.cause instanceof TerminatedFailure && status.name === 'TERMINATED') return { status: 'terminated' };
      throw error;
    }
  }

  return {
    temporal,
    async start({ id, kind, steps }) {
      const gate = {};
      gate.opened = new Promise((resolve) => (gate.open = resolve));
      if (!gates.has(id)) gates.set(id, gate);
      const options = { workflowIdReusePolicy: 'REJECT_DUPLICATE', workflowTaskTimeout: '7 seconds' };
      await temporal.workflow
        .start('textbookSaga', { ...options, workflowId: id, taskQueue: TASK_QUEUE, args: [{ id, kind, steps }] })
        .catch(unless('WorkflowExecutionAlreadyStartedError'));
    },
    wait: (id, timeout) =>
      Promise.race([result(id, timeout), ...(gates.get(id).decided ? [] : [gates.get(id).opened])]),
    async decide(id, _report, approve) {
      await temporal.workflow.getHandle(id).signal('decide', approve).catch(unless('WorkflowNotFoundError'));
      gates.get(id).decided = true;
    },
    close: () => temporal.connection.close(),
  };
}
