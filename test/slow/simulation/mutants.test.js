// The simulation is worth what it catches.
import { expect, test } from 'vitest';
import { mutant } from '../../simulation/mutant.js';
import { MUTANTS } from '../../simulation/mutants.js';
import { simulate } from '../../simulation/simulation.js';

const SEEDS = 600;

for (const { rule, invariant, steer, ...mutation } of MUTANTS)
  test(`"${invariant}" fails without the rule that ${rule}`, async () => {
    const simulateMutant = await mutant(mutation);
    let seed = 1;
    while (seed <= SEEDS && (await simulateMutant(seed, { steer })).violation?.invariant !== invariant) seed++;
    expect(seed, `none of ${SEEDS} seeds objects`).toBeLessThanOrEqual(SEEDS);
    // The objection is to the mutation, since the real engine passes the same scenario.
    expect((await simulate(seed, { steer })).violation).toBeUndefined();
    if (process.env.TAKEBACK_SHOW_MUTANTS)
      console.log(`| ${rule} | \`${invariant}\` | ${seed} | ${steer ? 'yes' : 'no'} |`);
  });

test('a mutation whose text is gone from the engine fails', async () => {
  await expect(mutant({ file: 'activities/undo.ts', from: 'no such text', to: '' })).rejects.toThrow(/0 times/);
});
