// Runs a script in a process of its own, on the shared server.
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { inject, onTestFinished } from 'vitest';

export const SCRIPT_TIMEOUT = 180_000;

/** The OpenAI Agents SDK needs Node 22. */
export const node22 = parseInt(process.versions.node) >= 22 ? process.execPath : process.env.TAKEBACK_TEST_NODE22;

/** Whether to skip a suite that needs Node 22. CI skips nothing. */
export function withoutNode22(suite) {
  if (node22 || process.env.CI) return false;
  console.warn(`Skipped ${suite}: use Node 22 or later, or set TAKEBACK_TEST_NODE22 to the path of one.`);
  return true;
}

/** What the script printed. Its temporary files last until the test ends. */
export async function runScript(node, path) {
  if (!node) throw new Error('Set TAKEBACK_TEST_NODE22 to the path of Node 22 or later.');
  const cwd = mkdtempSync(join(tmpdir(), 'takeback-agents-'));
  onTestFinished(() => rmSync(cwd, { recursive: true, force: true }));
  const { address, namespace } = inject('temporal');
  const env = { ...process.env, TMPDIR: cwd, TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE: namespace };
  const script = fileURLToPath(new URL(`../../../${path}`, import.meta.url));
  return (await promisify(execFile)(node, [script], { cwd, env, timeout: SCRIPT_TIMEOUT - 5000 })).stdout;
}
