// The real activities, in this process and in real time, for the drill.
import { randomUUID } from 'node:crypto';
import { pino } from 'pino';
import { createHost, type Host } from '../../activities/host.js';
import { Invocation } from '../../activities/hooks/invocation.js';
import { createJob, performWork } from '../../activities/perform.js';
import type { Ports, Task } from '../../activities/ports.js';
import { unpackWork } from '../../activities/hooks/stored-values.js';
import { realClock } from '../../activities/timers.js';
import type { BlobStore } from '../../contract/blobs.js';
import type { Catalog } from '../../contract/catalog/catalog.js';
import { credentialsIn } from '../../platform/environment/credentials.js';
import type { Outcome, Work } from '../../contract/protocol/messages.js';
import type { OtherWorkers } from '../../contract/protocol/other-workers.js';
import { memoryLockStore } from '../memory-locks.js';
import { standIns } from '../memory/stand-ins.js';
import type { DrillOptions } from './options.js';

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
export async function drillHost(catalog: Catalog, store: BlobStore, options: DrillOptions): Promise<Host> {
  const { logger = pino({ enabled: false }) } = options;
  // The record of an activity would give back the answer that the drill hides. It is lost when the other worker dies.
  const tools = new Map([...catalog.tools].map(([name, entry]) => [name, { ...entry, activities: undefined }]));
  const ports: Ports = {
    catalog: { ...catalog, tools, approvers: undefined },
    logger,
    store,
    namespaceId: 'drill',
    searchAttributes: false,
    clock: realClock,
    workflows: {
      describe: done,
      terminate: done,
      signalLateAnswer: done,
      readLedger: () => Promise.reject(new Error('A drill has no earlier run.')),
    },
    lockStore: memoryLockStore(() => Date.now()),
    otherWorkers: await otherWorkersOf(options, catalog),
    readSwitch: done,
    credentials: credentialsIn,
    historyEvents: () => 3000,
    uuid: randomUUID,
  };
  // The drill tests what the engine does when an answer never comes.
  return createHost(ports, done);
}

async function otherWorkersOf(
  { activities, temporal }: DrillOptions,
  catalog: Catalog,
): Promise<OtherWorkers | undefined> {
  if (activities) return standIns(activities, realClock);
  if (!temporal) return undefined;
  const { temporalOtherWorkers } = await import('../../platform/temporal/other-workers.js');
  return temporalOtherWorkers(temporal, catalog.taskQueue);
}

const timeOf = (millis: number): string => new Date(millis).toISOString();

function shifted<T extends { until: string }>(deferral: T | undefined, by: number): T | undefined {
  return deferral && { ...deferral, until: timeOf(Date.parse(deferral.until) + by) };
}

/** The saga runs on virtual time, which skips needless waits. Tools only ever see the real time. */
export class RealTime {
  readonly #firstSent = new Map<string, string>();

  /** The work as if it were scheduled just now. `startedAt` stays the same for every request under one key. */
  rebase(work: Work): Work {
    const now = Date.now();
    const startedAt = this.#firstSent.get(work.key) ?? timeOf(now);
    if (work.kind !== 'prepare') this.#firstSent.set(work.key, startedAt);
    const allowed = Date.parse(work.notAfter) - Date.parse(work.scheduledAt);
    const deferred = shifted(work.deferred, now - Date.parse(work.scheduledAt));
    return { ...work, startedAt, scheduledAt: timeOf(now), notAfter: timeOf(now + allowed), deferred } as Work;
  }

  /** Does the work now, and gives its outcome in the saga's time. */
  async perform(work: Work, host: Host): Promise<Outcome> {
    const real = this.rebase(work);
    // A drill makes one call at a time, and a lease would outlast the waits that it skips.
    const outcome = await performWork({ ...real, lock: undefined }, host, TASK);
    const shift = Date.parse(work.scheduledAt) - Date.parse(real.scheduledAt);
    if (outcome.kind === 'checked' && outcome.check.deferred)
      outcome.check.deferred = shifted(outcome.check.deferred, shift);
    if (outcome.kind !== 'attempted') return outcome;
    const { attempt } = outcome;
    if (attempt.notAfter) attempt.notAfter = timeOf(Date.parse(attempt.notAfter) + shift);
    if (attempt.deferred) attempt.deferred = shifted(attempt.deferred, shift);
    return outcome;
  }
}

/** A host that calls `run` or `undo` as a network that repeats a request would: without reading the state first. */
export function withoutReads(host: Host, tool: string): Host {
  const reads = { snapshot: undefined, lookup: undefined, verifyUndo: undefined, postconditions: undefined };
  const entry = host.catalog.tools.get(tool);
  const tools = new Map(entry && [[tool, { ...entry, tool: { ...entry.tool, ...reads } }]]);
  return { ...host, catalog: { ...host.catalog, tools } };
}

/** Gives the drill the tool's `snapshot` and `same`, as the activities call them. */
export async function invoke(stored: Work, host: Host): Promise<Invocation> {
  const work = await unpackWork(stored, host.store);
  const entry = host.catalog.tools.get(work.tool);
  const parsed = await entry?.input.parse(work.args);
  if (!entry || !parsed || 'faults' in parsed) throw new Error(`the arguments no longer fit ${work.tool}`);
  return new Invocation(createJob(stored, host, TASK, host.logger), work, entry, parsed.value);
}
