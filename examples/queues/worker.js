// What `takeback worker --queue NAME` does, until the process that started it closes its stdin.
import { text } from 'node:stream/consumers';
import { createLogger, startWorker } from 'takeback/worker';
import config from './takeback.config.js';

const [queue, directory] = process.argv.slice(2);
const worker = await startWorker(config, { queues: [queue], directory, logger: createLogger({ level: 'error' }) });
await text(process.stdin);
await worker.stop();
