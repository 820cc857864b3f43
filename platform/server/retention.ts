// It asks through the Temporal CLI. The SDK's client would stay in the supervisor's memory, and double it.
import { execFile } from 'node:child_process';
import { devNull } from 'node:os';
import { promisify } from 'node:util';
import type { ServerAddress } from './lease.js';

const DAY = 24 * 60 * 60;
const RETENTION = 30 * DAY;

/** Raises the dev server's one day of retention, and says if it did. One that someone has chosen is left alone. */
export async function raiseRetention(binary: string, { address, namespace }: ServerAddress): Promise<boolean> {
  // The user's settings, profiles and credentials are for other servers.
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('TEMPORAL_'));
  const env = { ...Object.fromEntries(inherited), TEMPORAL_CONFIG_FILE: devNull };
  const flags = ['--address', address, '--namespace', namespace, '--env-file', devNull];
  const run = (...args: string[]): Promise<{ stdout: string }> =>
    promisify(execFile)(binary, ['operator', 'namespace', ...args, ...flags], {
      env,
      timeout: 60_000,
      windowsHide: true,
    });

  const { stdout } = await run('describe', '--output', 'json');
  const { config } = JSON.parse(stdout) as { config: { workflowExecutionRetentionTtl: string } };
  if (config.workflowExecutionRetentionTtl !== `${DAY}s`) return false;
  await run('update', '--retention', `${RETENTION}s`);
  return true;
}
