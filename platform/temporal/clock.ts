// Deadlines are in the server's time. A worker whose clock is behind would send a request after its deadline.
import type { Info } from '@temporalio/activity';
import type { Client } from '@temporalio/client';

const MEASURE_EVERY = 60_000;
/** A change of this size between the wall clock and the monotonic one means that the clock was set, or the host slept. */
const JUMP = 1000;

let measured: { at: number; wallClockStart: number; behind: number } | undefined;

const wallClockStart = (): number => Date.now() - performance.now();

/** How many milliseconds this process's clock is known to be behind the server's. */
export function clockBehind(): number {
  return measured?.behind ?? 0;
}

/** Compares the time at which the server handed out the running activity with the time at which it arrived here. */
export async function measureClock(client: Client, { workflowExecution, activityId }: Info): Promise<void> {
  const [arrivedAt, at, start] = [Date.now(), performance.now(), wallClockStart()];
  if (measured && at - measured.at < MEASURE_EVERY && Math.abs(start - measured.wallClockStart) < JUMP) return;
  const { pendingActivities } = await client.workflowService.describeWorkflowExecution({
    namespace: client.options.namespace,
    execution: workflowExecution,
  });
  const time = pendingActivities.find((each) => each.activityId === activityId)?.lastStartedTime;
  if (!time) return;
  const handedOutAt = Number(time.seconds) * 1000 + Math.floor((time.nanos ?? 0) / 1e6);
  measured = { at, wallClockStart: start, behind: Math.max(handedOutAt - arrivedAt, 0) };
}
