import { type Client, isGrpcServiceError } from '@temporalio/client';
import { messageOf, TakebackError } from '../contract/errors.js';
import type { Target } from '../contract/target.js';

/** What every part of the SDK needs in order to reach Temporal. */
export interface Link {
  client: Client;
  target: Target;
  taskQueue: string;
  /** This process runs a worker on `taskQueue`. */
  ownWorker: boolean;
  /** Aborted by `disconnect`. */
  closed: AbortSignal;
}

/** DEADLINE_EXCEEDED, PERMISSION_DENIED, UNAVAILABLE and UNAUTHENTICATED. */
const UNREACHABLE = [4, 7, 14, 16];

export function grpcCodeOf(error: unknown): number | undefined {
  if (isGrpcServiceError(error)) return Number(error.code);
  return error instanceof Error ? grpcCodeOf(error.cause) : undefined;
}

export function noServer({ address, namespace }: Target, cause: unknown): TakebackError {
  const advice = 'Check that it is running, and the TEMPORAL_* settings; `takeback doctor` tests them.';
  return new TakebackError(
    'no-server',
    `Namespace ${namespace} of Temporal at ${address} cannot be reached (${messageOf(cause)}). ${advice}`,
    { cause },
  );
}

export function translate(link: Link, error: unknown): unknown {
  if (error instanceof TakebackError) return error;
  if (link.closed.aborted) return new TakebackError('usage', 'This client has been disconnected.');
  return UNREACHABLE.includes(grpcCodeOf(error) ?? 0) ? noServer(link.target, error) : error;
}

/** Runs requests so that a lost or silent server is a `no-server` error, and never a hang. */
export async function reach<T>(link: Link, requests: () => Promise<T>, within = 60_000): Promise<T> {
  try {
    link.closed.throwIfAborted();
    return await link.client.withDeadline(Date.now() + within, requests);
  } catch (error) {
    throw translate(link, error);
  }
}
