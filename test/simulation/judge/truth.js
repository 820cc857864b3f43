// What a saga says agrees with the world, also with the requests that are still to land.
import { ARCHIVED } from '../../../dist/contract/ledger/archive.js';
import { hasEnded } from '../../../dist/contract/ledger/ledger.js';
import { hasNoEffect, isMasked, isQueuedAsSaid, isSurelyThere, mayBeThere } from './facts.js';
import { checkRows } from './shapes.js';
import { hold } from './violation.js';

const NO_EFFECT = new Set(['pending', 'awaiting-approval', 'rejected', 'skipped', 'failed']);
const truthful = (condition, detail) => hold('truthful', condition, detail);

export function checkTruth(ledger, world) {
  const { status, steps, remaining, gates, stuck, live } = ledger;
  const listsRemaining = status === 'stuck' || hasEnded(status);
  for (const step of steps) {
    const target = world.targetOf({ tool: step.tool, step: step.id, args: step.args });
    if (!target.writes) continue;
    const [{ name }, { state }] = [target, step];
    const [mayStand, surelyStands] = [mayBeThere(world, target), isSurelyThere(world, target)];
    if (NO_EFFECT.has(state))
      truthful(!mayStand && (target.calls === 0 || hasNoEffect(target)), () => `${name} is ${state}, but it happens`);
    if (state === 'confirmed')
      truthful(surelyStands || isQueuedAsSaid(world, target), () => `${name} is confirmed, but is not there`);
    if (state === 'confirmed' && !hasNoEffect(target)) checkRows(target, step);
    const { readAnotherSaga: others, value } = target;
    if (others && others !== value && !isMasked(target))
      truthful(step.after !== others, `${name} is said to have left "${others}", which another saga wrote`);
    // A call that succeeded is meant to stay, also once a live saga's time to undo it has passed.
    const isMeantToStay = state === 'confirmed' || (step.expired && !step.undo && !step.inDoubt);
    if (!listsRemaining || (status === 'completed' && isMeantToStay)) continue;

    const listed = remaining.filter((each) => each.step === step.id);
    const entries = listed.filter(({ reason }) => reason !== step.undo?.residue);
    // A step that has come back from the archive is still counted in the archive's entry.
    const isListed = entries.length > 0 || (state !== 'undone' && remaining.some((each) => each.step === ARCHIVED));
    if (mayStand) truthful(isListed, `${name} is ${state} and not in remaining, but is or will be there`);
    if (entries.some(({ certain }) => certain)) truthful(surelyStands, `${name} is said to remain, but does not`);
    if (step.undo?.residue) truthful(listed.length > 0, `the residue of ${name} is not in remaining`);
    if (stuck?.step === step.id && stuck.discrepancy.includes('is still there'))
      truthful(surelyStands, `${name} is said to be still there, but is not`);
  }

  if (status === 'undone' || status === 'invalid')
    truthful(remaining.length === 0, `${status}, with effects remaining`);
  if (status === 'partly-undone' || status === 'abandoned') truthful(remaining.length > 0, `${status}, with none`);
  truthful((status === 'stuck') === (stuck !== undefined), () => `${status}, and stuck is ${stuck?.cause}`);
  for (const words of [ledger.reason, stuck?.discrepancy, ...[...steps, ...remaining].map(({ reason }) => reason)])
    if (words) truthful(!/undefined|NaN|\[object/.test(words), () => `a value is missing from: ${words}`);
  if (live) return;
  truthful((status === 'awaiting-approval') === gates.length > 0, () => `${status}, with ${gates.length} open gates`);
  if (status === 'completed') {
    const isDone = ({ state, passedOver, broken }) =>
      passedOver || state === 'skipped' || (state === 'confirmed' && !broken);
    truthful(steps.every(isDone), 'completed, with a step that did not run');
  }
}

/** The path of the first difference, as JSON sees them. */
function difference(a, b) {
  if (a === b) return undefined;
  if (!a || !b || typeof a !== 'object' || typeof b !== 'object')
    return `: ${JSON.stringify(a)}, not ${JSON.stringify(b)}`;
  for (const key in a) {
    const found = difference(a[key], b[key]);
    if (found) return `.${key}${found}`;
  }
  for (const key in b) if (b[key] !== undefined && !(key in a)) return `.${key} is missing`;
  return undefined;
}

/** A workflow that has caught up holds the ledger that a client reads from its history. */
export function checkJournal(read, held) {
  const found = held && difference(read, held);
  hold('journal', !found, `the history gives another ledger, at ${found}`);
}
