// A correction changes what an undo under way may do. In a long saga, some of the steps that matter are not in the ledger.
import { expect, test } from 'vitest';
import { order, SIGNED } from '../../simulation/people.js';
import { tell } from '../../simulation/story.js';

const LOCKS = { locks: true };
const REFUSED = { undoFaults: [{ kind: 'refused' }] };
const LOST = { callFaults: [{ kind: 'answer-lost', delay: 1 }] };
const wrongly = { kind: 'wrong-repair', n: 0 };
const stepsOf = (entries) => entries.map(({ step }) => step);

async function correct(run, step, corrects, as) {
  await order(run.saga, { action: 'resolve', step, corrects, as, ...SIGNED }, {});
  await run.rest();
}

/** Step 4 is wrongly said not to have happened, and that is corrected during an undo of everything. Returns the undo's digest. */
async function correctDuringUndo(run) {
  await run.call(4);
  await run.act(wrongly);
  await run.continueAsNew();
  const digest = run.startUndo({ all: true });
  await run.rest();
  await correct(run, 'step-4', 'not-happened', 'happened');
  return digest;
}

test('an undo that a correction ends does not go on with its later batches, and lists them', async () => {
  const steps = [LOCKS, LOCKS, { ...LOCKS, undoNeedsApproval: true }, { ...LOCKS, ...LOST }];
  await tell('live', steps, { keptInFull: 1 }, async (run) => {
    const digest = await correctDuringUndo(run);
    expect([run.ledger.gates, run.standing]).toEqual([[], ['step-1', 'step-2', 'step-3', 'step-4']]);
    expect(stepsOf(run.answer(digest).kept)).toEqual(['step-3', 'step-2', 'step-1']);
  });
});

test('an undo ends at an archived step that the corrected one has written over', async () => {
  const steps = [LOCKS, {}, REFUSED, { ...LOCKS, ...LOST }];
  await tell('live', steps, { keptInFull: 1 }, async (run) => {
    const digest = await correctDuringUndo(run);
    await run.act({ kind: 'repair', choose: 'retry' });
    expect(run.standing).toEqual(['step-1', 'step-4']);
    expect(stepsOf(run.answer(digest).kept)).toEqual(['step-1']);
  });
});

test.each([
  ['archived', LOCKS],
  ['irreversible', { ...LOCKS, reversibility: 'irreversible', rule: 'waiver' }],
])('an undo leaves a corrected step under an old call that is %s', async (_, later) => {
  const mail = { reversibility: 'irreversible', rule: 'waiver' };
  await tell('live', [REFUSED, { ...LOCKS, ...REFUSED }, later, mail, mail, mail], { keptInFull: 2 }, async (run) => {
    await run.call(2);
    const digest = run.startUndo({ all: true });
    await run.rest();
    await run.act(wrongly);
    await run.call(4);
    await run.continueAsNew();
    expect(run.ledger.steps.map(({ id }) => id)).not.toContain('step-4');
    await correct(run, 'step-2', 'undone', 'happened');
    expect(run.standing).toContain('step-2');
    await run.act({ kind: 'repair', choose: 'retry' });
    expect(run.answer(digest)).toMatchObject({ undone: [{ step: 'step-1' }], kept: [{ step: 'step-2' }] });
  });
});

test('an undo does not say that a step may stay which a correction says never happened', async () => {
  await tell('live', [{ undoNeedsApproval: true, callFaults: [{ kind: 'dropped' }] }], {}, async (run) => {
    await run.call();
    await run.act(wrongly);
    const digest = run.startUndo({ all: true });
    await run.rest();
    await correct(run, 'step-1', 'happened', 'not-happened');
    expect([run.standing, run.answer(digest).kept]).toEqual([[], []]);
    expect(run.answer(digest).message).toBe('Nothing was undone: nothing is left of the steps that were to be undone.');
  });
});
