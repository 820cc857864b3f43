// Conversations with a tree. Only takeback runs them: a textbook saga has no turns, branches or redo.
import { randomFrom, TRANSIENT } from '../scenarios.js';

export const KILLS = { call: 'worker SIGKILL in a call', undo: 'worker SIGKILL in an undo' };
/** Each fault here passes, and these providers can settle it, so every request must be carried out in full. */
const KINDS = ['keys', 'lookup'];
const MOST_STEPS = 14;

/** The undo that comes before "undo everything", and the calls that it names. */
const FIRST_UNDOS = [
  { of: 'turn', labels: ['d', 'e', 'f', 'g'] },
  { of: 'child', labels: ['d', 'f', 'g'] },
  { of: 'plan', labels: ['b', 'c'] },
];

function requestsOf(id, index, { pick }) {
  const call = (label, effect = pick(['charge', 'payment', 'ticket']), more = {}) => {
    const resource = effect === 'record' ? `record-${id}` : `${effect}-${id}-${label}`;
    return { effect, args: { label, resource, value: `${id}/${label}`, shared: true, ...more } };
  };
  const first = FIRST_UNDOS[index % FIRST_UNDOS.length];
  // The root, its child and the child's plan write one record, so their undos work only in the right order.
  return [
    { ask: 'turn' },
    { ask: 'call', calls: [call('a', 'record')] },
    { ask: 'plan', calls: [call('b'), call('c')] },
    { ask: 'turn' },
    { ask: 'call', inChild: true, calls: [call('d', 'record')] },
    { ask: 'call', calls: [call('e')] },
    { ask: 'plan', inChild: true, calls: [call('f', 'record'), call('g')] },
    { ask: 'plan', calls: [call('h'), call('i', 'charge', { declined: true })], labels: ['h'] },
    { ask: 'undo', ...first, inChild: first.of === 'child' },
    ...(index % 4 === 3 ? [] : [{ ask: 'redo', labels: first.labels, inChild: first.of === 'child' }]),
    { ask: 'undo', of: 'all', labels: [...'abcdefg'] },
  ];
}

/** Two for each 25 sagas of the run. */
export function conversationsOf(seed, sagas) {
  return Array.from({ length: Math.ceil((2 * sagas) / 25) }, (_, index) => {
    const random = randomFrom(`${seed}/conversation/${index}`);
    const [id, kind] = [`conversation-${index}`, KINDS[index % KINDS.length]];
    // Without keys, no client can see that a write was delivered twice.
    const faults = TRANSIENT.filter((fault) => kind === 'keys' || fault !== 'duplicate delivery');
    const script = {};
    for (let step = 1; step <= MOST_STEPS; step++)
      for (const op of ['call', 'undo'])
        script[`step-${step} ${op}`] = random.chance(0.12) ? [random.pick(faults)] : [];
    const op = ['call', 'undo'][index % 10];
    const kill = op && { fault: KILLS[op], op, after: random.pick([1, 2, 3, 4, 5, 6]) };
    return { id, kind, script, kill, requests: requestsOf(id, index, random), dice: random.next() };
  });
}
