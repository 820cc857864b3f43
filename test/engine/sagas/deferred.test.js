import { deferred, Refused, Unavailable, z } from 'takeback';
import { describe, expect, test } from 'vitest';
import { ANN, bank, planOf, started } from '../../support/deferring-bank.js';

const PAID = { result: { id: 'p1' } };

/** A hook whose request reaches the bank, and whose first answer is lost. */
const losesFirst = (world, take) => (context) => {
  const later = take('pay', context);
  if (world.sent.length === 1) throw new Error('socket hang up');
  return later;
};

describe('a deferred call', () => {
  test('waits without a resend, and its completion is the result that later steps use', async () => {
    const plan = planOf('pay', { note: { $from: 'pay.id' } });
    const { takeback, world, saga, step } = await started(bank({ idempotency: 'key' }), plan);
    await takeback.advance('1h');
    expect(await step()).toMatchObject({ state: 'submitted', attempts: [{ outcome: 'unknown' }] });
    const receipt = await takeback.complete(world.token, PAID);
    expect(receipt).toEqual({ saga: saga.id, step: 'pay', on: 'call', status: 'accepted' });
    expect((await saga.wait()).status).toBe('completed');
    expect(await step()).toMatchObject({ state: 'confirmed', attempts: [{ outcome: 'ok' }] });
    expect((await step()).accepted).toBeUndefined();
    expect(world.sent).toEqual(['pay', 'note p1']);
  });

  test.each([{}, { settleWithin: '40s' }])(
    'whose write shows after its deadline needs no person: %o',
    async (fields) => {
      let found = null;
      const { takeback, world, saga } = await started(bank({ ...fields, lookup: () => found }));
      await takeback.advance(2 * 3_600_000 + 25_000);
      expect((await saga.ledger()).status).toBe('running');
      found = PAID;
      expect([(await saga.wait()).status, world.sent]).toEqual(['completed', ['pay']]);
    },
  );

  test('that is refused fails with the reason, and the steps before it are undone', async () => {
    const { takeback, world, saga, step } = await started(bank(), planOf({ note: 'a' }, 'pay'));
    await takeback.complete(world.token, { refused: 'account closed' });
    expect(await saga.wait()).toMatchObject({ status: 'undone', remaining: [], ignored: [] });
    expect(await step()).toMatchObject({ state: 'failed', reason: expect.stringContaining('account closed') });
    expect(world.sent).toEqual(['note a', 'pay', 'erase a']);
  });

  test('is stuck at its deadline and not before, and a late completion settles it', async () => {
    const { takeback, world, saga } = await started(bank({ idempotency: 'key', settleWithin: '1s' }));
    await takeback.advance('119m');
    expect((await saga.ledger()).status).toBe('running');
    await takeback.advance('2m');
    expect((await saga.ledger()).stuck).toMatchObject({ cause: 'unknown-outcome', on: 'call' });
    expect((await takeback.complete(world.token, PAID)).status).toBe('accepted');
    await takeback.advance(100);
    expect([(await saga.ledger()).status, world.sent]).toEqual(['completed', ['pay']]);
  });

  test('whose result does not fit its output is undone', async () => {
    const { takeback, world, saga, step } = await started(bank({ output: z.object({ id: z.string() }) }));
    await takeback.complete(world.token, { result: { id: 7 } });
    await saga.wait();
    expect(await step()).toMatchObject({ state: 'undone', reason: expect.stringContaining('output schema') });
    expect(world.sent).toEqual(['pay', 'recall 7']);
  });

  test('keeps a large result out of the ledger, and gives all of it to the undo', async () => {
    const { takeback, ops, world, saga, step } = await started(bank());
    const result = { id: 'p1', statement: 'x'.repeat(3_000_000) };
    await takeback.complete(world.token, { result });
    expect(JSON.stringify(await saga.wait()).length).toBeLessThan(10_000);
    expect(await takeback.value((await step()).result)).toEqual(result);
    await ops.undo(saga.id, ANN);
    expect([(await saga.wait()).status, world.sent]).toEqual(['undone', ['pay', 'recall p1']]);
  });

  test('counts its undo window from the request', async () => {
    const { takeback, world, saga } = await started(bank({ undoWindow: '30m' }));
    await saga.cancel();
    await takeback.advance('1h');
    await takeback.complete(world.token, PAID);
    expect([(await saga.wait()).stuck.cause, world.sent]).toEqual(['undo-expired', ['pay']]);
  });

  test('with a bad deadline is unknown, and says what is wrong', async () => {
    const { saga, step } = await started(bank({ run: () => deferred({ within: '2' }) }));
    expect((await saga.wait()).stuck.cause).toBe('unknown-outcome');
    expect((await step()).attempts[0].message).toContain('deferred() needs "within"');
  });

  test('that only reads waits too, and fails at its deadline', async () => {
    const read = { reversibility: 'read', undo: undefined };
    const answered = await started(bank(read));
    await answered.takeback.advance('1h');
    await answered.takeback.complete(answered.world.token, PAID);
    expect((await answered.saga.wait()).steps[0]).toMatchObject({ state: 'confirmed', ...PAID });
    const silent = await started(bank(read));
    await silent.takeback.advance('3h');
    expect([(await silent.saga.ledger()).status, silent.world.sent]).toEqual(['undone', ['pay']]);
  });
});

