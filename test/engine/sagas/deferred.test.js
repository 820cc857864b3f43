import { deferred } from 'takeback';
import { describe, expect, test } from 'vitest';
import { bank, planOf, started } from '../../support/deferring-bank.js';

describe('a deferred call', () => {
  test('waits without a resend, and its completion is the result that later steps use', async () => {
    const { takeback, world, saga, step } = await started(bank(), planOf('pay', { note: { $from: 'pay.id' } }));
    await takeback.advance('1h');
    expect(await step()).toMatchObject({ state: 'submitted', attempts: [{ outcome: 'unknown' }] });
    expect(await takeback.complete(world.token, { result: { id: 'p1' } })).toEqual({
      saga: saga.id,
      step: 'pay',
      on: 'call',
      status: 'accepted',
    });
    expect((await saga.wait()).status).toBe('completed');
    expect(await step()).toMatchObject({ state: 'confirmed', attempts: [{ outcome: 'ok' }] });
    expect((await step()).accepted).toBeUndefined();
    expect(world.sent).toEqual(['pay', 'note p1']);
  });

  test('a cancel waits for the answer, and so does a deferred undo', async () => {
    const { takeback, world, saga, step } = await started(bank({ undoLater: true }));
    await saga.cancel();
    await takeback.advance('1h');
    expect(world.sent).toEqual(['pay']);
    await takeback.complete(world.token, { result: { id: 'p1' } });
    await takeback.advance('1h');
    expect([world.sent, (await step()).state]).toEqual([['pay', 'recall p1'], 'undoing']);
    expect(world.tokens[1]).not.toBe(world.tokens[0]);
    expect(await takeback.complete(world.token, { result: null })).toMatchObject({ on: 'undo', status: 'accepted' });
    expect(await saga.wait()).toMatchObject({ status: 'undone', remaining: [] });
  });
});
