// Schedules activities on Temporal.
import { ActivityFailure, scheduleActivity, scheduleLocalActivity, TimeoutFailure } from '@temporalio/workflow';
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
  RunRef,
} from '../../contract/protocol/messages.js';
import { ACTIVITIES } from '../../contract/protocol/names.js';
import type { Declinable } from '../../contract/protocol/routing.js';
import { shortLine } from '../../contract/common/text.js';
import { type ActivityCall, type Failure, HEARTBEAT_TIMEOUT, type SagaEvent } from '../machine/index.js';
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

/** Resolves to the event that says how the activity ended. */
export async function runActivity(id: number, call: ActivityCall): Promise<SagaEvent> {
  const { name, args, summary, startToCloseTimeout, maximumAttempts, remote } = call;
  const options = { summary, startToCloseTimeout, retry: { maximumAttempts } };
  try {
    if (!remote) return { type: 'completed', id, result: await scheduleLocalActivity(name, args, options) };
    const { offerUntil, ...routing } = remote;
    let result = await scheduleActivity<Declinable<object>>(name, args, { ...options, ...routing });
    if (result.declined) {
      const again = { ...options, ...routing, summary: shortLine(`${summary}: ${result.declined}`) };
      result = await offerAgain(result, offerUntil, jsonBytes(args[0]), (offer) =>
        scheduleActivity(name, [args[0]], { ...again, ...offer }),
      );
    }
    return { type: 'completed', id, result };
  } catch (error) {
    return { type: 'failed', id, failure: failureOf(error instanceof ActivityFailure ? error.cause : error) };
  }
}

function failureOf(cause: unknown): Failure {
  const message = messageOf(cause);
  if (!(cause instanceof TimeoutFailure)) return { message };
  const timeout = cause.timeoutType === 'SCHEDULE_TO_START' ? 'queue' : 'worker';
  return { message, timeout, lastHeartbeat: cause.lastHeartbeatDetails };
}