describe('an early completion', () => {
  const early = (then) =>
    bank({}, (world, take) => ({
      async run(context) {
        const later = take('pay', context);
        await world.takeback.complete(world.token, PAID);
        return then(later);
      },
    }));
  const fail = (error) => () => Promise.reject(error);

  test.each([
    ['returns', (later) => later],
    ['loses its answer', fail(new Error('socket hang up'))],
    ['says to try again', fail(new Unavailable('busy'))],
    ['says that it was refused', fail(new Refused('duplicate'))],
  ])('settles a call whose hook then %s', async (_, then) => {
    const { takeback, world, saga, step } = await started(early(then));
    await takeback.advance('5s');
    expect(await saga.ledger()).toMatchObject({ status: 'completed', ignored: [] });
    expect([(await step()).result, world.sent]).toEqual([PAID.result, ['pay']]);
  });

  test('stops the resend of a call that a lookup had ruled out', async () => {
    const slow = { lookup: () => null, settleWithin: '1s', timeout: '1s', retry: { initial: '10m', max: '10m' } };
    const { takeback, world, saga, step } = await started(bank(slow, (...rig) => ({ run: losesFirst(...rig) })));
    await takeback.advance('1m');
    expect((await step()).attempts).toMatchObject([{ ruledOut: 'check' }]);
    expect((await takeback.complete(world.token, PAID)).status).toBe('accepted');
    expect([(await saga.wait()).status, world.sent]).toEqual(['completed', ['pay']]);
  });
});

describe('with an earlier attempt that has no answer', () => {
  const resent = async (fields) => {
    const rig = await started(bank(fields, (...each) => ({ run: losesFirst(...each) })));
    await rig.takeback.advance('5m');
    expect(rig.world.tokens).toEqual([rig.world.token, rig.world.token]);
    return rig;
  };

  test('a refusal covers both if the provider knows the key', async () => {
    const { takeback, world, saga } = await resent({ idempotency: 'key' });
    await takeback.complete(world.token, { refused: 'no' });
    expect(await saga.wait()).toMatchObject({ status: 'undone', remaining: [] });
  });

  test.each([{ idempotency: 'natural' }, { lookup: () => null, settleWithin: '1s' }])(
    'a refusal settles nothing otherwise: %o',
    async (fields) => {
      const { takeback, world, saga, step } = await resent(fields);
      await takeback.complete(world.token, { refused: 'no' });
      await takeback.advance('3h');
      expect((await saga.ledger()).stuck.cause).toBe('unknown-outcome');
      expect((await step()).checks.at(-1).message).toContain('refused one of several requests');
    },
  );

  test.each([true, false])('a lookup that ruled it out settles a refusal (a webhook comes too: %s)', async (comes) => {
    let job = null;
    const tool = bank({ lookup: () => job, settleWithin: '1s' }, (...each) => ({
      run: (context) => (losesFirst(...each)(context), deferred({ within: '2h' })),
    }));
    const { takeback, world, saga, step } = await started(tool);
    await takeback.advance('5m');
    expect((await step()).attempts).toMatchObject([{ ruledOut: 'check' }, { accepted: true }]);
    job = { refused: 'account closed' };
    if (comes) await takeback.complete(world.token, job);
    expect(await saga.wait()).toMatchObject({ status: 'undone', remaining: [] });
    expect((await step()).attempts[1]).toMatchObject({ outcome: 'refused', message: 'account closed' });
    expect(world.sent).toEqual(['pay', 'pay']);
  });

  test('the undo of a repeatable call waits until the other request cannot land after it', async () => {
    const { takeback, ops, world, saga } = await resent({ idempotency: 'natural', settleWithin: '1s' });
    await takeback.complete(world.token, PAID);
    await saga.wait();
    await ops.undo(saga.id, ANN);
    await takeback.advance('1h');
    expect(world.sent).toEqual(['pay', 'pay']);
    await takeback.advance('1h');
    expect(world.sent).toEqual(['pay', 'pay', 'recall p1']);
  });
});

