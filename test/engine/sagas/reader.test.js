// What these pages mean is a stored format: no release may read another ledger from them.
import { expect, test } from 'vitest';
import { LedgerReader } from '../../../dist/workflows/machine/index.js';

const stepOf = (id, more) => ({ id, tool: 'add', state: 'pending', engine: {}, ...more });

function opened() {
  const reader = new LedgerReader();
  const steps = [stepOf('a', { terms: { timeout: 1 } })];
  reader.persisted({ changes: [['', { format: 2, id: 'saga', revision: 1, steps }]] });
  return reader;
}

test('a copy is read from the work, from the effect, or from an earlier step', () => {
  const reader = opened();
  const copies = ['terms', 'args', 'before', 'key', 'attempts.0.key', 'attempts.0.startedAt', 'attempts.0.notAfter'];
  const changes = [
    ['revision', 2],
    ['steps.1', stepOf('b', { attempts: [{ outcome: 'ok' }] }), copies],
  ];
  const times = { startedAt: 'first', scheduledAt: 'now', notAfter: 'later' };
  reader.scheduled(7, [{ kind: 'run', step: 'b', key: 'k', args: { n: 1 }, before: 'old', ...times }, { changes }]);
  reader.completed(7, { kind: 'attempted', effect: { result: { id: 9 }, after: 'new' } }, 0);
  const copy = (field) => [`steps.1.${field}`, null, ['']];
  reader.replied({ journal: { changes: [['revision', 3], copy('result'), copy('after')] } });

  const attempts = [{ key: 'k', startedAt: 'now', notAfter: 'later', outcome: 'ok' }];
  const values = { terms: { timeout: 1 }, args: { n: 1 }, before: 'old', result: { id: 9 }, after: 'new' };
  expect(reader.ledger.steps[1]).toEqual(stepOf('b', { key: 'k', attempts, ...values }));
});

test("a copy is read from the checked plan, but the work's arguments come before the plan's", () => {
  const reader = new LedgerReader();
  const [setup, terms, call] = [{ keySeed: 'seed' }, { timeout: 2 }, { summary: 'Add' }];
  const steps = ['a', 'b'].map((id) => ({ id, tool: 'add', args: { id } }));
  const ahead = { tried: ['a'], steps: [['a', { call }]], terms: [] };
  reader.checked({ format: 2, checked: { setup, steps, terms: [['add', terms]], ahead } });
  const changes = [
    ['', { format: 2, id: 'saga', revision: 1, steps: [] }, ['setup']],
    ['steps.0', stepOf('a'), ['terms', 'call', 'args']],
    ['steps.1', stepOf('b'), ['terms', 'args']],
  ];
  reader.scheduled(7, [{ kind: 'run', step: 'a', args: { id: 'a', parsed: true } }, { changes }]);

  expect(reader.ledger.setup).toEqual(setup);
  expect(reader.ledger.steps).toEqual([
    stepOf('a', { terms, call, args: { id: 'a', parsed: true } }),
    stepOf('b', { terms, args: { id: 'b' } }),
  ]);
});

test('a copy of something that history lacks is an error, not a gap in the ledger', () => {
  expect(() => opened().persisted({ changes: [['steps.0.result', null, ['']]] })).toThrow('history does not hold');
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
