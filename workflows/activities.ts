// How the workflow calls its activities.
import {
  ActivityFailure,
  patched,
  scheduleActivity,
  scheduleLocalActivity,
  TimeoutFailure,
  workflowInfo,
} from '@temporalio/workflow';
import { messageOf } from '../contract/errors.js';
import { SENDING } from '../contract/heartbeat.js';
import { applyChanges, type Change } from '../contract/journal.js';
import { jsonBytes } from '../contract/json.js';
import { type Ledger, preparesLocally, type Step } from '../contract/ledger.js';
import type {
  CheckedPlan,
  CheckRequest,
  Loaded,
  LoadRequest,
  Outcome,
  RunRef,
  Verdict,
  VerifyRequest,
  Work,
} from '../contract/messages.js';
import { ACTIVITIES, activityName } from '../contract/names.js';
import type { Declinable } from '../contract/routing.js';
import { clip, shortLine } from '../contract/text.js';
import type { Journal } from './journal.js';
import { noAnswer } from './machine/index.js';
import { offerAgain } from './routing.js';

/** With a beat each second, a dead worker is noticed within this. */
const HEARTBEAT_TIMEOUT = 5000;
const INPUT_BYTES = 1_200_000;
/** The SDK's words for an activity that never began, because its worker lacks the encryption key. */
const UNREAD = /^Failed to parse activity args for activity [\w.:-]+: (The data is encrypted with .*)\.$/;

export async function check(
  given: Pick<CheckRequest, 'plan' | 'identity' | 'limits' | 'caller'>,
): Promise<CheckedPlan> {
  const { workflowId, originalExecutionRunId: runId } = workflowInfo();
  const request: CheckRequest = { ...given, workflowId, runId };
  const options = {
    startToCloseTimeout: '2 minutes',
    summary: given.limits ? 'Open the saga' : 'Check the plan',
  } as const;
  const first = await scheduleLocalActivity<Declinable<CheckedPlan>>(ACTIVITIES.check, [request], options);
  if (!first.declined) return first;
  const summary = shortLine(`Check the plan: ${first.declined}`);
  return offerAgain(first, Date.now() + first.setup.queueTimeout, jsonBytes(request), (offer) =>
    scheduleActivity<Declinable<CheckedPlan>>(ACTIVITIES.check, [request], { ...options, ...offer, summary }),
  );
}

export async function verify(request: VerifyRequest): Promise<Verdict> {
  try {
    return await scheduleLocalActivity<Verdict>(ACTIVITIES.verify, [request], {
      startToCloseTimeout: '1 minute',
      retry: { maximumAttempts: 3 },
      summary: 'Verify a decision',
    });
  } catch (error) {
    return { refusal: `it could not be verified: ${clip(messageOf(error), 200)}` };
  }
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

/** The steps that the saga's own worker has declined to prepare. */
const preparedElsewhere = new Set<string>();

export function runsLocally(work: Work, { id, terms }: Step): boolean {
  // Only reads run as local activities: history learns of those after they have run.
  return work.kind === 'prepare' && preparesLocally(terms, workflowInfo().taskQueue) && !preparedElsewhere.has(id);
}

/** Runs one piece of work, once: the machine has the only retry loop, so that each attempt is in the ledger. */
export async function perform(work: Work, step: Step, carry: Journal['carry']): Promise<Outcome> {
  const { queue = workflowInfo().taskQueue, timeout } = step.terms;
  // An agent's text never becomes an activity's type.
  const name = activityName(work.kind, /^[\w.-]+$/.test(work.tool) ? work.tool : 'unknown');
  const input: Work = { ...work, runId: workflowInfo().originalExecutionRunId };
  // The activity's own timers bound each of its hooks; this one only catches a worker that beats and never ends.
  const options = {
    startToCloseTimeout: work.patience + 5 * timeout + 10_000,
    retry: { maximumAttempts: 1 },
    summary: summaryOf(work, step),
  };

  if (work.kind === 'prepare' && work.results && jsonBytes(input) > INPUT_BYTES) {
    return { kind: 'objected', reason: 'the results that it refers to are too large to pass on' };
  }
  try {
    if (runsLocally(work, step)) {
      const outcome = await scheduleLocalActivity<Declinable<Outcome>>(name, [input], options);
      if (!outcome.declined) return outcome;
      preparedElsewhere.add(step.id);
      // This changes nothing in the step, so the machine asks for the same work again.
      return { kind: 'scoped', terms: step.terms, resources: step.live?.scope };
    }
    const remote = {
      ...options,
      taskQueue: queue,
      scheduleToStartTimeout: work.patience,
      heartbeatTimeout: HEARTBEAT_TIMEOUT,
    };
    const first = await carry((page) =>
      scheduleActivity<Declinable<Outcome>>(name, page ? [input, page] : [input], remote),
    );
    if (!first.declined) return first;
    const summary = shortLine(`${options.summary}: ${first.declined}`);
    return await offerAgain(first, Date.parse(work.scheduledAt) + work.patience, jsonBytes(input), (offer) =>
      scheduleActivity<Declinable<Outcome>>(name, [input], { ...remote, ...offer, summary }),
    );
  } catch (error) {
    const cause = error instanceof ActivityFailure ? error.cause : error;
    const lacksKey = UNREAD.exec(messageOf(cause))?.[1];
    if (lacksKey) return unread(work, `its worker could not read it: ${lacksKey}`);
    if (!(cause instanceof TimeoutFailure)) return noAnswer(work, true, clip(messageOf(cause), 500));
    if (cause.timeoutType === 'SCHEDULE_TO_START')
      return noAnswer(work, false, `no worker took it from task queue "${queue}"`);
    const message = 'its worker stopped answering';
    const marks = work.kind === 'undo' && step.terms.hooks.includes('snapshot');
    // Older workers left no mark. During a deploy one may still have sent it, so the outcome stays unknown.
    if (marks && cause.lastHeartbeatDetails !== SENDING && patched('undo-mark'))
      return { kind: 'attempted', attempt: { outcome: 'unknown', message, unsent: true } };
    return noAnswer(work, true, message);
  }
}

function unread(work: Work, message: string): Outcome {
  if (work.kind === 'lookup' || work.kind === 'verify') return noAnswer(work, false, message);
  return { kind: 'attempted', attempt: { outcome: 'not-sent', cause: 'unreadable', message } };
}

function summaryOf({ kind }: Work, { id, call }: Step): string {
  const summary = call?.summary ?? id;
  const texts = {
    prepare: `Prepare ${id}`,
    run: summary,
    lookup: `Did it happen? ${summary}`,
    undo: call?.undoSummary ?? `Undo: ${summary}`,
    verify: `Is it undone? ${summary}`,
  };
  return shortLine(texts[kind]);
}
