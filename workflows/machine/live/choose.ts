// Which steps a request to undo selects.
import { stepNumber } from '../../../contract/ledger/archive.js';
import { formatDuration } from '../../../contract/common/duration.js';
import type { Ledger, Remaining, Step } from '../../../contract/ledger/ledger.js';
import type { Action, UndoChoice, UndoSelector } from '../../../contract/ledger/live.js';
import { isWithin } from '../../../contract/ledger/tree.js';
import { matchScore } from '../../../contract/wording/match.js';
import type { Reason } from '../../../contract/wording/reasons.js';
import { type UndoRefusal, undoRefusalText } from '../../../contract/wording/undos.js';
import { shareResources } from '../step/conflicts.js';
import { idsOf, inOrderOfEffect, mayHaveEffect, numberOf, wasTakenBackByOthers } from '../step/effects.js';
import { type Env, hasChange } from '../step/move.js';
import { EARLIER_STEPS, entryForMany, retiredEffects } from '../step/remaining.js';
import { branchWithId, entryOf, isIn, turnOf } from '../tree/branches.js';
import {
  finalStepOf,
  isDealtWith,
  latestIfWaiting,
  latestTurn,
  mayBeDropped,
  type Reach,
  stepsInReach,
  unfinishedWith,
} from '../tree/select.js';
import { reachesArchive } from './archive.js';
import { answeringStep, isWaitingToRun } from './blocking.js';
import { actionOf, keptEntry, undoObstacle } from './obstacles.js';
import { isOfSession } from './sessions.js';

const MAX_CANDIDATES = 10;

interface Choosing extends Omit<Env, 'random'> {
  saga: Ledger;
  reach: Reach;
  /** The steps in reach. */
  steps: Step[];
  /** The effects of the whole tree, the latest first. */
  effects: Step[];
  /** Why only an operator may undo the step, if so. */
  needsOperator: (step: Step) => Reason | undefined;
}

function refuse(why: UndoRefusal, rest?: Partial<UndoChoice>): UndoChoice {
  return { steps: [], withdrawn: [], kept: [], candidates: [], ...rest, refusal: undoRefusalText(why) };
}

/** Undoes nothing, and offers an action of another session to choose. */
export function offerCandidate(action: Action, askedAt: string, now: number): UndoChoice {
  const age = formatDuration(Math.max(1000, now - Date.parse(askedAt)));
  return refuse({ code: 'other-session', age }, { candidates: [{ ...action, age }] });
}

export function chooseSteps(saga: Ledger, select: UndoSelector, reach: Reach, env: Omit<Env, 'random'>): UndoChoice {
  // Only a client's dry run gets here with older steps still in the archive.
  if (reachesArchive(saga, select, reach)) return refuse({ code: 'archive-unread' });
  // A call outside the request's branch does not wait for it, and so can have come later.
  const isEarlier = (step: Step): boolean => numberOf(step) <= reach.afterCalls || !isIn(step, reach.branch);
  const effects = inOrderOfEffect(saga.steps.filter((step) => mayHaveEffect(step) && isEarlier(step))).reverse();
  const finalStep = finalStepOf(saga);
  const needsOperator = (step: Step): Reason | undefined => {
    const final = reach.asker === 'operator' ? undefined : finalStep(step);
    return final && { code: 'past-final-step', step: final };
  };
  const choosing = { ...env, saga, reach, steps: stepsInReach(saga, reach), effects, needsOperator };

  if (select.all) return wholeOf(choosing, reach.branch);
  if (select.turn !== undefined) return byTurn(choosing, select.turn);
  const id = select.step ?? select.to;
  if (id !== undefined) return byId(choosing, id, select.to !== undefined);
  return select.matching === undefined
    ? latest(choosing, select.session)
    : byWords(choosing, select.matching, select.strict);
}

function retiredIn({ retired }: { retired?: { effects: number } } = {}): Remaining[] {
  return retired?.effects
    ? [entryForMany(EARLIER_STEPS, false, { code: 'retired-unsure', count: retired.effects })]
    : [];
}

