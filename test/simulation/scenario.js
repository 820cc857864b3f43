// What one seed stands for: the sagas, their tools, the faults that each meets, and what people do. Times are in milliseconds.
import { weighted } from './random.js';

/** A tool with no faults and no options. An example names only what it changes. */
export const PLAIN_STEP = {
  reversibility: 'compensable',
  idempotency: 'none',
  timeout: 2000,
  attempts: 3,
  callFaults: [],
  undoFaults: [],
  readFaults: [],
};

const WRITE_FAULTS = weighted(
  ['none', 5],
  ['refused', 1],
  ['unavailable', 2],
  ['dropped', 2],
  ['answer-lost', 3],
  ['late', 4],
  ['slow', 2],
  ['very-slow', 2],
);
const CALL_FAULTS = [...WRITE_FAULTS, 'accepted'];
const UNDO_FAULTS = [...WRITE_FAULTS, ...weighted(['pending', 2], ['hollow', 2])];
const READ_FAULTS = weighted(['none', 14], ['error', 1], ['unavailable', 1], ['hangs', 1]);
const REVERSIBILITY = weighted(
  ['compensable', 9],
  ['staged', 2],
  ['read', 1],
  ['irreversible', 2],
  ['catastrophic', 1],
);
const CELLS = weighted([undefined, 4], ['x', 3], ['y', 1]);
const SNAPSHOTS = weighted([undefined, 3], ['plain', 2], ['by-result', 1]);
const SETTLE_WITHIN = weighted([undefined, 2], [0, 1], [3000, 2], [40_000, 1]);
const KEY_LIFETIME = weighted([undefined, 3], [8000, 1], [60_000, 1]);
const RULES = weighted([undefined, 8], ['gate', 1], ['waiver', 1]);
const SHORT_KINDS = weighted(['plan', 7], ['groups', 1], ['live', 2]);
const FLAWS = weighted([undefined, 24], ['guard', 1], ['postcondition', 2], ['result-not-json', 1]);

/** What people do at a moment that they do not choose. */
const INTERRUPTIONS = weighted(
  ['edit', 12],
  ['pause', 3],
  ['cancel', 3],
  ['undo', 4],
  ['terminate', 2],
  ['reset', 2],
  ['noise', 3],
  ['outage', 3],
  ['correct', 1],
);
const ANSWERS = weighted(
  ['approve', 8],
  ['same-person', 3],
  ['edit-call', 4],
  ['reject', 1],
  ['late', 1],
  ['silence', 1],
  ['preview', 3],
  ['noise', 1],
);
const REPAIRS = weighted(
  ['repair', 12],
  ['wrong-repair', 3],
  ['correct', 1],
  ['wait', 2],
  ['outage', 1],
  ['edit', 2],
  ['cancel', 1],
  ['undo', 1],
  ['terminate', 1],
);
const AFTERWARDS = weighted(['undo', 8], ['edit', 2], ['wait', 1], ['reset', 1], ['noise', 1], ['correct', 1]);
const REQUESTS = weighted(
  ['call', 14],
  ['identical-call', 1],
  ['resend', 2],
  ['undo', 5],
  ['wait', 1],
  ['close', 1],
  ['open', 2],
  ['continue-as-new', 3],
);

/** A `steer` in which people edit each call at its gate, and resolve each stuck step wrongly at first. */
export const CARELESS = {
  faulty: true,
  everySaga: {
    answers: [4, 1, 5].map((n) => ({ kind: 'edit-call', n })),
    repairs: [12, 4, 8, 1].map((n) => ({ kind: 'wrong-repair', n, force: n === 4 || n === 8 })),
  },
};

