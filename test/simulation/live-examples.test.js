// Stories of a live saga that random cases seldom reach, or cannot judge. The live judge watches each of them too.
import { expect, test } from 'vitest';
import { acceptRequest, carryOver } from '../../dist/workflows/machine/index.js';
import { tell } from './story.js';

const fault = (kind) => [{ kind, delay: 50 }];
const ONE_WAY = { reversibility: 'irreversible', rule: 'waiver' };
const READ = { reversibility: 'read' };

/** `steps` are the tools of the calls, in order. */
function story(name, steps, story, { keptInFull, ...limits } = {}) {
  test(name, () => tell('live', steps, { keptInFull, limits }, story));
}

story(
  'an identical call does not join a gate across another write to its resource',
  [{ cell: 'x', rule: 'gate' }, { cell: 'x' }, { cell: 'x' }],
  async (run) => {
    for (const likeness of ['one', 'two', 'one']) await run.call(1, likeness);
    await run.toTheEnd();
    expect(run.world.cells.x).toEqual(['original', 'step-1', 'step-2', 'step-3']);
  },
);

story(
  'an identical call does not join one that an earlier undo will drop',
  [{ rule: 'gate' }, { callFaults: fault('slow') }, {}],
  async (run) => {
    await run.call(1, 'same');
    run.startCall();
    await run.reaches(1, 'submitted');
    run.startUndo({ all: true });
    run.startCall('same');
    await run.rest();
    expect(run.standing).toEqual(['step-3']);
  },
);

story(
  'an identical call waits for one whose outcome is unknown, and is no repeat if that did not happen',
  [{ callFaults: fault('dropped') }, {}],
  async (run) => {
    await run.call(2, 'same');
    expect([run.standing, run.said('step-2')]).toEqual([[], expect.stringContaining('dealt with step-1')]);
    await run.command({ action: 'resolve', as: 'not-happened' });
    expect(run.standing).toEqual(['step-2']);
    expect(run.said('step-2')).not.toContain('repeat');
  },
);

story('the second of two identical calls that come together says that it is a repeat', [{}, {}], async (run) => {
  run.startCall('same');
  await run.call(1, 'same');
  expect(run.said('step-2')).toContain('a repeat of step-1');
});

story(
  'a call behind a stuck undo names the step that is stuck',
  [{ cell: 'x' }, { undoFaults: fault('refused') }, { cell: 'x' }],
  async (run) => {
    await run.call(2);
    await run.undo({ all: true });
    await run.call();
    expect(run.said('step-3')).toContain('dealt with step-2');
  },
);

story(
  'an undo that got no answer is not said to have done nothing',
  [{ undoFaults: fault('answer-lost') }],
  async (run) => {
    await run.call();
    expect((await run.undo()).message).toMatch(/^Nothing is known to be undone: .* may stay/);
    expect([run.standing, run.said('step-1')]).toEqual([[], expect.stringContaining('may not be undone yet')]);
    await run.command({ action: 'resolve', as: 'kept' });
    expect(run.said('step-1')).toContain('may stay');
    expect(await run.undo()).toMatchObject({
      kept: [{ certain: false }],
      message: expect.stringContaining('may stay'),
    });
  },
);

story('a step past its undo window is not said to be undoable', [{ undoWindow: 20_000 }], async (run) => {
  await run.call();
  expect(run.said('step-1')).toContain('it can be undone');
  await run.sim.sleep(20_001);
  expect(run.said('step-1')).toContain('the time to undo it has passed');
});

story(
  'an undo that a cancel cut short does not go on when a person keeps what was done',
  [ONE_WAY, { undoNeedsApproval: true }],
  async (run) => {
    await run.call(2);
    await run.undo({ all: true });
    await run.command({ action: 'cancel' });
    await run.command({ action: 'resolve', as: 'kept' });
    expect([run.ledger.status, run.standing]).toEqual(['completed', ['step-1', 'step-2']]);
  },
);

story(
  'a cancel withdraws every gate, also when it stops at a stuck step',
  [{ undoNeedsApproval: true }, { callFaults: fault('dropped') }, { rule: 'gate' }],
  async (run) => {
    await run.call(3);
    await run.undo({ step: 'step-1' });
    expect(run.ledger.gates).toHaveLength(2);
    await run.command({ action: 'cancel' });
    expect(run.ledger).toMatchObject({ status: 'stuck', gates: [] });
    await run.toTheEnd();
    expect(run.standing).toEqual([]);
  },
);

