// A worker and a client on the shared server, on a task queue of their own.
import { randomUUID } from 'node:crypto';
import { embed } from 'takeback/embedded';
import { operator } from 'takeback/operator';
import { createLogger } from 'takeback/worker';
import { expect, inject, onTestFinished } from 'vitest';

export const unique = (prefix) => `${prefix}-${randomUUID().slice(0, 8)}`;
export const silent = createLogger({ level: 'silent' });

/** The caller disconnects. */
export async function open(config, options) {
  const { address, namespace } = inject('temporal');
  const taskQueue = config.taskQueue ?? unique('queue');
  const takeback = await embed({ ...config, taskQueue }, { address, namespace, logger: silent, ...options });
  return { takeback, ops: operator(takeback), taskQueue, handle: (id) => takeback.temporal.workflow.getHandle(id) };
}

/** For the running test alone. */
export async function serve(config, options) {
  const opened = await open(config, options);
  onTestFinished(() => opened.takeback.disconnect());
  return opened;
}

/** Waits until `read` gives something truthy, and returns that. */
export async function until(read, timeout = 40_000) {
  let value;
  await expect.poll(async () => (value = await read()), { timeout, interval: 25 }).toBeTruthy();
  return value;
}

/** The first ledger of the saga that passes `test`. */
export async function reaches(saga, test) {
  for await (const ledger of saga.watch({ until: 'end' })) if (test(ledger)) return ledger;
  throw new Error(`Saga ${saga.id} ended first.`);
}

export const states = (ledger) => ledger.steps.map(({ state }) => state);
