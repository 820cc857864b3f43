// One real Temporal server for the whole run, as `inject('temporal')`. Tests keep apart by task queue and saga id.

import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isRunning, readOwner } from '../../dist/platform/server/lease.js';
import { acquireServer } from '../../dist/platform/server/server.js';
import { skippedSuites } from './long-suites.js';
import { PRODUCTION_LIMITS } from './production-limits.js';

/** Whether a test file, or a file of the tests' own that it imports, asks for the server. */
function needsServer(file, seen = new Set()) {
  if (seen.has(file) || !statSync(file, { throwIfNoEntry: false })?.isFile()) return false;
  seen.add(file);
  const source = readFileSync(file, 'utf8');
  const imports = [...source.matchAll(/(?:from|import)\s*\(?'(\.[^']+)'/g)].map(([, to]) => resolve(dirname(file), to));
  return /\binject\(/.test(source) || imports.some((to) => needsServer(to, seen));
}

export default async function setup(project) {
  const { vitest } = project;
  for (const file of skippedSuites)
    console.warn(`Skipped ${file}, which is long: name it, or set TAKEBACK_TEST_ALL=1.`);
  const directory = mkdtempSync(join(tmpdir(), 'takeback-tests-'));
  const remove = () => rmSync(directory, { recursive: true, force: true, maxRetries: 5 });

  // Neither the developer's settings nor their default profile may lead a test to a real cluster.
  for (const name of Object.keys(process.env)) {
    if (/^(TEMPORAL_|TAKEBACK_(TASK_QUEUE|UI_URL|LOG_LEVEL|CREDENTIAL|CONSOLE_TOKEN|ENCRYPTION_KEYS)$)/.test(name))
      delete process.env[name];
  }
  process.env.TEMPORAL_CONFIG_FILE = join(directory, 'temporal.toml');
  writeFileSync(process.env.TEMPORAL_CONFIG_FILE, '[profile]\n');

  const files = vitest.state.getPaths();
  if (!vitest.config.watch && files.length > 0 && !files.some((file) => needsServer(file))) return remove;

  const { target, release } = await acquireServer({ directory, port: 0, uiPort: 0, dynamicConfig: PRODUCTION_LIMITS });
  project.provide('temporal', { address: target.address, namespace: target.namespace, uiUrl: target.uiUrl });
  return async () => {
    await release();
    const { pid, serverPid } = readOwner(join(directory, '.takeback')).owner;
    if (isRunning(pid)) process.kill(pid);
    for (let waits = 0; waits < 100 && isRunning(serverPid); waits++) await sleep(50);
    remove();
  };
}
