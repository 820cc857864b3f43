import { type Add, repeated, wholeNumber } from './flags.js';

const port = (text: string): number => (text === '0' ? 0 : wholeNumber(65_535)(text));

export function addWorker(add: Add): void {
  add('worker', 'run a worker until Ctrl-C or SIGTERM', () => import('../commands/worker.js'))
    .option('--queue <name>', 'serve only this task queue; may be repeated', repeated)
    .option('--max-cached-sagas <count>', 'how many sagas stay in memory (default: 250)', wholeNumber(1_000_000))
    .option('--monitor-port <port>', 'serve /metrics and /health on this port; 0 is any free one', port)
    .option('--monitor-host <host>', 'the address for those, in place of 127.0.0.1');
}
