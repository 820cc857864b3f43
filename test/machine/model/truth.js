// The invariant of what a saga says: the ledger agrees with the world, also with the requests that are still to land.
import { hasEnded } from '../../../contract/ledger.js';
import { hold } from './referee.js';

const NO_EFFECT = ['pending', 'awaiting-approval', 'rejected', 'skipped', 'failed'];
const truthful = (condition, detail) => hold('truthful', condition, detail);

export function checkTruth(ledger, world) {
  const { status, steps, remaining, gates, stuck } = ledger;
  const listsRemaining = status === 'stuck' || hasEnded(status);
  for (const [index, step] of steps.entries()) {
    const target = world.targets[index];
    if (target.reversibility === 'read') continue;
    const { id, state } = step;
    const mayStand =
      (target.stands && !target.overrun) ||
      world.mayYet('run', target) ||
      (target.cell && world.stateOf(target) === id);
    const surelyStands = target.stands && !world.mayYet('undo', target);
    const entries = remaining.filter((each) => each.step === id && each.reason !== step.undo?.residue);

    if (NO_EFFECT.includes(state)) truthful(!mayStand && target.calls === 0, `${id} is ${state}, but it happens`);
    if (state === 'confirmed') truthful(surelyStands, `${id} is confirmed, but is not there`);
    if (!listsRemaining || (status === 'completed' && state === 'confirmed')) continue;
    if (mayStand) truthful(entries.length > 0, `${id} is ${state} and not in remaining, but is or will be there`);
    if (entries.some(({ certain }) => certain)) truthful(surelyStands, `${id} is said to remain, but does not`);
    if (step.undo?.residue) {
      truthful(
        remaining.some((each) => each.step === id),
        `the residue of ${id} is not in remaining`,
      );
    }
    if (stuck?.step === id && stuck.discrepancy.includes('is still there')) {
      truthful(surelyStands, `${id} is said to be still there, but is not`);
    }
  }

  if (status === 'undone' || status === 'invalid')
    truthful(remaining.length === 0, `${status}, with effects remaining`);
  if (status === 'partly-undone' || status === 'abandoned') truthful(remaining.length > 0, `${status}, with none`);
  if (status === 'completed') {
    const done = ({ state, passedOver, broken }) =>
      passedOver || state === 'skipped' || (state === 'confirmed' && !broken);
    truthful(steps.every(done), 'completed, with a step that did not run');
  }
  truthful((status === 'awaiting-approval') === gates.length > 0, `${status}, with ${gates.length} open gates`);
  truthful((status === 'stuck') === (stuck !== undefined), `${status}, and stuck is ${stuck?.cause}`);
  const words = [ledger.reason, stuck?.discrepancy, ...[...steps, ...remaining].map(({ reason }) => reason)].join(' ');
  truthful(!/undefined|NaN|\[object/.test(words), `a value is missing from: ${words}`);
}
