// Stories of a live saga that random cases seldom reach, or cannot judge. The live referee watches each of them too.
import { expect, test } from 'vitest';
import { CLOSED_IDLE, replyFor, take } from '../../workflows/machine/index.js';
import { PLAIN_STEP } from './model/cases.js';
import { LiveRun } from './model/live.js';

const by = { by: 'Cy', reason: 'checked' };
const fault = (kind) => [{ kind, delay: 50 }];
const ONE_WAY = { reversibility: 'irreversible', rule: 'waiver' };
const READ = { reversibility: 'read' };

/** `steps` are the tools of the calls, in order. */
function story(name, steps, tell, limits) {
  const specs = steps.map((step) => ({ ...PLAIN_STEP, ...step }));
  test(name, () => LiveRun.play(specs, limits, tell));
}

async function call(run, count = 1, likeness = undefined) {
  for (let made = 0; made < count; made++) {
    run.call(likeness);
    await run.rest();
  }
}

async function undo(run, select) {
  const digest = run.undo(select);
  await run.rest();
  return run.answer(digest);
}

const standing = ({ world }) => world.targets.filter(({ stands }) => stands).map(({ id }) => id);
const said = (run, id) => replyFor(run.ledger, id, run.world.now).message;

story(
  'an identical call does not join a gate across another write to its resource',
  [{ cell: 'x', rule: 'gate' }, { cell: 'x' }, { cell: 'x' }],
  async (run) => {
    for (const likeness of ['one', 'two', 'one']) await call(run, 1, likeness);
    await run.toTheEnd();
    expect(run.world.cells.x).toEqual(['original', 'step-1', 'step-2', 'step-3']);
  },
);

story('an identical call does not join one that an earlier undo will drop', [{ rule: 'gate' }, {}, {}], async (run) => {
  await call(run, 1, 'same');
  run.call();
  await run.work();
  await run.work();
  run.undo({ all: true });
  run.call('same');
  await run.work(1);
  await run.work(1);
  await run.rest();
  expect(standing(run)).toEqual(['step-3']);
});

story(
  'an identical call waits for one whose outcome is unknown, and is no repeat if that did not happen',
  [{ callFaults: fault('dropped') }, {}],
  async (run) => {
    await call(run, 2, 'same');
    expect([standing(run), said(run, 'step-2')]).toEqual([[], expect.stringContaining('dealt with step-1')]);
    run.command({ action: 'resolve', as: 'not-happened', ...by });
    await run.rest();
    expect(standing(run)).toEqual(['step-2']);
    expect(said(run, 'step-2')).not.toContain('repeat');
  },
);

story('the second of two identical calls that come together says that it is a repeat', [{}, {}], async (run) => {
  run.call('same');
  await call(run, 1, 'same');
  expect(said(run, 'step-2')).toContain('a repeat of step-1');
});

story(
  'a call behind a stuck undo names the step that is stuck',
  [{ cell: 'x' }, { undoFaults: fault('refused') }, { cell: 'x' }],
  async (run) => {
    await call(run, 2);
    await undo(run, { all: true });
    await call(run);
    expect(said(run, 'step-3')).toContain('dealt with step-2');
  },
);

story(
  'an undo that got no answer is not said to have done nothing',
  [{ undoFaults: fault('answer-lost') }],
  async (run) => {
    await call(run);
    expect((await undo(run)).message).toMatch(/^Nothing is known to be undone: .* may stay/);
    expect([standing(run), said(run, 'step-1')]).toEqual([[], expect.stringContaining('may not be undone yet')]);
    run.command({ action: 'resolve', as: 'kept', ...by });
    expect(said(run, 'step-1')).toContain('may stay');
    expect(await undo(run)).toMatchObject({ kept: [{ certain: false }], message: expect.stringContaining('may stay') });
  },
);

story('a step past its undo window is not said to be undoable', [{ undoWindow: 20_000 }], async (run) => {
  await call(run);
  expect(said(run, 'step-1')).toContain('it can be undone');
  run.pass(20_001);
  expect(said(run, 'step-1')).toContain('the time to undo it has passed');
});

story(
  'an undo that a cancel cut short does not go on when a person keeps what was done',
  [ONE_WAY, { undoNeedsApproval: true }],
  async (run) => {
    await call(run, 2);
    await undo(run, { all: true });
    run.command({ action: 'cancel', ...by });
    run.command({ action: 'resolve', as: 'kept', ...by });
    expect([run.ledger.status, standing(run)]).toEqual(['completed', ['step-1', 'step-2']]);
  },
);

