// One saga as the page sees it. Whatever is made from a ledger is redacted here.
import { TakebackError } from '../../contract/errors.js';
import { hasEnded, type Ledger } from '../../contract/ledger/ledger.js';
import { redactLedger, redactWith } from '../../contract/secrets/redact.js';
import { owedUndos } from '../../contract/wording/stuck.js';
import { correctable, pointOfNoReturn, previewUnwind, undoDryRun } from '../../workflows/machine/index.js';
import { withWhole } from '../../client/blobs.js';
import { dryRun as decideOnCopy } from '../../client/command.js';
import { allStuck, isIdle, isOpen } from '../../client/saga-state.js';
import { linkOf, type Takeback } from '../../client/takeback.js';
import type { SagaDetails, UndoOffer } from './repair-views.js';
import type { DryRun, Outcome } from './views.js';

/** A larger value is shown as its preview, and the page says so. */
const WHOLE_BYTES = 1024 * 1024;

/** The values of the steps that a person has to judge are read from the blob store. */
export async function sagaView(takeback: Takeback, id: string): Promise<SagaDetails> {
  const link = linkOf(takeback);
  const saga = takeback.get(id);
  const stored = await saga.ledger();
  const judged = new Set([...stored.gates, ...allStuck(stored)].map(({ step }) => step));
  const gates = stored.gates.map((gate) => withWhole(link, gate, ['args', 'preview'], WHOLE_BYTES));
  const steps = stored.steps.map(async (step) => {
    if (!judged.has(step.id) && !step.edits) return step;
    const edits = step.edits?.map(async (edit) => ({
      ...edit,
      replaced: await withWhole(link, edit.replaced, ['args'], WHOLE_BYTES),
    }));
    const whole = await withWhole(link, step, ['args', 'before', 'after', 'result'], WHOLE_BYTES);
    return edits ? { ...whole, edits: await Promise.all(edits) } : whole;
  });
  const ledger = redactLedger({ ...stored, gates: await Promise.all(gates), steps: await Promise.all(steps) });
  return {
    ledger,
    idle: isIdle(stored),
    undo: undoOffer(stored, link.backend.now()),
    correctable: correctable(ledger),
    stuck: allStuck(ledger),
    noReturn: pointOfNoReturn(stored)?.id,
    temporalUrl: saga.url,
  };
}

type Scope = { to?: string; force?: boolean; step?: string };

/** With `step`, the undo is a repair of that stuck step. In an open live saga, it then covers no other step. */
function preview(ledger: Ledger, { to, force, step }: Scope, now: number): DryRun {
  const decided = decideOnCopy(ledger, { action: 'undo', by: 'a dry run', to, force, step }, now);
  if (decided.stop) return previewUnwind(decided, now);
  const stuck = allStuck(ledger).find((each) => each.step === step && each.on === 'undo');
  if (stuck?.step !== undefined) {
    const undo = owedUndos(ledger, { ...stuck, owed: [stuck.step] }).map((each) => ({
      ...each,
      tool: each.tool ?? '',
    }));
    return { undo, kept: [], message: `It would undo ${stuck.step}.` };
  }
  const { undone, kept, message } = undoDryRun(ledger, to === undefined ? { all: true } : { to }, now);
  return { undo: undone.map((each) => ({ step: each.step, tool: each.tool, summary: each.summary })), kept, message };
}

function undoOffer(ledger: Ledger, now: number): UndoOffer {
  const nothing = { does: 'nothing', why: 'There is nothing to undo.' } as const;
  try {
    if (preview(ledger, {}, now).undo.length > 0) return { does: 'undo' };
    // An abandoned saga needs its undo in order to end, even if that takes nothing back.
    const mayStop = ledger.status === 'abandoned' || !(hasEnded(ledger.status) || isOpen(ledger));
    return mayStop ? { does: 'stop' } : nothing;
  } catch (error) {
    if (!(error instanceof TakebackError)) throw error;
    return ledger.stuck ? { does: 'nothing', why: 'Repair the stuck step first.' } : nothing;
  }
}

export async function undoPreview(takeback: Takeback, id: string, scope: Scope): Promise<DryRun> {
  const ledger = await takeback.get(id).ledger();
  return redactWith(ledger, preview(ledger, scope, linkOf(takeback).backend.now()));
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
