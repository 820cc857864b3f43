// Sends notices for as long as a user's own `Worker` runs.
import { type NativeConnection, Worker, type WorkerPlugin } from '@temporalio/worker';
import { runBeside } from '../beside.js';
import { workflowBundle } from '../bundle.js';
import type { NotifierHost } from './deliver.js';
import { noticeWorkerOptions, watchSagas } from './index.js';

export function noticePlugin(given: Omit<NotifierHost, 'uiUrl'>): WorkerPlugin {
  const host = { ...given, uiUrl: process.env.TAKEBACK_UI_URL };
  const noticeOptions = noticeWorkerOptions(host);
  const { namespace, dataConverter } = host.client.options;
  return runBeside('takeback.notices', (connection, running) => {
    const stopping = new AbortController();
    void Promise.allSettled([running]).then(() => stopping.abort());
    return notify(connection, stopping.signal).catch((err: unknown) => {
      host.logger.error({ err }, 'The worker that sends notices failed');
      throw err;
    });
  });

  async function notify(connection: NativeConnection | undefined, stop: AbortSignal): Promise<void> {
    const code = await workflowBundle(host.logger);
    const options = { ...noticeOptions, connection, namespace, dataConverter, workflowBundle: { code } };
    const notices = await Worker.create(options);
    const ended = new AbortController();
    const watching = watchSagas(host, AbortSignal.any([stop, ended.signal]));
    const running = notices.run().finally(() => ended.abort());
    await Promise.all([running, watching.finally(() => notices.getState() === 'RUNNING' && notices.shutdown())]);
  }
}
