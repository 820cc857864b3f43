import { callerFor } from '../contract/caller.js';
import { TakebackError } from '../contract/errors.js';
import { readIdentity } from '../contract/identity.js';
import type { Json } from '../contract/json.js';
import type { Identity } from '../contract/ledger.js';
import { START_OPTIONS, WORKFLOWS } from '../contract/names.js';
import { admitPlan } from '../contract/plan/admit.js';
import { goalWithoutSecrets } from '../contract/plan/hide.js';
import { normalize } from '../contract/plan/shapes.js';
import { codeSpan, excerpt } from '../contract/text.js';
import { readRun } from '../platform/history/fetch.js';
import { ledgerOf } from '../platform/history/ledger.js';
import { findHead } from '../platform/history/locate.js';
import { type Started, startOrAttach } from './attach.js';
import { hashOfSent, packPlan } from './blobs.js';
import { startFirst } from './first.js';
import { type Link, reach } from './link.js';
import { type Traced, withTrace } from './trace.js';

export { newSagaId } from './attach.js';

/** Starts the plan's saga, or finds that the same plan already has one. */
export async function startPlan(link: Link, input: unknown, options: Identity & Traced): Promise<Started> {
  const { plan, id: given, goal, hash } = admitPlan(input);
  const { identity, faults } = readIdentity(withTrace(options));
  if (faults.length > 0)
    throw new TakebackError('usage', 'The options of start are not usable. Nothing was run.', { faults });
  const staticSummary = goal === undefined ? undefined : codeSpan(withoutSecrets(goal, plan, link));
  const tools = normalize(plan).steps.map(({ tool }) => tool);
  const caller = callerFor(link.caller, tools);

  async function start(id: string): Promise<Started> {
    const sent = await packPlan(link, id, plan, hash);
    const args = caller ? [sent, identity, caller] : [sent, identity];
    const first = { ...START_OPTIONS, workflowId: id, taskQueue: link.taskQueue, args, staticSummary };
    const runId = await startFirst(link, WORKFLOWS.plan, first, { isNewId: given === undefined });
    if (runId !== undefined) return { id, runId };
    if ((await reach(link, () => hashOfSaga(link, id))) === hash) return { id };
    throw new TakebackError(
      'id-in-use',
      `The id ${excerpt(id)} belongs to another plan. Give this one a new id. Nothing was run.`,
    );
  }
  return given === undefined ? startOrAttach(link, { hash, identity, caller, start }) : start(given);
}

function withoutSecrets(goal: string, plan: Json, { secrets = [] }: Link): string {
  const args = normalize(plan).steps.map((step) => step.args);
  return goalWithoutSecrets(goal, args, secrets);
}

async function hashOfSaga({ client }: Link, id: string): Promise<string | undefined> {
  const found = await findHead(client, id);
  if (found?.type !== WORKFLOWS.plan && found?.type !== WORKFLOWS.resume) return undefined;
  const log = await readRun(client, { workflowId: found.workflowId, runId: found.runId });
  return log.plan ? hashOfSent(log.plan.value) : (await ledgerOf(client, log)).setup?.planHash;
}
