// When the calls that have left a ledger were not all recorded, an `approval` rule gets no list, and a person decides.
import { expect, test } from 'vitest';
import { withPastCalls } from '../../../activities/past-calls.js';
import { FolderStore } from '../../../platform/blobs/folder.js';
import { withEarlier } from '../../../workflows/machine/index.js';
import { scratch } from '../../support/blobs/folder.js';
import { refunds } from '../../support/sagas/refunds.js';

async function threeCalls() {
  const { live } = await refunds({ approval: () => false });
  for (const cents of [1, 2, 3]) await live.call('refund', { cents });
  const storage = { store: new FolderStore(scratch()), namespaceId: 'ours' };
  return { ledger: await live.ledger(), retire: (last) => withPastCalls(storage, last, withoutFirst(last)) };
}
const withoutFirst = (ledger) => ({ ...ledger, steps: ledger.steps.slice(1) });
const earlierOfLast = (ledger) => withEarlier(ledger, ledger.steps.at(-1), { kind: 'prepare' }).earlier;

test('a call that leaves is recorded, and in the same way each time', async () => {
  const { ledger, retire } = await threeCalls();
  const next = await retire(ledger);
  expect(earlierOfLast(next)).toMatchObject({ calls: [{ step: 'step-2' }], past: { before: 3 } });
  expect(await retire(ledger)).toEqual(next);
});

test('a call that an older release retired leaves a gap for good', async () => {
  const { ledger, retire } = await threeCalls();
  const old = withoutFirst(ledger);
  expect([earlierOfLast(old), earlierOfLast(await retire(old))]).toEqual([undefined, undefined]);
});

test('so does a call that left before its tool had the rule', async () => {
  const { ledger, retire } = await threeCalls();
  const [first, ...rest] = ledger.steps;
  const next = await retire({
    ...ledger,
    steps: [{ ...first, terms: { ...first.terms, approval: undefined } }, ...rest],
  });
  expect([earlierOfLast(next), earlierOfLast(await retire(next))]).toEqual([undefined, undefined]);
});
