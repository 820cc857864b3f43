import type { Logger } from 'pino';
import { notedStore, openStore } from '../../platform/blobs/locate.js';
import type { FoundStore } from '../../client/link.js';
import type { Takeback } from '../../client/takeback.js';
import { openTakeback } from '../../client/temporal/open.js';
import type { Config } from '../../contract/config.js';
import { readKeys } from '../../platform/codec/keys.js';
import { type Keys } from '../../contract/secrets/keys.js';
import { callerOf } from '../../contract/protocol/routing.js';
import { configuredTarget, type Target, type TargetOptions } from '../../platform/temporal/target.js';
import type { RunningWorker, WorkerOptions } from '../../workers/start-worker.js';
import { loadWorker } from '../../workers/load-worker.js';
import { acquireServer } from '../../platform/server/server.js';

export interface SessionOptions
  extends TargetOptions, Pick<WorkerOptions, 'queues' | 'shutdownGrace' | 'maxConcurrentCalls' | 'maxCachedSagas'> {
  directory: string;
  /** Without one there are no tools to serve, so no worker is started. */
  config?: Config;
  /** Loads the config when a large value first needs its store, or a saga a key, for a session that has none. */
  lateConfig?: () => Promise<Config | undefined>;
  worker: 'always' | 'if-embedded' | 'never';
  /** Starts the worker only as a request is sent or a saga is watched, so that a `cancel` comes before the next step. */
  lateWorker?: boolean;
  logger: Logger;
  port?: number;
  uiPort?: number;
}

export interface Session {
  /** Its `disconnect` also stops the worker and releases the server. */
  takeback: Takeback;
  target: Target;
  worker?: RunningWorker;
}

/** A client on the configured server, or else on the project's embedded one, with a worker in this process if asked. */
export async function openSession(options: SessionOptions): Promise<Session> {
  const { config, worker: when, lateWorker, ...rest } = options;
  // A bad config is refused before anything is installed or started.
  const catalog = config && (await import('../../contract/catalog/catalog.js')).buildCatalog(config);
  const taskQueue = catalog?.taskQueue;
  const encryptionKeys = options.encryptionKeys ?? config?.encryptionKeys;
  readKeys(encryptionKeys);
  const lateKeys = async (): Promise<Keys | undefined> =>
    readKeys(encryptionKeys ?? (await options.lateConfig?.())?.encryptionKeys);
  const configured = configuredTarget(options);
  const hasWorker = config !== undefined && (when === 'always' || (when === 'if-embedded' && !configured));
  const whileStarting = hasWorker && !lateWorker ? loadWorker : undefined;
  const server = configured
    ? { target: configured, release: async () => {} }
    : await acquireServer({ ...options, whileStarting });
  const { target } = server;

  let starting: Promise<RunningWorker> | undefined;
  const start = (served: Config): Promise<RunningWorker> =>
    (starting ??= import('../../workers/start-worker.js').then(({ startWorker }) =>
      startWorker(served, { ...rest, target: { ...target, encryptionKeys } }),
    ));
  const onDisconnect = async (): Promise<void> => {
    try {
      await (await starting)?.stop();
    } finally {
      await server.release();
    }
  };
  try {
    const worker = hasWorker && !lateWorker ? await start(config) : undefined;
    const ownWorker = worker ? worker.queues.some((queue) => queue === taskQueue) : hasWorker;
    // The client counts on this worker, and would wait for it for ever.
    const disconnect = (): void => void takeback.disconnect().catch(() => undefined);
    const workerSleeps = (): boolean => hasWorker && !starting;
    const wakeWorker = async (): Promise<void> => {
      if (config && workerSleeps()) await start(config).then(({ done }) => void done.catch(disconnect), disconnect);
    };
    let found: Promise<FoundStore | undefined> | undefined;
    const blobs = (): Promise<FoundStore | undefined> => (found ??= findStore(options, ownWorker || !configured));
    const takeback: Takeback = await openTakeback(target, {
      secrets: config?.tools.flatMap((tool) => tool.secrets ?? []),
      taskQueue,
      ownWorker,
      workerConnection: worker?.connection,
      wakeWorker,
      workerSleeps,
      caller: hasWorker && catalog ? callerOf(catalog, options.queues) : undefined,
      blobs,
      encryptionKeys,
      lateKeys,
      onDisconnect,
    });
    worker?.done.catch(disconnect);
    return { takeback, target, worker };
  } catch (error) {
    await onDisconnect();
    throw error;
  }
}

async function findStore(options: SessionOptions, workersAreHere: boolean): Promise<FoundStore | undefined> {
  const { directory } = options;
  const config = options.config ?? (await options.lateConfig?.());
  const store = config ? openStore(config.blobs, directory) : workersAreHere ? notedStore(directory) : undefined;
  return store && { store, guessed: !workersAreHere && config?.blobs === undefined };
}
