// A parallel group. Its steps run together only where they are shown to be independent, and otherwise as written.
import type { Call, Ledger, Step } from '../../../contract/ledger.js';
import { overlap } from '../../../contract/resources.js';
import { stands } from '../step/effects.js';
import { stepsOf } from '../step/move.js';

/** The steps of this one's group, in their written order. A step outside any group is alone. */
export function groupOf(saga: Ledger, step: Step): Step[] {
  return step.group === undefined ? [step] : stepsOf(saga).filter(({ group }) => group === step.group);
}

/** Still to be made or settled. */
export function isOpen({ state, inDoubt }: Step): boolean {
  return state === 'pending' || state === 'awaiting-approval' || (state === 'submitted' && !inDoubt);
}

function areIndependent(one: Call, other: Call): boolean {
  if ([one, other].some(({ tier, needs, confirm }) => tier >= 2 || needs !== undefined || confirm)) return false;
  if (one.reversibility === 'read' && other.reversibility === 'read') return true;
  return one.resources.length > 0 && other.resources.length > 0 && !overlap(one.resources, other.resources);
}

/**
 * Whether a prepared step may go. No step goes until all have been prepared: `soon` is a wait for those being prepared
 * now, and `later` one after which this step must be prepared again.
 */
export function turnInGroup(saga: Ledger, step: Step): 'now' | 'soon' | 'later' | { overtakenBy: string } {
  const { call } = step;
  if (!call || step.group === undefined) return 'now';
  const members = groupOf(saga, step);
  const place = members.findIndex(({ id }) => id === step.id);
  const clashes = (other: Step): boolean => other.call !== undefined && !areIndependent(call, other.call);

  // Only a step whose tier or resources have changed since it was first prepared can find itself behind.
  const ahead = members.slice(place + 1).find((other) => stands(other) && clashes(other));
  if (ahead) return { overtakenBy: ahead.id };
  if (members.slice(0, place).some((other) => isOpen(other) && clashes(other))) return 'later';
  const unprepared = members.filter((other) => isOpen(other) && !other.call);
  if (unprepared.length === 0) return 'now';
  return unprepared.some(({ attempts }) => attempts.length > 0) ? 'later' : 'soon';
}
