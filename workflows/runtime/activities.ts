// Schedules activities on Temporal.
import {
  ActivityFailure,
  type ActivityOptions,
  scheduleActivity,
  scheduleLocalActivity,
  TimeoutFailure,
} from '@temporalio/workflow';
import { messageOf } from '../../contract/errors.js';
import { applyChanges, type Change } from '../../contract/protocol/journal.js';
import { jsonBytes } from '../../contract/common/json.js';
import type { Ledger } from '../../contract/ledger/ledger.js';
import type {
  CheckedPlan,
  CheckRequest,
  CheckResult,
  Loaded,
  LoadRequest,
  Outcome,
  RunRef,
  Work,
} from '../../contract/protocol/messages.js';
import { ACTIVITIES } from '../../contract/protocol/names.js';
import type { Declinable } from '../../contract/protocol/routing.js';
import { shortLine } from '../../contract/common/text.js';
import { type ActivityCall, type Failure, HEARTBEAT_TIMEOUT, type SagaEvent } from '../machine/index.js';
import { OpenWrite } from './open-activities.js';
import { offerAgain } from './routing.js';

export async function checkPlan(request: CheckRequest): Promise<CheckResult> {
  const options = { startToCloseTimeout: 120_000, summary: request.limits ? 'Open the saga' : 'Check the plan' };
  const first = await scheduleLocalActivity<Declinable<CheckedPlan>>(ACTIVITIES.check, [request], options);
  if (!first.declined) return first;
  const summary = shortLine(`Check the plan: ${first.declined}`);
  return offerAgain(first, Date.now() + first.setup.queueTimeout, jsonBytes(request), (offer) =>
    scheduleActivity<Declinable<CheckedPlan>>(ACTIVITIES.check, [request], { ...options, ...offer, summary }),
  );
}

export async function loadLedger(source: RunRef): Promise<Ledger | { continuedIn: string }> {
  const changes: Change[] = [];
  const request: LoadRequest = { from: source, page: 0 };
  for (;;) {
    const loaded: Loaded = await scheduleActivity(ACTIVITIES.load, [request], {
      startToCloseTimeout: '5 minutes',
      heartbeatTimeout: HEARTBEAT_TIMEOUT,
      retry: { initialInterval: 200, maximumInterval: '30 seconds' },
      summary: 'Read the ledger from the run before',
    });
    if ('continuedIn' in loaded) return loaded;
    for (const change of loaded.page.changes) changes.push(change);
    if (!loaded.page.more) return applyChanges(undefined, changes);
    Object.assign(request, { from: loaded.from, page: request.page + 1 });
  }
}

/** Resolves to the event that says how the activity ended, or that it was left open. */
export function runActivity(id: number, call: ActivityCall): Promise<SagaEvent> {
  return new Promise((resolve) => {
    const [work, { remote }] = [call.args[0] as Work, call];
    const defer = (result: Outcome): void => resolve({ type: 'completed', id, result });
    const isWrite = remote && (work.kind === 'run' || work.kind === 'undo');
    void follow(id, call, resolve, isWrite ? new OpenWrite(work, remote.taskQueue, defer) : undefined);
  });
}

/** Only the first event counts, so `end` does nothing once `write` has been deferred. */
async function follow(
  id: number,
  call: ActivityCall,
  end: (event: SagaEvent) => void,
  write?: OpenWrite,
): Promise<void> {
  const { name, args, summary, startToCloseTimeout, maximumAttempts, remote } = call;
  const options = { summary, startToCloseTimeout, retry: { maximumAttempts } };
  try {
    if (!remote) return end({ type: 'completed', id, result: await scheduleLocalActivity(name, args, options) });
    const { offerUntil, ...routing } = remote;
    const isDeclined = (answer: Declinable<object>): boolean => !write?.mayBeAnswer(answer) && Boolean(answer.declined);
    let result = await scheduleActivity<Declinable<object>>(name, args, { ...options, ...routing });
    if (isDeclined(result)) {
      const again = { ...options, ...routing, summary: shortLine(`${summary}: ${result.declined}`) };
      const schedule = (offer: ActivityOptions): Promise<object> =>
        scheduleActivity(name, [args[0]], { ...again, ...offer });
      result = await offerAgain(result, offerUntil, jsonBytes(args[0]), schedule, isDeclined);
    }
    end({ type: 'completed', id, result: write?.mayBeAnswer(result) ? await write.completed(result) : result });
  } catch (error) {
    const cause = error instanceof ActivityFailure ? error.cause : error;
    if (write?.mayBeRefusal(cause)) await write.failed(cause).catch(() => undefined);
    end({ type: 'failed', id, failure: failureOf(cause) });
  } finally {
    write?.close();
  }
}

function failureOf(cause: unknown): Failure {
  const message = messageOf(cause);
  if (!(cause instanceof TimeoutFailure)) return { message };
  const timeout = cause.timeoutType === 'SCHEDULE_TO_START' ? 'queue' : 'worker';
  return { message, timeout, lastHeartbeat: cause.lastHeartbeatDetails };
}
