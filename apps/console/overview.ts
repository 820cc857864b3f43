// All that waits for a person. It comes from Temporal's lists, so it needs no worker.
import { groupStuck } from '../../client/operator/bulk/groups.js';
import type { Operator } from '../../client/operator/index.js';
import { linkOf, type Takeback } from '../../client/takeback.js';
import type { Overview } from './views.js';

const SAMPLE = 1000;

/** Shares one reading among all who ask while it is under way, and for `lifetime` milliseconds after. */
export function shared<T>(read: () => Promise<T>, lifetime: number): () => Promise<T> {
  let reading: Promise<T> | undefined;
  return () => (reading ??= read().finally(() => setTimeout(() => (reading = undefined), lifetime).unref()));
}

/** Looks at the queues that the open sagas are on, or at the client's own if there are none. */
async function unservedQueues(takeback: Takeback): Promise<string[]> {
  const link = linkOf(takeback);
  const runs = await link.backend.listRuns({ open: true, limit: SAMPLE });
  const queues = new Set(runs.map(({ taskQueue }) => taskQueue));
  const unserved: string[] = [];
  for (const queue of queues.size > 0 ? queues : [link.taskQueue]) {
    if (!(await takeback.hasWorker(queue))) unserved.push(queue);
  }
  return unserved.sort();
}

export function overviewReader(takeback: Takeback, ops: Operator): () => Promise<Overview> {
  const readUnserved = shared(() => unservedQueues(takeback), 3000);
  return shared(async () => {
    const link = linkOf(takeback);
    const [held, disabled, unserved] = await Promise.all([link.backend.listHeld(), ops.disabled(), readUnserved()]);
    const gates = held.flatMap(({ id, agent, gates }) =>
      gates.map((gate) => ({ ...gate, id, agent: gate.agent ?? agent })),
    );
    const stuck = held
      .filter(({ status }) => status === 'stuck')
      .sort((a, b) => (a.stuck?.since ?? '').localeCompare(b.stuck?.since ?? ''));
    return {
      namespace: link.target.namespace,
      signer: ops.name,
      gates: gates.filter(({ kind }) => kind !== 'confirm').sort((a, b) => a.deadline.localeCompare(b.deadline)),
      stuck: groupStuck(stuck).flatMap(({ members, retryable }) => members.map((each) => ({ ...each, retryable }))),
      // A saga that is paused at a gate, or while it is stuck, keeps that status.
      paused: held.filter(({ paused }) => paused).sort((a, b) => a.id.localeCompare(b.id)),
      disabled,
      unserved,
    };
  }, 0);
}
