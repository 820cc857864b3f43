// Steps that run a real program in a workspace.
import * as fs from 'node:fs';
import { step } from './files-world.js';

export const node = (code) => step('workspace.run', { argv: [process.execPath, '-e', code] });

/** A zombie has ended too, even where nothing reaps it. */
export function isAlive(pid) {
  try {
    process.kill(pid, 0);
    return process.platform !== 'linux' || !/\) Z /.test(fs.readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

/** Changes a file, and starts a child that outlives it. */
export const lingering = (pidFile) =>
  node(`
      fs.writeFileSync('a.txt', 'half');
      const { pid } = child_process.spawn('sleep', ['60']);
      fs.writeFileSync(${JSON.stringify(pidFile)}, String(pid));`);
