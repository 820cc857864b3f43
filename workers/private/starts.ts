// On a private embedded server, a run begins only from an input that was encrypted for it, and each input begins one run.
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ApplicationFailure, Context } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import { ACTIVITIES, WORKFLOWS } from '../../contract/protocol/names.js';
import { ACTIVITY_WORKFLOW, ENDED_ACTIVITY } from '../../contract/protocol/other-workers.js';
import { type Sender, UNKEYED } from '../../contract/protocol/sender.js';
import { keysOf } from '../../platform/codec/codec.js';
import { decrypt } from '../../platform/codec/envelope.js';
import { millisOf } from '../../platform/history/run-log.js';
import type { ProjectKey } from '../../platform/project/key.js';

type Seal = NonNullable<Sender['seal']>;

const MONTH = 30 * 86_400_000;
/** A client gives up on a start long before this. A worker's start can wait in a server that has stopped. */
const ARRIVES_WITHIN = { fromClient: 5 * 60_000, fromWorker: MONTH };
/** Only hours with a start count. So this is at least 83 days, and a copy of a forgotten input comes too late. */
const HOURS_KEPT = 2000;

/** A copy could arrive in time, and ask for a `delay` that outlasts the record of its original. */
export const isInTime = ({ at, byClient }: Seal, arrivedAt: number, delay = 0): boolean =>
  arrivedAt - at <= (byClient ? ARRIVES_WITHIN.fromClient : ARRIVES_WITHIN.fromWorker) && delay <= MONTH;

/** The first line for a nonce wins. A file holds one hour, so that it stays quick to read. */
export function claim(home: string, { nonce, at }: Seal, runId: string): boolean {
  const folder = join(home, 'starts');
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const file = join(folder, new Date(at).toISOString().slice(0, 13));
  if (!existsSync(file))
    for (const hour of readdirSync(folder).sort().slice(0, -HOURS_KEPT)) rmSync(join(folder, hour), { force: true });
  appendFileSync(file, `${nonce} ${runId}\n`);
  const claims = readFileSync(file, 'utf8');
  return claims.startsWith(`${nonce} ${runId}\n`, claims.indexOf(`${nonce} `));
}

async function isGenuine(client: Client, project: ProjectKey, workflowId: string, runId: string): Promise<boolean> {
  const { history } = await client.workflowService.getWorkflowExecutionHistory({
    namespace: client.options.namespace,
    execution: { workflowId, runId },
    maximumPageSize: 1,
  });
  const [event] = history?.events ?? [];
  const [started, startedAt] = [event?.workflowExecutionStartedEventAttributes, millisOf(event?.eventTime)];
  if (!started) return false;
  if (startedAt < project.since) return true;
  const { place } = decrypt(started.input?.payloads?.[0] ?? {}, keysOf(client));
  const seal = place?.workflowId === workflowId ? place.seal : undefined;
  if (!seal || !isInTime(seal, startedAt, millisOf(started.firstWorkflowTaskBackoff))) return false;
  // A workflow that Temporal retries continues as new by itself, and a worker encrypts that input.
  const first = started.firstExecutionRunId ?? runId;
  if (started.retryPolicy && first !== runId && !(await isGenuine(client, project, workflowId, first))) return false;
  return claim(project.home, seal, started.originalExecutionRunId ?? runId);
}

/** Throws unless the current activity may run. Every run of a saga begins with a check or a load, and a comparison reads the world. */
export async function admitActivity(client: Client, project: ProjectKey, name: string): Promise<void> {
  const { workflowExecution, workflowType = '', activityType } = Context.current().info;
  const { workflowId = '', runId = '' } = workflowExecution ?? {};
  // It only prompts a read.
  if (workflowType === ACTIVITY_WORKFLOW && name === ENDED_ACTIVITY) return;
  // A user's own worker guards only takeback's workflows, so no other may use takeback's activities.
  if (!Object.values<string>(WORKFLOWS).includes(workflowType))
    throw new Error(`This worker has no activity ${activityType}.`);
  if (name !== ACTIVITIES.check && name !== ACTIVITIES.load && name !== ACTIVITIES.compare) return;
  if (await isGenuine(client, project, workflowId, runId)) return;
  throw ApplicationFailure.nonRetryable(
    `This start was ${UNKEYED}, or is a copy of an earlier one. Nothing was run. Start it with takeback's CLI or SDK, in the project's folder.`,
  );
}
