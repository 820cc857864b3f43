// Sends notices for as long as a user's own `Worker` runs.
import { type NativeConnection, Worker, type WorkerPlugin } from '@temporalio/worker';
import { workflowBundle } from '../bundle.js';
import type { NotifierHost } from './deliver.js';
import { noticeWorkerOptions, watchSagas } from './index.js';

export function noticePlugin(given: Omit<NotifierHost, 'uiUrl'>): WorkerPlugin {
  const host = { ...given, uiUrl: process.env.TAKEBACK_UI_URL };
  const noticeOptions = noticeWorkerOptions(host);
  const { namespace, dataConverter } = host.client.options;
  let connection: NativeConnection | undefined;
  return {
    name: 'takeback.notices',
    configureWorker(options) {
      ({ connection } = options);
      return options;
    },
    async runWorker(worker, next) {
      const stopping = new AbortController();
      // The user's worker starts first, so that `shutdown` may be called as soon as `run` has been.
      const running = next(worker).finally(() => stopping.abort());
      const notifying = notify(stopping.signal).catch((err: unknown) => {
        host.logger.error({ err }, 'The worker that sends notices failed');
        // A worker that went on would look healthy, and tell nobody of a gate.
        if (worker.getState() === 'RUNNING') worker.shutdown();
        throw err;
      });
      for (const result of await Promise.allSettled([running, notifying]))
        if (result.status === 'rejected') throw result.reason;
    },
  };

  async function notify(stop: AbortSignal): Promise<void> {
    const code = await workflowBundle(host.logger);
    const options = { ...noticeOptions, connection, namespace, dataConverter, workflowBundle: { code } };
    const notices = await Worker.create(options);
    const ended = new AbortController();
    const watching = watchSagas(host, AbortSignal.any([stop, ended.signal]));
    const running = notices.run().finally(() => ended.abort());
    await Promise.all([running, watching.finally(() => notices.getState() === 'RUNNING' && notices.shutdown())]);
  }
}
