// Which steps a request to undo means.
import type { Ledger, Remaining, Step } from '../../../contract/ledger.js';
import type { Action, UndoChoice, UndoSelector } from '../../../contract/live.js';
import { excerpt } from '../../../contract/text.js';
import {
  awaitsUndo,
  inOrderOfEffect,
  isUndoable,
  retiredEffects,
  stands,
  surelyStands,
  wasTakenBackByOthers,
} from '../step/effects.js';
import { stepsOf } from '../step/move.js';
import { reachesArchive } from './archive.js';
import { isUnmade } from './calls.js';
import { fit } from './matching.js';
import { withinSession } from './sessions.js';
import { doing } from './speech.js';
import { numberOf, shareResources } from './turns.js';

const MAX_CANDIDATES = 10;
const NOTHING: UndoChoice = { steps: [], withdrawn: [], kept: [], candidates: [] };

export function actionOf({ id, tool, call, undoableUntil }: Step): Action {
  return { step: id, tool, summary: call?.summary ?? tool, undoableUntil };
}

/** Why a step whose effect stands cannot be undone, if so. */
export function whyKept(step: Step, now: number): string | undefined {
  const { correction } = step.terms;
  if (!isUndoable(step)) return `it cannot be taken back${correction ? `, though ${correction} can correct it` : ''}`;
  if (step.state === 'kept' && !wasTakenBackByOthers(step)) return step.reason;
  if (step.state === 'submitted') return 'it is not yet known whether it happened';
  const late = awaitsUndo(step) && (!step.undo || step.state === 'kept') && now > Date.parse(step.undoableUntil ?? '');
  return late ? 'the time to undo it has passed' : undefined;
}

export function keptEntry(step: Step, reason: string): Remaining {
  const certain = surelyStands(step) && !step.accepted;
  return { step: step.id, tool: step.tool, certain, reason, correction: step.terms.correction };
}

export function choose(saga: Ledger, select: UndoSelector, afterCalls: number, now: number): UndoChoice {
  const steps = stepsOf(saga).filter((step) => numberOf(step) <= afterCalls);
  const effects = inOrderOfEffect(steps.filter(stands)).reverse();
  const refuse = (refusal: string, rest?: Partial<UndoChoice>): UndoChoice => ({ ...NOTHING, ...rest, refusal });
  // Only a client's dry run gets here with older steps still in the archive.
  if (reachesArchive(saga.live?.archive, steps, select))
    return refuse('it takes older steps to tell, and this client cannot read them from the blob store');

  if (select.all) return range(effects, steps.filter(isUnmade), retiredEffects(saga), now);
  const id = select.step ?? select.to;
  if (id !== undefined) {
    const asked = steps.find((step) => step.id === id);
    const step = steps.find((each) => each.id === asked?.live?.joined) ?? asked;
    if (!step) {
      const old = /^step-[1-9]\d*$/.test(id) && Number(id.slice(5)) <= afterCalls;
      return refuse(
        old
          ? `${id} has left the ledger, and has nothing that can still be undone`
          : `there is no step ${excerpt(id, 60)}`,
      );
    }
    if (select.to === undefined) return single(step, effects, now);
    const upTo = new Set(effects.slice(0, effects.indexOf(step) + 1));
    const since = (other: Step): boolean =>
      stands(step) && stands(other) ? upTo.has(other) : numberOf(other) >= numberOf(step);
    return range(effects.filter(since), steps.filter(isUnmade).filter(since), retiredSince(saga, step), now);
  }
  if (select.matching !== undefined) {
    const { matching } = select;
    const scored = [...steps.filter(isUnmade), ...effects].map((step) => ({
      step,
      score: fit(matching, step, select.strict),
    }));
    const exact = scored.filter(({ score }) => score === 1);
    if (exact[0] && exact.length === 1) return single(exact[0].step, effects, now);
    // A description that fits only in part is never acted on: "delete Apollo" must not undo "delete Zeus".
    const near = exact.length > 0 ? exact : scored.filter(({ score }) => score > 0).sort((a, b) => b.score - a.score);
    const candidates = near.slice(0, MAX_CANDIDATES).map(({ step }) => actionOf(step));
    const words = excerpt(matching, 80);
    return refuse(exact.length > 0 ? `${exact.length} actions match ${words}` : `no action matches ${words}`, {
      candidates,
    });
  }
  // Said of a call that still waits, "undo that" means that call, and not the effect before it.
  const last = steps.findLast((step) => stands(step) || (isUnmade(step) && step.call?.reversibility !== 'read'));
  if (last && isUnmade(last)) return withinSession(saga, select, single(last, effects, now), now);
  // What others have taken back has had its undo, and must not block the way to earlier steps.
  const latest = effects.find((step) => !wasTakenBackByOthers(step)) ?? effects[0];
  if (latest) return withinSession(saga, select, single(latest, effects, now), now);
  const [old] = retiredEffects(saga);
  return old ? refuse(old.reason, { kept: [old] }) : refuse('there is nothing to undo');
}

/** Steps that have left the ledger are not undone, and some of them may lie after `step`. */
function retiredSince({ live }: Ledger, step: Step): Remaining[] {
  const last = live?.retired?.lastStep ?? 0;
  const reason = `step-${last}, and maybe others, left the ledger and cannot be undone`;
  return last > numberOf(step) ? [{ step: 'earlier steps', tool: '', certain: false, reason }] : [];
}

function single(step: Step, effects: Step[], now: number): UndoChoice {
  if (isUnmade(step)) return { ...NOTHING, withdrawn: [step.id] };
  const subject = `the step to ${doing(step)}`;
  if (!stands(step))
    return { ...NOTHING, refusal: `${subject} ${step.state === 'undone' ? 'was already undone' : 'changed nothing'}` };
  const later = effects
    .slice(0, effects.indexOf(step))
    .findLast((other) => shareResources(step, other) && !wasTakenBackByOthers(other));
  const reason = whyKept(step, now) ?? (later && `a later step (to ${doing(later)}) changed the same thing`);
  if (!reason) return { ...NOTHING, steps: [step.id] };
  const stays = surelyStands(step) ? 'stays' : 'may stay';
  return { ...NOTHING, kept: [keptEntry(step, reason)], refusal: `${subject} ${stays}, as ${reason}` };
}

/** `effects` are the latest first. */
function range(effects: Step[], unmade: Step[], kept: Remaining[], now: number): UndoChoice {
  const steps: string[] = [];
  const unsettled = effects.filter(({ state }) => state === 'submitted');
  for (const step of effects) {
    const mayLand = unsettled.find((other) => shareResources(step, other));
    const reason = whyKept(step, now) ?? (mayLand && `${mayLand.id}, whose outcome is unknown, touches the same thing`);
    if (reason) kept.push(keptEntry(step, reason));
    else steps.push(step.id);
  }
  const empty = steps.length + unmade.length + kept.length === 0;
  return {
    steps,
    withdrawn: unmade.map(({ id }) => id),
    kept,
    candidates: [],
    refusal: empty ? 'there is nothing to undo' : undefined,
  };
}
