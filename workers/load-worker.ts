/** Loads a worker's code ahead of `startWorker`, which is left to report a failure. */
export async function loadWorker(): Promise<void> {
  await Promise.allSettled([import('./start-worker.js'), import('./ports.js'), import('@temporalio/worker')]);
}
