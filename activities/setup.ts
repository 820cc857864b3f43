import { z } from 'zod';
import { callerFor } from '../contract/caller.js';
import type { Catalog } from '../contract/catalog.js';
import { shortHash } from '../contract/hash.js';
import type { Setup } from '../contract/ledger.js';
import type { CheckRequest } from '../contract/messages.js';

/** Twice the most is still short of Temporal's limits of 51,200 events and 2,000 Updates a run. */
const historyEvents = z.coerce.number().int().min(20).max(4000).catch(3000);

export function setUp(
  { workflowId, runId, caller }: CheckRequest,
  catalog: Catalog,
  searchAttributes: boolean,
): Omit<Setup, 'planHash'> {
  return {
    keySeed: shortHash(`${workflowId}\n${runId}`),
    gateTimeout: catalog.gateTimeout,
    queueTimeout: catalog.queueTimeout,
    searchAttributes,
    signed: catalog.approvers && true,
    caller: callerFor(caller),
    historyEvents: historyEvents.parse(process.env.TAKEBACK_HISTORY_EVENTS),
  };
}
