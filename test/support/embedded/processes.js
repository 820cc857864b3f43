// Real processes and folders for the tests of servers and workers, each cleaned up when its test ends.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished } from 'vitest';

export const ROOT = fileURLToPath(new URL('../../..', import.meta.url));

export const eventually = (read) => expect.poll(read, { timeout: 40_000, interval: 50 });

export function folderWith(files = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'takeback test-')));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content, { mode: 0o755 });
  }
  return folder;
}

/** Runs an ES module in a process group of its own, as a shell would. It can import './dist/...' and 'takeback'. */
export function runScript(source, env = {}) {
  const child = spawn(process.execPath, ['--input-type=module', '-e', source], {
    cwd: ROOT,
    env: { ...process.env, ...env },
    detached: true,
  });
  const script = { child, stdout: '', stderr: '', exited: once(child, 'close').then(([code]) => code) };
  child.stdout.on('data', (chunk) => (script.stdout += chunk));
  child.stderr.on('data', (chunk) => (script.stderr += chunk));
  onTestFinished(() => void child.kill('SIGKILL'));
  script.firstLine = async () => {
    await eventually(() => script.stdout.includes('\n') || child.exitCode !== null).toBe(true);
    if (!script.stdout) throw new Error(script.stderr);
    return JSON.parse(script.stdout.split('\n')[0]);
  };
  return script;
}
