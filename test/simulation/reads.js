// Plans that are mostly consecutive reads, and the judge's own rule for which of those may run together.
import { approvalsNeeded } from './judge/facts.js';
import { stepOf } from './scenario.js';

/** A `steer` that gives each scenario such plans. */
export const READS = { reads: true };

export function withReads(scenario, random) {
  const asRead = (spec) =>
    spec.counted || random.oneIn(4)
      ? spec
      : { ...spec, reversibility: 'read', plain: !random.oneIn(6), group: undefined };
  const changed = (saga) => {
    const more = saga.kind === 'plan' ? [stepOf(random, scenario), stepOf(random, scenario)] : [];
    return saga.kind === 'live' ? saga : { ...saga, steps: [...saga.steps, ...more].map(asRead) };
  };
  return { ...scenario, sagas: scenario.sagas.map(changed) };
}

function isUncheckedRead(target) {
  const { group, plain, flaw, confirm } = target.spec;
  const isChecked = !plain || confirm || flaw === 'guard' || flaw === 'postcondition' || approvalsNeeded(target) > 0;
  return !target.writes && group === undefined && !isChecked;
}

/** Whether the last of these consecutive steps may be sent while the first still waits for its answer. */
export function mayReadAlongside(targets, { format }) {
  const [{ step }] = targets;
  const isInPlay = ({ step }) => step.state !== 'confirmed' && step.state !== 'skipped';
  const isRead = (target) => (isInPlay(target) ? isUncheckedRead(target) : !target.writes);
  return format > 1 && step.state === 'submitted' && targets.every(isRead);
}
