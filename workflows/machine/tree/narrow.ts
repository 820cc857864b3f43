// The ledger of one branch. It is worked out from the root's whenever it is read, so the two cannot disagree.
import {
  hasEnded,
  type Ledger,
  type Remaining,
  type Status,
  type Step,
  type Stuck,
} from '../../../contract/ledger/ledger.js';
import type { Live } from '../../../contract/ledger/live.js';
import { type Branch, isWithin } from '../../../contract/ledger/tree.js';
import { reasonText } from '../../../contract/wording/reasons.js';
import { seenFrom } from '../../../contract/ledger/gate-context.js';
import { idsOf, isOutstanding, isUndoable, wasTakenBackByOthers, wentWrong } from '../step/effects.js';
import { isUnsettled } from '../step/pause.js';
import { liveRemaining, notUndone, remainingEffects } from '../step/remaining.js';
import { branchWithId, isClosing, isUnfinished, stepsIn, stopAround, turnOf } from './branches.js';
import { undosOf } from './waiting.js';

/** The branch's part of the ledger, with a status that is true of that part. Nothing if the ledger has no such branch. */
export function narrow(whole: Ledger, id: string): Ledger | undefined {
  const branch = branchWithId(whole, id);
  if (!branch || !whole.live) return undefined;
  const part = partOf(whole, whole.live, branch);
  const status = statusOf(whole, part, branch);
  const listsAll = part.stuck !== undefined || status === 'partly-undone' || status === 'abandoned';
  const [gate] = part.gates;
  return {
    ...part,
    status,
    reason:
      status === 'invalid'
        ? reasonText({ code: 'invalid', count: part.faults.length })
        : (part.stop?.reason ?? part.stuck?.discrepancy ?? (gate && reasonText({ code: 'at-gate', gate }))),
    remaining: remainingIn(whole, part, listsAll ? allRemaining : liveRemaining),
    endedAt: hasEnded(status) ? (branch.endedAt ?? whole.endedAt ?? whole.live.lastActiveAt) : undefined,
  };
}

const allRemaining = (saga: Ledger): Remaining[] => remainingEffects(saga, notUndone);

/** The undo of a later step outside the branch can put back an effect of the branch, so `list` sees those steps too. */
function remainingIn(whole: Ledger, part: Ledger, list: (saga: Ledger) => Remaining[]): Remaining[] {
  if (!part.steps.some(({ state }) => state === 'undone')) return list(part);
  const own = new Set(idsOf(part.steps));
  const steps = whole.steps.filter(({ id, undo }) => own.has(id) || undo);
  return list({ ...part, steps }).filter(({ step, tool }) => own.has(step) || !tool);
}

const hasMoreToUnwind = (branch: Branch, steps: Step[]): boolean =>
  isUnfinished(branch) || steps.some((step) => isOutstanding(step) || !step.live?.settledAt);

