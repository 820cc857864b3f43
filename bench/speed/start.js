// How long the CLI takes from cold.
import { execFile } from 'node:child_process';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { isRunning, readOwner } from '../../dist/platform/server/lease.js';
import { figure, median, ratioRow, timed, turnAbout } from './measure.js';

const BIN = fileURLToPath(new URL('../../dist/apps/cli/main.js', import.meta.url));

export async function start({ directory, rounds, sized }) {
  const cwd = mkdtempSync(join(directory, 'project-'));
  const node = (...args) => timed(() => promisify(execFile)(process.execPath, args, { cwd }));
  const help = await turnAbout(
    () => node(BIN, '--help'),
    () => node('-e', '0'),
    { rounds, pairs: sized(10) },
  );

  const tool = "{ name: 'note', reversibility: 'compensable', run() {}, undo() {} }";
  writeFileSync(
    join(cwd, 'takeback.config.ts'),
    `import { defineTool } from 'takeback';\nexport default { tools: [defineTool(${tool})] };`,
  );
  writeFileSync(join(cwd, 'plan.json'), '[{ "tool": "note" }]');
  const times = [];
  for (let round = 0; round <= rounds; round++) {
    times.push(await node(BIN, 'run', 'plan.json'));
    // The embedded server lingers for a next command, which would then not start from cold.
    const { owner } = readOwner(join(cwd, '.takeback'));
    if (owner && isRunning(owner.pid)) process.kill(owner.pid);
    while (owner && isRunning(owner.serverPid)) await sleep(50);
  }
  const later = times.slice(1).map((time) => time / 1000);
  return [
    ratioRow('`takeback --help`, against `node -e 0`', help, 'ms', { atMost: 3 }),
    {
      name: '`takeback run` of one step, embedded, from cold, after the first time',
      measured: `${figure(median(later))} s (${figure(Math.min(...later))} to ${figure(Math.max(...later))})`,
      target: 'about 3 s',
      met: median(later) <= 3.3,
    },
  ];
}
