import { spawn, type ChildProcess } from 'node:child_process';
import type { Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import pTimeout from 'p-timeout';
import type { ServerAddress } from './lease.js';
import { raiseRetention } from './retention.js';
import { SEARCH_ATTRIBUTES } from '../../contract/protocol/names.js';
import { clip, oneLine } from '../../contract/common/text.js';

export interface Ports {
  port: number;
  uiPort: number;
}

/** Values of Temporal's dynamic config, by key. */
export type DynamicConfig = Record<string, string | number | boolean>;

export interface DevServer {
  pid: number | undefined;
  /** Resolves once the namespace can be used, and rejects if the server ends first. */
  ready: Promise<ServerAddress>;
  exited: Promise<void>;
  stop(): Promise<void>;
}

export const LOOPBACK = '127.0.0.1';
const NAMESPACE = 'default';
const NAMESPACE_REFRESH = 250;
const START_TIMEOUT = 60_000;
const STOP_TIMEOUT = 3000;

const SETTINGS = {
  // FULL syncs each commit to disk before it is acknowledged. EXCLUSIVE has the operating system keep out a second
  // server, whatever becomes of the owner files.
  '--sqlite-pragma': { journal_mode: 'WAL', synchronous: 'FULL', locking_mode: 'EXCLUSIVE' },
  '--search-attribute': SEARCH_ATTRIBUTES,
};

const DYNAMIC_CONFIG: DynamicConfig = {
  'system.enableActivityEagerExecution': true,
  // A stopping worker gets no further task, and leaves the list of pollers at once.
  'frontend.enableCancelWorkerPollsOnShutdown': true,
  'history.transferProcessorMaxPollRPS': 1000,
  'system.namespaceCacheRefreshInterval': `${NAMESPACE_REFRESH}ms`,
};

/** Starts Temporal's dev server on the database in the working directory. It never outlives this process. */
export function startDevServer(binary: string, { port, uiPort }: Ports, dynamicConfig?: DynamicConfig): DevServer {
  const child = spawnDependent(binary, [
    ...['server', 'start-dev', '--db-filename', 'temporal.db', '--log-level', 'error'],
    ...['--ip', LOOPBACK, '--port', `${port}`, '--ui-port', `${uiPort}`],
    ...Object.entries(SETTINGS).flatMap(([flag, values]) =>
      Object.entries(values).flatMap(([name, value]) => [flag, `${name}=${value}`]),
    ),
    ...Object.entries({ ...DYNAMIC_CONFIG, ...dynamicConfig }).flatMap(([name, value]) => [
      '--dynamic-config-value',
      `${name}=${JSON.stringify(value)}`,
    ]),
  ]);
  let output = '';
  const exited = new Promise<void>((done) => child.once('close', () => done()));
  child.on('error', (error) => (output += error.message));
  // Only its own announcement shows that this server, and not another project's, is the one on the port.
  const announced = new Promise<void>((done) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream?.on('data', (chunk: Buffer) => {
        process.stderr.write(chunk);
        output = (output + chunk.toString()).slice(-8000);
        if (/Server: +\S+:\d+/.test(output)) done();
      });
    }
  });
  const server = { address: `${LOOPBACK}:${port}`, namespace: NAMESPACE, uiUrl: `http://${LOOPBACK}:${uiPort}` };
  const started = Promise.race([
    announced.then(async () => {
      // A saga that closed before the server's cache had caught up would be deleted after one day.
      if (await raiseRetention(binary, server)) await sleep(2 * NAMESPACE_REFRESH);
    }),
    exited.then(() => Promise.reject(new Error(lastError(output)))),
  ]);
  const ready = pTimeout(started, { milliseconds: START_TIMEOUT, message: 'it took too long' }).then(() => server);

  return {
    pid: child.pid,
    ready,
    exited,
    async stop() {
      child.kill('SIGTERM');
      const timer = setTimeout(() => child.kill('SIGKILL'), STOP_TIMEOUT);
      await exited;
      clearTimeout(timer);
    },
  };
}

/**
 * Windows ends a child with its parent. Elsewhere a shell waits on a pipe from this process, and kills the program if
 * the pipe closes without the line that says it has exited.
 */
function spawnDependent(program: string, args: string[]): ChildProcess {
  if (process.platform === 'win32') return spawn(program, args, { windowsHide: true });
  const script = '(read line <&3 || kill -9 $$) >/dev/null 2>&1 & exec "$@" 3<&-';
  const child = spawn('/bin/sh', ['-c', script, 'sh', program, ...args], { stdio: ['ignore', 'pipe', 'pipe', 'pipe'] });
  const tie = (child.stdio[3] as Writable).on('error', () => undefined);
  return child.once('exit', () => tie.end('\n'));
}

function lastError(output: string): string {
  const lines = output.trim().split('\n');
  const line = lines.findLast((text) => /^(error|panic)/i.test(text)) ?? lines.at(-1);
  return clip(oneLine(line || 'it exited with no output'), 400);
}
