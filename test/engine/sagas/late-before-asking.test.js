// A person who is asked may undo the step by hand. No request of the saga may still be on its way to overwrite that.
import { expect, test } from 'vitest';
import { tell } from '../../simulation/story.js';

const CELL = { cell: 'x', idempotency: 'natural', settleWithin: 10_000 };
const late = [{ kind: 'late', delay: 99 }];

test.each([
  ["a later step's undo", 'undo-failed', [{ flaw: 'result-not-json' }, { undoFaults: late }]],
  ["a later step's undo", 'undo-expired', [{ undoWindow: 1 }, { undoFaults: late }]],
  ['its own call', 'undo-expired', [{ undoWindow: 1, callFaults: late }]],
])('while %s can land, a person is not asked (%s)', async (_, cause, steps) => {
  const specs = steps.map((step) => ({ ...CELL, ...step }));
  const { ledger, world } = await tell('plan', specs, {}, async (run) => {
    await run.saga.until(({ status }) => status === 'completed');
    await run.sim.sleep(10);
    await run.send({ action: 'undo' });
    await run.saga.until(({ status }) => status === 'stuck');
    expect([run.ledger.stuck.cause, run.world.inFlight.size]).toEqual([cause, 0]);
    await run.act({ kind: 'repair', choose: 'undone' });
  });
  expect([ledger.status, world.cells.x.at(-1)]).toEqual(['undone', 'original']);
});
