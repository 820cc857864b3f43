import { hostname } from 'node:os';
import { dirname } from 'node:path';
import type { NativeConnection, Worker, WorkerOptions as SdkOptions } from '@temporalio/worker';
import type { Logger } from 'pino';
import { noteStore, openStore } from '../platform/blobs/locate.js';
import { callsActivities } from '../contract/activity-hooks.js';
import type { Catalog } from '../contract/catalog/catalog.js';
import { configuredKeysOf, projectKeyOf } from '../platform/codec/codec.js';
import type { Config } from '../contract/config.js';
import { LONGEST_TIMER, parseDuration, type Duration } from '../contract/common/duration.js';
import { messageOf, TakebackError } from '../contract/errors.js';
import { consoleUrl } from '../platform/project/console-address.js';
import { HAS_KEYS, IS_PRIVATE } from '../platform/codec/keys.js';
import { lockChangesSent } from '../platform/locks/unsent.js';
import { findHome } from '../platform/project/home.js';
import {
  attachEmbedded,
  configuredTarget,
  connectionOptions,
  type HeldServer,
  type Target,
  type TargetOptions,
} from '../platform/temporal/target.js';
import { excerpt } from '../contract/common/text.js';
import { activitiesFor, WORKER_OPTIONS } from './activities.js';
import { workflowBundle } from './bundle.js';
import { startCollector } from './collector.js';
import { connectClient } from '../platform/temporal/connect.js';
import { createLogger } from './logger.js';
import { loadSdk } from './runtime.js';

export interface WorkerOptions extends TargetOptions {
  /** @internal Used in place of the other connection options. */
  target?: Target;
  logger?: Logger;
  /** The queues to serve. The default is the config's `taskQueue` and every tool's `queue`. */
  queues?: string[];
  /** How long `stop` lets running calls finish before it gives up on them. The default outlasts the slowest tool. */
  shutdownGrace?: Duration;
  /** For each queue. The default is 100. */
  maxConcurrentCalls?: number;
  /** How many sagas stay in memory. Another is replayed from its history when it next moves. The default is 250. */
  maxCachedSagas?: number;
  /** Serves `/metrics` and `/health` on this port. 0 is any free one. */
  monitorPort?: number;
  /** The default is `127.0.0.1`. */
  monitorHost?: string;
}

export interface RunningWorker {
  queues: string[];
  /** The root of `/metrics` and `/health`, with a `monitorPort`. */
  monitorUrl?: string;
  /** @internal A saga that is started on this connection comes to this worker in the server's answer. */
  connection: NativeConnection;
  /** Takes no more work, lets running calls finish, and closes every connection. */
  stop(): Promise<void>;
  /** Settles once the worker has stopped, and rejects if a failure stopped it. */
  done: Promise<void>;
}

/** One call runs several hooks in a row, each with the tool's timeout: a snapshot, the call, a snapshot, the checks. */
const HOOKS_IN_A_CALL = 5;
/** The time that the worker has to report abandoned calls, after the grace. */
const REPORT_TIME = 10_000;

/** The SDK's default grows with the heap, to thousands, and sagas that only wait at a gate would fill it. */
const CACHED_SAGAS = 250;
/** The SDK's default, which it needs the cache to hold. */
const WORKFLOW_TASK_SLOTS = 40;

