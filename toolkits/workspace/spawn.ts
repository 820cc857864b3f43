// Runs a program so that neither it nor its children outlive their time, or the worker.
import { spawn } from 'node:child_process';
import type { Readable } from 'node:stream';
import { agentEnvironment } from '../../platform/environment/agent-process.js';
import { Refused, Unavailable } from '../../contract/errors.js';
import type { HookContext } from '../../contract/tool.js';
import { displayPath } from '../shared/tree/entry.js';

const KEPT_BYTES = 16 * 1024;

/**
 * The leader of the program's process group. It kills the group when the program ends, when the time is up, and when
 * its channel closes, which the death of the worker does too.
 */
const SUPERVISOR = `
const end = () => process.kill(-process.pid, 'SIGKILL');
process.on('disconnect', end);
process.once('message', ({ argv, env, notAfter }) => {
  const report = (outcome) => process.send(outcome, end);
  if (Date.now() >= notAfter) return report({ late: true });
  setTimeout(end, notAfter - Date.now());
  try {
    require('node:child_process')
      .spawn(argv[0], argv.slice(1), { env, stdio: ['ignore', 'inherit', 'inherit'] })
      .on('error', ({ code }) => report({ unstarted: code }))
      .on('exit', (exitCode) => report({ exitCode }));
  } catch ({ code }) {
    report({ unstarted: code });
  }
});
process.send('ready');`;

export interface Finished {
  /** `null` if it was killed. */
  exitCode: number | null;
  stdout: string;
  stderr: string;
}

function tailOf(stream: Readable): () => string {
  let [kept, cut] = [Buffer.alloc(0), false];
  stream.on('data', (piece: Buffer) => {
    cut ||= kept.length + piece.length > KEPT_BYTES;
    kept = Buffer.concat([kept, piece]).subarray(-KEPT_BYTES);
  });
  return () => `${cut ? '…' : ''}${kept.toString()}`;
}

export function runProgram(
  argv: string[],
  { cwd, env }: { cwd: string; env: NodeJS.ProcessEnv },
  { signal, notAfter }: Pick<HookContext, 'signal' | 'notAfter'>,
): Promise<Finished> {
  if (signal.aborted) throw new Unavailable('its time ran out');
  const supervisor = spawn(process.execPath, ['--input-type=commonjs', '--eval', SUPERVISOR], {
    cwd,
    env: {},
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
  });
  return new Promise((resolve, reject) => {
    supervisor.on('error', (error) => supervisor.pid === undefined && reject(new Unavailable(error.message)));
    const { pid } = supervisor;
    if (pid === undefined) return;
    const streams = [supervisor.stdout, supervisor.stderr] as [Readable, Readable];
    const [stdout, stderr] = [tailOf(streams[0]), tailOf(streams[1])];
    const killGroup = (): void => {
      try {
        process.kill(-pid, 'SIGKILL');
      } catch {
        // It is gone already.
      }
    };
    // The supervisor learns of the program only once it is ready, so one that is killed before then has started nothing.
    let outcome: { exitCode?: number | null; unstarted?: string; late?: true } = { late: true };
    signal.addEventListener('abort', killGroup);
    supervisor.on('message', (message) => {
      if (message !== 'ready') outcome = message as typeof outcome;
      else if (!signal.aborted) {
        outcome = {};
        supervisor.send({ argv, env: agentEnvironment(env), notAfter: notAfter.getTime() });
      }
    });
    supervisor.on('exit', () => {
      signal.removeEventListener('abort', killGroup);
      killGroup();
      // A process that has left the group may hold the pipes open.
      setTimeout(() => streams.forEach((stream) => stream.destroy()), 1000).unref();
    });
    supervisor.on('close', () => {
      if (outcome.late) reject(new Unavailable('it was not started in time'));
      else if (outcome.unstarted)
        reject(new Refused(`${displayPath(argv[0] ?? '')} could not be started (${outcome.unstarted})`));
      else resolve({ exitCode: outcome.exitCode ?? null, stdout: stdout(), stderr: stderr() });
    });
  });
}
