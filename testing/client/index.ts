import { setMaxListeners } from 'node:events';
import type { Logger } from 'pino';
import { disconnected } from '../../client/link.js';
import { createTakeback, type Takeback } from '../../client/takeback.js';
import { readMillis } from '../../client/watch.js';
import { buildCatalog } from '../../contract/catalog/catalog.js';
import type { TypedTakeback } from '../../client/typed.js';
import type { Config } from '../../contract/config.js';
import type { Tool } from '../../contract/tool.js';
import type { AllTools, CheckedConfig, ToolsOf, TypedConfig } from '../../contract/typed/config.js';
import type { Known } from '../../contract/typed/calls.js';
import type { Duration } from '../../contract/common/duration.js';
import { TakebackError } from '../../contract/errors.js';
import { callerOf } from '../../contract/protocol/routing.js';
import { openStore } from '../../platform/blobs/locate.js';
import { credentialsIn } from '../../platform/environment/credentials.js';
import { MemoryRuntime } from '../memory/index.js';
import type { StandIns } from '../memory/stand-ins.js';
import { memoryBackend } from './backend.js';
import { type FaultOptions, Faults, type ToolFault } from './faults.js';
import { Time } from './time.js';

export type { FaultOptions, ToolFault };

/** A client whose server and worker are in memory. Reading its `temporal` throws. */
export interface TestClient extends Takeback {
  /** Makes the tool's next request fail. Several faults for one tool are used in order. */
  fault(tool: string, fault: ToolFault, options?: FaultOptions): void;
  /** Moves virtual time on, and runs all that falls due. Gate deadlines and undo windows pass only this way. */
  advance(duration: Duration): Promise<void>;
  /** The virtual time, which the ledgers use. */
  now(): Date;
}

/** A `TestClient` that knows the tools of the config `C`. */
export interface TypedTestClient<C extends Config>
  extends TypedTakeback<C>, Omit<TestClient, keyof Takeback | 'fault'> {
  fault<Name extends string>(tool: Known<Name, ToolsOf<C>['name']>, fault: ToolFault, options?: FaultOptions): void;
}

export interface TestClientOptions {
  /** Gets what the tools and the worker log. The default logs nothing. */
  logger?: Logger;
  /** A folder or a store for large values. The default is memory, whatever the config's `blobs` says. */
  blobs?: Config['blobs'];
  /** Functions that stand in for the activities of an `activityTool`, by name. */
  activities?: StandIns;
}

/**
 * The real client, engine and activities, with no Temporal server. The tools really run. Retries and settling take no
 * real time while a result is awaited. It keeps nothing open, so `disconnect` is optional.
 */
export function testClient<T extends Tool, Named extends string = never, Server extends string = never>(
  config: CheckedConfig<T, Named, Server>,
  options?: TestClientOptions,
): Promise<TypedTestClient<TypedConfig<AllTools<T, Server>>>>;
// eslint-disable-next-line @typescript-eslint/require-await -- a bad config rejects, as it does with `embed`
export async function testClient(
  config: Config,
  { logger, blobs, activities }: TestClientOptions = {},
): Promise<unknown> {
  const catalog = buildCatalog(config);
  const runtime = new MemoryRuntime({
    logger,
    store: blobs === undefined ? undefined : openStore(blobs, process.cwd()),
    activities,
    realIo: true,
    credentials: credentialsIn,
    intercept: (input, _task, perform) => perform(input).finally(() => time.catchUp()),
  });
  const time: Time = new Time(runtime);
  const faults = new Faults(catalog, runtime.clock, () => {
    worker.crash();
    worker = runtime.addWorker(faults.catalog);
  });
  let worker = runtime.addWorker(faults.catalog);

  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  const client = createTakeback({
    backend: memoryBackend(runtime, time, worker.queues, closing.signal),
    target: { namespace: 'test' },
    taskQueue: catalog.taskQueue,
    ownWorker: true,
    closed: closing.signal,
    secrets: config.tools.flatMap((tool) => tool.secrets ?? []),
    keys: () => undefined,
    blobs: () => Promise.resolve({ store: runtime.store }),
    caller: callerOf(catalog),
  });
  const controls: Omit<TestClient, keyof typeof client | 'temporal'> = {
    fault: (tool, fault, options) => faults.add(tool, fault, options),
    async advance(duration) {
      closing.signal.throwIfAborted();
      await time.advance(readMillis('advance', duration));
    },
    now: () => new Date(runtime.clock.now()),
    disconnect() {
      closing.abort(disconnected());
      worker.crash();
      return Promise.resolve();
    },
  };
  return Object.defineProperty(Object.assign(client, controls), 'temporal', {
    get() {
      throw new TakebackError(
        'usage',
        'A test client has no Temporal server. For one, use `embed` from takeback/embedded.',
      );
    },
  });
}
