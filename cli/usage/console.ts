import { type Add, wholeNumber } from './flags.js';

export function addDev(add: Add): void {
  add('dev', 'run a server, a worker and the Temporal UI until Ctrl-C', () => import('../commands/dev.js'))
    .option('--port <port>', "the embedded server's port", wholeNumber(65_535))
    .option('--ui-port <port>', "the Temporal UI's port", wholeNumber(65_535));
}

export function addConsole(_add: Add): void {}
