// One real Temporal server for the whole run, as `inject('temporal')`. Tests keep apart by task queue and saga id.

import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isRunning, readOwner } from '../../dist/platform/server/lease.js';
import { forgetServer } from '../../dist/platform/server/registry.js';
import { acquireServer } from '../../dist/platform/server/server.js';
import { PRODUCTION_LIMITS } from './production-limits.js';

const needsServer = (file) => /\/test\/(integration|slow)\//.test(file);

export default async function setup(project) {
  const { vitest } = project;
  if (project.config.exclude.includes('test/slow/**'))
    console.warn('Only CI runs test/slow (installs, browsers, killed workers, examples). TAKEBACK_TEST_ALL=1 adds it.');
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
  if (!vitest.config.watch && files.length > 0 && !files.some(needsServer)) return remove;

  const { target, release } = await acquireServer({ directory, port: 0, uiPort: 0, dynamicConfig: PRODUCTION_LIMITS });
  // It stands for a configured server, so its address must not lead to its project's key.
  forgetServer(Number(target.address.split(':')[1]));
  project.provide('temporal', { address: target.address, namespace: target.namespace, uiUrl: target.uiUrl });
  return async () => {
    await release();
    const { pid, serverPid } = readOwner(join(directory, '.takeback')).owner;
    if (isRunning(pid)) process.kill(pid);
    for (let waits = 0; waits < 100 && isRunning(serverPid); waits++) await sleep(50);
    remove();
  };
}
