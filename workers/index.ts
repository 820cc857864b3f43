export { loadConfig } from './load-config.js';
export { createLogger } from './logger.js';
export { type OwnWorkerOptions, takebackWorkerOptions } from './own-worker.js';
export { startWorker, type RunningWorker, type WorkerOptions } from './start-worker.js';
