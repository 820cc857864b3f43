// A person resolves a step wrongly, and corrects that after the saga has moved on.
import { expect, test } from 'vitest';
import { withLiveRemaining } from '../../dist/workflows/machine/index.js';
import { act, order, SIGNED } from './people.js';
import { tell } from './story.js';

const refusedUndo = { undoFaults: [{ kind: 'refused' }] };
const wrongly = { kind: 'wrong-repair', n: 0 };

async function correct(run, step, corrects, as) {
  await order(run.saga, { action: 'resolve', step, corrects, as, ...SIGNED }, {});
  await run.rest();
}

test("an earlier step's undo gate closes while the corrected step is undone first", async () => {
  const { standing } = await tell('plan', [{ undoNeedsApproval: true }, refusedUndo], {}, async (run) => {
    await run.rest();
    await run.command({ action: 'undo' });
    await run.act(wrongly);
    const [{ code }] = run.ledger.gates;
    await correct(run, 's1', 'undone', 'happened');
    expect(run.standing).toEqual(['s0']);
    expect(run.ledger.decisions.find(({ action }) => action === 'withdraw').gate).toBe(code);
  });
  expect(standing).toEqual([]);
});

test('a step that never happened is not offered again once later steps have run', async () => {
  const lost = { callFaults: [{ kind: 'dropped' }] };
  await tell('plan', [lost, { reversibility: 'irreversible', rule: 'waiver' }, { flaw: 'guard' }], {}, async (run) => {
    await run.rest();
    await run.act(wrongly);
    await correct(run, 's0', 'happened', 'not-happened');
    const { step, repairs } = run.ledger.stuck;
    expect([step, ...repairs.map(({ action, as }) => as ?? action)]).toEqual(['s0', 'skipped', 'kept', 'undo']);
    expect(run.standing).toEqual(['s1']);
  });
});

test('a corrected step waits for the undo that is on its way', async () => {
  const slow = { locks: true, undoFaults: [{ kind: 'slow', delay: 50 }] };
  await tell('live', [slow, { locks: true, ...refusedUndo }], {}, async (run) => {
    await run.call(2);
    await run.undo({ all: true });
    await act(run.saga, wrongly);
    await run.reaches(0, 'undoing');
    await correct(run, 'step-2', 'undone', 'happened');
    const undos = run.world.writes.filter(({ kind }) => kind === 'undo');
    expect([undos.map(({ target }) => target.name), run.standing]).toEqual([['step-1', 'step-2'], []]);
  });
});

test('an undo in batches takes up again a step that it had noted as undone', async () => {
  await tell('live', [refusedUndo, refusedUndo], { keptInFull: 1 }, async (run) => {
    await run.call(2);
    await run.continueAsNew();
    const digest = run.startUndo({ all: true });
    await run.rest();
    await run.act(wrongly);
    expect(run.answer(digest).undone).toMatchObject([{ step: 'step-2' }]);
    await correct(run, 'step-2', 'undone', 'kept');
    expect(run.standing).toEqual(['step-1', 'step-2']);
    expect(run.answer(digest).undone).toEqual([]);
  });
});

test('an undo under way leaves a corrected step that a later call has covered', async () => {
  const steps = [refusedUndo, { locks: true, ...refusedUndo }, { locks: true }];
  await tell('live', steps, {}, async (run) => {
    await run.call(2);
    const digest = run.startUndo({ all: true });
    await run.rest();
    await run.act(wrongly);
    await run.call();
    await correct(run, 'step-2', 'undone', 'happened');
    expect(run.standing).toEqual(['step-1', 'step-2', 'step-3']);
    await run.act({ kind: 'repair', choose: 'retry' });
    expect(run.standing).toEqual(['step-2', 'step-3']);
    expect(run.answer(digest)).toMatchObject({ undone: [{ step: 'step-1' }], kept: [{ step: 'step-2' }] });
  });
});

test('a long saga keeps an undone step that the undo of a corrected step can put back', async () => {
  const steps = [{ cell: 'x' }, { cell: 'x', ...refusedUndo }];
  await tell('live', steps, { keptInFull: 1 }, async (run) => {
    await run.call(2);
    await run.undo({ all: true });
    await run.act(wrongly);
    await run.command({ action: 'undo', force: true, step: 'step-1' });
    await run.continueAsNew();
    await correct(run, 'step-2', 'undone', 'happened');
    await run.undo({ step: 'step-2' });
    await run.command({ action: 'undo', force: true, step: 'step-2' });
    expect(run.world.cells.x.at(-1)).toBe('step-1');
    expect(withLiveRemaining(run.ledger).remaining).toMatchObject([{ step: 'step-1', certain: false }]);
  });
});

test('force past a part that the tool does not know says so if it would overwrite a change', async () => {
  await tell('live', [{ cell: 'x', callFaults: [{ kind: 'dropped' }] }], {}, async (run) => {
    const forcing = () => run.ledger.stuck.repairs.find(({ force }) => force).meaning;
    await run.call();
    run.world.edit('x');
    await order(run.saga, { action: 'resolve', step: 'step-1', as: 'partly', result: { rows: [1] }, ...SIGNED }, {});
    await run.rest();
    expect(forcing()).toMatch(/as that result$/);
    await run.command({ action: 'undo', force: true, step: 'step-1' });
    await run.command({ action: 'retry', step: 'step-1' });
    expect(forcing()).toMatch(/as that result, over any change$/);
    expect(run.world.cells.x.at(-1)).toBe('edit 1');
  });
});

test('an undo under way leaves a step that a corrected one has written over', async () => {
  const lost = { locks: true, callFaults: [{ kind: 'answer-lost', delay: 1 }] };
  await tell('live', [{ locks: true, undoNeedsApproval: true }, lost], {}, async (run) => {
    await run.call(2);
    await run.act(wrongly);
    const digest = run.startUndo();
    await run.rest();
    expect(run.ledger.gates).toMatchObject([{ kind: 'undo', step: 'step-1' }]);
    await correct(run, 'step-2', 'not-happened', 'happened');
    expect([run.ledger.gates, run.standing]).toEqual([[], ['step-1', 'step-2']]);
    expect(run.answer(digest)).toMatchObject({ undone: [], kept: [{ step: 'step-1' }] });
  });
});
