import { callerFor } from '../contract/protocol/caller.js';
import { TakebackError } from '../contract/errors.js';
import { readIdentity } from '../contract/protocol/identity.js';
import type { Json } from '../contract/common/json.js';
import { FORMAT, type Identity } from '../contract/ledger/ledger.js';
import { START_OPTIONS, WORKFLOWS } from '../contract/protocol/names.js';
import { readAndHashPlan } from '../contract/plan/plan.js';
import { goalWithoutSecrets } from '../contract/secrets/plan.js';
import { normalize } from '../contract/plan/shapes.js';
import { codeSpan, excerpt } from '../contract/common/text.js';
import type { StartOptions } from './backend.js';
import { type Started, startOrAttach } from './attach.js';
import { hashOfSent, packPlan } from './blobs.js';
import { type Link, unlessNotFound } from './link.js';
import { type Traced, withTrace } from './trace.js';

export { newSagaId } from './attach.js';

/** Starts the plan's saga, or finds that the same plan already has one. */
export async function startPlan(link: Link, input: unknown, options: Identity & Traced): Promise<Started> {
  const { plan, id: given, goal, hash } = readAndHashPlan(input);
  const { identity, faults } = readIdentity(withTrace(options));
  if (faults.length > 0)
    throw new TakebackError('usage', 'The options of start are not usable. Nothing was run.', { faults });
  const staticSummary = goal === undefined ? undefined : codeSpan(withoutSecrets(goal, plan, link));
  const tools = normalize(plan).steps.map(({ tool }) => tool);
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
  { backend }: Link,
  type: string,
  options: StartOptions,
  { isNewId = false } = {},
): Promise<string | undefined> {
  // Temporal forgets the id when retention deletes the first workflow, although a follow-up may still be running.
  if (!isNewId && (await backend.hasFollowUp(options.workflowId))) return undefined;
  return backend.start(type, options);
}

function withoutSecrets(goal: string, plan: Json, { secrets = [] }: Link): string {
  const args = normalize(plan).steps.map((step) => step.args);
  return goalWithoutSecrets(goal, args, secrets);
}

async function hashOfSaga({ backend }: Link, id: string): Promise<string | undefined> {
  const head = await unlessNotFound(backend.locate(id));
  if (head?.type !== WORKFLOWS.plan && head?.type !== WORKFLOWS.resume) return undefined;
  const run = await backend.readRun(head);
  return run.plan ? hashOfSent(run.plan.value) : (await run.sagaLedger()).setup?.planHash;
}
