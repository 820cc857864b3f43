import { dirname, resolve } from 'node:path';
import type { Config } from '../../contract/config.js';
import { TakebackError } from '../../contract/errors.js';
import { findHome } from '../../platform/project/home.js';
import { configuredTarget } from '../../platform/temporal/target.js';
import { openSession, type Session, type SessionOptions } from '../embed/session.js';
import { findConfig, loadConfig } from '../../workers/load-config.js';
import { createLogger } from '../../workers/logger.js';
import { explainMcpQueue, userConfig } from './user-project.js';

export type { Session };

/** The flag that every command takes. */
export interface Options {
  config?: string;
}

/** The project's config file, if it has one. A `--config` that names nothing is an error. */
export function configFile({ config }: Options): string | undefined {
  const file = findConfig(config);
  if (file || config === undefined) return file;
  throw new TakebackError('invalid-config', `There is no config at ${resolve(config)}. Check --config.`);
}

/** Outside any project, a command reaches the sagas of a `takeback mcp` that has no config. */
function userProject(options: Options): string | undefined {
  return (configFile(options) ?? findHome('.') ?? configuredTarget()) ? undefined : userConfig();
}

/** Where the embedded server keeps its data: beside the config file, or where a script's `embed()` put it. */
export function projectDirectory(options: Options): string {
  const mark = configFile(options) ?? findHome('.') ?? userProject(options);
  if (mark) return dirname(mark);
  if (configuredTarget()) return process.cwd();
  throw new TakebackError(
    'invalid-config',
    `There is no takeback project in or above ${process.cwd()}. Give --config, set TEMPORAL_ADDRESS, or run \`takeback init\`.`,
  );
}

export async function withSession<T>(options: SessionOptions, use: (session: Session) => Promise<T>): Promise<T> {
  const session = await openSession(options);
  try {
    return await use(session);
  } catch (error) {
    throw explainMcpQueue(error);
  } finally {
    await session.takeback.disconnect();
  }
}

/** A config that is missing or broken names no blob store, and stops no command. */
const lateConfig = (options: Options) => (): Promise<Config | undefined> =>
  loadConfig(options.config).then(
    ({ config }) => config,
    () => undefined,
  );

/** For commands that need no worker. The config is not loaded, so a broken one does not hide a stuck saga. */
export function withClient<T>(options: Options, use: (session: Session) => Promise<T>): Promise<T> {
  const logger = createLogger({ level: 'error' });
  return withSession(
    { directory: projectDirectory(options), worker: 'never', logger, lateConfig: lateConfig(options) },
    use,
  );
}

/** For commands that move a saga. On the embedded server they bring their own worker, which needs the config. */
export async function withWorker<T>(
  options: Options,
  use: (session: Session) => Promise<T>,
  { config: loaded, lateWorker }: Pick<SessionOptions, 'config' | 'lateWorker'> = {},
): Promise<T> {
  const config =
    loaded ?? ((configuredTarget() ?? userProject(options)) ? undefined : (await loadConfig(options.config)).config);
  // The command's own lines report each attempt, so the worker's log would say everything twice.
  const logger = createLogger({ level: 'error' });
  return withSession(
    {
      directory: projectDirectory(options),
      config,
      worker: 'if-embedded',
      lateWorker,
      logger,
      lateConfig: lateConfig(options),
    },
    use,
  );
}
