// "409, already done" from a worker that was frozen. Attempts can reach the provider in any order.
import { expect, test } from 'vitest';
import { tell } from '../../simulation/story.js';

const ONCE = { shape: 'already-done', idempotency: 'natural', timeout: 120_000, attempts: 2, locks: true };
const LOST = [{ kind: 'answer-lost', delay: 1 }];
const UNREADABLE = Array(4).fill({ kind: 'error' });
const EITHER = 'it was already done, by another attempt or by someone else: 409';

/** The workers of the next attempts freeze for these times, before they take their lock. */
function freeze(sim, ...times) {
  sim.onStep = (worker, step) => {
    if (step !== 'lock ask' || !worker.isRunning) return;
    const time = times.shift();
    if (!time) return;
    sim.fault('worker frozen');
    worker.freeze(time);
    sim.workers.add(sim.runtime.addWorker(sim.catalog));
  };
}

test("a first call that finds its resend's work does not say that someone else did it", () =>
  tell('plan', [{ ...ONCE, callFaults: LOST }], {}, async (run) => {
    freeze(run.sim, 8000);
    await run.sim.sleep(60_000);
    expect(run.ledger.steps[0].attempts).toMatchObject([{ late: true, message: EITHER }, { outcome: 'unknown' }]);
    expect([run.ledger.remaining, run.standing]).toMatchObject([[{ certain: false }], ['s0']]);
  }));

test('with a lookup, that call is then confirmed', () =>
  tell('plan', [{ ...ONCE, callFaults: LOST, lookup: true, readFaults: UNREADABLE }], {}, async (run) => {
    freeze(run.sim, 5600);
    await run.sim.sleep(60_000);
    expect(run.ledger.steps[0].attempts[0]).toMatchObject({ outcome: 'refused', late: true, message: EITHER });
    expect([run.ledger.status, run.standing]).toEqual(['completed', ['s0']]);
  }));

test("a first undo that finds its resend's work does not say that someone else did it", () =>
  tell('plan', [{ ...ONCE, undoFaults: LOST }], {}, async (run) => {
    await run.rest();
    freeze(run.sim, 8000);
    await run.send({ action: 'undo' });
    await run.sim.sleep(60_000);
    const [first] = run.ledger.steps[0].undo.attempts;
    expect([first.message, first.cause, run.standing]).toEqual([EITHER, undefined, []]);
    expect(run.ledger.remaining).toMatchObject([{ certain: false }]);
  }));

test("a resend's late 409 counts as the work of a first call that has no answer", () =>
  tell('plan', [{ ...ONCE, callFaults: LOST, settleWithin: 1000 }], {}, async (run) => {
    freeze(run.sim, 0, 8000);
    await run.sim.sleep(300_000);
    expect(run.ledger.steps[0].attempts).toMatchObject([{ outcome: 'unknown' }, { outcome: 'ok', late: true }]);
    expect([run.ledger.status, run.standing]).toEqual(['completed', ['s0']]);
  }));

test("if both attempts of a call get a late 409, it is someone else's", () =>
  tell('plan', [{ ...ONCE, othersFirst: true }], {}, async (run) => {
    freeze(run.sim, 20_000, 20_000);
    await run.sim.sleep(60_000);
    expect(run.ledger.steps).toMatchObject([{ state: 'failed', reason: 'someone else had already done it: 409' }]);
    expect([run.ledger.remaining, run.standing]).toEqual([[], []]);
  }));

test('if both attempts of an undo find the old state late, someone else has restored it', () =>
  tell('plan', [{ ...ONCE, shape: undefined, cell: 'x' }], {}, async (run) => {
    const { sim, world, saga } = run;
    await run.rest();
    world.write('x', 'original');
    freeze(sim, 20_000, 20_000);
    // Only the two attempts can read, as they wake.
    const read = world.read.bind(world);
    const isVerifying = () => saga.ledger.steps[0].engine.busy === 'verify';
    world.read = (...given) => (isVerifying() ? Promise.reject(new Error('no read')) : read(...given));
    await run.send({ action: 'undo' });
    await sim.sleep(60_000);
    world.read = read;
    expect(run.ledger.steps[0].undo.attempts).toMatchObject([{ late: true }, { late: true, cause: 'already-back' }]);
    expect(run.ledger).toMatchObject({ steps: [{ state: 'kept' }], remaining: [{ certain: false }] });
  }));
