import type { Client } from '@temporalio/client';
import type { Logger } from 'pino';
import type { Catalog } from '../../contract/catalog.js';

export interface NotifierHost {
  catalog: Catalog;
  client: Client;
  logger: Logger;
  uiUrl?: string;
}

export function notifyActivities(_host: NotifierHost): Record<string, (input: never) => Promise<unknown>> {
  return {};
}

/** Returns the function that stops it. */
export function startNotifier(_host: NotifierHost): () => void {
  return () => undefined;
}
