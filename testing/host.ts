// The real activities, in this process and in real time, for the drill.
import { randomUUID } from 'node:crypto';
import { type Logger, pino } from 'pino';
import { createHost, type Host } from '../activities/host.js';
import { Invocation } from '../activities/invocation.js';
import { createJob, performWork } from '../activities/perform.js';
import type { Task } from '../activities/ports.js';
import { unpackWork } from '../activities/stored-values.js';
import type { BlobStore } from '../contract/blobs.js';
import type { Catalog } from '../contract/catalog.js';
import { credentialsIn } from '../platform/credentials.js';
import type { Outcome, Work } from '../contract/messages.js';
import { memoryLockStore } from './memory-locks.js';

const done = (): Promise<undefined> => Promise.resolve(undefined);

const TASK: Task = {
  activityType: 'drill',
  workflowId: 'drill',
  runId: '',
  taskQueue: '',
  isLocal: true,
  retryingFor: 0,
  markSending: done,
  missedHeartbeats: () => false,
};

/** A drill approves its own gates, and has no server that could hold a switch. */
export function drillHost(catalog: Catalog, store: BlobStore, logger: Logger = pino({ enabled: false })): Host {
  return createHost({
    catalog: { ...catalog, approvers: undefined },
    logger,
    store,
    namespaceId: 'drill',
    searchAttributes: false,
    clock: {
      now: () => Date.now(),
      monotonic: () => performance.now(),
      behind: () => 0,
      setTimeout: (callback, delay) => setTimeout(callback, delay),
      clearTimeout: (timer) => clearTimeout(timer as NodeJS.Timeout),
    },
    workflows: {
      describe: done,
      terminate: done,
      signalLateAnswer: done,
      readLedger: () => Promise.reject(new Error('A drill has no earlier run.')),
    },
    lockStore: memoryLockStore(() => Date.now()),
    readSwitch: done,
    credentials: credentialsIn,
    historyEvents: () => Infinity,
    random: Math.random,
    uuid: randomUUID,
  });
}

export const perform = (work: Work, host: Host): Promise<Outcome> =>
  performWork({ ...work, lock: undefined }, host, TASK);

/** Calls `run` or `undo` as a network that repeats a request would: without reading the state first. */
export function deliverAgain(work: Work, host: Host): Promise<Outcome> {
  const reads = { snapshot: undefined, lookup: undefined, verifyUndo: undefined, postconditions: undefined };
  const entry = host.catalog.tools.get(work.tool);
  const tools = new Map(entry && [[work.tool, { ...entry, tool: { ...entry.tool, ...reads } }]]);
  return perform(work, { ...host, catalog: { ...host.catalog, tools } });
}

/** Gives the drill the tool's `snapshot` and `same`, as the activities call them. */
export async function invoke(stored: Work, host: Host): Promise<Invocation> {
  const work = await unpackWork(stored, host.store);
  const entry = host.catalog.tools.get(work.tool);
  const parsed = await entry?.input.parse(work.args);
  if (!entry || !parsed || 'faults' in parsed) throw new Error(`the arguments no longer fit ${work.tool}`);
  return new Invocation(createJob(stored, host, TASK, host.logger), work, entry, parsed.value);
}