story(
  'a cancel withdraws every gate, also when it stops at a stuck step',
  [{ undoNeedsApproval: true }, { callFaults: fault('dropped') }, { rule: 'gate' }],
  async (run) => {
    await call(run, 3);
    await undo(run, { step: 'step-1' });
    expect(run.ledger.gates).toHaveLength(2);
    run.command({ action: 'cancel', ...by });
    await run.rest();
    expect(run.ledger).toMatchObject({ status: 'stuck', gates: [] });
    await run.toTheEnd();
    expect(standing(run)).toEqual([]);
  },
);

story(
  'forcing a rollback twice does not force the undo of everything',
  [{}, { cell: 'x', flaw: 'postcondition', wrote: true }],
  async (run) => {
    await call(run);
    run.call();
    while (run.out[0].work.kind !== 'undo') await run.work();
    run.world.edit('x');
    await run.rest();
    const force = { action: 'undo', force: true, ...by };
    expect([run.command(force), run.command(force)]).toEqual([true, false]);
    await run.rest();
    expect(standing(run)).toEqual(['step-1']);
  },
);

story(
  'an idle saga closes, says why, and opens again with its steps',
  [{}],
  async (run) => {
    await call(run);
    run.wake(run.move.until);
    expect(run.ledger).toMatchObject({ status: 'completed', live: { closing: 'idle' } });
    expect(take(run.ledger, { ask: 'undo', select: {}, digest: 'late' }, run.world.now)).toEqual({
      refusal: CLOSED_IDLE,
    });
    run.continueAsNew();
    run.command({ action: 'open' });
    expect((await undo(run)).message).toContain('the time to undo it has passed');
    expect([run.ledger.status, standing(run)]).toEqual(['running', ['step-1']]);
  },
  { keepUndoFor: 60_000 },
);

story(
  'a long saga lets go of old steps, still knows their resends, and "undo that" still stops at an irreversible one',
  [READ, {}, ONE_WAY, {}, ...Array(101).fill(READ)],
  async (run) => {
    await call(run, 105);
    run.continueAsNew();
    expect(run.ledger.steps).toHaveLength(103);
    run.ask(run.requests[0]);
    expect([run.ledger.live.calls, run.answer('step-1').retired]).toEqual([105, expect.stringContaining('step-1')]);
    await undo(run);
    expect((await undo(run)).kept).toMatchObject([{ step: 'step-3' }]);
    expect(standing(run)).toEqual(['step-2', 'step-3']);
  },
);

story(
  'after old steps are let go, a step is still not picked from under a later one on its resource',
  [{ locks: true }, { ...ONE_WAY, locks: true }, ONE_WAY, READ],
  async (run) => {
    await call(run, 4);
    run.continueAsNew(1);
    expect((await undo(run, { step: 'step-1' })).message).toContain('a later step (to step-2');
  },
);

story(
  'after old steps are let go, the latest effect is still the one that was approved last',
  [{ reversibility: 'irreversible' }, {}, READ],
  async (run) => {
    await call(run, 2);
    run.allow(run.ledger.gates[0]);
    await run.rest();
    await call(run);
    run.continueAsNew(1);
    expect((await undo(run)).kept).toMatchObject([{ step: 'step-1' }]);
  },
);

story('a joined call keeps the step that answers for it', [{ ...READ, rule: 'gate' }, READ], async (run) => {
  await call(run, 2, 'same');
  run.allow(run.ledger.gates[0]);
  await run.rest();
  // As the clock has it when a call joins just before the answer comes.
  const [first, joined] = run.stored.steps;
  run.stored.steps = [first, { ...joined, live: { ...joined.live, settledAt: first.live.settledAt } }];
  run.continueAsNew(1);
  expect(said(run, 'step-2')).toMatch(/^Done/);
});

story(
  'an unwind that continues as new still stops at the step that it was asked to',
  [{}, READ, { undoNeedsApproval: true }, READ],
  async (run) => {
    await call(run, 4);
    run.command({ action: 'close' });
    run.command({ action: 'undo', to: 'step-2', ...by });
    run.continueAsNew(1);
    await run.toTheEnd();
    expect(standing(run)).toEqual(['step-1']);
  },
);

story(
  'after old steps are let go, a cancel still stops at the point of no return',
  [ONE_WAY, {}, {}, READ],
  async (run) => {
    await call(run, 4);
    run.continueAsNew(1);
    run.command({ action: 'cancel', ...by });
    await run.rest();
    expect([run.ledger.stuck?.cause, standing(run).length]).toEqual(['past-point-of-no-return', 3]);
  },
  { undoDepth: 1 },
);
