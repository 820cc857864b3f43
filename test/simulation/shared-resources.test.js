// Stories of two sagas on one resource. In each, the second saga's write is the last.
import { expect, test } from 'vitest';
import { attend } from './people.js';
import { seeded } from './random.js';
import { PLAIN_STEP } from './scenario.js';
import { Simulation } from './simulation.js';

const fault = (kind, delay) => ({ kind, delay });
const CELL = { ...PLAIN_STEP, cell: 'x', settleWithin: 10_000 };

async function play(first, story, script) {
  const sagas = [
    { kind: 'plan', steps: [{ ...CELL, ...first }], ...script },
    { kind: 'plan', steps: [{ ...CELL, cell: first.locks ? undefined : 'x', locks: first.locks }] },
  ];
  const sim = new Simulation({ workers: 2, sagas }, seeded(1), { transcribe: true });
  const { violation, transcript } = await sim.play(async () => {
    await story(sim, ...sim.sagas);
    await Promise.all(sim.sagas.map((saga) => attend(saga)));
  });
  expect(violation?.message, transcript.join('\n')).toBeUndefined();
  return sim;
}

test('a call that is accepted and found keeps the lock of an earlier request that is still on its way', async () => {
  const callFaults = [fault('late', 99), fault('accepted', 1)];
  const { world } = await play({ idempotency: 'natural', callFaults }, async (_sim, a, b) => {
    a.start();
    await a.until(({ status }) => status === 'completed');
    b.start();
  });
  expect(world.cells.x).toEqual(['original', 'a0', 'a0', 'b0']);
});

test('an undo that is acknowledged and verified keeps the lock of an earlier request that is still on its way', async () => {
  // The sixth read is the first that would verify the undo.
  const readFaults = [...Array(5).fill({ kind: 'none' }), { kind: 'error' }];
  const first = { idempotency: 'natural', flaw: 'postcondition', undoFaults: [fault('late', 99)], readFaults };
  const { world, sagas } = await play(first, async (_sim, a, b) => {
    a.start();
    await a.until(({ steps }) => steps[0]?.state === 'undone');
    b.start();
  });
  expect(sagas[0].ledger.steps[0].undo.checks.map(({ answer }) => answer)).toEqual(['error', 'found']);
  expect(world.cells.x).toEqual(['original', 'a0', 'original', 'original', 'b0']);
});

test("a worker that wakes after its lock has lapsed does not take another saga's write for its own", async () => {
  const story = async (sim, a, b) => {
    sim.onStep = (worker, step) => {
      if (step !== 'run') return;
      sim.onStep = undefined;
      sim.fault('worker freezes after run');
      worker.freeze(60_000);
      b.start();
    };
    a.start();
    await a.until(({ status }) => status === 'completed');
  };
  const script = { afterwards: [{ kind: 'undo' }], repairs: [{ kind: 'repair', choose: 'kept' }] };
  const { world, counts } = await play({ settleWithin: 0 }, story, script);
  expect([counts.has('stuck: conflict'), world.cells.x]).toEqual([true, ['original', 'a0', 'b0']]);
});

test('a call in doubt that is not there keeps the lock of its undo, which is still on its way', async () => {
  const faults = { callFaults: [fault('dropped')], undoFaults: [fault('late', 99)] };
  const first = { cell: undefined, locks: true, verifyUndo: true, onUnknown: 'undo', ...faults };
  const { world } = await play(first, async (sim, a, b) => {
    a.start();
    await a.until(({ steps }) => steps[0]?.state === 'undone');
    await sim.sleep(5000);
    b.start();
  });
  expect(world.writes.map(({ kind, target }) => `${kind} ${target.name}`)).toEqual(['undo a0', 'run b0']);
});

test.each([false, true])(
  "an undo that did nothing is not credited with another saga's write (format 1: %s)",
  async (oldFormat) => {
    const first = { ...CELL, flaw: 'postcondition', undoFaults: [fault('hollow')] };
    const sagas = [
      { kind: 'plan', steps: [first], repairs: [{ kind: 'repair', choose: 'retry' }] },
      { kind: 'plan', steps: [{ ...CELL, deletes: true }] },
    ];
    const sim = new Simulation({ workers: 2, sagas, oldFormat }, seeded(1), {});
    const [a, b] = sim.sagas;
    const { violation } = await sim.play(async () => {
      a.start();
      await a.until(({ status }) => status === 'stuck');
      b.start();
      await attend(b);
      await attend(a);
    });
    expect(violation?.message).toBeUndefined();
    expect(sim.world.cells.x).toEqual(['original', 'a0', 'original']);
    expect(a.ledger).toMatchObject({
      format: oldFormat ? 1 : 2,
      status: 'partly-undone',
      remaining: [{ certain: false }],
    });
  },
);
