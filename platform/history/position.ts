// A run's place in Temporal's list: open runs first, then the latest to close, and among equals the latest to start.
import type { WorkflowExecutionInfo } from '@temporalio/client';
import { literal } from './query.js';

/** When the run closed and started, in microseconds, and a number that breaks a tie. The list goes from high to low. */
export type Position = [closed: number, started: number, tie: number];

export const STILL_OPEN = Number.MAX_SAFE_INTEGER;

type Times = Pick<WorkflowExecutionInfo['raw'], 'startTime' | 'closeTime'>;

const micros = (time: Times['startTime']): number =>
  Number(time?.seconds ?? 0) * 1e6 + Math.floor((time?.nanos ?? 0) / 1000);

export function positionOf({ startTime, closeTime }: Times): Position {
  return [closeTime ? micros(closeTime) : STILL_OPEN, micros(startTime), 0];
}

/** Negative if `a` is listed before `b`. */
export const inListOrder = (a: Position, b: Position): number => b[0] - a[0] || b[1] - a[1] || b[2] - a[2];

/** A condition that holds for each row from this position on. It holds for a few before it too: check each row. */
export function mayFollow([closed, started]: Position): string {
  const roundedUp = (time: number): string => literal(new Date(Math.floor(time / 1000) + 1).toISOString());
  return closed === STILL_OPEN
    ? `(ExecutionStatus != 'Running' OR StartTime <= ${roundedUp(started)})`
    : `ExecutionStatus != 'Running' AND CloseTime <= ${roundedUp(closed)}`;
}
