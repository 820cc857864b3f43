// One saga as the page sees it. Whatever is made from a ledger is redacted here.
import { TakebackError } from '../../contract/errors.js';
import { hasEnded, type Ledger } from '../../contract/ledger/ledger.js';
import { redactLedger, redactWith } from '../../contract/secrets/redact.js';
import { owedUndos } from '../../contract/wording/stuck.js';
import { correctable, pointOfNoReturn, previewUnwind } from '../../workflows/machine/index.js';
import { withWhole } from '../../client/blobs.js';
import { ledgerOfBranch, resolveId } from '../../client/branches.js';
import { previewLiveUndo } from '../../client/operator/decisions.js';
import { dryRun as decideOnCopy } from '../../client/command.js';
import { waitsForProvider, allStuck, isIdle, isOpen } from '../../client/saga-state.js';
import { linkOf, type Takeback } from '../../client/takeback.js';
import type { SagaDetails, UndoOffer } from './repair-views.js';
import type { DryRun, Outcome } from './views.js';

/** A larger value is shown as its preview, and the page says so. */
const WHOLE_BYTES = 1024 * 1024;

/** A saga's ledger, or a branch's and its root's. Only the root's can say what an undo would do. */
interface Place {
  ledger: Ledger;
  whole: Ledger;
  branch?: string;
}

async function placeOf(takeback: Takeback, id: string): Promise<Place> {
  const { root, branch } = await resolveId(linkOf(takeback), id);
  const whole = await takeback.get(root).ledger();
  return { ledger: ledgerOfBranch(whole, branch), whole, branch };
}

/** An undo of a finished saga runs as another workflow. Only that one shows the saga as it is now, and takes signals. */
async function temporalUrl(takeback: Takeback, id: string): Promise<string | undefined> {
  const { url } = takeback.get(id);
  if (!url) return undefined;
  const { workflowId } = await linkOf(takeback).backend.locate(id);
  return `${url.slice(0, url.lastIndexOf('/'))}/${encodeURIComponent(workflowId)}`;
}

/** The values of the steps that a person has to judge are read from the blob store. */
export async function sagaView(takeback: Takeback, id: string): Promise<SagaDetails> {
  const link = linkOf(takeback);
  const place = await placeOf(takeback, id);
  const stored = place.ledger;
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
  const own = redactLedger({ ...stored, gates: await Promise.all(gates), steps: await Promise.all(steps) });
  // A secret of another branch may have been passed on to this one.
  const ledger = place.branch === undefined ? own : redactWith(place.whole, own);
  return {
    ledger,
    idle: isIdle(stored) || waitsForProvider(stored),
    undo: undoOffer(place, link.backend.now()),
    correctable: correctable(ledger),
    branches: Object.fromEntries(
      (stored.live?.branches ?? []).map((branch) => [branch.id, ledgerOfBranch(place.whole, branch.id).status]),
    ),
    stuck: allStuck(ledger),
    noReturn: pointOfNoReturn(stored)?.id,
    temporalUrl: await temporalUrl(takeback, place.whole.id),
  };
}

type Scope = { to?: string; turn?: string; force?: boolean; step?: string };

/** With `step`, the undo is a repair of that stuck step. In an open live saga, it then covers no other step. */
function preview({ ledger, whole, branch }: Place, { to, turn, force, step }: Scope, now: number): DryRun {
  const decided = decideOnCopy(whole, { action: 'undo', by: 'a dry run', to, turn, force, step, branch }, now);
  if (decided.stop) return previewUnwind(decided, now);
  const stuck = allStuck(ledger).find((each) => each.step === step && each.on === 'undo');
  if (stuck?.step !== undefined) {
    const undo = owedUndos(ledger, { ...stuck, owed: [stuck.step] }).map((each) => ({
      ...each,
      tool: each.tool ?? '',
    }));
    return { undo, kept: [], message: `It would undo ${stuck.step}.` };
  }
  return previewLiveUndo(whole, { branch, to, turn, step }, now);
}

function undoOffer(place: Place, now: number): UndoOffer {
  const { ledger, branch } = place;
  const nothing = { does: 'nothing', why: 'There is nothing to undo.' } as const;
  try {
    if (preview(place, {}, now).undo.length > 0) return { does: 'undo' };
    // An abandoned saga needs its undo in order to end, even if that takes nothing back.
    const isOpenEnded = branch === undefined ? isOpen(ledger) : ledger.live?.branch?.kind === 'child';
    const mayStop = ledger.status === 'abandoned' || !(hasEnded(ledger.status) || isOpenEnded);
    return mayStop ? { does: 'stop' } : nothing;
  } catch (error) {
    if (!(error instanceof TakebackError)) throw error;
    if (branch !== undefined && place.whole.stop)
      return { does: 'nothing', why: 'The conversation has stopped. Undo it from its own page.' };
    return ledger.stuck ? { does: 'nothing', why: 'Repair the stuck step first.' } : nothing;
  }
}

export async function undoPreview(takeback: Takeback, id: string, scope: Scope): Promise<DryRun> {
  const place = await placeOf(takeback, id);
  return redactWith(place.whole, preview(place, scope, linkOf(takeback).backend.now()));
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
