import { serve } from '../serve.js';
import type { Options } from '../session.js';

export default function dev({ config, port, uiPort }: Options & { port?: number; uiPort?: number }): Promise<number> {
  return serve('takeback is ready', { config, port, uiPort });
}
