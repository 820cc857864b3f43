// A plan prepares its plain steps in batches, which saves a local activity for each. The worker that sends such a call
// prepares it again first, and sends nothing if it has changed.
import { isStored } from '../../../contract/blobs.js';
import type { Ledger, Step } from '../../../contract/ledger/ledger.js';
import { referencedSteps } from '../../../contract/plan/references.js';
import type { Work, WorkOf } from '../../../contract/protocol/work.js';
import { workFor } from '../step/work.js';

const BATCH = 50;
const ARGS_LENGTH = 2000;

export function mayGoAhead({ terms, live, call, attempts, args }: Step): boolean {
  if (!terms.plain || live || call || attempts.length > 0 || isStored(args)) return false;
  return JSON.stringify(args).length <= ARGS_LENGTH && referencedSteps(args).length === 0;
}

/**
 * The work that prepares the next batch, from the step at index `from`. A later group is left out: its order depends
 * on the gates that the config asks for when its turn comes.
 */
export function workAhead(saga: Ledger, from: number, now: number): Work[] {
  const present = saga.steps[from]?.group;
  return saga.steps
    .slice(from, from + BATCH)
    .filter((step) => mayGoAhead(step) && (step.group === undefined || step.group === present))
    .map((step) => ({ ...(workFor('prepare', saga, step, now) as WorkOf<'prepare'>), ahead: true }));
}
