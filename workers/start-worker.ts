import { dirname } from 'node:path';
import type { Worker } from '@temporalio/worker';
import type { Logger } from 'pino';
import { noteStore, openStore } from '../blobs/locate.js';
import type { Catalog } from '../contract/catalog.js';
import type { Config } from '../contract/config.js';
import { parseDuration, type Duration } from '../contract/duration.js';
import { messageOf, TakebackError } from '../contract/errors.js';
import { findHome } from '../contract/lease.js';
import {
  attachEmbedded,
  configuredTarget,
  connectionOptions,
  type HeldServer,
  type Target,
  type TargetOptions,
} from '../contract/target.js';
import { excerpt } from '../contract/text.js';
import { activitiesFor, WORKER_OPTIONS } from './activities.js';
import { workflowBundle } from './bundle.js';
import { startCollector } from './collector.js';
import { connectClient } from '../contract/connect.js';
import { createLogger } from './logger.js';
import { startNotifier } from './notify/index.js';
import { loadSdk } from './runtime.js';

export interface WorkerOptions extends TargetOptions {
  /** Used in place of the other connection options. */
  target?: Target;
  logger?: Logger;
  /** The queues to serve. The default is the config's `taskQueue` and every tool's `queue`. */
  queues?: string[];
  /** How long `stop` lets running calls finish before it gives up on them. The default outlasts the slowest tool. */
  shutdownGrace?: Duration;
  /** For each queue. The default is 100. */
  maxConcurrentCalls?: number;
}

export interface RunningWorker {
  queues: string[];
  /** Takes no more work, lets running calls finish, and closes every connection. */
  stop(): Promise<void>;
  /** Settles once the worker has stopped, and rejects if a failure stopped it. */
  done: Promise<void>;
}

/** One call runs several hooks in a row, each with the tool's timeout: a snapshot, the call, a snapshot, the checks. */
const HOOKS_IN_A_CALL = 5;
/** The time that the worker has to report abandoned calls, after the grace. */
const REPORT_TIME = 10_000;
/** Node fires a longer timer at once. */
const LONGEST_TIMER = 2 ** 31 - 1;

