import { hasWorker, NoWorker } from '../../health.js';
import { hasCode, type Link } from '../../link.js';

/** A decision waits two seconds for a worker to appear. After the first has found none, the rest do not wait. */
export function failFastWithoutWorker(link: Link): <T>(id: string, send: () => Promise<T>) => Promise<T> {
  let missed = false;
  return async (id, send) => {
    if (missed) {
      const { taskQueue } = await link.backend.locate(id);
      if (!(await hasWorker(link, taskQueue))) throw new NoWorker(taskQueue, 'Nothing was sent.');
    }
    return send().catch((error: unknown) => {
      missed ||= hasCode(error, 'no-worker');
      throw error;
    });
  };
}
