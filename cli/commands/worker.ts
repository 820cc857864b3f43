import { serve } from '../serve.js';
import type { Options } from '../session.js';

export default function worker({ config, queue }: Options & { queue?: string[] }): Promise<number> {
  return serve('The worker is ready', { config, queues: queue });
}
