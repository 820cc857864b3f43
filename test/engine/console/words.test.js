import { expect, test } from 'vitest';
import { sentence } from '../../../apps/console/ui/words.ts';

test("a reason starts with a capital, unless it starts with a step's id", () => {
  expect(sentence('charge (billing.charge): no funds', ['charge'])).toBe('charge (billing.charge): no funds');
  expect(sentence('rejected by Ana', ['charge'])).toBe('Rejected by Ana');
});
