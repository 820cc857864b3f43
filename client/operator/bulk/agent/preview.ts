import { blockingStep } from '../../../../workflows/machine/index.js';
import type { Link } from '../../../link.js';
import {
  callsToDrop,
  deferredObstacle,
  droppable,
  type Effect,
  predictedObstacle,
  isOwed,
  keyOf,
  mustStop,
  type Obstacle,
  putBackObstacle,
} from './effects.js';
import { heldBehind, Order } from './order.js';
import { describe, report, stillWaits } from './report.js';
import { findAgentSagas } from './find.js';
import { afterStops, branchesToStop } from './tree.js';
import type { AgentScope, AgentUndoReport, UndoneEffect } from './types.js';
import { resolveWindow } from './window.js';

const ONLY_ACCEPTED: Obstacle = {
  why: 'residue',
  reason: 'its undo would be sent, but the provider has only accepted the call, and may carry it out afterwards',
};

/** Walks the same order as the undo itself, and takes each undo to succeed unless the ledger shows that it cannot. */
export async function previewUndoAgent(link: Link, scope: AgentScope): Promise<AgentUndoReport> {
  const window = resolveWindow(scope, link.backend.now());
  const found = await findAgentSagas(link, window);
  const now = link.backend.now();
  const order = new Order(found.ledgers, window, now);
  const taken = new Map<string, UndoneEffect>();
  for (let turn; (turn = order.next()).length > 0;) {
    let first: Effect | undefined;
    for (const effect of turn) {
      const obstacle = first
        ? heldBehind(first)
        : (deferredObstacle(effect, true) ?? predictedObstacle(effect, now) ?? putBackObstacle(effect));
      if (obstacle) order.leave(effect, obstacle);
      else if (effect.step.accepted) order.left.set(keyOf(effect), ONLY_ACCEPTED);
      else taken.set(keyOf(effect), describe(effect));
      if (obstacle && obstacle.why !== 'put-back') first ??= effect;
    }
  }
  const stopped: AgentUndoReport['stopped'] = [];
  const gaps = [...found.gaps];
  const stays = (effect: Effect): boolean => isOwed(effect, now) && !taken.has(keyOf(effect));
  for (const saga of found.ledgers) {
    if (mustStop(saga, window)) stopped.push({ id: saga.id });
    stopped.push(...branchesToStop(saga, window).map(({ id }) => ({ id })));
    const rest = afterStops(saga, window);
    const dropped = droppable(rest, window, stays);
    for (const step of callsToDrop(rest, window)) {
      // An undo lets a call that is on its way finish first.
      if (
        dropped.includes(step) &&
        saga.steps.some((each) => each.id === step && blockingStep(saga.whole ?? saga, each))
      )
        stopped.push({ id: saga.id, step });
      else gaps.push(stillWaits(saga, step));
    }
  }
  const otherwise = 'it would not be reached';
  const undone = [...taken.values()];
  return report(link, { ...found, gaps, window, dryRun: true, undone, stopped, left: order.left, otherwise });
}
