// The machine alone, with each activity's outcome written out.
import { expect, test } from 'vitest';
import { advance, applyCommand, applyOutcome, createLedger } from '../../dist/workflows/machine/index.js';

const env = { now: 1_000_000, random: () => 0 };
const terms = {
  idempotency: 'none',
  timeout: 1000,
  retry: { attempts: 1, initial: 1, max: 1 },
  onUnknown: 'ask',
  hooks: [],
};
const setup = { planHash: '', keySeed: 'seed', gateTimeout: 1000, queueTimeout: 1000 };
const ok = (effect) => ({ kind: 'attempted', attempt: { outcome: 'ok' }, effect: { bytes: 0, ...effect } });

function frozen(value) {
  if (typeof value === 'object' && value !== null) Object.values(Object.freeze(value)).forEach(frozen);
  return value;
}

function plan(ids, format = 2) {
  const steps = ids.map((id) => ({ id, tool: 'tool', args: {} }));
  return frozen(createLedger('saga', { format, steps, terms: [['tool', terms]], faults: [], setup }, env.now));
}

/** Runs until the saga waits or ends. Every ledger is frozen, so changing one in place throws. */
function run(start, answer) {
  const sent = [];
  for (let ledger = start; ;) {
    const { ledger: next, move } = advance(frozen(ledger), env);
    if (move.kind !== 'work') return { ledger: frozen(next), sent };
    const { work } = move;
    const tier = work.step === 'mail' ? 2 : 1;
    const call = { reversibility: tier === 2 ? 'irreversible' : 'compensable', tier, summary: 'Do it', resources: [] };
    if (work.kind !== 'prepare') sent.push(work);
    const outcome = work.kind === 'prepare' ? { kind: 'prepared', args: {}, call, terms, bytes: 0 } : answer(work);
    ledger = applyOutcome(frozen(next), work, frozen(outcome), env.now);
  }
}

test.each([1, 2])('in format %i, a step that changed nothing and is retried is a new call, with an undo', (format) => {
  const first = run(plan(['mail', 'edit'], format), ({ step }) =>
    ok(step === 'edit' ? { unchanged: true, broken: 'nothing was edited' } : {}),
  );
  expect(first.ledger.stuck.cause).toBe('past-point-of-no-return');

  const second = run(applyCommand(first.ledger, { action: 'retry' }, 'update', env).ledger, () => ok({}));
  expect(second.ledger.status).toBe('completed');
  expect(second.sent).toHaveLength(1);
  expect(second.sent[0].again).toBeUndefined();
  expect(second.sent[0].key).not.toBe(first.sent[1].key);

  const undo = applyCommand(second.ledger, { action: 'undo', by: 'Ana' }, 'update', env).ledger;
  const third = run(undo, () => ({ kind: 'attempted', attempt: { outcome: 'ok' }, check: { answer: 'found' } }));
  expect(third.sent.map(({ kind, step }) => `${kind} ${step}`)).toEqual(['undo edit']);
  expect(third.ledger.remaining.map(({ step }) => step)).toEqual(['mail']);
});

test('a move keeps the identity of all that it does not change', () => {
  const before = plan(['first', 'second']);
  const { ledger } = advance(before, env);
  expect(ledger.steps[0].engine).toEqual({ busy: 'prepare' });
  for (const field of ['attempts', 'terms', 'args']) expect(ledger.steps[0][field]).toBe(before.steps[0][field]);
  expect(ledger.steps[1]).toBe(before.steps[1]);
  expect(ledger.gates).toBe(before.gates);
  expect(advance(frozen(ledger), env).ledger).toBe(ledger);
});
