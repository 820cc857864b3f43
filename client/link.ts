import type { BlobStore } from '../contract/blobs.js';
import type { Caller } from '../contract/protocol/caller.js';
import { TakebackError } from '../contract/errors.js';
import type { Keys } from '../contract/secrets/keys.js';
import type { Target } from '../platform/temporal/target.js';
import type { Backend } from './backend.js';

export interface FoundStore {
  store: BlobStore;
  /** It is only the default folder, which a worker elsewhere may not share. */
  guessed?: boolean;
}

/** One client's back end and settings, which every part of the SDK takes. */
export interface Link {
  backend: Backend;
  target: Pick<Target, 'namespace' | 'uiUrl' | 'home'>;
  taskQueue: string;
  /** This process runs a worker on `taskQueue`. */
  ownWorker: boolean;
  /** Starts that worker, if it starts on demand. If it cannot start, the client disconnects. */
  wakeWorker?: () => Promise<void>;
  /** Whether that worker starts on demand, and has not been started. */
  workerSleeps?: () => boolean;
  /** Aborted by `disconnect`. */
  closed: AbortSignal;
  /** The `secrets` of all the tools, where this process has the config. */
  secrets?: string[];
  /** The encryption keys, if this client has any. */
  keys(): Keys | undefined;
  /** Throws if the workers encrypt and this client has no keys. */
  requireKeys?: () => Promise<void>;
  /** Finds the blob store, if this client has one. */
  blobs(): Promise<FoundStore | undefined>;
  /** The tools of this process's worker, with their targets. */
  caller?: Caller;
}

export const disconnected = (): TakebackError => new TakebackError('usage', 'This client has been disconnected.');

export const hasCode = (error: unknown, ...codes: TakebackError['code'][]): error is TakebackError =>
  error instanceof TakebackError && codes.includes(error.code);

/** Resolves to nothing for a saga or a run that never existed, or is past retention. */
export function unlessNotFound<T>(request: Promise<T>): Promise<T | undefined> {
  return request.catch((error: unknown) => {
    if (hasCode(error, 'not-found')) return undefined;
    throw error;
  });
}
