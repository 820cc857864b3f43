import { randomBytes } from 'node:crypto';
import { WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { TakebackError } from '../contract/errors.js';
import { readIdentity } from '../contract/identity.js';
import type { Json } from '../contract/json.js';
import type { Identity } from '../contract/ledger.js';
import { START_OPTIONS, WORKFLOWS } from '../contract/names.js';
import { admitPlan } from '../contract/plan/admit.js';
import { normalize } from '../contract/plan/shapes.js';
import { Scrubber } from '../contract/scrub.js';
import { secretsIn } from '../contract/secrets.js';
import { codeSpan, excerpt } from '../contract/text.js';
import { readRun } from '../history/fetch.js';
import { ledgerOf } from '../history/ledger.js';
import { describe } from '../history/locate.js';
import { hashOfSent, packPlan } from './blobs.js';
import { type Link, reach } from './link.js';
import { type Traced, withTrace } from './trace.js';

export const newSagaId = (): string => `saga-${randomBytes(6).toString('hex')}`;

/** Starts the plan's saga, or finds that the same plan already has one. Only a new saga has `runId`. */
export async function startPlan(
  link: Link,
  input: unknown,
  options: Identity & Traced,
): Promise<{ id: string; runId?: string }> {
  const { plan, id = newSagaId(), goal, hash } = admitPlan(input);
  const { identity, faults } = readIdentity(withTrace(options));
  if (faults.length > 0)
    throw new TakebackError('usage', 'The options of start are not usable. Nothing was run.', { faults });

  const { client, taskQueue } = link;
  const sent = await packPlan(link, id, plan, hash);
  const staticSummary = goal === undefined ? undefined : codeSpan(withoutSecrets(goal, plan, link));
  try {
    const { firstExecutionRunId } = await reach(link, () =>
      client.workflow.start(WORKFLOWS.plan, {
        ...START_OPTIONS,
        workflowId: id,
        taskQueue,
        args: [sent, identity],
        staticSummary,
      }),
    );
    return { id, runId: firstExecutionRunId };
  } catch (error) {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
  }
  if ((await reach(link, () => hashOfSaga(link, id))) === hash) return { id };
  throw new TakebackError(
    'id-in-use',
    `The id ${excerpt(id)} belongs to another plan. Give this one a new id. Nothing was run.`,
  );
}

function withoutSecrets(goal: string, plan: Json, { secrets }: Link): string {
  const steps = secrets?.length ? normalize(plan).steps : [];
  return new Scrubber(steps.flatMap(({ args }) => secretsIn(args, secrets, 'args'))).text(goal);
}

async function hashOfSaga({ client }: Link, id: string): Promise<string | undefined> {
  const found = await describe(client, id);
  if (found?.type !== WORKFLOWS.plan && found?.type !== WORKFLOWS.resume) return undefined;
  const log = await readRun(client, { workflowId: id, runId: found.runId });
  return log.plan ? hashOfSent(log.plan.value) : (await ledgerOf(client, log)).setup?.planHash;
}
