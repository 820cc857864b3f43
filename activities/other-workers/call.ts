// Runs a hook that is another worker's activity. By now the call has been checked, locked and recorded.
import type { ActivitySpec } from '../../contract/activity-hooks.js';
import type { CatalogEntry } from '../../contract/catalog/catalog.js';
import type { Json } from '../../contract/common/json.js';
import { storable } from '../../contract/common/storable.js';
import { deferred } from '../../contract/deferred.js';
import { messageOf, Refused, Unavailable } from '../../contract/errors.js';
import type { Time } from '../../contract/ledger/ledger.js';
import type { AttemptReport, Work } from '../../contract/protocol/messages.js';
import { ACTIVITY_TIMES, ACTIVITY_WORKFLOW_ID } from '../../contract/protocol/other-workers.js';
import type { HookContext } from '../../contract/tool.js';
import { unwatched } from '../../platform/http/watch-requests.js';
import { TimedOut } from '../hooks/failure.js';
import type { Secrets } from '../hooks/secrets.js';
import type { Host } from '../host.js';
import type { Task } from '../ports.js';
import { answerOf, describeActivity, factsOf } from './answer.js';

/** Temporal's limit is 2 MiB. */
const ARGUMENT_BYTES = 1.75 * 1024 * 1024;

/** The part of an `Invocation` that this needs. */
interface Caller {
  work: Work;
  entry: CatalogEntry;
  host: Host;
  secrets: Secrets;
  job: { task: Task };
  now(): number;
}

/** A key belongs to one step of one saga, and no two of its attempts begin at the same time. */
export const recordId = (key: string, startedAt: Time): string =>
  `${ACTIVITY_WORKFLOW_ID}${key}-${Date.parse(startedAt)}`;

export const mayDefer = ({ timeout }: ActivitySpec): boolean => timeout > ACTIVITY_TIMES.timeout;

function argumentsFor(spec: ActivitySpec, context: HookContext): Json[] {
  try {
    const list = spec.args(context);
    if (!Array.isArray(list)) throw new TypeError('its `args` must return a list');
    return storable('the list of its arguments', list, ARGUMENT_BYTES) as Json[];
  } catch (error) {
    if (error instanceof Unavailable) throw error;
    throw new Refused(`${describeActivity(spec)} was not sent: ${messageOf(error)}`);
  }
}

/** `note` puts facts on the attempt. */
export async function callActivity(
  caller: Caller,
  spec: ActivitySpec,
  context: HookContext,
  note: (facts: Partial<AttemptReport>) => unknown,
): Promise<unknown> {
  const { work, entry, host, secrets, job } = caller;
  const activity = describeActivity(spec);
  if (!host.otherWorkers)
    throw new Refused(`there is no server here to run ${activity}; give \`activities\` a stand-in`);
  const otherWorkers = unwatched(host.otherWorkers);
  const args = argumentsFor(spec, context);
  const isWrite = spec.hook === 'run' || spec.hook === 'undo';
  // Only then can a later read find the record, and take it for the whole attempt.
  const isRecorded = spec.hook === work.kind && isWrite && entry.activities?.[spec.hook] === spec && !job.task.isLocal;
  const defers = isRecorded && mayDefer(spec);

  // The activity starts and ends before the attempt's `notAfter`, which is all that the saga knows if this worker dies.
  const left = (): number => context.notAfter.getTime() - host.clock.now();
  const room = left() - ACTIVITY_TIMES.slack;
  const patience = isWrite ? work.patience : ACTIVITY_TIMES.toStartRead;
  // A timeout does not stop the activity's code, and `settleWithin` covers only what follows a whole one.
  const spare = isWrite ? room - spec.timeout : Math.max(room - spec.timeout, room / 2);
  const toStart = Math.floor(Math.min(patience, spare));
  if (toStart < 1) throw new Unavailable(`too little time was left for ${activity}`);

  const id = isRecorded ? recordId(work.key, work.scheduledAt) : `${ACTIVITY_WORKFLOW_ID}${work.key}-${host.uuid()}`;
  /** Temporal's own errors say nothing about the activity, so `onError` must not see them. */
  const unknown = (error: unknown): never => {
    throw new TimedOut(`Temporal did not say what became of ${activity}: ${messageOf(error)}`);
  };
  const shown = JSON.stringify(work.args);
  const refusal = await otherWorkers
    .start({
      id,
      activity: spec.name,
      taskQueue: spec.taskQueue,
      args,
      startBy: caller.now() + toStart,
      timeout: Math.min(spec.timeout, room - toStart),
      heartbeatTimeout: spec.heartbeatTimeout,
      plaintext: spec.plaintext,
      hasSecrets: entry.terms.secrets !== undefined || secrets.text(shown) !== shown,
      tell: defers ? { saga: work.saga, step: work.step } : undefined,
    })
    .catch(unknown);
  if (refusal) throw new Refused(`${activity} was not sent: ${refusal}`);
  if (isWrite) context.record({ requestId: id });

  const end = await otherWorkers.read(id, defers ? ACTIVITY_TIMES.deferAfter : left()).catch(unknown);
  if (end?.state === 'open' && defers) return deferred({ within: Math.max(left(), 1), handle: id });
  if (!end || end.state === 'open') return unknown('its workflow has not ended');
  if (isWrite) note(factsOf(end));
  return answerOf(end, spec);
}
