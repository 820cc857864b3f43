// One saga as the page sees it. Whatever is made from a ledger is redacted here.
import { redactLedger, redactWith } from '../../contract/secrets/redact.js';
import { pointOfNoReturn } from '../../workflows/machine/index.js';
import { withWhole } from '../../client/blobs.js';
import type { Operator } from '../../client/operator/index.js';
import { allStuck } from '../../client/saga-state.js';
import { linkOf, type Takeback } from '../../client/takeback.js';
import type { DryRun, Outcome, SagaView } from './views.js';

/** A larger value is shown as its preview, and the page says so. */
const WHOLE_BYTES = 1024 * 1024;

/** The values of the steps that a person has to judge are read from the blob store. */
export async function sagaView(takeback: Takeback, id: string): Promise<SagaView> {
  const link = linkOf(takeback);
  const saga = takeback.get(id);
  const stored = await saga.ledger();
  const judged = new Set([...stored.gates, ...allStuck(stored)].map(({ step }) => step));
  const gates = stored.gates.map((gate) => withWhole(link, gate, ['args', 'preview'], WHOLE_BYTES));
  const steps = stored.steps.map(async (step) =>
    judged.has(step.id) ? withWhole(link, step, ['args', 'before', 'after', 'result'], WHOLE_BYTES) : step,
  );
  const ledger = redactLedger({ ...stored, gates: await Promise.all(gates), steps: await Promise.all(steps) });
  return { ledger, stuck: allStuck(ledger), noReturn: pointOfNoReturn(stored)?.id, temporalUrl: saga.url };
}

export async function dryRun(
  takeback: Takeback,
  ops: Operator,
  id: string,
  scope: { to?: string; force?: boolean },
): Promise<DryRun> {
  const preview = await ops.previewUndo(id, scope);
  return redactWith(await takeback.get(id).ledger(), preview);
}

/** The outcome of a retry that got stuck again quotes the ledger. */
export async function shownOutcome(takeback: Takeback, outcome: Outcome): Promise<Outcome> {
  if (outcome.ok || outcome.status === undefined) return outcome;
  try {
    return redactWith(await takeback.get(outcome.id).ledger(), outcome);
  } catch {
    return { ...outcome, message: `It did not go through, and the saga is ${outcome.status}. Open it to see why.` };
  }
}
