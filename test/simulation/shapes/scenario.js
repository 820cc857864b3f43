// Gives most steps of a scenario a provider of one of the shapes here. Each contract stays true of its provider.
import { weighted } from '../random.js';

/** A `steer` that gives each scenario such providers. Trees come as often as without it. */
export const SHAPES = { shapes: true, isMixed: true };

const KINDS = weighted(
  [undefined, 3],
  ['deferred', 5],
  ['activity', 4],
  ['batch', 4],
  ['per-call', 1],
  ['lagging', 2],
  ['already-done', 2],
  ['upsert', 2],
);
const SOMETIMES_ELSEWHERE = weighted([undefined, 3], ['activity', 1]);
/** How each kind of provider is reached. */
const VIA = {
  deferred: ['deferred'],
  activity: ['activity'],
  batch: [...SOMETIMES_ELSEWHERE, 'deferred', 'deferred'],
  'per-call': [undefined],
  lagging: SOMETIMES_ELSEWHERE,
  'already-done': SOMETIMES_ELSEWHERE,
  upsert: SOMETIMES_ELSEWHERE,
};
const JOB_TIMES = weighted(['early', 2], ['prompt', 2], ['slow', 4], ['overdue', 2]);
const NEWS = weighted(['once', 4], ['twice', 2], ['late', 2], ['lost', 2]);
const IDEMPOTENCY = ['none', 'key', 'natural'];
/** The latest that a job can end, as a multiple of the `within` that its tool gives. */
export const MOST_OVERDUE = 2;

function without({ callFaults, undoFaults }, ...kinds) {
  const others = (faults) => faults.filter(({ kind }) => !kinds.includes(kind));
  return { callFaults: others(callFaults), undoFaults: others(undoFaults) };
}

const asErrors = (faults, kind) => faults.map((fault) => (fault.kind === kind ? { ...fault, kind: 'error' } : fault));

/** A `settleWithin` that also covers `time` at the provider. `travel` is how late a request can arrive there. */
const covering = ({ settleWithin }, time) =>
  settleWithin === undefined ? {} : { settleWithin: settleWithin + time, travel: settleWithin };

const contractOf = (random) => ({
  idempotency: random.among(IDEMPOTENCY),
  settleWithin: random.among([undefined, 0, 3000, 40_000]),
});

/** Most of these shapes matter only once an answer is missing. */
const losing = (random, faults, faulty) =>
  faulty && random.oneIn(2) ? [{ kind: 'answer-lost', delay: random.among([1, 99]) }, ...faults] : faults;

const DRAW = {
  deferred(spec, random, faulty) {
    const within = random.among([5000, 60_000, 7_200_000]);
    const job = () => ({
      time: random.among(JOB_TIMES),
      delay: random.among([1, 10, 50, 99]),
      refused: random.oneIn(5),
      news: random.among(NEWS),
    });
    const defers = random.among([['run'], ['run'], ['undo'], ['run', 'undo'], ['run', 'undo']]);
    const knowsJobs = random.oneIn(2);
    // Reads that can say "still working" need no `settleWithin` that covers the job.
    const isSeenRunning = knowsJobs && spec.lookup && spec.verifyUndo && !spec.cell && !spec.halts;
    return {
      ...without(spec, 'accepted', 'pending'),
      ...(!isSeenRunning && covering(spec, MOST_OVERDUE * within)),
      defers,
      within,
      knowsJobs,
      /** The provider sends no completions, so its jobs must be polled. */
      silent: spec.lookup && random.oneIn(4),
      jobs: faulty ? [job(), ...random.list(3, job)] : [],
    };
  },
  activity: (spec, random, faulty) => ({
    // In place of a 202, it throws an error that says nothing.
    callFaults: asErrors(spec.callFaults, 'accepted'),
    undoFaults: asErrors(spec.undoFaults, 'pending'),
    timeout: random.among([2000, 30_000, 120_000]),
    wrote: false,
    /** Its lookup and its snapshot are activities too. */
    readsThere: random.oneIn(2),
    /** For how long the other worker is away when each request is made. */
    absences: faulty ? random.list(2, () => random.among([0, 2000, 8000, 20_000, 70_000])) : [],
  }),
  batch(spec, random, faulty) {
    const resumable = !random.oneIn(3);
    const halts = () => (faulty ? random.list(2, () => random.among([1, 1, 2])) : []);
    return {
      ...without(spec, 'accepted', 'pending', 'hollow'),
      cell: undefined,
      wrote: false,
      residue: false,
      resumable,
      /** The time between its first row and the others. */
      pause: random.among([0, 0, 50, 1500, ...(faulty ? [20_000] : [])]),
      /** After how many rows each request stops. Only a resumable tool can say that its undo did. */
      halts: { run: halts(), undo: resumable ? halts() : [] },
    };
  },
  'per-call': (spec, random, faulty) => ({
    ...contractOf(random),
    whenEdited: contractOf(random),
    callFaults: losing(random, spec.callFaults, faulty),
  }),
  lagging(spec, random, faulty) {
    const lag = faulty ? random.among([3000, 25_000]) : 0;
    const { callFaults, undoFaults } = without(spec, 'accepted', 'pending');
    // No client can be right about a snapshot that lags.
    const reads = { cell: undefined, snapshot: undefined, lookup: true, verifyUndo: !random.oneIn(3) };
    return { ...reads, ...covering(spec, lag), lag, callFaults: losing(random, callFaults, faulty), undoFaults };
  },
  'already-done'(spec, random, faulty) {
    const { callFaults, undoFaults } = without(spec, 'accepted', 'pending');
    return {
      idempotency: 'natural',
      cell: undefined,
      tellsResult: random.oneIn(2),
      othersFirst: faulty && random.oneIn(6),
      callFaults: losing(random, callFaults, faulty),
      undoFaults: losing(random, undoFaults, faulty),
    };
  },
  upsert: (spec, random, faulty) => ({
    reversibility: 'compensable',
    idempotency: 'natural',
    cell: spec.cell ?? 'x',
    lookup: false,
    callFaults: losing(random, spec.callFaults, faulty),
  }),
};

/** A `steer` can name one `shape`, and fix some of its choices in `everyShaped`. */
export function withShapes(scenario, random) {
  const shaped = (spec) => {
    // Steps that share a tool can differ only in what depends on the call.
    const shape = spec.counted ? 'per-call' : (scenario.shape ?? random.among(KINDS));
    if (!shape || (spec.reversibility === 'read' && shape !== 'activity')) return spec;
    const draw = (from, kind) => ({ ...from, ...DRAW[kind](from, random, scenario.faulty) });
    const drawn = { ...draw(spec, shape), shape };
    const via = scenario.via ?? random.among(VIA[shape]);
    return { ...(via && via !== shape ? draw(drawn, via) : drawn), via, ...scenario.everyShaped };
  };
  return {
    ...scenario,
    isShaped: true,
    sagas: scenario.sagas.map((saga) => ({ ...saga, steps: saga.steps.map(shaped) })),
  };
}
