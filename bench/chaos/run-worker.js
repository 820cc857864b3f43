// A takeback worker with default settings, as a process of the cluster.
import { createLogger, startWorker } from 'takeback/worker';
import { TASK_QUEUE } from './terms.js';

export async function runWorker(toolsOf) {
  const { name, target, url } = JSON.parse(process.argv[2]);
  process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
  const config = { tools: toolsOf(url, name), taskQueue: TASK_QUEUE };
  const worker = await startWorker(config, { ...target, logger: createLogger({ level: 'warn' }) });
  process.send({ type: 'ready' });
  await worker.done;
}
