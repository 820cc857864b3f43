// Runs a worker of takeback's for as long as a user's own `Worker` runs.
import type { NativeConnection, WorkerPlugin } from '@temporalio/worker';

/** `running` settles when the user's worker has stopped. */
type Serve = (connection: NativeConnection | undefined, running: Promise<void>) => Promise<void>;

export function runBeside(name: string, serve: Serve): WorkerPlugin {
  let connection: NativeConnection | undefined;
  return {
    name,
    configureWorker(options) {
      ({ connection } = options);
      return options;
    },
    async runWorker(worker, next) {
      // The user's worker starts first, so that `shutdown` may be called as soon as `run` has been.
      const running = next(worker);
      const serving = serve(connection, running).finally(() => {
        // A worker that went on alone would look healthy.
        if (worker.getState() === 'RUNNING') worker.shutdown();
      });
      for (const result of await Promise.allSettled([running, serving]))
        if (result.status === 'rejected') throw result.reason;
    },
  };
}
