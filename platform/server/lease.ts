// How a process finds a project's embedded server and holds it open. A lease is a connection to the server's
// supervisor, so the operating system ends it however its holder dies.

import { readdirSync, readFileSync, statSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { TakebackError } from '../../contract/errors.js';
import { HOME_NAME } from '../project/home.js';

/** Says which supervisor owns a `.takeback/` folder. Of the files `server-N.json`, only the highest counts. */
export interface ServerOwner {
  /** The folder's identity, which a copy of the folder does not share. */
  home: string;
  pid: number;
  leasePort: number;
  /** The first line that this supervisor, and no other, sends on a lease. */
  token: string;
  serverPid?: number;
  port?: number;
  uiPort?: number;
}

export interface ServerAddress {
  address: string;
  namespace: string;
  uiUrl: string;
}

/** The second line on a lease, sent once the server is ready or has failed. */
export type Outcome = { server: ServerAddress } | { error: string };

export interface Lease {
  server: ServerAddress;
  /** Resolves when the lease ends, from either side. */
  ended: Promise<void>;
  release: () => Promise<void>;
}

const GREETING_TIMEOUT = 5000;
const TIME_TO_READ = 250;
const OUTCOME_TIMEOUT = 120_000;

export function homeIdentity(home: string): string {
  const { dev, ino } = statSync(home, { bigint: true });
  return `${dev}:${ino}`;
}

export function ownerFile(home: string, generation: number): string {
  return join(home, `server-${generation}.json`);
}

/** The latest owner file. One that is damaged, or was copied from another folder, has a generation and nothing else. */
export function readOwner(home: string): { generation: number; owner?: ServerOwner } {
  let generation = 0;
  try {
    generation = Math.max(0, ...readdirSync(home).map((name) => Number(/^server-(\d+)\.json$/.exec(name)?.[1] ?? 0)));
    const owner = JSON.parse(readFileSync(ownerFile(home, generation), 'utf8')) as ServerOwner;
    const valid = owner.home === homeIdentity(home) && owner.pid > 0 && owner.leasePort > 0 && owner.leasePort < 65_536;
    return valid ? { generation, owner } : { generation };
  } catch {
    return { generation };
  }
}

export function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

/** Waits for the owner's server to be ready. `undefined` means that its supervisor is gone. */
export async function takeLease(owner: ServerOwner): Promise<Lease | undefined> {
  if (!isRunning(owner.pid)) return undefined;
  const socket = connect({ host: '127.0.0.1', port: owner.leasePort, timeout: GREETING_TIMEOUT });
  const ended = new Promise<void>((done) => socket.once('close', () => done()));
  const reader = createInterface({ input: socket }).on('error', () => socket.destroy());
  const lines = reader[Symbol.asyncIterator]();
  let silent = false;
  socket.on('error', () => socket.destroy());
  socket.on('timeout', () => {
    // If this process was the busy one, as when it loads code, the answer is here and has not been read yet.
    const { bytesRead } = socket;
    setTimeout(() => {
      if (socket.destroyed || socket.bytesRead > bytesRead) return;
      silent = true;
      socket.destroy();
    }, TIME_TO_READ);
  });
  const nextLine = (): Promise<string | void> =>
    Promise.race([lines.next().then(({ value }) => value as string | undefined), ended]).catch(() => undefined);

  let line: string | void = undefined;
  if ((await nextLine()) === owner.token) {
    socket.setTimeout(OUTCOME_TIMEOUT);
    line = await nextLine();
  }
  const release = (): Promise<void> => {
    socket.ref().destroy();
    return ended;
  };
  const outcome = line ? (JSON.parse(line) as Outcome) : undefined;
  if (outcome && 'server' in outcome) {
    socket.setTimeout(0).unref();
    return { server: outcome.server, ended, release };
  }
  await release();
  if (outcome) throw new TakebackError('no-server', outcome.error);
  if (!silent) return undefined;
  // A supervisor that is frozen still owns the database.
  throw new TakebackError(
    'no-server',
    `The embedded server's supervisor (process ${owner.pid}) does not answer. End that process and try again. ` +
      `If it is some other program, delete ${HOME_NAME}/server-*.json.`,
  );
}
