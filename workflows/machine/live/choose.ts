// Which steps a request to undo selects.
import { stepNumber } from '../../../contract/ledger/archive.js';
import { formatDuration } from '../../../contract/common/duration.js';
import type { Ledger, Remaining, Step } from '../../../contract/ledger/ledger.js';
import type { Action, UndoChoice, UndoSelector } from '../../../contract/ledger/live.js';
import { matchScore } from '../../../contract/wording/match.js';
import { type Reason, reasonText } from '../../../contract/wording/reasons.js';
import { type UndoRefusal, undoRefusalText } from '../../../contract/wording/undos.js';
import { shareResources } from '../step/conflicts.js';
import {
  awaitsUndo,
  idsOf,
  inOrderOfEffect,
  isRead,
  isUndoable,
  mayHaveEffect,
  numberOf,
  surelyHasEffect,
  wasTakenBackByOthers,
} from '../step/effects.js';
import { EARLIER_STEPS, entryForMany, retiredEffects } from '../step/remaining.js';
import { reachesArchive } from './archive.js';
import { answeringStep, isWaitingToRun } from './blocking.js';
import { isOfSession } from './sessions.js';

const MAX_CANDIDATES = 10;

export function actionOf({ id, tool, call, undoableUntil }: Step): Action {
  return { step: id, tool, summary: call?.summary ?? tool, undoableUntil };
}

/** Why a step with an effect cannot be undone, if so. */
export function undoObstacle(step: Step, now: number): Reason | undefined {
  if (!isUndoable(step)) return { code: 'irreversible', step };
  if (step.state === 'kept' && !wasTakenBackByOthers(step)) return { code: 'quoted', text: step.reason };
  if (step.state === 'submitted') return { code: 'unsettled' };
  const late = awaitsUndo(step) && (!step.undo || step.state === 'kept') && now > Date.parse(step.undoableUntil ?? '');
  return late ? { code: 'late' } : undefined;
}

export function whyKept(step: Step, now: number): string | undefined {
  const obstacle = undoObstacle(step, now);
  return obstacle && reasonText(obstacle);
}

export function keptEntry(step: Step, reason: Reason): Remaining {
  const certain = surelyHasEffect(step) && !step.accepted;
  return { step: step.id, tool: step.tool, certain, reason: reasonText(reason), correction: step.terms.correction };
}

function refuse(why: UndoRefusal, rest?: Partial<UndoChoice>): UndoChoice {
  return { steps: [], withdrawn: [], kept: [], candidates: [], ...rest, refusal: undoRefusalText(why) };
}

/** Undoes nothing, and offers an action of another session to choose. */
export function offerCandidate(action: Action, askedAt: string, now: number): UndoChoice {
  const age = formatDuration(Math.max(1000, now - Date.parse(askedAt)));
  return refuse({ code: 'other-session', age }, { candidates: [{ ...action, age }] });
}

export function chooseSteps(saga: Ledger, select: UndoSelector, afterCalls: number, now: number): UndoChoice {
  const steps = saga.steps.filter((step) => numberOf(step) <= afterCalls);
  const effects = inOrderOfEffect(steps.filter(mayHaveEffect)).reverse();
  const waiting = steps.filter(isWaitingToRun);
  // Only a client's dry run gets here with older steps still in the archive.
  if (reachesArchive(saga.live?.archive, steps, select)) return refuse({ code: 'archive-unread' });
  if (select.all) return range(effects, waiting, retiredEffects(saga), now);

  const id = select.step ?? select.to;
  if (id !== undefined) {
    const step = answeringStep(steps, id);
    if (!step) return refuse({ code: stepNumber(id) <= afterCalls ? 'step-retired' : 'no-such-step', id });
    if (select.to === undefined) return single(step, effects, now);
    const upTo = new Set(effects.slice(0, effects.indexOf(step) + 1));
    const since = (other: Step): boolean =>
      mayHaveEffect(step) && mayHaveEffect(other) ? upTo.has(other) : numberOf(other) >= numberOf(step);
    // Steps that have left the ledger are not undone, and some of them may come after `step`.
    const last = saga.live?.retired?.lastStep ?? 0;
    const kept = last > numberOf(step) ? [entryForMany(EARLIER_STEPS, false, { code: 'retired-in-range', last })] : [];
    return range(effects.filter(since), waiting.filter(since), kept, now);
  }

  const { matching, strict, session } = select;
  if (matching !== undefined) {
    const scored = [...waiting, ...effects].map((step) => ({ step, score: matchScore(matching, step, strict) }));
    const exact = scored.filter(({ score }) => score === 1);
    if (exact[0] && exact.length === 1) return single(exact[0].step, effects, now);
    // A description that matches only in part is never acted on: "delete Apollo" must not undo "delete Zeus".
    const near = exact.length > 0 ? exact : scored.filter(({ score }) => score > 0).sort((a, b) => b.score - a.score);
    const candidates = near.slice(0, MAX_CANDIDATES).map(({ step }) => actionOf(step));
    return refuse({ code: 'no-single-match', count: exact.length, matching }, { candidates });
  }

  // If the latest call still waits, "undo that" means that call, and not the effect before it.
  const last = steps.findLast((step) => mayHaveEffect(step) || (isWaitingToRun(step) && !isRead(step)));
  // A step that others have taken back has had its undo, and must not hide earlier steps.
  const latest =
    last && isWaitingToRun(last) ? last : (effects.find((step) => !wasTakenBackByOthers(step)) ?? effects[0]);
  if (!latest) {
    const [entry] = retiredEffects(saga);
    return entry ? refuse({ code: 'all-retired', entry }, { kept: [entry] }) : refuse({ code: 'nothing' });
  }
  const choice = single(latest, effects, now);
  if (choice.refusal || session === undefined || !latest.live || isOfSession(latest.live.sender, session))
    return choice;
  return offerCandidate(actionOf(latest), latest.live.askedAt, now);
}

function single(step: Step, effects: Step[], now: number): UndoChoice {
  if (isWaitingToRun(step)) return { steps: [], withdrawn: [step.id], kept: [], candidates: [] };
  if (!mayHaveEffect(step)) return refuse({ code: 'no-effect', step });
  const later = effects
    .slice(0, effects.indexOf(step))
    .findLast((other) => shareResources(step, other) && !wasTakenBackByOthers(other));
  const reason = undoObstacle(step, now) ?? (later && { code: 'changed-later', step: later });
  if (!reason) return { steps: [step.id], withdrawn: [], kept: [], candidates: [] };
  const entry = keptEntry(step, reason);
  return refuse({ code: 'kept', step, certain: entry.certain, reason: entry.reason }, { kept: [entry] });
}

/** `effects` are the latest first. */
function range(effects: Step[], waiting: Step[], kept: Remaining[], now: number): UndoChoice {
  if (effects.length + waiting.length + kept.length === 0) return refuse({ code: 'nothing' });
  const steps: string[] = [];
  const unsettled = effects.filter(({ state }) => state === 'submitted');
  for (const step of effects) {
    const mayLand = unsettled.find((other) => shareResources(step, other));
    const reason = undoObstacle(step, now) ?? (mayLand && { code: 'near-unsettled', id: mayLand.id });
    if (reason) kept.push(keptEntry(step, reason));
    else steps.push(step.id);
  }
  return { steps, withdrawn: idsOf(waiting), kept, candidates: [] };
}
