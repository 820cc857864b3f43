// The machine alone, with each activity's outcome written out.
import { expect, test } from 'vitest';
import {
  advance,
  applyCommand,
  applyOutcome,
  createLedger,
  noteLateAnswer,
} from '../../dist/workflows/machine/index.js';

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
    // Each activity starts at its own time, as it does on a server.
    env.now++;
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

const attempted = (attempt, check) => ({ kind: 'attempted', attempt, check });
const FOUND = { answer: 'found', bySnapshot: true };
const checked = (check) => ({ kind: 'checked', check });
const command = (ledger, given) => applyCommand(ledger, { by: 'Ana', ...given }, 'update', env).ledger;

/** Undoes a completed step. `answers` are the outcomes of its activities, in order. Further reads see what the last one saw. */
function undoing(answers, settings = {}) {
  const done = run(plan(['edit']), () => ok({ after: 'ours' })).ledger;
  const steps = [{ ...done.steps[0], before: 'old', terms: { ...terms, ...settings } }];
  let last;
  const answer = (work) =>
    work.kind === 'verify' && answers.length === 0 ? checked(last.check) : (last = answers.shift()(work));
  return run(command({ ...done, steps }, { action: 'undo' }), answer).ledger;
}

test('after a late answer, a conflict shows the same state that force covers', () => {
  const seen = (found) => ({ found, foundWhole: { $blob: found } });
  let startedAt;
  const first = undoing(
    [
      (work) => ((startedAt = work.scheduledAt), attempted({ outcome: 'unknown' })),
      () => attempted({ outcome: 'not-sent', cause: 'changed', ...seen('edit 1') }),
      () => checked({ answer: 'changed', ...seen('edit 2') }),
    ],
    { idempotency: 'key', retry: { attempts: 3, initial: 0, max: 0 } },
  );
  const late = { kind: 'late', startedAt, answer: attempted({ outcome: 'conflict', ...seen('edit 2') }) };
  const { ledger, sent } = run(noteLateAnswer(first, 'edit'), () => late);
  expect(sent.map(({ kind }) => kind)).toEqual(['verify']);
  expect(ledger.stuck).toMatchObject({ found: 'edit 2', discrepancy: expect.stringContaining('now "edit 2"') });

  const forced = advance(command(ledger, { action: 'undo', force: true, step: 'edit' }), env);
  expect(forced.move.work.forcedOver).toEqual({ $blob: 'edit 2' });
});

test.each([
  ['was seen not to work', 'kept', 'absent', FOUND],
  ['could not be read', 'undone', 'error', FOUND],
  ['verifyUndo, or a worker of 0.1.0, did not find at first', 'undone', 'absent', { answer: 'found' }],
])('if the old state is back after an acknowledged undo that %s, the step is %s', (_how, state, answer, found) => {
  const stuck = undoing([() => attempted({ outcome: 'ok' }, { answer })]);
  expect(stuck.stuck.cause).toBe('undo-failed');
  const { ledger } = run(command(stuck, { action: 'retry' }), () => checked(found));
  expect(ledger.steps[0].state).toBe(state);
  expect(ledger.remaining).toMatchObject(state === 'kept' ? [{ step: 'edit', certain: false }] : []);
});

test('an undo that was seen not to work, and works when it is sent again, is undone', () => {
  const stuck = undoing([() => attempted({ outcome: 'ok' }, { answer: 'absent' })], { idempotency: 'natural' });
  const { ledger, sent } = run(command(stuck, { action: 'retry' }), ({ kind }) =>
    kind === 'verify' ? checked({ answer: 'absent' }) : attempted({ outcome: 'ok' }, FOUND),
  );
  expect([sent.map(({ kind }) => kind), ledger.status]).toEqual([['verify', 'undo'], 'undone']);
});

test('a read that came before the late answer of an undo does not disprove it', () => {
  let startedAt;
  const stuck = undoing([
    (work) => ((startedAt = work.scheduledAt), attempted({ outcome: 'unknown' })),
    () => checked({ answer: 'absent' }),
  ]);
  const late = { kind: 'late', startedAt, answer: attempted({ outcome: 'ok' }, FOUND) };
  expect(run(noteLateAnswer(stuck, 'edit'), () => late).ledger.status).toBe('undone');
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
