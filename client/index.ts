import { TakebackError } from '../contract/errors.js';
import { attachEmbedded, configuredTarget, type TargetOptions } from '../contract/target.js';
import { openTakeback, type Takeback } from './takeback.js';

export type { ListFilter } from './list.js';
export type { Saga } from './saga.js';
export type { Takeback } from './takeback.js';
export type { WaitOptions } from './watch.js';

export interface ConnectOptions extends TargetOptions {
  /** The default is `TAKEBACK_TASK_QUEUE`, or else `takeback`. */
  taskQueue?: string;
}

/** Connects to the server that the options or the `TEMPORAL_*` settings name, or else to a running `takeback dev`. */
export async function connect(options: ConnectOptions = {}): Promise<Takeback> {
  const { taskQueue, directory = process.cwd() } = options;
  const configured = configuredTarget(options);
  if (configured) return openTakeback(configured, { taskQueue });

  const held = await attachEmbedded(directory);
  if (!held) {
    throw new TakebackError(
      'no-server',
      'No Temporal server is configured or running. Run `takeback dev`, set TEMPORAL_ADDRESS, or use `embed` from takeback/embedded.',
    );
  }
  try {
    return await openTakeback(held.target, { taskQueue, onDisconnect: () => held.release() });
  } catch (error) {
    await held.release();
    throw error;
  }
}
