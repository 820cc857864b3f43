import { type Client, WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import type { BlobStore } from '../contract/blobs.js';
import type { Caller } from '../contract/caller.js';
import { GRPC, grpcCode, grpcReason, noServer } from '../platform/temporal/connect.js';
import { type ErrorCode, messageOf, TakebackError } from '../contract/errors.js';
import type { Target } from '../platform/temporal/target.js';
import { oneLine } from '../contract/text.js';
import { isNotFound } from '../platform/history/fetch.js';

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
  /** The tools of this process's worker, with their targets. */
  caller?: Caller;
}

const UNREACHABLE: unknown[] = [GRPC.deadlineExceeded, GRPC.permissionDenied, GRPC.unavailable, GRPC.unauthenticated];

/** Gives an error of Temporal's SDK a takeback code. Only "already started" is left as it is, for the caller to handle. */
export function translate(link: Link, error: unknown): unknown {
  if (error instanceof TakebackError || error instanceof WorkflowExecutionAlreadyStartedError) return error;
  // The SDK wraps what its codec throws.
  const { cause } = Object(error) as Error;
  if (cause instanceof TakebackError) return cause;
  if (link.closed.aborted) return new TakebackError('usage', 'This client has been disconnected.');

  const code = grpcCode(error);
  if (UNREACHABLE.includes(code) || (Object(error) as Error).name === 'NamespaceNotFoundError')
    return noServer(link.target, error);
  const temporal = `Temporal at ${link.target.address}`;
  const reason = code === undefined ? oneLine(messageOf(error)) : grpcReason(cause ?? error);
  const coded = (as: ErrorCode, message: string): TakebackError => new TakebackError(as, message, { cause: error });
  // The HTTP API passes these two messages to its callers, so they do not name the address.
  if (isNotFound(error))
    return coded('not-found', `Temporal no longer has the workflow (${reason}). It may be past retention.`);
  if (code === GRPC.invalidArgument) return coded('usage', `Temporal refused the request as invalid (${reason}).`);
  if (code === GRPC.resourceExhausted)
    return coded('no-server', `${temporal} is too busy, or a limit was reached (${reason}). Try again later.`);
  const next = 'It may or may not have been carried out: check with `takeback show`.';
  return coded(code === undefined ? 'internal' : 'no-server', `A request to ${temporal} failed (${reason}). ${next}`);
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
