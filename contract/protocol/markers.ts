// A marker is a workflow that never runs. Anyone can find it at once by its id, and retention deletes it in time.
import { WORKFLOWS } from './names.js';

export const MARKER_PREFIX = 'takeback-marker/';

export const MARKER_OPTIONS = {
  // Nothing polls this queue.
  taskQueue: WORKFLOWS.marker,
  workflowExecutionTimeout: '1 second',
  workflowIdReusePolicy: 'REJECT_DUPLICATE',
  staticSummary: 'A marker that takeback reads by its id. It needs no worker, and is meant to time out.',
} as const;

/** A workflow's resets are numbered from 0. The marker's parent is the run that continued the saga after that reset. */
export const resetMarkerId = (firstRunId: string, number: number): string =>
  `${MARKER_PREFIX}reset-${firstRunId}-${number}`;
