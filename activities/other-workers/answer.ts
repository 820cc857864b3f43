// What the end of another worker's activity says about the world.
import type { ActivitySpec } from '../../contract/activity-hooks.js';
import { messageOf, Unavailable } from '../../contract/errors.js';
import type { AttemptReport } from '../../contract/protocol/messages.js';
import type { ActivityEnd, ActivityFailure } from '../../contract/protocol/other-workers.js';
import { TimedOut } from '../hooks/failure.js';

export const describeActivity = ({ name, taskQueue }: ActivitySpec): string =>
  `the activity ${name} on the task queue ${taskQueue}`;

/** What a tool's `onError` gets. It has no `status` or `code`, so only `onError` can make it a refusal. */
class ActivityError extends Error {
  override readonly name = 'ActivityError';

  constructor({ message, ...fields }: ActivityFailure) {
    super(message);
    Object.assign(this, fields);
  }
}

const NOT_REGISTERED = /is not registered on this worker/i;

/** Why the activity's code never ran, if the worker's SDK says so. Any other failure may have come after the effect. */
function whyNeverRan({ message, type }: ActivityFailure, { name }: ActivitySpec): string | undefined {
  // The words of the SDKs for TypeScript, Python and Go, and of takeback's own worker.
  const isMissing =
    (type === 'NotFoundError' && message.startsWith(`Activity function ${name} `) && NOT_REGISTERED.test(message)) ||
    message.startsWith(`unable to find activityType=${name}. Supported types: `) ||
    message === `This worker has no activity ${name}.`;
  if (isMissing) return 'that worker does not have it';
  const isUnreadable =
    message.startsWith(`Failed to parse activity args for activity ${name}: `) ||
    (message === 'Failed decoding arguments' && !type);
  if (isUnreadable)
    return `that worker cannot read its arguments. If there are encryption keys, give it the same codec, or set \`plaintext: true\` on the tool (${message})`;
  return undefined;
}

/** The call happened, so this must not throw. The ledger cannot store this value, and says that the result is lost. */
function lostResult(why: string): object {
  return {
    toJSON() {
      throw new Error(why);
    },
  };
}

/** Returns or throws as the hook should. */
export function answerOf(end: ActivityEnd, spec: ActivitySpec): unknown {
  const activity = describeActivity(spec);
  switch (end.state) {
    case 'not-started':
      throw new Unavailable(`no worker took ${activity}`);
    case 'no-answer':
      throw new TimedOut(`${activity} gave no answer, and may still be running: ${end.message}`);
    case 'failed': {
      const why = whyNeverRan(end.failure, spec);
      throw why ? new Unavailable(`${activity} did not run: ${why}`) : new ActivityError(end.failure);
    }
    case 'returned':
      try {
        if (end.unreadable !== undefined) throw new Error(end.unreadable);
        // Other languages have one value for nothing.
        const value = end.value ?? null;
        return spec.returns ? spec.returns(value) : value;
      } catch (error) {
        const why = `what ${activity} returned cannot be read: ${messageOf(error)}`;
        if (spec.hook === 'run' || spec.hook === 'undo') return lostResult(why);
        throw new Error(why, { cause: error });
      }
  }
}

/** What the attempt gets beyond its hook's answer. */
export function factsOf(end: ActivityEnd): Partial<AttemptReport> {
  // It then waits for that worker as for any other: up to `queueTimeout`, at the cost of no attempt.
  if (end.state === 'not-started') return { outcome: 'not-sent', cause: 'no-worker' };
  // `settleWithin` counts from here.
  return end.state !== 'returned' && end.at !== undefined ? { notAfter: new Date(end.at).toISOString() } : {};
}
