// Stories of a live saga with more standing steps than its ledger holds. The live referee watches each of them too.
import { expect, test } from 'vitest';
import { decide, previewUnwind, replyFor, undoable, undoDryRun, verifyRequest } from '../../workflows/machine/index.js';
import { withAllOwed, withoutArchive } from '../../workflows/machine/live/unarchive.js';
import { PLAIN_STEP } from './model/cases.js';
import { LiveRun } from './model/live.js';
import { act } from './model/operator.js';

const by = { by: 'Cy', reason: 'checked' };
const ONE_WAY = { reversibility: 'irreversible', rule: 'waiver' };
const READ = { reversibility: 'read' };
const X = { cell: 'x' };
const times = (count, step) => Array(count).fill(step);
const ids = (from, to) => Array.from({ length: from - to + 1 }, (_, index) => `step-${from - index}`);
const stepsOf = (entries) => entries.map(({ step }) => step);
const standing = ({ world }) => world.targets.filter(({ stands }) => stands).map(({ id }) => id);

/** Makes the first `count` calls, and goes on in a run whose ledger holds two steps of each kind. */
function story(name, steps, tell, { count = steps.length, ...limits } = {}) {
  const specs = steps.map((step) => ({ ...PLAIN_STEP, ...step }));
  test(name, () =>
    LiveRun.play(specs, limits, async (run) => {
      for (let made = 0; made < count; made++) await call(run);
      run.continueAsNew(2);
      await tell(run);
    }),
  );
}

async function call(run) {
  run.call();
  await run.rest();
}

async function undo(run, select) {
  const digest = run.undo(select);
  await run.rest();
  return run.answer(digest);
}

const archived = (run) => run.stored.live.archive?.steps ?? 0;

story('undo all goes back to the original, and lists every step once', times(12, X), async (run) => {
  expect([archived(run), stepsOf(undoable(run.whole, run.world.now))]).toEqual([10, ids(12, 1)]);
  expect(stepsOf(undoDryRun(run.whole, { all: true }, run.world.now).undone)).toEqual(ids(12, 1));
  const reply = await undo(run, { all: true });
  expect([stepsOf(reply.undone), reply.kept, reply.message]).toEqual([ids(12, 1), [], 'Undone: 12 steps.']);
  expect([run.world.cells.x.at(-1), run.stored.live.archive]).toEqual(['original', undefined]);
  expect(run.stored.steps.length).toBeLessThanOrEqual(4);
});

story('"undo that" goes on into the archive', times(7, X), async (run) => {
  for (const id of ids(7, 1)) expect(stepsOf((await undo(run)).undone)).toEqual([id]);
  expect((await undo(run)).message).toBe('Nothing was undone: there is nothing to undo.');
});

story('an archived step is undone by its id, unless a later one is in its way', [{}, X, X, {}, {}, {}], async (run) => {
  expect((await undo(run, { step: 'step-2' })).message).toContain('a later step (to step-3');
  expect(stepsOf((await undo(run, { step: 'step-1' })).undone)).toEqual(['step-1']);
  expect(stepsOf((await undo(run, { to: 'step-3' })).undone)).toEqual(ids(6, 3));
  expect(standing(run)).toEqual(['step-2']);
});

story('a resent call of an archived step runs nothing', times(5, {}), async (run) => {
  run.ask(run.requests[0]);
  expect([run.ledger.live.calls, run.answer('step-1').retired]).toEqual([5, expect.stringContaining('confirmed')]);
  await undo(run, { step: 'step-1' });
  await undo(run, { all: true });
  run.continueAsNew(2);
  expect(run.answer('step-1').retired).toContain('ended undone');
});

story(
  'a long undo that is stuck says what it has not reached, holds up only calls on those resources, and goes on',
  [...times(3, X), ...times(4, {}), { undoFaults: [{ kind: 'refused' }] }, {}, X],
  async (run) => {
    const digest = run.undo({ all: true });
    await run.rest();
    expect(run.answer(digest).kept.at(-1).reason).toBe('this undo has not reached 6 more steps');
    expect(withAllOwed(run.whole).stuck.owed).toEqual(ids(7, 1));
    await call(run);
    await call(run);
    expect(run.answer('step-9').state).toBe('confirmed');
    expect(run.answer('step-10').message).toContain('until a person has dealt with step-8');
    run.command({ action: 'retry', ...by });
    await run.rest();
    expect([stepsOf(run.answer(digest).undone), run.world.cells.x.slice(-2)]).toEqual([
      ids(8, 1),
      ['original', 'step-10'],
    ]);
  },
  { count: 8 },
);

