import { type Add, repeated } from './flags.js';

export function addWorker(add: Add): void {
  add('worker', 'run a worker until Ctrl-C or SIGTERM', () => import('../commands/worker.js')).option(
    '--queue <name>',
    'serve only this task queue; may be repeated',
    repeated,
  );
}