/** With no record of the branch, any step that has left the ledger may be its own. */
const retiredOf = (saga: Ledger, branch: string | undefined): Remaining[] =>
  branch === undefined ? retiredEffects(saga) : retiredIn(branchWithId(saga, branch) ?? saga.live);

function wholeOf(choosing: Choosing, branch: string | undefined): UndoChoice {
  return range(
    choosing,
    choosing.steps.filter((step) => isIn(step, branch)),
    retiredOf(choosing.saga, branch),
  );
}

function byTurn(choosing: Choosing, asked: string | true): UndoChoice {
  const { saga, reach, steps } = choosing;
  const id = asked === true ? latestTurn(steps, reach.branch) : asked;
  if (id === undefined) return refuse({ code: 'no-turn' });
  const turn = saga.live?.turns?.find((each) => each.id === id && each.branch === reach.branch);
  if (!turn) return refuse({ code: 'no-such-turn', id });
  return range(
    choosing,
    steps.filter((step) => turnOf(step, reach.branch) === id),
    retiredIn(turn),
  );
}

function byId(choosing: Choosing, id: string, andLater: boolean): UndoChoice {
  const { saga, reach, steps } = choosing;
  const isBranch = isWithin(id, reach.branch) && branchWithId(saga, id) !== undefined;
  if (isBranch && !andLater) return wholeOf(choosing, id);
  const inside = isBranch ? steps.filter((step) => isIn(step, id)) : [];
  const step = inOrderOfEffect(inside.filter(mayHaveEffect))[0] ?? inside[0] ?? answeringStep(steps, id);
  if (!step) {
    const isRetired = stepNumber(id) <= reach.afterCalls && reach.branch === undefined;
    return refuse({ code: isRetired ? 'step-retired' : 'no-such-step', id });
  }
  if (!andLater) return single(choosing, step);
  const upTo = new Set(choosing.effects.slice(0, choosing.effects.indexOf(step) + 1));
  const since = (other: Step): boolean =>
    mayHaveEffect(step) && mayHaveEffect(other) ? upTo.has(other) : numberOf(other) >= numberOf(step);
  // Steps that have left the ledger are not undone, and some of them may come after `step`.
  const last = retiredOf(saga, reach.branch).length > 0 ? (saga.live?.retired?.lastStep ?? 0) : 0;
  const kept = last > numberOf(step) ? [entryForMany(EARLIER_STEPS, false, { code: 'retired-in-range', last })] : [];
  return range(choosing, steps.filter(since), kept);
}

function byWords(choosing: Choosing, matching: string, strict: true | undefined): UndoChoice {
  const { saga, reach, steps, effects } = choosing;
  const open = [...steps.filter(isWaitingToRun), ...effects.filter((step) => isIn(step, reach.branch))];
  const scored = open.map((step) => ({ step, score: matchScore(matching, step, strict) }));
  const exact = scored.filter(({ score }) => score === 1);
  if (exact[0] && exact.length === 1) return single(choosing, exact[0].step);

  // A step's own words come first: "the email" must not undo the whole of "charge and email".
  const titled = (exact.length > 0 ? [] : (saga.live?.branches ?? [])).filter(({ id, kind, title }) => {
    const step = id !== reach.branch && isWithin(id, reach.branch) && open.find((each) => isIn(each, id));
    return (
      step &&
      step.call &&
      matchScore(matching, { ...step, tool: kind, args: {}, call: { ...step.call, summary: title } }, strict) === 1
    );
  });
  if (titled[0] && titled.length === 1) return wholeOf(choosing, titled[0].id);
  // A description that matches only in part is never acted on: "delete Apollo" must not undo "delete Zeus".
  const near = exact.length > 0 ? exact : scored.filter(({ score }) => score > 0).sort((a, b) => b.score - a.score);
  const candidates = near.slice(0, MAX_CANDIDATES).map(({ step }) => actionOf(step));
  return refuse({ code: 'no-single-match', count: exact.length, matching }, { candidates });
}

