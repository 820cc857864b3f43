import { spawn } from 'node:child_process';
import { closeSync, existsSync, mkdirSync, openSync, statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { messageOf, TakebackError } from '../../contract/errors.js';
import { readOwner, takeLease, type Lease } from './lease.js';
import { HOME_NAME } from '../project/home.js';
import type { HeldServer } from '../temporal/target.js';
import { excerpt } from '../../contract/common/text.js';
import { PACKAGE_ROOT } from '../environment/manifest.js';
import type { DynamicConfig } from './dev-server.js';
import type { SupervisorOptions } from './supervisor.js';

interface ServerOptions {
  /** The project. The server's data is in its `.takeback/`. */
  directory: string;
  /** For a server that is not running yet; 0 is any free port. By default the last one used, 7233, or a free one. */
  port?: number;
  /** The same for the web UI, with 8233. */
  uiPort?: number;
  /** For a server that is not running yet. */
  dynamicConfig?: DynamicConfig;
  logger?: Logger;
  /** Work for the time that a new server takes to start. It is not waited for. */
  whileStarting?: () => unknown;
}

const SUPERVISOR = join(PACKAGE_ROOT, 'dist', 'platform', 'server', 'supervisor.js');
const LAUNCHES = 5;
const LOG_BYTES = 1024 * 1024;

/** Holds the project's embedded server open, and starts it if no other process has. */
export async function acquireServer({
  directory,
  port,
  uiPort,
  dynamicConfig,
  logger,
  whileStarting,
}: ServerOptions): Promise<HeldServer> {
  for (const asked of [port, uiPort]) {
    if (asked === undefined || (Number.isInteger(asked) && asked >= 0 && asked <= 65_535)) continue;
    throw new TakebackError('usage', `${excerpt(asked)} is not a port. Give a whole number up to 65535.`);
  }
  if (port && port === uiPort) throw new TakebackError('usage', 'The server and its web UI need different ports.');
  const home = makeHome(directory);
  let lease = await leaseOrLaunch(home, { port, uiPort, dynamicConfig }, whileStarting);
  const { server } = lease;
  const ports = { port: Number(server.address.split(':')[1]), uiPort: Number(server.uiUrl.split(':')[2]) };
  if ((port && port !== ports.port) || (uiPort && uiPort !== ports.uiPort)) {
    logger?.warn(server, 'The embedded server was already running, so it keeps its ports');
  }
  logger?.debug(server, 'Using the embedded server');

  let released = false;
  const renew = async (): Promise<void> => {
    await lease.ended;
    if (released) return;
    logger?.warn('The embedded server was stopped from outside, and is being started again');
    lease = await leaseOrLaunch(home, { ...ports, dynamicConfig });
    if (lease.server.address !== server.address) throw new Error(`It is now at ${lease.server.address}.`);
    return released ? lease.release() : renew();
  };
  renew().catch((error: unknown) => logger?.error(`The embedded server is lost. ${messageOf(error)}`));

  return {
    target: { ...server, home, source: 'embedded' },
    release() {
      released = true;
      return lease.release();
    },
  };
}

function makeHome(directory: string): string {
  const home = resolve(directory, HOME_NAME);
  try {
    // The database holds every saga's arguments and results.
    mkdirSync(home, { recursive: true, mode: 0o700 });
    if (!existsSync(join(home, '.gitignore'))) writeFileSync(join(home, '.gitignore'), '*\n');
    closeSync(openSync(join(home, 'server.log'), 'a'));
  } catch (cause) {
    const problem = `The embedded server cannot keep its data in ${home} (${messageOf(cause)}).`;
    throw new TakebackError('no-server', `${problem} Make that a writable folder, or set TEMPORAL_ADDRESS.`, { cause });
  }
  return home;
}

async function leaseOrLaunch(
  home: string,
  settings: Omit<SupervisorOptions, 'binary' | 'generation'>,
  whileStarting?: () => unknown,
): Promise<Lease> {
  let failure: (() => string | undefined) | undefined;
  for (let launches = 0; ; launches++) {
    const { generation, owner } = readOwner(home);
    const lease = owner && (await takeLease(owner));
    if (lease) return lease;
    const reason =
      failure?.() ?? (launches === LAUNCHES && `The embedded server keeps stopping. See ${home}/server.log.`);
    if (reason) throw new TakebackError('no-server', reason);
    const { findTemporal } = await import('./find-temporal.js');
    failure = await launch(home, { ...settings, generation, binary: (await findTemporal()).path });
    whileStarting?.();
  }
}

/** Starts a supervisor, and waits until it or another one owns the folder. Returns a way to ask why it failed. */
async function launch(home: string, options: SupervisorOptions): Promise<() => string | undefined> {
  const logFile = join(home, 'server.log');
  if ((statSync(logFile, { throwIfNoEntry: false })?.size ?? 0) > LOG_BYTES) writeFileSync(logFile, '');
  const log = openSync(logFile, 'a');
  // The server is shared, so it takes no Temporal setting, debugger or loader from whoever happens to start it.
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(TEMPORAL_|NODE_OPTIONS$)/.test(name)),
  );
  // Detached, so that the Ctrl-C of the command that started it does not reach it.
  const child = spawn(process.execPath, [SUPERVISOR, JSON.stringify(options)], {
    cwd: home,
    env,
    detached: true,
    windowsHide: true,
    stdio: ['ignore', log, log, 'ipc'],
  });
  closeSync(log);
  let failure: string | undefined;
  let running = true;
  child.on('message', (message) => (failure = message as string));
  child.on('error', (error) => (failure = `The embedded server could not be started: ${error.message}`));
  child.on('close', () => (running = false));
  while (running && !failure && readOwner(home).generation === options.generation) await sleep(15);
  child.unref();
  child.channel?.unref();
  return () => failure;
}
