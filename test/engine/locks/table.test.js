import fc from 'fast-check';
import { expect, test } from 'vitest';
import { applyChange } from '../../../dist/platform/locks/table.js';
import { overlap } from '../../../dist/contract/ledger/resources.js';

const ask = (saga, path, at, more) => ({
  kind: 'ask',
  entry: {
    saga,
    call: saga,
    attempt: at,
    since: at,
    paths: [path],
    giveUpAt: at + 10_000,
    until: at + 45_000,
    holds: false,
    ...more,
  },
});
const release = (call, attempt) => ({ kind: 'release', call, from: attempt, to: attempt });

/** Gives a function that applies a change at a time, and returns who holds something. */
function startTable() {
  let table = [];
  return (change, now) =>
    (table = applyChange(table, change, now)).filter(({ holds }) => holds).map(({ saga }) => saga);
}

test('a folder that waits is not overtaken by later files, also between two of its attempts', () => {
  const at = startTable();
  at(ask('first', 'dir/a', 0), 0);
  at(ask('folder', 'dir', 1), 1);
  expect(at(ask('elsewhere', 'other', 2), 2)).toEqual(['first', 'elsewhere']);
  at(release('elsewhere', 2), 3);
  expect(at(ask('later', 'dir/b', 9000), 9000)).toEqual(['first']);
  at({ kind: 'step-back', call: 'folder', attempt: 1 }, 10_001);
  expect(at(release('first', 0), 10_002)).toEqual([]);
  expect(at(ask('folder', 'dir', 10_100, { since: 1 }), 10_100)).toEqual(['folder']);
  expect(at(release('folder', 10_100), 10_200)).toEqual(['later']);
});

test('a place that nobody comes back for is given up', () => {
  const at = startTable();
  at(ask('gone', 'dir', 0), 0);
  at(ask('next', 'dir', 1), 1);
  expect(at({ kind: 'step-back', call: 'gone', attempt: 0 }, 2)).toEqual([]);
  expect(at({ kind: 'tick' }, 5002)).toEqual(['next']);
});

test('a retry passes those who wait for its unanswered attempt', () => {
  const at = startTable();
  at(ask('lost', 'row', 5), 5);
  at(ask('waiter', 'row', 6, { since: 0 }), 6);
  expect(at(ask('lost', 'row', 7, { since: 5 }), 7)).toEqual(['lost', 'lost']);
});

test('whatever is sent, no two sagas hold paths that overlap, and nobody waits for nothing', () => {
  const move = fc.record({
    kind: fc.constantFrom('ask', 'ask', 'release', 'step-back', 'tick'),
    saga: fc.constantFrom(...'abcd'),
    paths: fc.subarray(['t', 't/1', 't/1/x', 't/2', 'u'], { minLength: 1, maxLength: 2 }),
    pick: fc.nat(),
    after: fc.constantFrom(1, 1, 1, 4000, 20_000),
  });
  fc.assert(
    fc.property(fc.array(move, { minLength: 10, maxLength: 40 }), (moves) => {
      let [table, now] = [[], 0];
      for (const { kind, saga, paths, pick, after } of moves) {
        now += after;
        const { call, attempt } = table[pick % table.length] ?? {};
        const change = kind === 'ask' ? ask(saga, '', now, { paths }) : { ...release(call, attempt), kind, attempt };
        table = applyChange(table, change, now);
        for (const one of table) {
          const rivals = table.filter((other) => other.saga !== one.saga && overlap(one.paths, other.paths));
          if (one.holds) expect(rivals.filter(({ holds }) => holds)).toEqual([]);
          else if (now < one.giveUpAt)
            expect(rivals.some(({ holds, since }) => holds || since <= one.since)).toBe(true);
        }
      }
    }),
  );
});

test('an attempt that asks long after its time to wait holds a free resource, and keeps others out', () => {
  const entry = (name, giveUpAt) => ({
    saga: name,
    call: name,
    attempt: 0,
    since: 0,
    paths: ['row'],
    giveUpAt,
    until: 90_000,
    holds: false,
  });
  const late = applyChange([], { kind: 'ask', entry: entry('late', 10_000) }, 20_000);
  const both = applyChange(late, { kind: 'ask', entry: entry('other', 30_000) }, 21_000);
  expect(both.map(({ call, holds }) => [call, holds])).toEqual([
    ['late', true],
    ['other', false],
  ]);
});
