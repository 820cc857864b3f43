// A conversation with turns, plans, children and nested sagas, in place of a scenario's first saga.
import { weighted } from '../random.js';
import { sagaOf, stepOf } from '../scenario.js';

/** A `steer` that gives each scenario a tree. */
export const TREES = { tree: true };

const BUILDING = weighted(['call', 8], ['plan', 5], ['turn', 3], ['child', 3], ['nested', 2], ['end', 1]);
const REQUESTS = [
  ...BUILDING,
  ...weighted(['undo', 10], ['redo', 2], ['keep', 2], ['resend', 3], ['continue-as-new', 4], ['end', 1]),
  ...weighted(['edit', 2], ['wait', 1], ['close', 1], ['open', 2], ['cancel-branch', 1], ['undo-branch', 1]),
];
const SELECTORS = weighted(
  ['latest', 3],
  ['last-turn', 2],
  ['turn', 2],
  ['branch', 2],
  ['all', 2],
  ['step', 1],
  ['to', 1],
);

function stepsOf(random, traits, length) {
  // A step that goes wrong stops its plan, so half of them meet no fault, or few trees would grow.
  const draw = () => ({
    ...stepOf(random, { ...traits, faulty: traits.faulty && random.oneIn(2) }),
    shipped: random.oneIn(8),
    ...traits.everyStep,
  });
  const hasTotal = traits.hasTotal ?? random.oneIn(3);
  const counted = { ...draw(), reversibility: 'compensable', rule: undefined, flaw: undefined, counted: true };
  let group = 1;
  return Array.from({ length }, () => {
    const { callFaults, undoFaults, readFaults, ...own } = draw();
    const contract = hasTotal && !random.oneIn(4) ? counted : own;
    if (random.oneIn(2)) group++;
    return { ...contract, callFaults, undoFaults, readFaults, group: group % 2 ? undefined : group };
  });
}

export function withTree(scenario, random) {
  const length = 2 + random.below(6);
  /** `place` picks the root or an open branch, and `waits` is whether the agent waits for the answer. */
  const request = (kinds) => ({
    kind: random.among(kinds),
    n: random.below(12),
    force: random.oneIn(4),
    place: random.below(12),
    select: random.among(SELECTORS),
    waits: !random.oneIn(3),
  });
  const thenPutBack = (event) =>
    event.kind === 'undo' && random.oneIn(2) ? [event, { ...request(['redo']), place: event.place }] : [event];
  const tree = {
    ...sagaOf(random, { ...scenario, kind: 'live', short: false }),
    kind: 'tree',
    steps: stepsOf(random, scenario, length),
    requests: [
      ...Array.from({ length }, () => request(BUILDING)),
      ...Array.from({ length: 2 + random.below(2 * length) }, () => request(REQUESTS)),
    ].flatMap(thenPutBack),
  };
  // A tree is long, so what interrupts it can come late.
  tree.interruptions = tree.interruptions
    .slice(random.below(2))
    .map((event) => ({ ...event, after: 1 + random.below(12 * length) }));
  return { ...scenario, sagas: [tree, ...scenario.sagas.slice(1)] };
}
