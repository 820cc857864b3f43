// A program, run detached in a project's `.takeback/`: owns the dev server for as long as anyone holds a lease.

import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo, type Socket } from 'node:net';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../contract/errors.js';
import { hasProjectKey, makeProjectKey, protectProjectKey } from '../project/key.js';
import { isRunning, readOwner, type ServerOwner, type Outcome } from './lease.js';
import { becomeOwner, type OwnerFile } from './owner.js';
import { LOOPBACK, startDevServer, type DevServer, type DynamicConfig, type Ports } from './dev-server.js';
import { choosePorts, isFree } from './ports.js';
import { forgetServer, registerServer } from './registry.js';

export interface SupervisorOptions extends Partial<Ports> {
  binary: string;
  /** The generation whose supervisor was seen to be gone. */
  generation: number;
  dynamicConfig?: DynamicConfig;
}

/** Long enough for the next command of a script to find the server still up. */
const LINGER = 3000;
const START_ATTEMPTS = 3;
const ORPHAN_TIMEOUT = 10_000;
/** Exists from just before a project with data gets its key until its old switches are held. */
const UPGRADING = 'upgrading';

const options = JSON.parse(process.argv[2] ?? '') as SupervisorOptions;
const log = resolve('server.log');
const token = randomUUID();
const leases = new Set<Socket>();
let outcome: Outcome | undefined;
let server: DevServer | undefined;
let registered: number | undefined;
let stopping = false;
let idle: NodeJS.Timeout | undefined;

function acceptLease(socket: Socket): void {
  clearTimeout(idle);
  leases.add(socket);
  socket.on('error', () => socket.destroy()).resume();
  socket.on('close', () => {
    leases.delete(socket);
    stopWhenIdle();
  });
  socket.write(`${token}\n${outcome ? `${JSON.stringify(outcome)}\n` : ''}`);
}

function stopWhenIdle(): void {
  clearTimeout(idle);
  if (leases.size === 0) idle = setTimeout(() => void stop(), LINGER);
}

/** A new lease gets no address from now on, so its holder waits for this process to end and then starts another. */
async function stop(): Promise<never> {
  stopping = true;
  outcome = undefined;
  if (registered) forgetServer(registered);
  await server?.stop();
  process.exit(0);
}

/** A killed supervisor's server exits soon after it, and has the database open until then. */
async function waitForOrphan({ serverPid, port }: Partial<ServerOwner>): Promise<void> {
  const deadline = Date.now() + ORPHAN_TIMEOUT;
  while (serverPid && port && isRunning(serverPid) && !(await isFree(port))) {
    if (Date.now() > deadline) throw new Error(`an earlier server, process ${serverPid}, is still running. End it`);
    await sleep(50);
  }
}

async function start(owner: OwnerFile, asked: Partial<Ports>, last: Partial<Ports>): Promise<Ports> {
  for (let attempt = 1; ; attempt++) {
    // Another project can take a port between our check and the server's start, so later attempts avoid the usual ones.
    const ports = await choosePorts(attempt === 1 ? asked : { port: 0, uiPort: 0, ...asked }, last);
    if (stopping) return ports;
    server = startDevServer(options.binary, ports, options.dynamicConfig);
    server.ready.catch(() => undefined);
    try {
      owner.update({ ...ports, serverPid: server.pid });
      const ready = { server: await server.ready };
      if (existsSync(UPGRADING)) {
        await (await import('./old-switches.js')).holdOldSwitches('.', ready.server);
        rmSync(UPGRADING);
      }
      if (stopping) return ports;
      registerServer(ports.port, resolve());
      registered = ports.port;
      outcome = ready;
      for (const socket of leases) socket.write(`${JSON.stringify(ready)}\n`);
      return ports;
    } catch (error) {
      await server.stop();
      if (attempt === START_ATTEMPTS) throw error;
    }
  }
}

async function supervise(): Promise<void> {
  const listener = createServer(acceptLease).listen(0, LOOPBACK);
  await once(listener, 'listening');
  const { port: leasePort } = listener.address() as AddressInfo;
  const { serverPid, port, uiPort } = readOwner('.').owner ?? {};
  const last = { serverPid, port, uiPort };
  const owner = becomeOwner('.', options.generation, { ...last, pid: process.pid, leasePort, token });
  if (!owner) process.exit(0);
  for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, () => void stop());
  stopWhenIdle();

  await waitForOrphan(last);
  if (!hasProjectKey('.')) {
    if (existsSync('temporal.db')) writeFileSync(UPGRADING, '');
    makeProjectKey(resolve());
  }
  protectProjectKey('.');
  const { binary, generation, dynamicConfig, ...asked } = options;
  const ports = await start(owner, asked, last);
  for (;;) {
    await server?.exited;
    if (stopping) return;
    outcome = undefined;
    // Those who hold leases keep their address, and their connections find the new server there.
    await start(owner, ports, last);
  }
}

supervise().catch(async (error: unknown) => {
  if (stopping) return;
  const message = `The embedded Temporal server did not start: ${messageOf(error)}. Its log is ${log}.`;
  process.stderr.write(`${message}\n`);
  for (const socket of leases) socket.end(`${JSON.stringify({ error: message } satisfies Outcome)}\n`);
  // The command that started this process may not have its lease yet.
  if (process.connected) await new Promise((sent) => process.send?.(message, sent));
  process.exit(1);
});
