// The activity that does a piece of work, and what it means when that activity gives no result.
import { SENDING, activityName } from '../../../contract/protocol/names.js';
import type { Step } from '../../../contract/ledger/ledger.js';
import type { Outcome, Work } from '../../../contract/protocol/messages.js';
import { clip, shortLine } from '../../../contract/common/text.js';
import { noAnswer } from '../core.js';
import type { Turn } from './state.js';
import type { ActivityCall, Failure, RunInfo } from './types.js';

/** With a heartbeat each second, a dead worker is noticed within this. */
export const HEARTBEAT_TIMEOUT = 5000;
/** The SDK's words for an activity that never began, because its worker lacks the encryption key. */
const UNREAD = /^Failed to parse activity args for activity [\w.:-]+: (The data is encrypted with .*)\.$/;

export function activityFor(work: Work, step: Step, local: boolean, run: RunInfo): ActivityCall {
  const { queue = step.live?.actor?.queue ?? run.taskQueue, timeout } = step.terms;
  const remote = {
    taskQueue: queue,
    scheduleToStartTimeout: work.patience,
    heartbeatTimeout: HEARTBEAT_TIMEOUT,
    offerUntil: Date.parse(work.scheduledAt) + work.patience,
  };
  return {
    // An agent's text never becomes an activity's type.
    name: activityName(work.kind, /^[\w.-]+$/.test(work.tool) ? work.tool : 'unknown'),
    args: [{ ...work, runId: run.runId }],
    summary: summaryOf(work, step),
    // The activity times each hook itself. This only catches a worker that sends heartbeats and never ends.
    startToCloseTimeout: work.patience + 5 * timeout + 10_000,
    // The machine has the only retry loop, so that each attempt is in the ledger.
    maximumAttempts: 1,
    remote: local ? undefined : remote,
  };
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

export function outcomeOfFailure({ state, env }: Turn, work: Work, { terms, live }: Step, failure: Failure): Outcome {
  const lacksKey = UNREAD.exec(failure.message)?.[1];
  if (lacksKey) {
    const message = `its worker could not read it: ${lacksKey}`;
    if (work.kind === 'lookup' || work.kind === 'verify') return noAnswer(work, false, message);
    return { kind: 'attempted', attempt: { outcome: 'not-sent', cause: 'unreadable', message } };
  }
  if (!failure.timeout) return noAnswer(work, true, clip(failure.message, 500));
  if (failure.timeout === 'queue')
    return noAnswer(
      work,
      false,
      `no worker took it from task queue "${terms.queue ?? live?.actor?.queue ?? state.run.taskQueue}"`,
    );

  const message = 'its worker stopped answering';
  const unsent = work.kind === 'undo' && terms.hooks.includes('snapshot') && failure.lastHeartbeat !== SENDING;
  // Older workers do not report that they are about to send. During a deploy one may have, so the outcome stays unknown.
  if (unsent && (env.patched?.('undo-mark') ?? true))
    return { kind: 'attempted', attempt: { outcome: 'unknown', message, unsent: true } };
  return noAnswer(work, true, message);
}
