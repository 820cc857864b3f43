// Whether a worker is there to take a request.
import { setTimeout as sleep } from 'node:timers/promises';
import { TakebackError } from '../contract/errors.js';
import { GRPC } from '../platform/temporal/connect.js';
import type { Link } from './link.js';
import { onStatus } from './temporal/request.js';

/** Keeps its parts, for a caller that has better advice about this queue. */
export class NoWorker extends TakebackError {
  constructor(
    readonly queue: string,
    readonly consequence: string,
  ) {
    super(
      'no-worker',
      `No worker is polling task queue "${queue}". ${consequence} Start one with \`takeback worker\`.`,
    );
  }
}

export async function hasWorker(link: Link, queue: string): Promise<boolean> {
  return (link.ownWorker && queue === link.taskQueue) || link.backend.isPolled(queue);
}

export async function requireWorker(link: Link, queue: string): Promise<void> {
  void link.wakeWorker?.();
  // The check only spares the caller a wait, so it passes when Temporal Cloud throttles it.
  for (let tries = 0; !(await hasWorker(link, queue).catch(onStatus(GRPC.resourceExhausted, true))); tries++) {
    if (tries === 10) throw new NoWorker(queue, 'Nothing was sent.');
    // A worker that has only just started takes a moment to be listed.
    await sleep(200);
  }
}
