// Schedules a declined activity again, until it reaches a worker that has its tool and target.
import { ActivityFailure, type ActivityOptions, sleep, TimeoutFailure, workflowInfo } from '@temporalio/workflow';
import type { Declinable } from '../../contract/protocol/routing.js';

/** Temporal hands tasks to a queue's workers in turn, so the right one comes soon, if it is running. */
const QUICK_OFFERS = 20;
/** Each offer stays in history. Past these sizes, offers are rare, which keeps a run far from Temporal's limits. */
const HISTORY = { events: 15_000, bytes: 16 * 1024 * 1024 };

function timedOutInQueue(error: unknown): boolean {
  const cause = error instanceof ActivityFailure ? error.cause : undefined;
  return cause instanceof TimeoutFailure && cause.timeoutType === 'SCHEDULE_TO_START';
}

/** The first answer that is not declined, or `declined` if none has come by `until`. `bytes` is the size of one offer. */
export async function offerAgain<Answer>(
  declined: Answer,
  until: number,
  bytes: number,
  schedule: (options: ActivityOptions) => Promise<Declinable<Answer>>,
  isDeclined = (answer: Declinable<Answer>): boolean => Boolean(answer.declined),
): Promise<Answer> {
  for (let offers = 0; ; offers++) {
    const { historyLength, historySize } = workflowInfo();
    const isLong = historyLength > HISTORY.events || historySize + bytes > HISTORY.bytes;
    const pause = isLong ? 30_000 : offers < QUICK_OFFERS ? 0 : Math.min(50 * 1.3 ** (offers - QUICK_OFFERS), 10_000);
    if (pause > 0 && Date.now() < until) await sleep(Math.ceil(Math.min(pause, until - Date.now())));
    if (Date.now() >= until) return declined;
    try {
      // An eager activity would go straight back to the worker that runs this workflow.
      const answer = await schedule({ scheduleToStartTimeout: until - Date.now(), allowEagerDispatch: false });
      if (!isDeclined(answer)) return answer;
    } catch (error) {
      if (timedOutInQueue(error)) return declined;
      throw error;
    }
  }
}