function latest(choosing: Choosing, session: string | undefined): UndoChoice {
  const { saga, reach, steps, now } = choosing;
  const effects = choosing.effects.filter((step) => isIn(step, reach.branch));
  const step = latestIfWaiting(saga, steps) ?? effects.find((each) => !isDealtWith(each)) ?? effects[0];
  if (!step) {
    const [entry] = retiredOf(saga, reach.branch);
    return entry ? refuse({ code: 'all-retired', entry }, { kept: [entry] }) : refuse({ code: 'nothing' });
  }
  const entry = branchWithId(saga, entryOf(step, reach.branch ?? saga.id));
  const choice = entry ? wholeOf(choosing, entry.id) : single(choosing, step);
  if (choice.refusal || session === undefined || !step.live || isOfSession(step.live.sender, session)) return choice;
  return offerCandidate(
    entry ? { step: entry.id, tool: entry.kind, summary: entry.title } : actionOf(step),
    step.live.askedAt,
    now,
  );
}

/** Why the step must stay: one of these later effects, which stay too, is on the same resources. */
export function changedLater({ reach }: { reach: Reach }, step: Step, later: Step[]): Reason | undefined {
  const other = later.findLast((each) => shareResources(step, each) && !wasTakenBackByOthers(each));
  return other && (isIn(other, reach.branch) ? { code: 'changed-later', step: other } : { code: 'changed-outside' });
}

function single(choosing: Choosing, step: Step): UndoChoice {
  const { saga, reach, effects, now, needsOperator } = choosing;
  if (unfinishedWith(saga, [step], reach.branch).length > 0) return range(choosing, [step], []);
  if (isWaitingToRun(step)) return { steps: [], withdrawn: [step.id], kept: [], candidates: [] };
  if (!mayHaveEffect(step)) return refuse({ code: 'no-effect', step });
  const reason =
    undoObstacle(step, now) ??
    needsOperator(step) ??
    changedLater(choosing, step, effects.slice(0, effects.indexOf(step)));
  if (!reason) return { steps: [step.id], withdrawn: [], kept: [], candidates: [] };
  const entry = keptEntry(step, reason);
  return refuse({ code: 'kept', step, certain: entry.certain, reason: entry.reason }, { kept: [entry] });
}

function range(choosing: Choosing, given: Step[], kept: Remaining[]): UndoChoice {
  const { saga, reach, now, needsOperator } = choosing;
  const unfinished = unfinishedWith(saga, given, reach.branch);
  const selected = new Set([...given, ...choosing.steps.filter((step) => unfinished.some(({ id }) => isIn(step, id)))]);
  const effects = choosing.effects.filter((step) => selected.has(step));
  const waiting = choosing.steps.filter((step) => selected.has(step) && mayBeDropped(saga, step));
  if (effects.length + waiting.length + kept.length === 0) return refuse({ code: 'nothing' });

  const [steps, others]: [string[], Step[]] = [[], []];
  const unsettled = effects.filter((step) => step.state === 'submitted' && undoObstacle(step, now));
  let ended: Reason | undefined;
  for (const step of choosing.effects) {
    if (!selected.has(step)) {
      others.push(step);
      continue;
    }
    const mayLand = unsettled.find((other) => shareResources(step, other));
    const own =
      undoObstacle(step, now) ?? needsOperator(step) ?? (mayLand && { code: 'near-unsettled', id: mayLand.id });
    const reason = own ?? ended ?? changedLater(choosing, step, others);
    // As at a conflict, the undo goes no further: the earlier steps may be what this one rests on.
    if (reason && !own) ended = { code: 'undo-ended' };
    // It may yet be undone, so what it has written over must stay until then. Older histories went on past it.
    const isUndoneLater =
      !undoObstacle(step, now) && (needsOperator(step) ?? (mayLand && hasChange(saga, choosing, 'under-unsettled')));
    if (isUndoneLater) others.push(step);
    if (reason) kept.push(keptEntry(step, reason));
    else steps.push(step.id);
  }
  const named = new Set(idsOf(given));
  const unnamed = steps.filter((id) => !named.has(id));
  return { steps, withdrawn: idsOf(waiting), kept, candidates: [], ...(unnamed.length > 0 && { unnamed }) };
}