story('a cancel unwinds the archive too', times(9, X), async (run) => {
  run.command({ action: 'cancel', ...by });
  await run.rest();
  expect([run.ledger.status, run.ledger.remaining, run.world.cells.x.at(-1)]).toEqual(['undone', [], 'original']);
});

story(
  'a cancel stops at a point of no return that is older than the archive',
  [ONE_WAY, ...times(6, {})],
  async (run) => {
    run.command({ action: 'cancel', ...by });
    await run.rest();
    expect([run.ledger.stuck.cause, standing(run).length]).toEqual(['past-point-of-no-return', 7]);
    expect(run.ledger.remaining[0]).toMatchObject({
      step: 'archived steps',
      reason: 'nothing has undone 4 older calls',
    });
  },
);

story('a closed saga is undone back to an archived step, and then all the way', times(9, X), async (run) => {
  run.command({ action: 'close' });
  run.command({ action: 'undo', to: 'step-6', ...by });
  await run.rest();
  expect([run.ledger.status, standing(run)]).toEqual(['partly-undone', ids(5, 1).reverse()]);
  const { ledger } = decide(run.stored, { action: 'undo', ...by }, 'update', { now: run.world.now });
  expect(stepsOf(previewUnwind(ledger, run.world.now).undo)).toContain('archived steps');
  await act(run, { kind: 'undo' });
  await run.rest();
  expect([run.ledger.status, run.world.cells.x.at(-1)]).toEqual(['undone', 'original']);
});

story('a terminate with only archived effects is abandoned', times(4, {}), async (run) => {
  await undo(run);
  await undo(run);
  run.cutOff('terminate');
  expect([run.ledger.status, stepsOf(run.ledger.remaining)]).toEqual(['abandoned', ['archived steps']]);
});

story(
  'archived steps expire with the others',
  times(6, X),
  async (run) => {
    run.wake(run.move.until);
    expect([run.ledger.live.closing, undoable(run.whole, 0)]).toEqual(['idle', []]);
    run.command({ action: 'undo', ...by });
    await run.rest();
    expect([run.ledger.status, standing(run).length]).toEqual(['partly-undone', 6]);
    for (const { reason } of run.ledger.remaining) expect(reason).toMatch(/^the time to undo .* has passed$/);
  },
  { keepUndoFor: 60_000 },
);

story('a saga whose archive is lost says so', times(6, {}), async (run) => {
  const { kept } = undoDryRun(withoutArchive(run.stored), { all: true }, run.world.now);
  expect(kept).toMatchObject([{ reason: 'the blob store has lost the record of 4 earlier calls' }]);
});

story('forcing an unwind takes the roles of the archived steps too', times(4, {}), async (run) => {
  const { tools } = verifyRequest(
    run.stored,
    { action: 'undo', force: true, ...by },
    { workflowId: '', firstRunId: '' },
  );
  expect(tools.map(([tool]) => tool).sort()).toEqual(ids(4, 1).reverse());
});

story('a client that cannot read the archive does not guess', times(6, {}), async (run) => {
  expect(undoDryRun(run.stored, { all: true }, run.world.now).message).toContain('cannot read them');
  expect(replyFor(run.whole, 'step-1', run.world.now).message).toContain('it can be undone');
});

story(
  'steps that have left the ledger stay for the reason that is given',
  [...times(3, {}), ONE_WAY, ONE_WAY, ONE_WAY, {}, {}, READ, READ],
  async (run) => {
    const { kept } = await undo(run, { all: true });
    expect(kept.filter(({ step }) => step === 'earlier steps').map(({ reason }) => reason)).toEqual([
      'only the last 2 actions can be undone, which leaves out 3 earlier calls',
      '2 earlier calls cannot be taken back',
    ]);
    expect((await undo(run, { step: 'step-1' })).message).not.toContain('time');
  },
  { undoDepth: 2 },
);
