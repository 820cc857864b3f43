import type { Link } from '../../link.js';
import { callsToDrop, type Effect, foreseen, mustStop } from './effects.js';
import { heldBy, Order } from './order.js';
import { describe, report } from './report.js';
import { survey } from './survey.js';
import type { AgentScope, AgentUndoReport, UndoneEffect } from './types.js';
import { fixWindow } from './window.js';

/** Walks the same order as the undo itself, and takes each undo to succeed unless the ledger shows that it cannot. */
export async function previewUndoAgent(link: Link, scope: AgentScope): Promise<AgentUndoReport> {
  const window = fixWindow(scope);
  const found = await survey(link, window);
  const now = Date.now();
  const order = new Order(found.ledgers, window, now);
  const undone: UndoneEffect[] = [];
  for (let turn; (turn = order.next()).length > 0;) {
    let first: Effect | undefined;
    for (const effect of turn) {
      const obstacle = first ? heldBy(first) : foreseen(effect, now);
      if (obstacle) order.leave(effect, obstacle);
      else undone.push(describe(effect));
      if (obstacle) first ??= effect;
    }
  }
  const stopped = found.ledgers.flatMap((saga) =>
    mustStop(saga, window) ? [{ id: saga.id }] : callsToDrop(saga, window).map((step) => ({ id: saga.id, step })),
  );
  const otherwise = 'it would not be reached';
  return report(link, { ...found, window, dryRun: true, undone, stopped, left: order.left, otherwise });
}
