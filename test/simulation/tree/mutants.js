// Each row takes one rule out of the tree. See ../mutants.js.
const MACHINE = 'workflows/machine';
const HARMLESS = { reversibility: 'compensable', rule: undefined, confirm: false, flaw: undefined, shipped: false };
/** One tree, in which every step works and can be undone. */
const calm = (everyStep, more) => ({
  tree: true,
  count: 1,
  faulty: false,
  everyStep: { ...HARMLESS, ...everyStep },
  ...more,
});

export const TREE_MUTANTS = [
  {
    rule: 'a branch unwinds its latest effect first',
    invariant: 'last-in-first-out',
    file: `${MACHINE}/live/undos.ts`,
    from: 'steps: stepsIn(saga, branch) }));',
    to: 'steps: stepsIn(saga, branch) })).reverse();',
    steer: { tree: true, count: 1, everyStep: { reversibility: 'compensable', cell: undefined, locks: false } },
  },
  {
    rule: 'an undo of a turn takes only that turn',
    invariant: 'in-reach',
    file: `${MACHINE}/live/choose.ts`,
    from: 'turnOf(step, reach.branch) === id',
    to: 'true',
    steer: calm(),
  },
  {
    rule: "a branch's ledger holds the branches inside it",
    invariant: 'truthful',
    file: `${MACHINE}/tree/narrow.ts`,
    from: 'const steps = stepsIn(whole, id)',
    to: 'const steps = stepsIn(whole, id).filter((step) => step.live?.branch === id)',
    steer: calm({ undoWindow: 1 }),
  },
  {
    rule: 'a step is redone once',
    invariant: 'once',
    file: `${MACHINE}/tree/redo.ts`,
    from: 'if (step.live?.redoneAs === undefined) return true;',
    to: 'return true;',
    steer: calm({ cell: undefined }),
  },
  {
    rule: 'only force skips an undo guard',
    invariant: 'guarded',
    file: 'activities/undo-guards.ts',
    from: 'if (work.skipsGuards)',
    to: 'if (work.skipsGuards || work.step !== "step-1")',
    steer: calm({ shipped: true }),
  },
  {
    rule: '`earlier` has the calls of every branch',
    invariant: 'total',
    file: `${MACHINE}/step/earlier.ts`,
    from: '(step) => step.tool === tool',
    to: '(step) => step.tool === tool && step.live?.branch === steps[index]?.live?.branch',
    steer: calm({}, { hasTotal: true }),
  },
];
