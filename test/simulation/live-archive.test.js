// Stories of a live saga with more standing steps than its ledger holds. The live judge watches each of them too.
import { expect, test } from 'vitest';
import {
  applyCommand,
  authorizationRequest,
  previewUnwind,
  undoable,
  undoDryRun,
  withAllOwed,
  withoutArchive,
} from '../../dist/workflows/machine/index.js';
import { tell } from './story.js';

const by = { by: 'Cy', reason: 'checked' };
const ONE_WAY = { reversibility: 'irreversible', rule: 'waiver' };
const READ = { reversibility: 'read' };
const X = { cell: 'x' };
const times = (count, step) => Array(count).fill(step);
const ids = (from, to) => Array.from({ length: from - to + 1 }, (_, index) => `step-${from - index}`);
const stepsOf = (entries) => entries.map(({ step }) => step);

/** Makes the first `count` calls, and goes on in a run whose ledger holds two steps of each kind. */
function story(name, steps, story, { count = steps.length, ...limits } = {}) {
  test(name, () =>
    tell('live', steps, { keptInFull: 2, limits }, async (run) => {
      await run.call(count);
      await run.continueAsNew();
      await story(run);
    }),
  );
}

const archived = (run) => run.ledger.live.archive?.steps ?? 0;

story('undo all goes back to the original, and lists every step once', times(12, X), async (run) => {
  expect([archived(run), stepsOf(undoable(await run.saga.whole(), run.sim.now))]).toEqual([10, ids(12, 1)]);
  expect(stepsOf(undoDryRun(await run.saga.whole(), { all: true }, run.sim.now).undone)).toEqual(ids(12, 1));
  const reply = await run.undo({ all: true });
  expect([stepsOf(reply.undone), reply.kept, reply.message]).toEqual([ids(12, 1), [], 'Undone: 12 steps.']);
  expect([run.world.cells.x.at(-1), run.ledger.live.archive]).toEqual(['original', undefined]);
  expect(run.ledger.steps.length).toBeLessThanOrEqual(4);
});

story('"undo that" goes on into the archive', times(7, X), async (run) => {
  for (const id of ids(7, 1)) expect(stepsOf((await run.undo()).undone)).toEqual([id]);
  expect((await run.undo()).message).toBe('Nothing was undone: there is nothing to undo.');
});

story('an archived step is undone by its id, unless a later one is in its way', [{}, X, X, {}, {}, {}], async (run) => {
  expect((await run.undo({ step: 'step-2' })).message).toContain('a later step (to call step-3');
  expect(stepsOf((await run.undo({ step: 'step-1' })).undone)).toEqual(['step-1']);
  expect(stepsOf((await run.undo({ to: 'step-3' })).undone)).toEqual(ids(6, 3));
  expect(run.standing).toEqual(['step-2']);
});

story('a resent call of an archived step runs nothing', times(5, {}), async (run) => {
  await run.saga.ask(run.saga.requests[0]);
  expect([run.ledger.live.calls, run.answer('step-1').retired]).toEqual([5, expect.stringContaining('confirmed')]);
  await run.undo({ step: 'step-1' });
  await run.undo({ all: true });
  await run.continueAsNew();
  expect(run.answer('step-1').retired).toContain('ended undone');
});

story(
  'a long undo that is stuck says what it has not reached, holds up only calls on those resources, and goes on',
  [...times(3, X), ...times(4, {}), { undoFaults: [{ kind: 'refused' }] }, {}, X],
  async (run) => {
    const digest = run.startUndo({ all: true });
    await run.rest();
    expect(run.answer(digest).kept.at(-1).reason).toBe('this undo has not reached 6 more steps');
    expect(withAllOwed(await run.saga.whole()).stuck.owed).toEqual(ids(7, 1));
    await run.call();
    await run.call();
    expect(run.answer('step-9').state).toBe('confirmed');
    expect(run.answer('step-10').message).toContain('until a person has dealt with step-8');
    await run.command({ action: 'retry' });
    expect([stepsOf(run.answer(digest).undone), run.world.cells.x.slice(-2)]).toEqual([
      ids(8, 1),
      ['original', 'step-10'],
    ]);
  },
  { count: 8 },
);

