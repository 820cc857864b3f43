import { serve } from '../serve.js';
import type { Options } from '../session.js';

interface WorkerFlags extends Options {
  queue?: string[];
  monitorPort?: number;
  monitorHost?: string;
}

export default function worker({ config, queue, monitorPort, monitorHost }: WorkerFlags): Promise<number> {
  return serve('The worker is ready', { config, queues: queue, monitorPort, monitorHost });
}
