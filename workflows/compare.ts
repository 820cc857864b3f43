import { ActivityFailure, type ActivityOptions, scheduleActivity, TimeoutFailure } from '@temporalio/workflow';
import { messageOf } from '../contract/errors.js';
import { COMPARE_WAIT, type CompareAnswer, type CompareRequest } from '../contract/protocol/compare.js';
import { ACTIVITIES } from '../contract/protocol/names.js';
import { offerAgain } from './runtime/routing.js';

/** Has a worker of the tool read a stuck step's state. It is no part of the saga, whose history stays as it is. */
export async function takebackCompare(request: CompareRequest): Promise<CompareAnswer> {
  const until = Date.now() + COMPARE_WAIT.forWorker;
  const ask = (options: ActivityOptions): Promise<CompareAnswer> =>
    scheduleActivity(ACTIVITIES.compare, [request], {
      taskQueue: request.queue,
      startToCloseTimeout: COMPARE_WAIT.total - COMPARE_WAIT.forWorker,
      retry: { maximumAttempts: 1 },
      ...options,
    });
  try {
    const first = await ask({ scheduleToStartTimeout: COMPARE_WAIT.forWorker });
    return first.declined ? await offerAgain(first, until, 0, ask) : first;
  } catch (error) {
    const cause = error instanceof ActivityFailure ? error.cause : error;
    if (!(cause instanceof TimeoutFailure)) return { problem: messageOf(cause) };
    return cause.timeoutType === 'SCHEDULE_TO_START' ? {} : { problem: 'the worker took too long to read it' };
  }
}