/** Starts serving a config's sagas and tools. It installs no signal handler: call `stop` from your own. */
export async function startWorker(config: Config, options: WorkerOptions = {}): Promise<RunningWorker> {
  const { buildCatalog } = await import('../contract/catalog/catalog.js');
  const catalog = buildCatalog(config);
  const queues = chooseQueues(catalog, options.queues);
  const grace = chooseGrace(catalog, options.shutdownGrace);
  const { maxConcurrentCalls = 100, maxCachedSagas = CACHED_SAGAS, logger = createLogger() } = options;
  checkCount('maxConcurrentCalls', maxConcurrentCalls, 1);
  checkCount('maxCachedSagas', maxCachedSagas, WORKFLOW_TASK_SLOTS);
  checkMonitor(options);

  const server = await findServer(options);
  const { address, namespace } = server.target;
  const closers = [() => server.release()];
  const workers: Worker[] = [];
  const runs: Promise<void>[] = [];
  /** Tasks that run beside the workers. Each ends once `stopping` is aborted. */
  const background: Promise<void>[] = [];
  const stopping = new AbortController();
  let started = false;
  let connection: NativeConnection;
  let monitorUrl: string | undefined;
  const shutDown = (): void => {
    stopping.abort();
    workers.forEach((worker) => worker.getState() === 'RUNNING' && worker.shutdown());
  };
  const finish = async (): Promise<void> => {
    const { idleWhileStopping } = await import('./shutdown.js');
    const settled = Promise.allSettled(runs);
    const serverIsDown = await Promise.race([settled.then(() => false), idleWhileStopping(workers)]);
    if (serverIsDown)
      logger.warn({ address }, 'No call is running, so the worker stops without an answer from Temporal');
    const results = serverIsDown ? [] : await settled;
    await Promise.all(background);
    for (const close of closers.reverse()) await close().catch((err: unknown) => logger.debug({ err }, 'Close failed'));
    for (const result of results) if (result.status === 'rejected') throw result.reason;
  };

  try {
    const client = await connectClient(server.target, options.encryptionKeys ?? config.encryptionKeys);
    closers.push(() => lockChangesSent(client).then(() => client.connection.close()));
    if (options.monitorPort !== undefined) {
      const { startMonitor } = await import('./monitor/index.js');
      const monitor = await startMonitor({
        port: options.monitorPort,
        host: options.monitorHost,
        client,
        taskQueue: catalog.taskQueue,
        logger,
        state: () => (stopping.signal.aborted ? 'stopping' : started ? 'running' : 'starting'),
      });
      closers.push(() => monitor.close());
      monitorUrl = monitor.url;
    }
    const directory = dirname(findHome(options.directory ?? '.') ?? '.');
    const store = openStore(config.blobs, options.directory ?? directory);
    if (server.target.source === 'embedded') await noteStore(store, directory);
    const [{ activities: plain, namespaceId }, sdk, { abandonAfterGrace }] = await Promise.all([
      activitiesFor(catalog, { client, store, logger, embedded: server.target.source === 'embedded' }),
      loadSdk(logger),
      import('./shutdown.js'),
    ]);
    const activities = abandonAfterGrace(plain);
    const code = queues.includes(catalog.taskQueue) ? await workflowBundle(logger) : '';
    connection = await sdk.NativeConnection.connect(connectionOptions(server.target)).catch((cause: unknown) => {
      throw new TakebackError('no-server', `The worker cannot connect to Temporal at ${address}: ${messageOf(cause)}`, {
        cause,
      });
    });
    closers.push(() => connection.close());

    const project = projectKeyOf(client);
    const dataConverter = project
      ? (await import('./private/codec.js')).guardingConverter(client, project)
      : client.options.dataConverter;
    const identity = `${process.pid}@${hostname()}${project ? IS_PRIVATE : ''}${configuredKeysOf(client) ? HAS_KEYS : ''}`;
    const poll = async (own: SdkOptions): Promise<void> => {
      const worker = await sdk.Worker.create({
        connection,
        namespace,
        dataConverter,
        identity,
        ...WORKER_OPTIONS,
        ...own,
      });
      workers.push(worker);
      // A process that served only some of its queues would look healthy, so they all stop together.
      const run = worker.run().finally(shutDown);
      run.catch((err: unknown) => logger.error({ err, queue: own.taskQueue }, 'The worker failed'));
      runs.push(run);
      if (stopping.signal.aborted) shutDown();
    };
    for (const taskQueue of queues) {
      await poll({
        taskQueue,
        activities,
        workflowBundle: taskQueue === catalog.taskQueue ? { code } : undefined,
        maxConcurrentActivityTaskExecutions: maxConcurrentCalls,
        maxCachedWorkflows: maxCachedSagas,
        shutdownGraceTime: grace,
        shutdownForceTime: grace + REPORT_TIME,
      });
    }
    const { notify, taskQueue } = catalog;
    if (notify && queues.includes(taskQueue)) {
      const { noticeWorkerOptions, watchSagas } = await import('./notify/index.js');
      const host = {
        notify,
        taskQueue,
        client,
        logger,
        uiUrl: server.target.uiUrl,
        localConsole: () => consoleUrl(server.target),
      };
      await poll({ ...noticeWorkerOptions(host), workflowBundle: { code } });
      background.push(watchSagas(host, stopping.signal));
    }
    if (callsActivities(catalog.tools.values())) {
      const { serveActivityCalls } = await import('./activity-calls.js');
      const serving = serveActivityCalls(
        { client, taskQueue, activities, logger },
        connection,
        Promise.allSettled(runs),
      );
      serving.catch(shutDown);
      runs.push(serving);
    }
    stopping.signal.addEventListener('abort', startCollector({ store, client, namespaceId, logger }));
  } catch (error) {
    shutDown();
    await finish().catch(() => undefined);
    throw error;
  }

  started = true;
  logger.info({ address, namespace, queues, tools: catalog.tools.size, monitorUrl }, 'Worker started');
  const done = finish();
  const stopped = done.catch(() => undefined).then(() => logger.info('Worker stopped'));
  return {
    queues,
    monitorUrl,
    connection,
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

function checkCount(name: string, count: number, least: number): void {
  if (Number.isInteger(count) && count >= least) return;
  throw new TakebackError('usage', `${name} is ${excerpt(count)}. Give a whole number from ${least}.`);
}

function checkMonitor({ monitorPort: port, monitorHost: host }: WorkerOptions): void {
  if (port === undefined && host !== undefined)
    throw new TakebackError('usage', 'The monitor has a host but no port. Give --monitor-port, or monitorPort.');
  if (port !== undefined && !(Number.isInteger(port) && port >= 0 && port <= 65_535))
    throw new TakebackError('usage', `monitorPort is ${excerpt(port)}. Give a whole number from 0 to 65535.`);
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
