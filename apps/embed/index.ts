import { dirname } from 'node:path';
import type { Logger } from 'pino';
import type { TypedTakeback } from '../../client/typed.js';
import type { Config } from '../../contract/config.js';
import type { Tool } from '../../contract/tool.js';
import type { AllTools, CheckedConfig, TypedConfig } from '../../contract/typed/config.js';
import { findHome } from '../../platform/project/home.js';
import type { TargetOptions } from '../../platform/temporal/target.js';
import { createLogger } from '../../workers/logger.js';
import type { WorkerOptions } from '../../workers/start-worker.js';
import { openSession } from './session.js';

export interface EmbedOptions
  extends TargetOptions, Pick<WorkerOptions, 'shutdownGrace' | 'maxConcurrentCalls' | 'maxCachedSagas'> {
  /** The default logs warnings and errors to stderr. */
  logger?: Logger;
  /** The queues that its worker serves. The default is the config's `taskQueue` and every tool's `queue`. */
  queues?: string[];
}

/**
 * A client with a worker in this process, on the configured server or else the embedded one. The embedded server's
 * data is in `directory`, by default the nearest project. After `disconnect()`, nothing keeps the process alive.
 */
export function embed<T extends Tool, Named extends string = never, Server extends string = never>(
  config: CheckedConfig<T, Named, Server>,
  options?: EmbedOptions,
): Promise<TypedTakeback<TypedConfig<AllTools<T, Server>>>>;
export async function embed(config: Config, options: EmbedOptions = {}): Promise<unknown> {
  const { directory = dirname(findHome('.') ?? '.'), logger = createLogger({ level: 'warn' }) } = options;
  const { takeback } = await openSession({ ...options, directory, logger, config, worker: 'always' });
  return takeback;
}
