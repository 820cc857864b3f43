import { notedStore, openStore } from '../platform/blobs/locate.js';
import type { BlobStore } from '../contract/blobs.js';
import type { Config } from '../contract/config.js';
import { TakebackError } from '../contract/errors.js';
import { attachEmbedded, configuredTarget, type TargetOptions } from '../platform/temporal/target.js';
import type { FoundStore } from './link.js';
import { openTakeback } from './temporal/open.js';
import type { TypedTakeback } from './typed.js';

export { dataConverter } from '../platform/codec/codec.js';
export type {
  Action,
  CallReply,
  CheckReply,
  RedoReply,
  RedoSelector,
  UndoReply,
  UndoSelector,
} from '../contract/ledger/live.js';
export type { Branch, Turn } from '../contract/ledger/tree.js';
export type { SagaEvent, StepStatus } from '../contract/ledger/events.js';
export type { EventOptions } from './events/index.js';
export type { ListFilter, SagaPage, SearchFilter } from './list.js';
export type { LiveSaga } from './live.js';
export type { LiveOptions } from './open.js';
export type { Saga } from './saga.js';
export type { Takeback } from './takeback.js';
export type { TypedLiveSaga, TypedReply, TypedTakeback } from './typed.js';
export type { WaitOptions } from './watch.js';

export interface ConnectOptions extends TargetOptions {
  /** The default is `TAKEBACK_TASK_QUEUE`, or else `takeback`. */
  taskQueue?: string;
  /** The workers' blob store, as in their config. A running `takeback dev` needs it only for a store that is no folder. */
  blobs?: string | BlobStore;
}

/**
 * Connects to the server that the options or the `TEMPORAL_*` settings name, or else to a running `takeback dev`.
 * With `connect<typeof config>()`, the compiler checks calls and plans against the config's tools.
 */
export function connect<C extends Config = Config>(options?: ConnectOptions): Promise<TypedTakeback<C>>;
export async function connect(options: ConnectOptions = {}): Promise<unknown> {
  const { taskQueue, encryptionKeys, directory = process.cwd() } = options;
  const configured = configuredTarget(options);
  const named = options.blobs === undefined ? undefined : openStore(options.blobs, directory);
  const blobs = (): Promise<FoundStore | undefined> => {
    const store = named ?? (configured ? undefined : notedStore(directory));
    return Promise.resolve(store && { store });
  };
  if (configured) return openTakeback(configured, { taskQueue, encryptionKeys, blobs });

  const held = await attachEmbedded(directory);
  if (!held) {
    throw new TakebackError(
      'no-server',
      'No Temporal server is configured or running. Run `takeback dev`, set TEMPORAL_ADDRESS, or use `embed` from takeback/embedded.',
    );
  }
  try {
    return await openTakeback(held.target, { taskQueue, encryptionKeys, blobs, onDisconnect: () => held.release() });
  } catch (error) {
    await held.release();
    throw error;
  }
}