story('a cancel unwinds the archive too', times(9, X), async (run) => {
  await run.command({ action: 'cancel' });
  expect([run.ledger.status, run.ledger.remaining, run.world.cells.x.at(-1)]).toEqual(['undone', [], 'original']);
});

story(
  'a cancel stops at a point of no return that is older than the archive',
  [ONE_WAY, ...times(6, {})],
  async (run) => {
    await run.command({ action: 'cancel' });
    expect([run.ledger.stuck.cause, run.standing.length]).toEqual(['past-point-of-no-return', 7]);
    expect(run.ledger.remaining[0]).toMatchObject({
      step: 'archived steps',
      reason: 'nothing has undone 4 older calls',
    });
  },
);

story('a closed saga is undone back to an archived step, and then all the way', times(9, X), async (run) => {
  await run.command({ action: 'close' });
  await run.command({ action: 'undo', to: 'step-6' });
  expect([run.ledger.status, run.standing]).toEqual(['partly-undone', ids(5, 1).reverse()]);
  const { ledger } = applyCommand(run.ledger, { action: 'undo', ...by }, 'update', { now: run.sim.now });
  expect(stepsOf(previewUnwind(ledger, run.sim.now).undo)).toContain('archived steps');
  await run.command({ action: 'undo' });
  expect([run.ledger.status, run.world.cells.x.at(-1)]).toEqual(['undone', 'original']);
});

story('a terminate with only archived effects is abandoned', times(4, {}), async (run) => {
  await run.undo();
  await run.undo();
  run.saga.terminate();
  expect([run.ledger.status, stepsOf(run.ledger.remaining)]).toEqual(['abandoned', ['archived steps']]);
});

story(
  'archived steps expire with the others',
  times(6, X),
  async (run) => {
    await run.saga.until(({ status }) => status === 'completed');
    expect([run.ledger.live.closing, undoable(await run.saga.whole(), 0)]).toEqual(['idle', []]);
    await run.command({ action: 'undo' });
    expect([run.ledger.status, run.standing.length]).toEqual(['partly-undone', 6]);
    for (const { reason } of run.ledger.remaining) expect(reason).toMatch(/^the time to undo .* has passed$/);
  },
  { keepUndoFor: 60_000 },
);

story('a saga whose archive is lost says so', times(6, {}), async (run) => {
  const { kept } = undoDryRun(withoutArchive(run.ledger), { all: true }, run.sim.now);
  expect(kept).toMatchObject([{ reason: 'the blob store has lost the record of 4 earlier calls' }]);
});

story('forcing an unwind takes the roles of the archived steps too', times(4, {}), async (run) => {
  const { tools } = authorizationRequest(
    run.ledger,
    { action: 'undo', force: true, ...by },
    { workflowId: '', firstRunId: '' },
  );
  expect(tools.map(([tool]) => tool).sort()).toEqual(ids(4, 1).reverse());
});

story('a client that cannot read the archive does not guess', times(6, {}), async (run) => {
  expect(undoDryRun(run.ledger, { all: true }, run.sim.now).message).toContain('cannot read them');
  expect(run.said('step-1', await run.saga.whole())).toContain('it can be undone');
});

story(
  'steps that have left the ledger stay for the reason that is given',
  [...times(3, {}), ONE_WAY, ONE_WAY, ONE_WAY, {}, {}, READ, READ],
  async (run) => {
    const { kept } = await run.undo({ all: true });
    expect(kept.filter(({ step }) => step === 'earlier steps').map(({ reason }) => reason)).toEqual([
      'only the last 2 actions can be undone, which leaves out 3 earlier calls',
      '2 earlier calls cannot be taken back',
    ]);
    expect((await run.undo({ step: 'step-1' })).message).not.toContain('time');
  },
  { undoDepth: 2 },
);
