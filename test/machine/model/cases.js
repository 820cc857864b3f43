// Random cases: a plan's tools, the faults that each meets, and what people do meanwhile. Times are in milliseconds.
import fc from 'fast-check';

/** Picks by weight, and shrinks towards the first. */
const pick = (...pairs) => fc.constantFrom(...pairs.flatMap(([value, weight]) => Array(weight).fill(value)));
const oneIn = (count) => pick([false, count - 1], [true, 1]);
const list = (item, maxLength) => fc.array(item, { maxLength, size: 'max' });
const record = (fields) => fc.record(fields, { noNullPrototype: true });

/** How far into the time that it could take a delayed thing happens, in percent. */
const delay = fc.constantFrom(1, 10, 50, 99);

const WRITE_FAULTS = [
  ['none', 3],
  ['refused', 1],
  ['unavailable', 2],
  ['dropped', 2],
  ['answer-lost', 3],
  ['late', 4],
  ['no-worker', 1],
  ['locked', 1],
  ['dies-before', 1],
  ['dies-after', 1],
  ['frozen', 2],
];
const faults = (...kinds) => record({ kind: pick(...kinds), delay });

/** A tool with no trouble and no options; an example names only what it changes. */
export const PLAIN_STEP = {
  reversibility: 'compensable',
  idempotency: 'none',
  timeout: 2000,
  attempts: 3,
  callFaults: [],
  undoFaults: [],
  readFaults: [],
};

const step = record({
  reversibility: pick(['compensable', 9], ['staged', 2], ['read', 1], ['irreversible', 2], ['catastrophic', 1]),
  idempotency: fc.constantFrom('none', 'key', 'natural'),
  /** With a cell, the call overwrites a value that others share, like a file. Without, it adds an entry, like a charge. */
  cell: pick([undefined, 4], ['x', 3], ['y', 1]),
  conditional: oneIn(3),
  snapshot: pick([undefined, 3], ['plain', 2], ['by-result', 1]),
  wrote: fc.boolean(),
  lookup: fc.boolean(),
  verifyUndo: oneIn(3),
  settleWithin: pick([undefined, 2], [0, 1], [3000, 2], [40_000, 1]),
  keyLifetime: pick([undefined, 3], [8000, 1], [60_000, 1]),
  timeout: fc.constantFrom(2000, 30_000),
  attempts: fc.constantFrom(3, 2, 1),
  onUnknown: pick([undefined, 3], ['undo', 1]),
  undoWindow: pick([undefined, 6], [20_000, 1]),
  undoNeedsApproval: oneIn(8),
  rule: pick([undefined, 8], ['gate', 1], ['waiver', 1]),
  locks: oneIn(3),
  refersBack: oneIn(6),
  residue: oneIn(10),
  flaw: pick([undefined, 20], ['guard', 1], ['postcondition', 2], ['result-not-json', 1]),
  callFaults: list(faults(...WRITE_FAULTS), 2),
  undoFaults: list(faults(...WRITE_FAULTS, ['pending', 2], ['hollow', 2]), 3),
  readFaults: list(faults(['none', 8], ['error', 1], ['unavailable', 1], ['no-worker', 1], ['dies-before', 1]), 4),
});

const event = (...kinds) => record({ kind: pick(...kinds), n: fc.nat(11), force: oneIn(4) });

const anyCase = record({
  steps: fc.array(step, { minLength: 1, maxLength: 4 }),
  invalid: oneIn(100),
  /** One is taken before and after each piece of work, and at each wait. */
  events: list(
    event(
      ['none', 147],
      ['pause', 3],
      ['edit', 12],
      ['cancel', 3],
      ['undo', 4],
      ['terminate', 2],
      ['reset', 1],
      ['noise', 4],
      ['outage', 3],
    ),
    60,
  ),
  /** One is taken each time that a gate waits. When they run out, the gate is approved. */
  answers: list(
    event(['approve', 6], ['same-person', 3], ['reject', 1], ['late', 1], ['silence', 1], ['preview', 3], ['noise', 2]),
    6,
  ),
  /** One is taken each time that the saga is stuck: `n` chooses among the repairs that would be truthful. */
  repairs: list(event(['repair', 12], ['outage', 1], ['edit', 1], ['cancel', 1], ['undo', 1], ['terminate', 1]), 8),
  /** One is taken each time that the saga ends. */
  afterwards: list(event(['undo', 8], ['edit', 2], ['outage', 1], ['reset', 1], ['noise', 1]), 4),
});

/** Steps that overwrite one another are where order matters most, so every third case has only those. */
export const cases = fc.noBias(
  fc.tuple(anyCase, oneIn(3)).map(([given, crowded]) => {
    return crowded ? { ...given, steps: given.steps.map((each) => ({ ...each, cell: 'x' })) } : given;
  }),
);

const member = record({ joins: pick([true, 4], [false, 1]), own: pick([true, 7], [false, 1]) });

/** Up to eight steps, most of them in a `parallel` group with their neighbours. */
export const groupCases = fc.noBias(
  fc.tuple(anyCase, anyCase, fc.array(member, { minLength: 8, maxLength: 8 })).map(([given, more, members]) => {
    let group = 1;
    const steps = [...given.steps, ...more.steps].map((each, index) => {
      if (!members[index].joins) group++;
      return { ...each, group, own: members[index].own };
    });
    return { ...given, steps, events: [...given.events, ...more.events] };
  }),
);