function partOf(whole: Ledger, live: Live, branch: Branch): Ledger {
  const { id, actor, archived, retired } = branch;
  const inOwnTurn = (step: Step): Step => ({ ...step, live: step.live && { ...step.live, turn: turnOf(step, id) } });
  const steps = stepsIn(whole, id).map((step) => (branch.kind === 'child' ? inOwnTurn(step) : step));
  const ids = new Set<string | undefined>(idsOf(steps));
  const inside = <Part extends { branch?: string }>(parts: Part[] = []): Part[] =>
    parts.filter((part) => isWithin(part.branch, id));
  const cancel = branch.closed && branch.cancelled && ({ cause: 'cancelled', reason: branch.cancelled } as const);
  const ownStop = branch.stop ?? (cancel || undefined) ?? (isUnfinished(branch) ? stopAround(whole, id) : undefined);
  // The root's unwind may stop short of a branch that had completed.
  const isReached =
    !branch.endedAt || steps.some(({ undo }) => undo) || (!hasEnded(whole.status) && steps.some(isOutstanding));
  const stop = ownStop ?? (isReached ? whole.stop : undefined);
  function ofRoot(stuck: Stuck | undefined): Stuck | undefined {
    if (!stuck || !whole.stop) return undefined;
    const owed = stuck.owed.filter((step) => ids.has(step));
    // After a reset, nothing moves in any branch until a person has decided for the whole conversation.
    if (stuck.cause === 'reset' ? isReached : ids.has(stuck.step)) return { ...stuck, owed };
    if (!isReached || !hasMoreToUnwind(branch, steps)) return undefined;
    // The branch may not read the step outside it, nor repair it.
    const discrepancy = reasonText({ code: 'root-stuck', id: whole.id });
    return { cause: stuck.cause, discrepancy, since: stuck.since, owed, repairs: [] };
  }
  return {
    ...whole,
    id,
    goal: branch.title,
    ...(actor && {
      agent: actor.agent,
      context: actor.context ? { ...whole.context, ...actor.context } : whole.context,
    }),
    startedAt: branch.startedAt,
    steps,
    stop,
    stuck: steps.find((step) => step.live?.stuck)?.live?.stuck ?? ofRoot(whole.stuck),
    gates: whole.gates.filter(({ step }) => ids.has(step)).map((gate) => seenFrom(id, gate)),
    faults: branch.faults ?? [],
    decisions: whole.decisions.filter((each) => ids.has(each.step) || isWithin(each.branch, id)),
    ignored: [],
    live: {
      ...live,
      branch,
      calls: steps.length + (archived ?? 0) + (retired?.effects ?? 0),
      closing: isClosing(whole, id) ? (live.closing ?? 'asked') : undefined,
      branches: live.branches?.filter(({ parent }) => isWithin(parent, id)),
      agents: undefined,
      turns: inside(live.turns),
      redos: inside(live.redos),
      notes: inside(live.notes),
      undos: inside(live.undos),
      archive:
        live.archive && archived
          ? {
              ...live.archive,
              children: undefined,
              steps: archived,
              undoable: Math.min(archived, live.archive.undoable),
            }
          : undefined,
      retired: retired && { effects: retired.effects, digests: [] },
    },
  };
}

function statusOf(whole: Ledger, part: Ledger, branch: Branch): Status {
  const { steps, stop, live } = part;
  if (branch.faults) return 'invalid';
  if (part.stuck) return 'stuck';
  if (part.gates.length > 0) return 'awaiting-approval';
  if (whole.status === 'abandoned' && steps.some((step) => isOutstanding(step) && isUndoable(step))) return 'abandoned';

  // A stopped root that is stuck, while this branch is not, has nothing left to do in it.
  if (!hasEnded(whole.status) && !(whole.stop && whole.stuck && stop)) {
    const isChild = branch.kind === 'child';
    const isUndoing = undosOf(whole, branch).length > 0;
    const hasWork = isUndoing || steps.some((step) => !step.live?.settledAt) || live?.branches?.some(isUnfinished);
    const isOver = isChild ? live?.closing && !hasWork : branch.endedAt && !isUndoing;
    if (whole.stop ? stop : !isOver && (stop ?? (isUndoing && !isChild))) return 'unwinding';
    if (!isOver) return whole.paused && !steps.some(isUnsettled) ? 'paused' : 'running';
  }
  const wasUndone = (step: Step): boolean =>
    (step.state === 'undone' && !wentWrong(step)) || wasTakenBackByOthers(step);
  // A correction can show, after a plan has completed, that one of its steps never happened.
  const hasGap = branch.kind === 'plan' && steps.some(({ state }) => state === 'failed');
  if (!stop && !hasGap && !branch.retired?.someUndone && !steps.some(wasUndone)) return 'completed';
  if (remainingIn(whole, part, allRemaining).length === 0) return 'undone';
  // A child's calls are each meant to stay, whatever became of the others.
  return branch.kind === 'child' && !stop ? 'completed' : 'partly-undone';
}
