import type * as Sdk from '@temporalio/worker';
import type { Logger } from 'pino';

/** The SDK's `info` is routine chatter: every change of a worker's state, and webpack's whole report. */
const LEVELS = { TRACE: 'trace', DEBUG: 'trace', INFO: 'debug', WARN: 'warn', ERROR: 'error' } as const;
const RETRY_LOG_INTERVAL = 10_000;
/** Whole tasks, and with them the arguments of calls. */
const WITH_PAYLOADS = ['jobs', 'start', 'task', 'taskEncoded'];

/** The Runtime is one for the whole process, so it logs through the logger of the latest worker. */
let current: Logger;

/** Loads the worker SDK, with its native module, and routes its logs to `logger`. */
export async function loadSdk(logger: Logger): Promise<typeof Sdk> {
  const sdk = await import('@temporalio/worker');
  current = logger;
  // A host that set up a Runtime keeps its logger and its signal handling, also while that Runtime is idle.
  if (Reflect.get(sdk.Runtime, 'instantiator') === undefined) {
    sdk.Runtime.install({
      logger: sdkLogger(() => current),
      shutdownSignals: [],
      // Without `forward`, the native core prints to stdout.
      telemetryOptions: { logging: { filter: { core: 'WARN', other: 'ERROR' }, forward: {} } },
    });
  }
  return sdk;
}

export function sdkLogger(logger: () => Logger): Sdk.Logger {
  let quietUntil = 0;
  const log: Sdk.Logger['log'] = (level, message, meta) => {
    const { error, taskToken, ...fields } = (meta ?? {}) as Record<string, unknown>;
    for (const name of WITH_PAYLOADS) delete fields[name];
    // While the server is down, each of a dozen pollers reports each of its retries.
    if (fields.target === 'temporalio_client::retry') {
      if (Date.now() < quietUntil) return logger().debug({ ...fields, err: error }, message);
      quietUntil = Date.now() + RETRY_LOG_INTERVAL;
    }
    const ours = level === 'INFO' && (fields.sdkComponent === 'workflow' || fields.sdkComponent === 'activity');
    logger()[ours ? 'info' : LEVELS[level]]({ ...fields, err: error }, message);
  };
  return {
    log,
    trace: log.bind(undefined, 'TRACE'),
    debug: log.bind(undefined, 'DEBUG'),
    info: log.bind(undefined, 'INFO'),
    warn: log.bind(undefined, 'WARN'),
    error: log.bind(undefined, 'ERROR'),
  };
}