story(
  'forcing a rollback twice does not force the undo of everything',
  [{}, { cell: 'x', flaw: 'postcondition', wrote: true, undoFaults: fault('slow') }],
  async (run) => {
    await run.call();
    run.sim.onStep = (_worker, step) => step === 'run' && run.world.edit('x');
    await run.call();
    const force = { action: 'undo', force: true };
    expect([await run.send(force), await run.send(force)]).toEqual([true, false]);
    await run.rest();
    expect(run.standing).toEqual(['step-1']);
  },
);

story(
  'an idle saga closes, says why, and opens again with its steps',
  [{}],
  async (run) => {
    await run.call();
    await run.saga.until(({ status }) => status === 'completed');
    expect(run.ledger).toMatchObject({ status: 'completed', live: { closing: 'idle' } });
    expect(acceptRequest(run.ledger, { ask: 'undo', select: {}, digest: 'late' }, run.sim.now)).toEqual({
      refusal: 'it closed for being idle; open it again first',
    });
    await run.command({ action: 'open' });
    expect((await run.undo()).message).toContain('the time to undo it has passed');
    expect([run.ledger.status, run.standing]).toEqual(['running', ['step-1']]);
  },
  { keepUndoFor: 60_000 },
);

story(
  'a long saga lets go of old steps, still knows their resends, and "undo that" still stops at an irreversible one',
  [READ, {}, ONE_WAY, {}, ...Array(101).fill(READ)],
  async (run) => {
    await run.call(105);
    await run.continueAsNew();
    expect(run.ledger.steps).toHaveLength(103);
    await run.saga.ask(run.saga.requests[0]);
    expect([run.ledger.live.calls, run.answer('step-1').retired]).toEqual([105, expect.stringContaining('step-1')]);
    await run.undo();
    expect((await run.undo()).kept).toMatchObject([{ step: 'step-3' }]);
    expect(run.standing).toEqual(['step-2', 'step-3']);
  },
);

story(
  'after old steps are let go, a step is still not picked from under a later one on its resource',
  [{ locks: true }, { ...ONE_WAY, locks: true }, ONE_WAY, READ],
  async (run) => {
    await run.call(4);
    await run.continueAsNew();
    expect((await run.undo({ step: 'step-1' })).message).toContain('a later step (to call step-2');
  },
  { keptInFull: 1 },
);

story(
  'after old steps are let go, the latest effect is still the one that was approved last',
  [{ reversibility: 'irreversible' }, {}, READ],
  async (run) => {
    await run.call(2);
    await run.act({ kind: 'approve' });
    await run.call();
    await run.continueAsNew();
    expect((await run.undo()).kept).toMatchObject([{ step: 'step-1' }]);
  },
  { keptInFull: 1 },
);

story('a joined call keeps the step that answers for it', [{ ...READ, rule: 'gate' }, READ], async (run) => {
  await run.call(2, 'same');
  await run.act({ kind: 'approve' });
  // As the clock has it when a call joins just before the answer comes.
  const [first, joined] = run.ledger.steps;
  const steps = [first, { ...joined, live: { ...joined.live, settledAt: first.live.settledAt } }];
  const { ledger } = carryOver({ ...run.ledger, steps }, undefined, run.sim.now, 1);
  expect(run.said('step-2', ledger)).toMatch(/^Done/);
});

story(
  'an unwind that continues as new still stops at the step that it was asked to',
  [{}, READ, { undoNeedsApproval: true }, READ],
  async (run) => {
    await run.call(4);
    // Sent together, so that the same run takes both while its ledger still holds every step.
    await Promise.all([run.send({ action: 'close' }), run.send({ action: 'undo', to: 'step-2' })]);
    await run.continueAsNew();
    expect(run.sim.counts.has('continued as new')).toBe(true);
    await run.toTheEnd();
    expect(run.standing).toEqual(['step-1']);
  },
  { keptInFull: 1 },
);

story(
  'after old steps are let go, a cancel still stops at the point of no return',
  [ONE_WAY, {}, {}, READ],
  async (run) => {
    await run.call(4);
    await run.continueAsNew();
    await run.command({ action: 'cancel' });
    expect([run.ledger.stuck?.cause, run.standing.length]).toEqual(['past-point-of-no-return', 3]);
  },
  { undoDepth: 1, keptInFull: 1 },
);

test('a saga of format 1 also leaves a write that is under one which waits for an unknown outcome', async () => {
  const steps = [{ cell: 'y' }, { cell: 'x', wide: true }, { cell: 'x', callFaults: [{ kind: 'dropped' }] }];
  await tell('live', steps, { oldFormat: true }, async (run) => {
    await run.call(3);
    const { kept } = await run.undo({ all: true });
    expect([run.ledger.format, kept.length, run.standing]).toEqual([1, 3, ['step-1', 'step-2']]);
  });
});
