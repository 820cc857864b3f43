import type { Client } from '@temporalio/client';
import type { BlobStore } from '../contract/blobs.js';
import { GRPC, grpcCode, noServer } from '../contract/connect.js';
import { TakebackError } from '../contract/errors.js';
import type { Target } from '../contract/target.js';

export interface FoundStore {
  store: BlobStore;
  /** It is only the default folder, which a worker elsewhere may not share. */
  guessed?: boolean;
}

/** What every part of the SDK needs in order to reach Temporal. */
export interface Link {
  client: Client;
  target: Target;
  taskQueue: string;
  /** This process runs a worker on `taskQueue`. */
  ownWorker: boolean;
  /** Starts that worker, if it has been waiting until something needs it. If it cannot start, the client disconnects. */
  wakeWorker?: () => Promise<void>;
  /** Aborted by `disconnect`. */
  closed: AbortSignal;
  /** The `secrets` of all the tools, where this process has the config. */
  secrets?: string[];
  /** Finds the blob store, if this client has one. */
  blobs(): Promise<FoundStore | undefined>;
}

const UNREACHABLE: unknown[] = [GRPC.deadlineExceeded, GRPC.permissionDenied, GRPC.unavailable, GRPC.unauthenticated];

export function translate(link: Link, error: unknown): unknown {
  if (error instanceof TakebackError) return error;
  // The SDK wraps what its codec throws.
  const { cause } = Object(error) as Error;
  if (cause instanceof TakebackError && cause.code === 'no-key') return cause;
  if (link.closed.aborted) return new TakebackError('usage', 'This client has been disconnected.');
  return UNREACHABLE.includes(grpcCode(error)) ? noServer(link.target, error) : error;
}

/** Runs requests so that a lost or silent server is a `no-server` error, and never a hang. */
export async function reach<T>(link: Link, requests: () => Promise<T>, within = 60_000): Promise<T> {
  let onClose = (): void => undefined;
  const closed = new Promise<never>((_resolve, reject) => (onClose = () => reject(new Error('closed'))));
  link.closed.addEventListener('abort', onClose);
  try {
    link.closed.throwIfAborted();
    return await Promise.race([link.client.withDeadline(Date.now() + within, requests), closed]);
  } catch (error) {
    throw translate(link, error);
  } finally {
    link.closed.removeEventListener('abort', onClose);
  }
}
