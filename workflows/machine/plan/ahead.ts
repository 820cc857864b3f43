// A plan prepares its plain steps in batches, which saves a local activity for each. The worker that sends such a call
// works it out again first, and sends nothing if it has changed.
import { isStored } from '../../../contract/blobs.js';
import type { Ledger, Step } from '../../../contract/ledger.js';
import type { Work } from '../../../contract/messages.js';
import { referencedSteps } from '../../../contract/plan/references.js';
import { start } from '../step/work.js';

const BATCH = 50;
const ARGS_LENGTH = 2000;

export function mayGoAhead({ terms, live, call, attempts, args }: Step): boolean {
  if (!terms.plain || live || call || attempts.length > 0 || isStored(args)) return false;
  return JSON.stringify(args).length <= ARGS_LENGTH && referencedSteps(args).length === 0;
}

/**
 * The work that prepares the next batch, from the step at index `from`. It leaves the ledger alone.
 * A later group is left out, since the gates that the config asks for at its turn decide its order.
 */
export function workAhead(saga: Ledger, from: number, now: number): Work[] {
  const present = saga.steps[from]?.group;
  return saga.steps
    .slice(from, from + BATCH)
    .filter((step) => mayGoAhead(step) && (step.group === undefined || step.group === present))
    .flatMap((step) => {
      const move = start('prepare', saga, { ...step, engine: {} }, { now, random: () => 0 });
      return move.kind === 'work' ? [{ ...move.work, ahead: true as const }] : [];
    });
}
