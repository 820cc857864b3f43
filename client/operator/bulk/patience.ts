import { TakebackError } from '../../../contract/errors.js';
import { locate } from '../../../platform/history/locate.js';
import { hasWorker, noWorker } from '../../health.js';
import { type Link, reach } from '../../link.js';

/** One decision gives a worker a moment to appear. Once one has waited in vain, hundreds more must not each wait too. */
export function waitingOnce(link: Link): <T>(id: string, send: () => Promise<T>) => Promise<T> {
  let missed = false;
  return async (id, send) => {
    if (missed) {
      const { taskQueue } = await reach(link, () => locate(link.client, id));
      if (!(await hasWorker(link, taskQueue))) throw noWorker(taskQueue, 'Nothing was sent.');
    }
    return send().catch((error: unknown) => {
      missed ||= error instanceof TakebackError && error.code === 'no-worker';
      throw error;
    });
  };
}
