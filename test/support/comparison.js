import { expect } from 'vitest';

/** A diff's changed lines, such as `-old` and `+new`. */
export const changed = ({ hunks }) => hunks.flat().flatMap(({ sign, text }) => (sign === ' ' ? [] : [sign + text]));

/** Runs the steps, lets a person `edit`, and undoes them into a conflict. */
export async function conflictOf({ run, undo, ops }, steps, edit) {
  const done = await run(...steps);
  expect(done.status, done.reason).toBe('completed');
  await edit();
  const ledger = await undo(done);
  expect(ledger.stuck?.cause).toBe('conflict');
  return { ledger, comparison: await ops.compare(ledger.id) };
}
