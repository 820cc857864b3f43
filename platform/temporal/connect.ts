import type { Client, ConnectionOptions, GrpcRetryOptions } from '@temporalio/client';
import { converterFor, type LateKeys } from '../codec/codec.js';
import { messageOf, TakebackError } from '../../contract/errors.js';
import { readKeys } from '../codec/keys.js';
import { readProjectKey } from '../project/key.js';
import { connectionOptions, type Target } from './target.js';
import { nameWorkflowsOfTokens } from './task-tokens.js';
import { oneLine, shellWord } from '../../contract/common/text.js';

const CONNECT_TIMEOUT = 5000;
/** A page of history can be far larger than gRPC's default of 4 MiB, which the SDK's own setting fails to raise. */
const channelArgs = { 'grpc.max_receive_message_length': 128 * 1024 * 1024 };

type Interceptor = NonNullable<ConnectionOptions['interceptors']>[number];

/** The SDK retries from a timer, where a closed connection would throw and end the process. Such a retry is dropped. */
function ignoringClose(retrying: Interceptor): Interceptor {
  return (options, nextCall) => {
    let retry = false;
    return retrying(options, (again) => {
      try {
        return nextCall(again);
      } catch (error) {
        if (!retry) throw error;
        return new Proxy({}, { get: () => () => undefined }) as ReturnType<typeof nextCall>;
      } finally {
        retry = true;
      }
    });
  };
}

export const GRPC = {
  invalidArgument: 3,
  deadlineExceeded: 4,
  notFound: 5,
  alreadyExists: 6,
  permissionDenied: 7,
  resourceExhausted: 8,
  failedPrecondition: 9,
  unavailable: 14,
  unauthenticated: 16,
} as const;

/**
 * A cluster takes only 10 visibility calls a second from a namespace, and 10 Updates at a time for a workflow. With the
 * SDK's waits of 5 seconds, newer requests would take each place that comes free.
 */
const OFTEN_THROTTLED = /\/((List|Count)WorkflowExecutions|UpdateWorkflowExecution)$/;

/** Retries a throttled request for about a minute, with jitter. */
function whileThrottled(usual: GrpcRetryOptions): GrpcRetryOptions {
  return {
    retryableDecider: (attempt, status) =>
      grpcCode(status) === GRPC.resourceExhausted ? attempt < 27 : usual.retryableDecider(attempt, status),
    delayFunction: (attempt, status) =>
      grpcCode(status) === GRPC.resourceExhausted
        ? Math.min(100 * 1.5 ** attempt, 3000) * (0.5 + Math.random())
        : usual.delayFunction(attempt, status),
  };
}

/** The gRPC status of the error, or of its cause. */
export function grpcCode(error: unknown): number | undefined {
  const { code, cause } = Object(error) as { code?: unknown; cause?: unknown };
  if (typeof code === 'number') return code;
  return cause === undefined ? undefined : grpcCode(cause);
}

export function grpcReason(error: unknown): string {
  const reason = (error as { details?: string }).details || messageOf(error);
  return oneLine(reason.replace(/^No connection established\. Last error: (Error: )?|\.? Resolution note:.*/g, ''));
}

/** A client on a namespace that is known to exist. Close it with `client.connection.close()`. */
export async function connectClient(
  target: Target,
  encryptionKeys = target.encryptionKeys,
  late?: LateKeys,
): Promise<Client> {
  const project = target.home === undefined ? undefined : readProjectKey(target.home);
  const dataConverter = converterFor(readKeys(encryptionKeys), late, project);
  const { Client, Connection, defaultGrpcRetryOptions, makeGrpcRetryInterceptor } = await import('@temporalio/client');
  const { namespace } = target;
  try {
    // With no retries, a failure comes at once and carries its reason, such as an untrusted certificate.
    const probe = Connection.lazy({ ...connectionOptions(target), interceptors: [] });
    await probe
      .withDeadline(Date.now() + CONNECT_TIMEOUT, () => probe.workflowService.describeNamespace({ namespace }))
      .finally(() => probe.close());
    const usual = makeGrpcRetryInterceptor(defaultGrpcRetryOptions());
    const throttled = makeGrpcRetryInterceptor(whileThrottled(defaultGrpcRetryOptions()));
    const interceptors = [
      ignoringClose((options, nextCall) =>
        (OFTEN_THROTTLED.test(options.method_definition.path) ? throttled : usual)(options, nextCall),
      ),
    ];
    const client = new Client({
      connection: Connection.lazy({ ...connectionOptions(target), channelArgs, interceptors }),
      namespace,
      dataConverter,
    });
    if (project) nameWorkflowsOfTokens(client);
    return client;
  } catch (cause) {
    throw noServer(target, cause);
  }
}

export function noServer({ address, namespace }: Target, cause: unknown): TakebackError {
  const code = grpcCode(cause);
  const reason = grpcReason(cause);
  const message =
    code === GRPC.notFound || (Object(cause) as Error).name === 'NamespaceNotFoundError'
      ? `Temporal at ${address} has no namespace "${oneLine(namespace)}". Check TEMPORAL_NAMESPACE, or create it: ` +
        `temporal operator namespace create --namespace ${shellWord(namespace)} --retention 30d`
      : code === GRPC.unauthenticated || code === GRPC.permissionDenied
        ? `Temporal at ${address} refused access to "${oneLine(namespace)}" (${reason}). Check the API key or certificate.`
        : `Temporal cannot be reached at ${address} (${reason}). Check that it is running, and the address and TLS settings.`;
  return new TakebackError('no-server', message, { cause });
}
