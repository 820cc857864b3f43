// Plain functions in place of another worker's activities. Like those, they go on when a worker of takeback's crashes.
import { sleep } from '../../activities/timers.js';
import type { Clock } from '../../activities/ports.js';
import { isObject } from '../../contract/common/json.js';
import { messageOf } from '../../contract/errors.js';
import type { Untyped } from '../../contract/hook-contexts.js';
import {
  ACTIVITY_TIMES,
  type ActivityEnd,
  type ActivityFailure,
  type ActivityRequest,
  type OtherWorkers,
} from '../../contract/protocol/other-workers.js';

/** By activity name, on any task queue. An activity that is not here has no worker. */
export type StandIns = Record<string, ((...args: Untyped[]) => unknown) | undefined>;

type StandInClock = Pick<Clock, 'now' | 'setTimeout'> & { sleep?: (time: number) => Promise<void> };

interface Surroundings {
  /** Keeps virtual time still while a stand-in waits for real I/O, for at most `limit` real milliseconds. */
  hold?: (run: () => Promise<void>, limit: number) => unknown;
  tell?: (saga: string, step: string) => unknown;
}

const LONGEST_PAUSE = 500;

function failureOf(error: unknown): ActivityFailure {
  const { type, name, nonRetryable, details } = isObject(error) ? error : ({} as Record<string, unknown>);
  return {
    message: messageOf(error),
    type: [type, name].find((each) => typeof each === 'string'),
    nonRetryable: nonRetryable === true,
    details: Array.isArray(details) ? details : [],
  };
}

export function standIns(activities: StandIns, clock: StandInClock, { hold, tell }: Surroundings = {}): OtherWorkers {
  const records = new Map<string, { end?: ActivityEnd }>();
  // No timer is left behind, so that a finished test or drill can exit.
  const pause = (time: number): Promise<void> => clock.sleep?.(time) ?? sleep(clock as Clock, time);

  async function run(request: ActivityRequest, record: { end?: ActivityEnd }): Promise<void> {
    const { activity, args, startBy, timeout } = request;
    const began = clock.now();
    function finish(end: ActivityEnd): void {
      if (record.end) return;
      record.end = end;
      if (request.tell && clock.now() - began >= ACTIVITY_TIMES.tellAfter) tell?.(request.tell.saga, request.tell.step);
    }
    const find = (): StandIns[string] => (Object.hasOwn(activities, activity) ? activities[activity] : undefined);
    while (clock.now() < startBy && !find()) await pause(Math.min(LONGEST_PAUSE, startBy - clock.now()));
    const standIn = clock.now() < startBy && find();
    if (!standIn) return finish({ state: 'not-started' });

    const endsAt = clock.now() + timeout;
    const call = async (): Promise<void> => {
      try {
        const returned: unknown = await Reflect.apply(standIn, activities, structuredClone(args));
        finish({ state: 'returned', at: clock.now(), value: JSON.parse(JSON.stringify(returned) ?? 'null') });
      } catch (error) {
        finish({ state: 'failed', at: clock.now(), failure: failureOf(error) });
      }
    };
    void (hold ? hold(call, timeout > ACTIVITY_TIMES.timeout ? ACTIVITY_TIMES.deferAfter : timeout) : call());
    await until(record, endsAt);
    finish({ state: 'no-answer', at: endsAt, message: 'it timed out' });
  }

  /** Each pause is a fraction of the time waited, so a long wait takes few timers. */
  async function until(record: { end?: ActivityEnd }, time: number): Promise<void> {
    const since = clock.now();
    while (!record.end && clock.now() < time)
      await pause(Math.min(Math.max((clock.now() - since) / 4, 1), time - clock.now()));
  }

  return {
    start(request) {
      if (!records.has(request.id)) {
        const record = {};
        records.set(request.id, record);
        // From a timer, so that it is no part of the hook that started it.
        clock.setTimeout(() => void run(request, record), 1);
      }
      return Promise.resolve(undefined);
    },
    async read(id, wait) {
      const record = records.get(id);
      if (record) await until(record, clock.now() + wait);
      return record && (record.end ?? { state: 'open' });
    },
  };
}
