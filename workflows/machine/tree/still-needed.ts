// The finished steps that a long tree may not retire yet, since a later undo depends on them.
import type { Ledger, Step } from '../../../contract/ledger/ledger.js';
import { lastSentAt } from '../step/attempts.js';
import { shareResources } from '../step/conflicts.js';
import { awaitsUndo, inOrderOfEffect, isOutstanding, mayHaveEffect } from '../step/effects.js';
import { isIn } from './branches.js';

export function neededByTree({ steps, live }: Ledger): Step[] {
  if (!live?.branches) return [];
  const effects = inOrderOfEffect(steps.filter(mayHaveEffect));
  // Without its latest effect, a child's "undo that" would take the one before it.
  const latest = live.branches.flatMap(({ id, kind }) => {
    const own = kind === 'child' ? effects.filter((step) => isIn(step, id)) : [];
    return own.some(awaitsUndo) ? own.slice(-1) : [];
  });
  // A step that was undone out of order is still in a later step's snapshot, and that step's undo puts it back.
  const restoring = effects.filter((step) => isOutstanding(step) && step.terms.hooks.includes('snapshot'));
  const sent = restoring.map((step) => ({ step, at: lastSentAt(step) }));
  const mayComeBack = (step: Step): boolean => {
    const [from, until] = [lastSentAt(step), Date.parse(step.undo?.endedAt ?? '')];
    return sent.some(({ step: later, at }) => at >= from && at <= until && shareResources(step, later));
  };
  return [...latest, ...steps.filter((step) => step.state === 'undone' && mayComeBack(step))];
}