describe('polling', () => {
  test('gives the lookup the handle, and ends when it finds the call', async () => {
    const jobs = {};
    const { takeback, saga, step } = await started(bank({ lookup: ({ handle }) => jobs[handle] ?? null }));
    await takeback.advance('10m');
    jobs['job-1'] = PAID;
    await takeback.advance('3m');
    expect([(await saga.ledger()).status, (await step()).result]).toEqual(['completed', PAID.result]);
  });

  test('can find that the job was refused', async () => {
    const { saga, step } = await started(bank({ lookup: () => ({ refused: 'no funds' }) }));
    expect(await saga.wait()).toMatchObject({ status: 'undone', remaining: [] });
    expect((await step()).reason).toContain('no funds');
  });

  test.each([
    ['finds nothing', () => null],
    ['fails', () => Promise.reject(new Error('500'))],
  ])('makes few reads in 30 days if the lookup %s, and rules nothing out', async (_, lookup) => {
    const run = () => deferred({ within: '30d' });
    const { takeback, saga, step } = await started(bank({ lookup, run, settleWithin: '1s' }));
    await takeback.advance('31d');
    expect((await saga.ledger()).stuck.cause).toBe('unknown-outcome');
    expect((await step()).attempts).toHaveLength(1);
    expect((await step()).checks.length).toBeLessThan(75);
  });

  test('can find that a request whose answer was lost is still being worked on', async () => {
    const fields = { lookup: () => deferred({ within: '2h' }), settleWithin: '1s' };
    const { takeback, world, saga } = await started(bank(fields, (...rig) => ({ run: losesFirst(...rig) })));
    await takeback.advance('1h');
    expect([(await saga.ledger()).status, world.sent]).toEqual(['running', ['pay']]);
    await takeback.advance('61m');
    expect((await saga.ledger()).status).toBe('stuck');
  });
});

describe('a deferred undo', () => {
  async function undoing(fields) {
    const rig = await started(bank({ undoLater: true, ...fields }));
    await rig.saga.cancel();
    await rig.takeback.advance('1h');
    expect(rig.world.sent).toEqual(['pay']);
    await rig.takeback.complete(rig.world.token, PAID);
    await rig.takeback.advance('1h');
    expect([rig.world.sent, (await rig.step()).state]).toEqual([['pay', 'recall p1'], 'undoing']);
    return rig;
  }

  test('follows the answer to the call, and has a token of its own', async () => {
    const { takeback, world, saga } = await undoing();
    expect(await takeback.complete(world.tokens[0], PAID)).toMatchObject({ on: 'call', status: 'repeated' });
    expect(await takeback.complete(world.token, { result: null })).toMatchObject({ on: 'undo', status: 'accepted' });
    expect(await saga.wait()).toMatchObject({ status: 'undone', remaining: [] });
  });

  test('can leave a residue', async () => {
    const { takeback, world, saga } = await undoing();
    await takeback.complete(world.token, { result: { residue: 'the fee stays' } });
    expect(await saga.wait()).toMatchObject({ status: 'partly-undone', remaining: [{ reason: 'the fee stays' }] });
  });

  test('that is refused is stuck, and its retry has a new token that the old one cannot answer', async () => {
    const { takeback, ops, world, saga, step } = await undoing();
    await takeback.complete(world.token, { refused: 'too late' });
    expect((await saga.wait()).stuck).toMatchObject({ cause: 'undo-failed', on: 'undo' });
    await ops.retry(saga.id, ANN);
    await takeback.advance('1m');
    expect(new Set(world.tokens).size).toBe(3);
    await expect(takeback.complete(world.tokens[1], { result: null })).rejects.toMatchObject({ code: 'refused' });
    await takeback.advance('1m');
    expect((await step()).state).toBe('undoing');
    await takeback.complete(world.token, { result: null });
    expect((await saga.wait()).status).toBe('undone');
  });

  test('is polled by verifyUndo', async () => {
    const done = new Set();
    const { takeback, step } = await undoing({ verifyUndo: ({ handle }) => done.has(handle) });
    done.add('job-2');
    await takeback.advance('3m');
    expect(await step()).toMatchObject({ state: 'undone', undo: { verified: true } });
  });

  test('is not undone if its completion is disproved', async () => {
    const { takeback, world, saga } = await undoing({ verifyUndo: () => false });
    await takeback.complete(world.token, { result: null });
    expect((await saga.wait()).stuck).toMatchObject({ cause: 'undo-failed', on: 'undo' });
  });

  test('is stuck at its deadline, and a late completion settles it', async () => {
    const { takeback, world, saga } = await undoing({ idempotency: 'key' });
    await takeback.advance('2h');
    expect((await saga.ledger()).stuck).toMatchObject({ cause: 'unknown-outcome', on: 'undo' });
    await takeback.complete(world.token, { result: null });
    await takeback.advance(100);
    expect([(await saga.ledger()).status, world.sent]).toEqual(['undone', ['pay', 'recall p1']]);
  });
});

