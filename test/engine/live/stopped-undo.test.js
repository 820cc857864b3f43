// A live saga is stopped while one of its undos waits for a person.
import { expect, test } from 'vitest';
import { answerTo, withLiveRemaining } from '../../../dist/workflows/machine/index.js';
import { tell } from '../../simulation/story.js';

const refused = { cell: 'x', undoFaults: [{ kind: 'refused' }] };

test('a step whose undo was dropped is in remaining once the saga is open again', async () => {
  await tell('live', [refused, { reversibility: 'read' }], {}, async (run) => {
    await run.call(2);
    await run.undo({ step: 'step-1' });
    await run.act({ kind: 'terminate' });
    await run.command({ action: 'undo', to: 'step-2' });
    await run.command({ action: 'open' });
    expect(run.standing).toEqual(['step-1']);
    expect(withLiveRemaining(run.ledger)).toMatchObject({ status: 'running', remaining: [{ step: 'step-1' }] });
  });
});

test('its answer does not say that a step stays which the unwind has undone since', async () => {
  const lost = { locks: true, callFaults: [{ kind: 'answer-lost', delay: 1 }] };
  await tell('live', [refused, { locks: true }, lost], {}, async (run) => {
    await run.call(3);
    const digest = run.startUndo({ all: true });
    await run.rest();
    expect(run.answer(digest).kept).toContainEqual(expect.objectContaining({ step: 'step-2', certain: true }));
    await run.command({ action: 'cancel' });
    await run.act({ kind: 'repair', choose: 'kept' });
    expect(run.standing).toEqual(['step-1', 'step-3']);
    expect(run.answer(digest).kept.map(({ step }) => step)).toEqual(['step-1', 'step-3']);
  });
});

test('its answer is a whole sentence once the unwind has undone all that it had to leave', async () => {
  await tell('live', [{ callFaults: [{ kind: 'answer-lost', delay: 1 }] }], {}, async (run) => {
    await run.call();
    await run.undo({ all: true });
    const [{ reply: _reply, done: _done, ...chosen }] = run.ledger.live.undos;
    await run.command({ action: 'cancel' });
    await run.act({ kind: 'repair', choose: 'undone' });
    // As if the cancel had come between its choice and its answer.
    const ledger = { ...run.ledger, live: { ...run.ledger.live, undos: [chosen] } };
    expect(answerTo(ledger, chosen.digest).message).toBe(
      'Nothing was undone: nothing is left of the steps that were to be undone.',
    );
  });
});
