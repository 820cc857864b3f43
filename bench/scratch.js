// The folder and the environment of one run.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { availableParallelism, constants, cpus, tmpdir } from 'node:os';
import { join } from 'node:path';

export const machine = () =>
  `${availableParallelism()} cores (${cpus()[0]?.model.trim()}) with Node ${process.versions.node}`;

/** Its `directory` is removed at exit, unless `keep` is set by then. */
export function scratch(name) {
  const run = { directory: mkdtempSync(join(tmpdir(), `takeback-${name}-`)), keep: false };
  process.on('exit', () => {
    if (run.keep) console.error(`The run's logs and data are in ${run.directory}`);
    else rmSync(run.directory, { recursive: true, force: true, maxRetries: 5 });
  });
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.on(signal, () => process.exit(128 + constants.signals[signal]));
  }

  // Neither the developer's settings nor their default profile may lead the run to a real cluster.
  for (const variable of Object.keys(process.env)) {
    if (/^(TEMPORAL_|TAKEBACK_HISTORY_EVENTS$)/.test(variable)) delete process.env[variable];
  }
  process.env.TEMPORAL_CONFIG_FILE = join(run.directory, 'temporal.toml');
  writeFileSync(process.env.TEMPORAL_CONFIG_FILE, '[profile]\n');
  return run;
}
