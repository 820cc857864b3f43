import type { Client } from '@temporalio/client';
import { messageOf, TakebackError } from '../contract/errors.js';
import { connectionOptions, type Target } from '../contract/target.js';
import { oneLine, shellWord } from '../contract/text.js';

const CONNECT_TIMEOUT = 5000;

export const GRPC = { invalidArgument: 3, notFound: 5, permissionDenied: 7, unauthenticated: 16 } as const;

export function grpcCode(error: unknown): unknown {
  const { code, cause } = Object(error) as { code?: unknown; cause?: unknown };
  return code ?? (cause === undefined ? undefined : grpcCode(cause));
}

/** A client on a namespace that is known to exist. Close it with `client.connection.close()`. */
export async function connectClient(target: Target): Promise<Client> {
  const { Client, Connection } = await import('@temporalio/client');
  const { address, namespace } = target;
  let connection;
  try {
    const opened = (connection = Connection.lazy({ ...connectionOptions(target), connectTimeout: CONNECT_TIMEOUT }));
    // Asked without waiting for the channel, so that a failure carries its reason, such as an untrusted certificate.
    await opened.withDeadline(Date.now() + CONNECT_TIMEOUT, () =>
      opened.workflowService.describeNamespace({ namespace }),
    );
    return new Client({ connection, namespace });
  } catch (cause) {
    await connection?.close();
    const code = grpcCode(cause);
    const reason = oneLine(messageOf(cause));
    const message =
      code === GRPC.notFound
        ? `Temporal at ${address} has no namespace "${oneLine(namespace)}". Check TEMPORAL_NAMESPACE, or create it: ` +
          `temporal operator namespace create --namespace ${shellWord(namespace)} --retention 30d`
        : code === GRPC.unauthenticated || code === GRPC.permissionDenied
          ? `Temporal at ${address} refused access to "${oneLine(namespace)}" (${reason}). Check the API key or certificate.`
          : `Temporal cannot be reached at ${address} (${reason}). Check that it is running, and the address and TLS settings.`;
    throw new TakebackError('no-server', message, { cause });
  }
}
