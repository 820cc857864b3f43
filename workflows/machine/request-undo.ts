// The `undo` command: it starts an unwind, extends one, or forces the undo that a saga is stuck on.
import { mayBeArchived } from '../../contract/ledger/archive.js';
import { hasEnded, type Ledger, type Stop, type Stuck } from '../../contract/ledger/ledger.js';
import { isBySubAgent } from '../../contract/ledger/origin.js';
import type { Command } from '../../contract/protocol/messages.js';
import { reasonText } from '../../contract/wording/reasons.js';
import type { Refusal } from '../../contract/wording/refusals.js';
import { stuckAt } from './repair.js';
import { newRound } from './step/attempts.js';
import { editStep } from './step/draft.js';
import { idsOf, mayHaveEffect, pointOfNoReturn, positionOf, stepsFrom } from './step/effects.js';
import { gateOf } from './step/gate.js';
import { type Env, hasChange } from './step/move.js';
import { clearStuck } from './step/status.js';
import { forceUndo, reopen } from './step/undo-again.js';
import { stepsIn, turnOf } from './tree/branches.js';
import { stopInPlace } from './tree/stop-in-place.js';
import { chooseFor, parkedBranch } from './tree/waiting.js';

export function requestUndo(
  saga: Ledger,
  command: Extract<Command, { action: 'undo' }>,
  env: Env,
): Refusal | undefined {
  const { to, force, by, reason, branch, turn, agent } = command;
  const isPartial = (branch ?? turn ?? agent) !== undefined;
  const { stop, live } = saga;
  const [ids, ended] = [idsOf(saga.steps), hasEnded(saga.status)];
  if (saga.faults.length > 0) return { code: 'plan-invalid' };
  if (to !== undefined && !ids.includes(to) && !mayBeArchived(live?.archive, to))
    return { code: 'no-such-step', to, ids };
  if (isPartial && !live) return { code: 'not-live' };
  if (branch !== undefined && !live?.branches) return { code: 'no-such-branch', id: branch };
  if (agent !== undefined && to === undefined && !stop) return stopInPlace(saga, command);
  const stuck = command.step === undefined ? stuckIn(saga, command) : stuckAt(saga, command.step);
  if (stuck && 'code' in stuck) return stuck;

  // On a saga that is stuck on one undo, force covers that undo alone: the person has seen no other conflict.
  if (stuck?.on === 'undo' && stuck.step !== undefined) {
    if (!force || !stuck.repairs.some((each) => each.force)) return { code: 'unwind-stuck', stuck };
    const step = editStep(saga, stuck.step);
    forceUndo(step);
    // The person has seen a later reading than the saga's own. A blob is read by its hash alone.
    if (command.seen !== undefined && step.undo) step.undo.forcedOver = { $blob: command.seen, bytes: 0 };
    clearStuck(saga, stuck.step);
    return undefined;
  }
  if (stuck && command.seen !== undefined) return { code: 'repair-not-offered', stuck };
  // The root's unwind cannot be narrowed to one branch.
  if (isPartial && stop) return { code: 'only-root', root: saga.id };
  const parked = (to ?? turn) === undefined ? parkedBranch(saga, stuck) : undefined;
  if (parked) return void chooseFor(saga, parked, 'undo');
  if (force && (stop ? !ended && !stuck && !stop.force : isUndoingLive(saga))) return { code: 'force-too-early' };
  // A live saga stays open, and treats the command as a request from its agent.
  if (live && !stop && (!ended || isPartial)) {
    // One that has closed runs for as long as the undo of its branch takes.
    if (ended) Object.assign(saga, { status: 'running', endedAt: undefined });
    const request = { digest: `operator-${saga.revision}-${saga.decisions.length}`, afterCalls: live.calls };
    const inTree =
      (live.branches ?? isPartial) && ({ branch, agent: subAgentIn(saga, command), asker: 'operator' } as const);
    live.undos.push({
      ...request,
      ...inTree,
      select: turn !== undefined ? { turn } : to === undefined ? { all: true } : { to },
      force: force || undefined,
    });
    return undefined;
  }

  // Of two requests at once, the one that goes further back wins.
  const restarts = ended || stuck?.cause === 'reset';
  const earlier = restarts ? undefined : unwindUnderWay(saga);
  const asked = reasonText({ code: 'undo-asked', by, reason });
  saga.stop = {
    ...(stop && !ended ? stop : { cause: 'undo', reason: asked, recovering: stop?.recovering }),
    choice: 'undo',
  };
  if (saga.format === 1 && live && to !== undefined && hasChange(saga, env, 'to-by-effect')) saga.stop.byEffect = true;
  const furthest = earlier && compareReach(saga, earlier.to, to) > 0 ? earlier.to : to;
  // Force goes no further back than the request that it came with.
  const forced = [command, earlier].some((request) => request?.force && compareReach(saga, request.to, furthest) === 0);
  Object.assign(saga.stop, { to: furthest, force: forced || undefined });
  if (restarts) {
    const range = idsOf(stepsFrom(saga, to));
    for (const id of range) reopen(editStep(saga, id), force === true);
    // The unwind first settles every open call, and an answer may have come since the last read.
    for (const { id, state, inDoubt } of saga.steps)
      if (state === 'submitted' && !inDoubt && !range.includes(id) && hasChange(saga, env, 'read-before-range'))
        newRound(editStep(saga, id));
    if (live?.archive) live.archive.reopen = true;
  }
  delete live?.archive?.unwind;
  saga.status = 'unwinding';
  delete saga.stuck;
  delete saga.endedAt;
  return undefined;
}

/** Above 0 if an undo back to `one` goes further than an undo back to `other`. */
function compareReach(saga: Ledger, one: string | undefined, other: string | undefined): number {
  const effects = (id: string | undefined): number => stepsFrom(saga, id).filter(mayHaveEffect).length;
  return effects(one) - effects(other) || positionOf(saga, other) - positionOf(saga, one);
}

/** The root's agent has the whole tree. */
const subAgentIn = (saga: Ledger, { agent }: { agent?: string }): string | undefined =>
  agent === saga.agent ? undefined : agent;

/** What an undo that names no step finds stuck. A conflict that a user's undo has left is in its way only if it is forced. */
function stuckIn(saga: Ledger, command: Extract<Command, { action: 'undo' }>): Stuck | undefined {
  const [{ branch, turn, force }, agent] = [command, subAgentIn(saga, command)];
  if (!saga.live || saga.stop) return saga.stuck;
  const steps = stepsIn(saga, branch).filter(
    (step) => isBySubAgent(step, agent) && (turn === undefined || turnOf(step, branch) === turn),
  );
  return steps.find(({ live }) => live?.stuck && (force === true || !live.setAside))?.live?.stuck;
}

/** A live call that went wrong is undone with no request. */
function isUndoingLive({ live, steps }: Ledger): boolean {
  if (!live) return false;
  return live.undos.some(({ done }) => !done) || steps.some((step) => step.undo && !step.live?.settledAt);
}

/** How far back the saga is already set to go. Past the point of no return, that is only a step that went wrong. */
function unwindUnderWay(saga: Ledger): Pick<Stop, 'to' | 'force'> | undefined {
  const { stop } = saga;
  if (!stop || stop.choice === 'keep') return undefined;
  if (stop.choice === 'undo' || !pointOfNoReturn(saga)) return stop;
  const begun = saga.steps.find((step) => step.state === 'undoing' || gateOf(saga, step)?.kind === 'undo');
  return begun && { to: begun.id };
}
