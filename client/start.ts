import { callerFor } from '../contract/protocol/caller.js';
import { TakebackError } from '../contract/errors.js';
import { readIdentity } from '../contract/protocol/identity.js';
import { FORMAT, type Identity } from '../contract/ledger/ledger.js';
import { START_OPTIONS, WORKFLOWS } from '../contract/protocol/names.js';
import { readAndHashPlan } from '../contract/plan/plan.js';
import { normalize } from '../contract/plan/shapes.js';
import { excerpt, plural } from '../contract/common/text.js';
import type { StartOptions } from './backend.js';
import { type Started, startOrAttach } from './attach.js';
import { hashOfSent, packPlan } from './blobs.js';
import { refuseIfBranch } from './free-id.js';
import { type Link, unlessNotFound } from './link.js';
import { type Traced, withTrace } from './trace.js';

export { newSagaId } from './attach.js';

/** Starts the plan's saga, or finds that the same plan already has one. */
export async function startPlan(link: Link, input: unknown, options: Identity & Traced): Promise<Started> {
  const { plan, id: given, hash } = readAndHashPlan(input);
  const { identity, faults } = readIdentity(withTrace(options));
  if (faults.length > 0)
    throw new TakebackError('usage', 'The options of start are not usable. Nothing was run.', { faults });
  const tools = normalize(plan).steps.map(({ tool }) => tool);
  // Not the goal: it can hold a credential that only a worker knows. The saga's details have it, masked.
  const staticSummary = `A plan of ${plural(tools.length, 'step')}`;
  const caller = callerFor(link.caller, tools);

  async function start(id: string): Promise<Started> {
    const sent = await packPlan(link, id, plan, hash);
    const args = [sent, identity, caller, FORMAT];
    const first = { ...START_OPTIONS, workflowId: id, taskQueue: link.taskQueue, args, staticSummary };
    const runId = await startFirst(link, WORKFLOWS.plan, first, { isNewId: given === undefined });
    if (runId !== undefined) return { id, runId };
    if ((await hashOfSaga(link, id)) === hash) return { id };
    throw new TakebackError(
      'id-in-use',
      `The id ${excerpt(id)} belongs to another plan. Give this one a new id. Nothing was run.`,
    );
  }
  return given === undefined ? startOrAttach(link, { hash, identity, caller, start }) : start(given);
}

/** Starts a saga's first workflow, and returns its run id. Returns nothing if the saga's id is taken. */
export async function startFirst(
  link: Link,
  type: string,
  options: StartOptions,
  { isNewId = false } = {},
): Promise<string | undefined> {
  const { backend } = link;
  await refuseIfBranch(link, options.workflowId);
  // Temporal forgets the id when retention deletes the first workflow, although a follow-up may still be running.
  if (!isNewId && (await backend.hasFollowUp(options.workflowId))) return undefined;
  return backend.start(type, options);
}

async function hashOfSaga({ backend }: Link, id: string): Promise<string | undefined> {
  const head = await unlessNotFound(backend.locate(id));
  if (head?.type !== WORKFLOWS.plan && head?.type !== WORKFLOWS.resume) return undefined;
  const run = await backend.readRun(head);
  return run.plan ? hashOfSent(run.plan.value) : (await run.sagaLedger()).setup?.planHash;
}
