// Gives each request to Temporal a deadline, and each of its errors a takeback code.
import type { Client } from '@temporalio/client';
import pTimeout from 'p-timeout';
import { type ErrorCode, messageOf, TakebackError } from '../../contract/errors.js';
import { oneLine } from '../../contract/common/text.js';
import { isNotFound } from '../../platform/history/fetch.js';
import { GRPC, grpcCode, grpcReason, noServer } from '../../platform/temporal/connect.js';
import type { Target } from '../../platform/temporal/target.js';
import { disconnected } from '../link.js';

export interface Connection {
  client: Client;
  target: Target;
  closed: AbortSignal;
  /** The queue that a worker in this process polls, if there is one. */
  ownQueue?: string;
  /** A client on that worker's own connection, if the worker is running. */
  eager?: Client;
}

const UNREACHABLE: unknown[] = [GRPC.deadlineExceeded, GRPC.permissionDenied, GRPC.unavailable, GRPC.unauthenticated];

export function translate({ target, closed }: Connection, error: unknown): TakebackError {
  if (error instanceof TakebackError) return error;
  // The SDK wraps what its codec throws.
  const { cause } = Object(error) as Error;
  if (cause instanceof TakebackError) return cause;
  if (closed.aborted) return disconnected();

  const code = grpcCode(error);
  if (UNREACHABLE.includes(code) || (Object(error) as Error).name === 'NamespaceNotFoundError')
    return noServer(target, error);
  const temporal = `Temporal at ${target.address}`;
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

/** A lost or silent server is a `no-server` error, and never a hang. */
export async function request<T>(connection: Connection, send: () => Promise<T>, timeout = 60_000): Promise<T> {
  const { client, closed } = connection;
  try {
    closed.throwIfAborted();
    return await pTimeout(client.withDeadline(Date.now() + timeout, send), { milliseconds: Infinity, signal: closed });
  } catch (error) {
    throw translate(connection, error);
  }
}

/** For `catch`: gives `value` in place of an error with this gRPC status. */
export function onStatus<T>(status: number, value: T): (error: unknown) => T {
  return (error) => {
    if (grpcCode(error) === status) return value;
    throw error;
  };
}
