import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { inject, onTestFinished } from 'vitest';

/** Runs an example as its README does, on the tests' server. */
export function startExample(name) {
  const { address, namespace } = inject('temporal');
  const temporary = mkdtempSync(join(tmpdir(), 'takeback-examples-'));
  const main = fileURLToPath(new URL(`../../examples/${name}/main.js`, import.meta.url));
  const env = { ...process.env, TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE: namespace, TMPDIR: temporary };
  const child = spawn(process.execPath, [main], { env, cwd: temporary });
  const closed = once(child, 'close');
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (output += text));
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await closed;
    rmSync(temporary, { recursive: true, force: true });
  });
  return { child, closed, temporary, output: () => output };
}
