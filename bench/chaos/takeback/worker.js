import { runWorker } from '../run-worker.js';
import { toolsOf } from './tools.js';

await runWorker(toolsOf);
