// The properties are worth what they catch. Each row takes one rule out of the machine, and names the invariant that must object.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { cases } from './model/cases.js';
import { mutant } from './model/mutant.js';
import { simulate } from './model/simulate.js';

const MUTATIONS = [
  {
    rule: 'an attempt is noted before it is sent',
    invariant: 'registered',
    file: 'work.ts',
    from: 'track.attempts.push(',
    to: 'void (',
  },
  {
    rule: 'an approval holds only for the preview that it saw',
    invariant: 'approved',
    file: 'call.ts',
    from: ' || step.approval.fingerprint !== call.fingerprint',
    to: '',
  },
  {
    rule: 'two approvals come from two people',
    invariant: 'approved',
    file: 'gate.ts',
    from: 'personOf(name) === personOf(by)',
    to: 'name === by',
  },
  {
    rule: 'an approval after the deadline counts for nothing',
    invariant: 'approved',
    file: 'gate.ts',
    from: 'env.now >= Date.parse(gate.deadline)',
    to: 'false',
  },
  {
    rule: 'nothing is resent once the provider may have forgotten its key',
    invariant: 'once',
    file: 'settle.ts',
    from: 'terms.keyLifetime === undefined || !first',
    to: 'true',
    everyStep: { idempotency: 'key', keyLifetime: 8000 },
  },
  {
    rule: 'the latest effect is undone first',
    invariant: 'last-in-first-out',
    file: 'effects.ts',
    from: '.reverse()',
    to: '',
  },
  {
    rule: 'nothing unwinds by itself past the point of no return',
    invariant: 'no-return',
    file: 'plan.ts',
    from: 'stop.choice ? undefined : pointOfNoReturn(saga)',
    to: 'undefined',
  },
  {
    rule: 'only a person forces an undo',
    invariant: 'edits-survive',
    file: 'work.ts',
    from: 'const force = saga.stop?.force ??',
    to: 'const force = true ??',
  },
  {
    rule: 'an empty lookup proves nothing until the request has had its time',
    invariant: 'truthful',
    file: 'track.ts',
    from: ' && Date.parse(check.startedAt) >= (quietAt(track, terms) ?? Infinity)',
    to: '',
  },
  {
    rule: 'a saga with anything remaining is not undone',
    invariant: 'truthful',
    file: 'plan.ts',
    from: "status === 'undone' && saga.remaining.length > 0",
    to: 'false',
  },
  {
    rule: 'a retry grants a new round of attempts',
    invariant: 'ends',
    file: 'repair.ts',
    from: 'newRound(track);',
    to: '',
  },
  {
    rule: 'steps of a group on one resource run as written',
    invariant: 'in-order',
    file: 'group.ts',
    from: '!overlap(one.resources, other.resources)',
    to: 'true',
    everyStep: { group: 1 },
  },
  {
    rule: 'a pause holds the next call',
    invariant: 'pause',
    file: 'call.ts',
    from: 'isHeld(saga, step) ?',
    to: 'false ?',
  },
  {
    rule: 'the ledger holds only JSON',
    invariant: 'journal',
    file: 'index.ts',
    from: 'at: timeOf(now), signal',
    to: 'at: new Date(now), signal',
  },
];

const sample = fc.sample(cases, { seed: 1, numRuns: 1200 });

/** `everyStep` steers the cases towards a rule that few of them meet. */
async function firstObjection(machine, invariant, everyStep) {
  const others = new Set();
  for (const given of sample) {
    const steps = given.steps.map((step) => ({ ...step, ...everyStep }));
    const violation = await simulate(machine, { ...given, steps }).then(
      () => undefined,
      (error) => error,
    );
    if (violation?.invariant === invariant) return invariant;
    if (violation) others.add(violation.invariant);
  }
  return [...others].join(', ');
}

for (const { rule, invariant, everyStep, ...mutation } of MUTATIONS) {
  test(`"${invariant}" fails without the rule that ${rule}`, async () => {
    expect(await firstObjection(mutant(mutation), invariant, everyStep)).toBe(invariant);
  });
}

test('a mutation whose text is gone from the machine fails', () => {
  expect(() => mutant({ file: 'plan.ts', from: 'no such text', to: '' })).toThrow(/0 times/);
});
