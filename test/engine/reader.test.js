// What these pages mean is a stored format: no release may read another ledger from them.
import { expect, test } from 'vitest';
import { LedgerReader } from '../../dist/workflows/machine/index.js';

const stepOf = (id, more) => ({ id, tool: 'add', state: 'pending', engine: {}, ...more });

function opened() {
  const reader = new LedgerReader();
  const steps = [stepOf('a', { terms: { timeout: 1 } })];
  reader.persisted({ changes: [['', { format: 2, id: 'saga', revision: 1, steps }]] });
  return reader;
}

test('a copy is read from the work, from the effect, or from an earlier step', () => {
  const reader = opened();
  const copy = (field, source) => [`steps.1.${field}`, null, source];
  const changes = [
    ['revision', 2],
    ['steps.1', stepOf('b')],
    copy('terms', 0),
    copy('args', 'work'),
    copy('before', 'work'),
  ];
  reader.scheduled(7, [{ kind: 'run', step: 'b', args: { n: 1 }, before: 'old' }, { changes }]);
  reader.completed(7, { kind: 'attempted', effect: { result: { id: 9 }, after: 'new' } }, 0);
  reader.replied({ journal: { changes: [['revision', 3], copy('result', 'effect'), copy('after', 'effect')] } });

  const values = { terms: { timeout: 1 }, args: { n: 1 }, before: 'old', result: { id: 9 }, after: 'new' };
  expect(reader.ledger.steps[1]).toEqual(stepOf('b', values));
});

test('a copy of something that history lacks is an error, not a gap in the ledger', () => {
  expect(() => opened().persisted({ changes: [['steps.0.result', null, 'effect']] })).toThrow('history does not hold');
});

test("a reply's page counts before a later page that history has first", () => {
  const reader = opened();
  const page = (revision, state) => ({
    changes: [
      ['revision', revision],
      ['steps.0.state', state],
    ],
  });
  reader.scheduled(7, [{ kind: 'undo', step: 'a' }, page(3, 'undoing')]);
  expect(reader.ledger).toMatchObject({ revision: 1, steps: [{ state: 'pending' }] });
  reader.replied({ journal: page(2, 'confirmed') });
  expect(reader.ledger).toMatchObject({ revision: 3, steps: [{ state: 'undoing' }] });
});
