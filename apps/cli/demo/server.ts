import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isRunning, readOwner } from '../../../platform/server/lease.js';
import { HOME_NAME } from '../../../platform/project/home.js';
import type { Target } from '../../../platform/temporal/target.js';
import { acquireServer } from '../../../platform/server/server.js';

/** A temporary folder with a Temporal server of its own, whatever server is configured. Both are gone afterwards. */
export async function withScratchServer<T>(use: (directory: string, target: Target) => Promise<T>): Promise<T> {
  const directory = mkdtempSync(join(tmpdir(), 'takeback-demo-'));
  const remove = (): void => rmSync(directory, { recursive: true, force: true, maxRetries: 5 });
  // A second Ctrl-C skips the `finally` below.
  process.once('exit', remove);
  try {
    const server = await acquireServer({ directory, port: 0, uiPort: 0 });
    return await use(directory, server.target).finally(() => server.release());
  } finally {
    // The server would linger for a next command, and write to the folder meanwhile.
    const { pid, serverPid } = readOwner(join(directory, HOME_NAME)).owner ?? {};
    if (pid && isRunning(pid)) process.kill(pid);
    for (let waits = 0; waits < 100 && serverPid && isRunning(serverPid); waits++) await sleep(50);
  }
}