export function stepOf(random, { crowded, faulty }) {
  // `delay` is how far into the time that it could take a delayed thing happens, in percent.
  const faults = (kinds, most) =>
    faulty ? random.list(most, () => ({ kind: random.among(kinds), delay: random.among([1, 10, 50, 99]) })) : [];
  return {
    reversibility: random.among(REVERSIBILITY),
    idempotency: random.among(['none', 'key', 'natural']),
    /** With a cell, the call overwrites a value that all sagas share, like a file. Without, it adds an entry, like a charge. */
    cell: crowded ? 'x' : random.among(CELLS),
    /** It writes the cell's original value, as deleting a new file does. */
    deletes: random.oneIn(7),
    /** It names the folder of the cells as its resource. */
    wide: random.oneIn(6),
    conditional: random.oneIn(3),
    snapshot: random.among(SNAPSHOTS),
    wrote: random.oneIn(2),
    lookup: random.oneIn(2),
    verifyUndo: random.oneIn(3),
    settleWithin: random.among(SETTLE_WITHIN),
    keyLifetime: random.among(KEY_LIFETIME),
    timeout: random.among([2000, 30_000]),
    attempts: random.among([3, 2, 1]),
    onUnknown: random.oneIn(4) ? 'undo' : undefined,
    undoWindow: random.oneIn(7) ? 20_000 : undefined,
    undoNeedsApproval: random.oneIn(10),
    rule: random.among(RULES),
    confirm: random.oneIn(15),
    /** Without a cell, its resource is the account that all sagas share, or its own, or it has none. */
    locks: random.oneIn(3),
    own: !random.oneIn(6),
    /** It has no guard, so a plan may prepare it ahead of its turn. */
    plain: random.oneIn(3),
    refersBack: random.oneIn(6),
    residue: random.oneIn(10),
    flaw: random.among(FLAWS),
    callFaults: faults(CALL_FAULTS, 2),
    undoFaults: faults(UNDO_FAULTS, 2),
    readFaults: faults(READ_FAULTS, 4),
  };
}

export function sagaOf(random, traits) {
  const events = (kinds, most) =>
    random.list(most, () => ({ kind: random.among(kinds), n: random.below(12), force: random.oneIn(4) }));
  const kind = traits.kind ?? random.among(traits.short ? SHORT_KINDS : ['plan', 'groups', 'live']);
  const length = 1 + random.below(traits.short ? 2 : kind === 'plan' ? 4 : 8);
  const steps = Array.from({ length }, () => ({ ...stepOf(random, traits), ...traits.everyStep }));
  let group = 1;
  if (kind === 'groups') for (const step of steps) step.group = random.oneIn(5) ? ++group : group;
  return {
    kind,
    steps,
    startsAfter: random.among([0, 0, 20, 300, 5000]),
    invalid: kind === 'plan' && random.oneIn(100),
    limits: random.among([{}, {}, {}, { undoDepth: 2 }, { keepUndoFor: 30_000 }]),
    /** The agent of a live saga takes these in turn. */
    requests: kind === 'live' ? [{ kind: 'call' }, ...events(REQUESTS, 3 * length)] : [],
    /** Each comes after that many writes to the saga's history. */
    interruptions: events(INTERRUPTIONS, traits.faulty ? Math.min(length, 3) : 0).map((event) => ({
      ...event,
      after: 1 + random.below(5 * length),
    })),
    /** One is taken each time that a gate waits. When they run out, the gate is approved. */
    answers: events(ANSWERS, 3),
    /** One is taken each time that the saga is stuck. `n` chooses among the repairs that would be truthful. */
    repairs: events(REPAIRS, 4),
    /** One is taken each time that the saga ends. */
    afterwards: events(AFTERWARDS, traits.short ? 1 : 3),
    ...traits.everySaga,
  };
}

/** `steer` fixes some of what the seed would choose, for a search that is after one rule. */
export function scenarioOf(random, steer = {}) {
  const traits = {
    /** Most faults need few steps to show, and a short saga costs a quarter of a long one. */
    short: !random.oneIn(8),
    count: random.among([1, 2, 2, 3, 3, 4]),
    /** All steps overwrite one cell, which is where order and locks matter most. */
    crowded: random.oneIn(3),
    faulty: !random.oneIn(5),
    /** The chance that a worker crashes or freezes after each thing that it does. */
    stopRate: random.among([0, 0.005, 0.02]),
    workers: 1 + random.below(3),
    historyEvents: random.among([3000, 3000, 3000, 3000, 40, 20]),
    keptInFull: random.among([undefined, 1, 2]),
    /** The sagas have the ledger format of the first release, as those that were running during an upgrade do. */
    oldFormat: random.oneIn(5),
    checksJournal: random.oneIn(4),
    ...steer,
  };
  if (!traits.faulty) traits.stopRate = 0;
  return { ...traits, sagas: Array.from({ length: traits.count }, () => sagaOf(random, traits)) };
}
