// Workers with different tools can share a task queue. A worker declines work that is not its own, and another gets it.
import type { Caller } from './caller.js';
import type { Catalog } from '../catalog/catalog.js';

/** With `declined`, the worker has done nothing. It says what is missing, and the rest counts only if no worker has that. */
export type Declinable<Answer> = Answer & { declined?: string };

/** What a client says about its own worker, which serves these queues, or all of them. */
export function callerOf({ tools, taskQueue }: Catalog, queues: string[] = []): Caller {
  const served = [...tools].filter(([, { terms }]) => queues.length === 0 || queues.includes(terms.queue ?? taskQueue));
  return { targets: served.map(([name, { terms }]) => [name, terms.target ?? '']) };
}
