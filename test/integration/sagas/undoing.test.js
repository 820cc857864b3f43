import { describe, expect, test } from 'vitest';
import { serve } from '../../support/harness.js';
import { unwindOn } from '../../support/sagas/unwind.js';

const by = { by: 'Ana', reason: 'on call' };

const unwind = (...args) => unwindOn(serve, ...args);

describe('an undo', () => {
  test('that is refused parks the saga with the rest still owed, until a retry by signal', async () => {
    const { provider, saga, ledger, handle } = await unwind(
      () => ({}),
      (provider) => provider.fail('remove b', 403),
    );
    expect(ledger.stuck).toMatchObject({ cause: 'undo-failed', step: 'b', owed: ['a'] });
    expect(ledger.steps[1].undo.attempts).toMatchObject([{ outcome: 'refused', status: 403, requestId: 'req-4' }]);
    expect(provider.items).toEqual(['a', 'b']);

    await handle(saga.id).signal('retry step b', by);
    const done = await saga.wait();
    expect(done).toMatchObject({ status: 'undone', decisions: [{ action: 'retry', via: 'signal', ...by }] });
    expect(new Set(done.steps[1].undo.attempts.map(({ key }) => key)).size).toBe(2);
    expect(provider.items).toEqual([]);
  });

  test('that gets no answer is not sent twice to a provider without keys', async () => {
    const lose = (provider) => provider.fail('remove b', 'lose');
    const { provider, saga, ledger, handle } = await unwind(() => ({ idempotency: 'none' }), lose, { keys: false });
    expect(ledger.stuck).toMatchObject({ cause: 'unknown-outcome', on: 'undo' });
    await handle(saga.id).signal('resolve', { as: 'undone', ...by });
    expect((await saga.wait()).steps[1]).toMatchObject({ state: 'undone', undo: { verified: false } });
    expect(provider.record).toEqual(['add a', 'add b', 'remove b', 'remove a']);
  });
});