/** Starts serving a config's sagas and tools. It installs no signal handler: call `stop` from your own. */
export async function startWorker(config: Config, options: WorkerOptions = {}): Promise<RunningWorker> {
  const { buildCatalog } = await import('../contract/catalog.js');
  const catalog = buildCatalog(config);
  const queues = chooseQueues(catalog, options.queues);
  const grace = chooseGrace(catalog, options.shutdownGrace);
  const { maxConcurrentCalls = 100, logger = createLogger() } = options;
  if (!Number.isInteger(maxConcurrentCalls) || maxConcurrentCalls < 1) {
    throw new TakebackError(
      'usage',
      `maxConcurrentCalls is ${excerpt(maxConcurrentCalls)}. Give a whole number from 1.`,
    );
  }

  const server = await findServer(options);
  const { address, namespace } = server.target;
  const closers = [() => server.release()];
  const workers: Worker[] = [];
  const runs: Promise<void>[] = [];
  const duties: (() => void)[] = [];
  const shutDown = (): void => {
    for (const stop of duties.splice(0)) stop();
    workers.forEach((worker) => worker.getState() === 'RUNNING' && worker.shutdown());
  };
  const finish = async (): Promise<void> => {
    const { waitsInVain } = await import('./shutdown.js');
    const settled = Promise.allSettled(runs);
    const stranded = await Promise.race([settled.then(() => false), waitsInVain(workers)]);
    if (stranded) logger.warn({ address }, 'No call is running, so the worker stops without an answer from Temporal');
    const results = stranded ? [] : await settled;
    for (const close of closers.reverse()) await close().catch((err: unknown) => logger.debug({ err }, 'Close failed'));
    for (const result of results) if (result.status === 'rejected') throw result.reason;
  };

  try {
    const client = await connectClient(server.target);
    closers.push(() => client.connection.close());
    const directory = dirname(findHome(options.directory ?? '.') ?? '.');
    const store = openStore(config.blobs, options.directory ?? directory);
    if (server.target.source === 'embedded') await noteStore(store, directory);
    const [{ activities: plain, namespaceId }, sdk, { abandonAfterGrace }] = await Promise.all([
      activitiesFor(catalog, { client, store, logger }),
      loadSdk(logger),
      import('./shutdown.js'),
    ]);
    const activities = abandonAfterGrace(plain);
    const code = queues.includes(catalog.taskQueue) ? await workflowBundle(logger) : '';
    const connection = await sdk.NativeConnection.connect(connectionOptions(server.target)).catch((cause: unknown) => {
      throw new TakebackError('no-server', `The worker cannot connect to Temporal at ${address}: ${messageOf(cause)}`, {
        cause,
      });
    });
    closers.push(() => connection.close());

    for (const taskQueue of queues) {
      const worker = await sdk.Worker.create({
        connection,
        namespace,
        taskQueue,
        dataConverter: client.options.dataConverter,
        activities,
        workflowBundle: taskQueue === catalog.taskQueue ? { code } : undefined,
        maxConcurrentActivityTaskExecutions: maxConcurrentCalls,
        ...WORKER_OPTIONS,
        shutdownGraceTime: grace,
        shutdownForceTime: grace + REPORT_TIME,
      });
      workers.push(worker);
      // A process that served only some of its queues would look healthy, so they all stop together.
      const run = worker.run().finally(shutDown);
      run.catch((err: unknown) => logger.error({ err, queue: taskQueue }, 'The worker failed'));
      runs.push(run);
    }
    duties.push(startCollector({ store, client, namespaceId, logger }));
    if (queues.includes(catalog.taskQueue))
      duties.push(startNotifier({ catalog, client, logger, uiUrl: server.target.uiUrl }));
  } catch (error) {
    shutDown();
    await finish().catch(() => undefined);
    throw error;
  }

  logger.info({ address, namespace, queues, tools: catalog.tools.size }, 'Worker started');
  const done = finish();
  const stopped = done.catch(() => undefined).then(() => logger.info('Worker stopped'));
  return {
    queues,
    done,
    stop() {
      shutDown();
      return stopped;
    },
  };
}

async function findServer(options: WorkerOptions): Promise<HeldServer> {
  const target = options.target ?? configuredTarget(options);
  const server = target ? { target, release: async () => {} } : await attachEmbedded(options.directory ?? '.');
  if (server) return server;
  throw new TakebackError(
    'no-server',
    'No Temporal server is configured or running here. Set TEMPORAL_ADDRESS, or run `takeback dev`.',
  );
}

function chooseQueues(catalog: Catalog, wanted: string[] | undefined): string[] {
  const all = new Set([catalog.taskQueue, ...[...catalog.tools.values()].flatMap(({ tool }) => tool.queue ?? [])]);
  const unknown = wanted?.find((queue) => !all.has(queue));
  if (unknown !== undefined) {
    throw new TakebackError('usage', `The config has no queue ${excerpt(unknown)}. It has: ${[...all].join(', ')}.`);
  }
  return [...(wanted?.length ? new Set(wanted) : all)];
}

function chooseGrace(catalog: Catalog, wanted: Duration | undefined): number {
  const slowest = Math.max(0, ...[...catalog.tools.values()].map(({ terms }) => terms.timeout));
  const grace = parseDuration(wanted ?? Math.min(slowest * HOOKS_IN_A_CALL + REPORT_TIME, LONGEST_TIMER));
  if (grace === undefined) {
    throw new TakebackError('usage', `shutdownGrace is ${excerpt(wanted)}. Give a duration, such as "30s".`);
  }
  return Math.min(grace, LONGEST_TIMER - REPORT_TIME);
}
