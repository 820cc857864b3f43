import { type Add, credential, repeated, wholeNumber } from './flags.js';

export function addDev(add: Add): void {
  add('dev', 'run a server, a worker, the console and the Temporal UI until Ctrl-C', () => import('../commands/dev.js'))
    .option('--port <port>', "the embedded server's port", wholeNumber(65_535))
    .option('--ui-port <port>', "the Temporal UI's port", wholeNumber(65_535))
    .option('--monitor-port <port>', 'serve /metrics and /health on this port', wholeNumber(65_535))
    .option('--console-port <port>', "the console's port (default: 7255, or any free one)", wholeNumber(65_535))
    .addOption(credential());
}

export function addConsole(add: Add): void {
  add('console', 'serve the web console until Ctrl-C', () => import('../commands/console.js'))
    .option('--port <port>', 'the port (default: 7255, or any free one)', wholeNumber(65_535))
    .option('--host <address>', 'the address to listen on (default: 127.0.0.1)')
    .option('--allow-host <name>', 'another name that a browser may reach it by; may be repeated', repeated)
    .addOption(credential());
}
