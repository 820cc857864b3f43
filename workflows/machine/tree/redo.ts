// Which steps a request to redo selects, and why it may be refused.
import { sameJson } from '../../../contract/common/json.js';
import type { Ledger, Step } from '../../../contract/ledger/ledger.js';
import type { Live, UndoRequest } from '../../../contract/ledger/live.js';
import type { RedoRefusal } from '../../../contract/wording/redo.js';
import { isOfSession } from '../live/sessions.js';
import { leftBehindBy } from '../live/undo-replies.js';
import { idsOf, mayHaveEffect, numberOf, wentWrong } from '../step/effects.js';
import type { Asked } from './add.js';
import { branchWithId, isIn, isOfPlan, stepsIn, turnOf } from './branches.js';
import { firstOf, stepWithId } from './redo-chain.js';

/** Whether a user's undo has undone the step, or dropped it while it waited. */
function wasTakenBack({ live, state }: Step): boolean {
  return live?.undoneBy !== undefined && (state === 'undone' || state === 'skipped' || state === 'failed');
}

/** A redo that failed can be asked for again. One that has left the ledger may have worked. */
export function mayBeRedone(saga: Ledger, step: Step): boolean {
  if (!wasTakenBack(step)) return false;
  if (step.live?.redoneAs === undefined) return true;
  const last = stepWithId(saga, step.live.redoneAs);
  if (!last?.live?.settledAt || last.state === 'confirmed' || mayHaveEffect(last) || wasTakenBack(last)) return false;
  // A redo that an operator has undone or cancelled did not fail.
  if (!isOfPlan(last)) return last.state !== 'undone' || wentWrong(last);
  const cause = branchWithId(saga, last.live.branch)?.stop?.cause;
  return cause === 'failed' || cause === 'rejected' || cause === 'expired';
}

/** Whether the ledger still holds all that this undo took back. A part is never redone as if it were the whole. */
function isWhole({ steps }: Ledger, { reply, choice }: UndoRequest): boolean {
  const held = new Set(idsOf(steps));
  const ids = [...(reply?.undone.map(({ step }) => step) ?? []), ...(choice?.withdrawn ?? [])];
  return !reply?.unlisted && ids.every((id) => held.has(id));
}

export function stepsToRedo(saga: Ledger, { undos }: Live, { select, branch }: Asked<'redo'>): Step[] | RedoRefusal {
  const asked = undos.filter((undo) => undo.asker === 'user' && undo.branch === branch);
  if (asked.some(({ done }) => !done)) return { code: 'undo-under-way' };
  const candidates = stepsIn(saga, branch).filter((step) => mayBeRedone(saga, step));
  const of = (undo: UndoRequest): Step[] => candidates.filter(({ live }) => live?.undoneBy === undo.digest);

  const { step: id, turn, session } = select;
  if (id === undefined && turn === undefined) {
    const own = asked.filter(({ sender }) => session === undefined || isOfSession(sender, session));
    const latest = own.findLast((undo) => of(undo).length > 0 || !isWhole(saga, undo));
    return !latest ? { code: 'nothing' } : isWhole(saga, latest) ? of(latest) : { code: 'too-old' };
  }
  const named = candidates.filter((step) =>
    id === undefined ? turnOf(step, branch) === turn : step.id === id || isIn(step, id),
  );
  if (named.length === 0) return { code: 'not-undone', id: id ?? turn ?? '' };
  const hasAll = ({ live }: Step): boolean =>
    undos.some((undo) => undo.digest === live?.undoneBy && isWhole(saga, undo));
  return named[0]?.id === id || named.every(hasAll) ? named : { code: 'too-old' };
}

/** A step that may still have its effect, or whose call has been made again, would take effect twice. */
export function whyTwice(saga: Ledger, steps: Step[]): RedoRefusal | undefined {
  const unsure = leftBehindBy(saga, steps).find(({ certain }) => !certain);
  if (unsure) return { code: 'may-stay', id: unsure.step };
  const standing = saga.steps.filter((other) => mayHaveEffect(other) || !other.live?.settledAt);
  const step = steps.find((each) =>
    standing.some((other) => isSameCall(each, other) && standsInFor(saga, each, other)),
  );
  return step && { code: 'made-again', step };
}

/** A plan's step has a likeness of its own, so the arguments are compared too. */
function isSameCall(one: Step, other: Step): boolean {
  return one.tool === other.tool && (one.live?.likeness === other.live?.likeness || sameJson(one.args, other.args));
}

/** Whether one of two like calls was first made after the undo of the other. If not, the user had wanted both. */
function standsInFor(saga: Ledger, step: Step, other: Step): boolean {
  const [ours, theirs] = [firstOf(saga, step), firstOf(saga, other)];
  return followsUndo(saga, theirs, step) || (numberOf(other) > numberOf(ours) && followsUndo(saga, ours, theirs));
}

function followsUndo({ live }: Ledger, step: Step, undone: Step): boolean {
  if (!wasTakenBack(undone)) return false;
  const undo = live?.undos.find(({ digest }) => digest === undone.live?.undoneBy);
  return numberOf(step) > (undo?.afterCalls ?? numberOf(undone));
}