describe('during the wait', () => {
  const record = (state, wrote) =>
    bank({ snapshot: () => ({ ...state }) }, (world, take) => ({
      run(context) {
        if (wrote) context.wrote({ paid: true });
        return take('pay', context);
      },
      undo: () => void (state.paid = false),
    }));

  test.each([
    [true, {}, { status: 'undone' }, false],
    [true, { memo: 'theirs' }, { stuck: { cause: 'conflict' } }, true],
    [false, { memo: 'theirs' }, { stuck: { cause: 'conflict' } }, true],
  ])("someone else's change is never overwritten (wrote: %s, %o)", async (wrote, theirs, ending, paid) => {
    const state = { paid: false };
    const { takeback, world, saga, step } = await started(record(state, wrote));
    await saga.cancel();
    Object.assign(state, theirs, { paid: true });
    await takeback.advance('1h');
    expect((await step()).state).toBe('submitted');
    await takeback.complete(world.token, PAID);
    expect(await saga.wait()).toMatchObject(ending);
    expect(state).toEqual({ paid, ...theirs });
  });

  test.each([PAID, { refused: 'no' }])('its resources are locked, until the answer %o', async (answer) => {
    const { takeback, world } = await started(bank({ resources: ['account:a'] }));
    await takeback.advance('1h');
    const blocked = await takeback.start({ ...planOf('pay'), id: 'blocked' });
    expect((await blocked.wait()).reason).toContain('another request holds account:a');
    expect(world.sent).toEqual(['pay']);
    await takeback.complete(world.token, answer);
    await takeback.start({ ...planOf('pay'), id: 'free' });
    await takeback.advance('5s');
    expect(world.sent).toEqual(['pay', 'pay']);
  });

  test('its lock outlasts its deadline by settleWithin', async () => {
    const { takeback, world } = await started(bank({ resources: ['account:a'], settleWithin: '1h' }));
    await takeback.advance('121m');
    const blocked = await takeback.start({ ...planOf('pay'), id: 'blocked' });
    expect([(await blocked.wait()).status, world.sent]).toEqual(['undone', ['pay']]);
  });

  test('a live saga does not close, when asked or when idle, and the call can be undone afterwards', async () => {
    const { takeback, ops, world } = await started(
      bank({}, (_, take) => ({ run: (context) => (take('pay', context), deferred({ within: '30d' })) })),
      planOf({ note: 'a' }),
    );
    const live = await takeback.open('chat', { keepUndoFor: '1h' });
    live.call('pay', {}, { id: 'c1' }).catch(() => undefined);
    await takeback.advance(100);
    await takeback.advance('10d');
    live.close().catch(() => undefined);
    await takeback.advance('1d');
    expect((await live.ledger()).status).toBe('running');
    await takeback.complete(world.token, PAID);
    await takeback.advance('1s');
    expect(await live.ledger()).toMatchObject({ status: 'completed', steps: [{ state: 'confirmed' }] });
    await ops.undo('chat', ANN);
    expect([(await takeback.get('chat').wait()).status, world.sent.at(-1)]).toEqual(['undone', 'recall p1']);
  });

  test('each step of a stuck group takes its own completion', async () => {
    const rig = bank({ input: z.object({ to: z.string() }), resources: ({ args }) => [args.to] });
    const parallel = ['a', 'b'].map((to) => ({ id: to, tool: 'pay', args: { to } }));
    const { takeback, world, saga } = await started(rig, { steps: [{ parallel }] });
    await takeback.advance('3h');
    expect((await saga.ledger()).stuck.step).toBe('a');
    await takeback.complete(
      world.tokens.find((token) => token.includes('_2.')),
      PAID,
    );
    await takeback.advance(100);
    expect(await saga.ledger()).toMatchObject({ stuck: { step: 'a' }, steps: [{}, { state: 'confirmed' }] });
  });
});
