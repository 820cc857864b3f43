import { serve } from '../serve.js';
import type { Options } from '../session.js';

interface WorkerFlags extends Options {
  queue?: string[];
  maxCachedSagas?: number;
  monitorPort?: number;
  monitorHost?: string;
}

export default function worker({
  config,
  queue,
  maxCachedSagas,
  monitorPort,
  monitorHost,
}: WorkerFlags): Promise<number> {
  return serve('The worker is ready', { config, queues: queue, maxCachedSagas, monitorPort, monitorHost });
}
