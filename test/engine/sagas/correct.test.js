import { defineTool, Refused, z } from 'takeback';
import { createCredential, operator } from 'takeback/operator';
import { describe, expect, test } from 'vitest';
import { correctable } from '../../../dist/workflows/machine/index.js';
import { states } from '../../support/harness.js';
import { inMemory } from '../../support/in-memory.js';

const ana = { by: 'Ana', reason: 'I looked' };
const ben = { by: 'Ben', reason: 'I looked again' };

/** `world` holds what is booked. `lost` books and gives no answer, and `void` gives none and books nothing. */
async function setUp({ book, ...config } = {}) {
  const world = new Set();
  const provider = { refusesUndo: false };
  const base = { input: z.object({ what: z.string() }), reversibility: 'compensable', idempotency: 'none' };
  const tools = [
    defineTool({
      ...base,
      name: 'book',
      run({ args: { what } }) {
        if (what === 'refused') throw new Refused('sold out');
        if (what !== 'void') world.add(what);
        if (what === 'lost' || what === 'void') throw new Error('the line went dead');
        return { id: what };
      },
      undo({ result }) {
        if (provider.refusesUndo || !world.delete(result.id)) throw new Refused('it cannot be cancelled');
      },
      ...book,
    }),
    defineTool({ ...base, name: 'mail', reversibility: 'irreversible', run: ({ args }) => void world.add(args.what) }),
  ];
  const served = await inMemory({ tools, ...config });
  const { takeback, ops } = served;
  const stepOf = (what) => (typeof what === 'string' ? { id: what, tool: 'book', args: { what } } : what);
  async function stuck(...steps) {
    const saga = await takeback.start({ steps: steps.map(stepOf) });
    expect((await saga.wait()).status).toBe('stuck');
    const act = (action, signer) => async (decision) => {
      await (signer ?? ops)[action](saga.id, decision);
      return saga.wait();
    };
    return { saga, resolve: act('resolve'), undo: act('undo'), act };
  }
  return { ...served, world, provider, stuck };
}

const left = ({ status, remaining }) => [
  status,
  ...remaining.map(({ step, certain }) => `${step}${certain ? '' : '?'}`),
];

describe('after the saga has ended', () => {
  test('a call that did happen remains, is in the audit, and can be undone', async () => {
    const { world, stuck, ops } = await setUp();
    const { saga, resolve, undo } = await stuck('a', 'lost');
    expect(left(await resolve({ ...ana, as: 'not-happened' }))).toEqual(['undone']);
    const corrected = await resolve({
      ...ben,
      step: 'lost',
      corrects: 'not-happened',
      as: 'happened',
      result: { id: 'lost' },
    });
    expect(left(corrected)).toEqual(['partly-undone', 'lost']);
    expect([...world]).toEqual(['lost']);

    const records = [];
    for await (const record of ops.audit({ saga: saga.id })) records.push(record);
    expect(records.filter(({ type }) => type === 'decision')).toMatchObject([
      { by: 'Ana', as: 'not-happened' },
      { by: 'Ben', as: 'happened', corrects: 'not-happened', step: 'lost' },
    ]);
    expect(records.find(({ type, step }) => type === 'call' && step === 'lost').remains).toMatchObject([
      { certain: true },
    ]);

    const undone = await undo(ben);
    expect([left(undone), [...world], correctable(undone)]).toEqual([['undone'], [], []]);
  });

  test.each([
    ['not-happened', 'happened', 'lost'],
    ['not-happened', 'kept', 'lost'],
    ['undone', 'happened', 'lost'],
    ['kept', 'not-happened', 'void'],
  ])('the reason for the stop no longer says %s once that is corrected to %s', async (wrong, as, step) => {
    const { stuck } = await setUp();
    const { resolve } = await stuck('a', step);
    expect((await resolve({ ...ana, as: wrong })).reason).toContain('Ana');
    const { reason, stop } = await resolve({ ...ben, step, corrects: wrong, as });
    expect(reason).toBe(
      `${step} (book): the plan stopped at this step, which was later corrected to "${as}" by Ben: I looked again`,
    );
    expect(stop).toMatchObject({ cause: 'failed', step, reason });
  });

  test('an effect that nobody had undone by hand can be undone', async () => {
    const { world, provider, stuck } = await setUp();
    provider.refusesUndo = true;
    const { resolve, undo } = await stuck('a', 'refused');
    expect(left(await resolve({ ...ana, as: 'undone' }))).toEqual(['undone']);
    const correction = { ...ben, step: 'a', corrects: 'undone', as: 'happened' };
    await expect(resolve({ ...correction, as: 'not-happened' })).rejects.toThrow(/choose from: --as happened/);
    await expect(resolve({ ...correction, result: { id: 'b' } })).rejects.toThrow(/came from its tool/);
    expect(left(await resolve(correction))).toEqual(['partly-undone', 'a']);
    provider.refusesUndo = false;
    const undone = await undo(ben);
    expect([left(undone), [...world], undone.steps[0].undo.byHand]).toEqual([['undone'], [], undefined]);
  });

  test('a plan is not complete if one of its calls never happened, and the rest waits for an undo', async () => {
    const { world, stuck } = await setUp();
    const { resolve, undo } = await stuck('a', 'void', 'b');
    expect((await resolve({ ...ana, as: 'happened', result: { id: 'void' } })).status).toBe('completed');
    const corrected = await resolve({ ...ben, step: 'void', corrects: 'happened', as: 'not-happened' });
    expect([left(corrected), [...world]]).toEqual([
      ['partly-undone', 'a', 'b'],
      ['a', 'b'],
    ]);
    expect(corrected.reason).toBe('void (book): it did not happen (Ben: I looked again)');
    expect([left(await undo(ben)), [...world]]).toEqual([['undone'], []]);
  });

  test('a wrong result is replaced, and the undo gets the right one', async () => {
    const { world, stuck } = await setUp();
    const { resolve, undo } = await stuck('lost');
    await resolve({ ...ana, as: 'happened', result: { id: 'typo' } });
    const correction = { ...ben, step: 'lost', corrects: 'happened', as: 'happened', result: { id: 'lost' } };
    expect(left(await resolve(correction))).toEqual(['completed']);
    await expect(resolve(correction)).rejects.toThrow(/already says that/);
    expect([left(await undo(ben)), [...world]]).toEqual([['undone'], []]);
  });

  test('what was kept and is gone no longer remains, and a correction can be corrected', async () => {
    const { stuck } = await setUp();
    const { resolve } = await stuck('lost');
    expect(left(await resolve({ ...ana, as: 'kept' }))).toEqual(['partly-undone', 'lost?']);
    expect(left(await resolve({ ...ben, step: 'lost', corrects: 'kept', as: 'undone' }))).toEqual(['undone']);
    expect(left(await resolve({ ...ana, step: 'lost', corrects: 'undone', as: 'kept' }))).toEqual([
      'partly-undone',
      'lost',
    ]);
  });
});

test('a repeated command, or a second answer, corrects nothing', async () => {
  const { stuck } = await setUp();
  const { saga, resolve } = await stuck('lost');
  const first = { ...ana, step: 'lost', as: 'not-happened' };
  await resolve(first);
  await expect(resolve(first)).rejects.toThrow(/not stuck/);
  await expect(resolve({ ...ben, step: 'lost', as: 'kept' })).rejects.toThrow('--step lost --corrects not-happened');
  const correction = { ...ben, step: 'lost', corrects: 'not-happened', as: 'kept' };
  const clicks = await Promise.allSettled([resolve(correction), resolve(correction)]);
  expect(clicks.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
  await expect(resolve(first)).rejects.toThrow(/not stuck/);
  expect((await saga.ledger()).decisions.map(({ as }) => as)).toEqual(['not-happened', 'kept']);
});

test('a step that nobody resolved cannot be corrected', async () => {
  const { stuck } = await setUp();
  const { resolve } = await stuck('a', 'lost');
  for (const step of ['a', 'lost', 'none'])
    await expect(resolve({ ...ana, step, corrects: 'happened', as: 'undone' })).rejects.toThrow(/no resolve that can/);
});

describe('before the saga has ended', () => {
  const mail = { id: 'mail', tool: 'mail', args: { what: 'mail' } };

  test.each(['not-happened', 'undone', 'kept'])('%s says that it will stop the plan, and does', async (as) => {
    const { world, stuck } = await setUp();
    const { resolve } = await stuck('a', 'lost', { id: 'mail', tool: 'mail', args: { what: 'mail' } });
    const [{ repairs }] = correctable(await resolve({ ...ana, as: 'happened', result: { id: 'lost' } }));
    const stopping = repairs.filter(({ meaning }) => meaning.includes('The plan then stops'));
    expect(stopping.map((each) => each.as)).toEqual(['not-happened', 'undone', 'kept', 'partly']);
    const ended = await resolve({ ...ben, step: 'lost', corrects: 'happened', as });
    expect([ended.gates, [...world]]).toEqual([[], ['lost']]);
    expect(JSON.stringify(correctable(ended))).not.toContain('The plan then stops');
  });

  test('it says so of a plan inside a live saga too', async () => {
    const { takeback, ops, world } = await setUp();
    const live = await takeback.open('chat');
    await live.plan({ steps: [{ id: 'lost', tool: 'book', args: { what: 'lost' } }, mail] });
    const ledger = () => takeback.get('chat').ledger();
    const { id: step } = (await ledger()).steps[0];
    await ops.resolve('chat', { ...ana, step, as: 'happened', result: { id: 'lost' } });
    await takeback.advance('1s');
    const stopping = async () =>
      correctable(await ledger())[0].repairs.filter(({ meaning }) => meaning.includes('The plan then stops'));
    expect((await stopping()).map(({ as }) => as)).toEqual(['not-happened', 'undone', 'kept', 'partly']);
    await ops.resolve('chat', { ...ben, step, corrects: 'happened', as: 'kept' });
    await takeback.advance('1s');
    expect([(await ledger()).gates, [...world], await stopping()]).toEqual([[], ['lost'], []]);
  });

  test('a plan does not go on from a call that never happened', async () => {
    const { world, stuck } = await setUp();
    const { resolve } = await stuck('a', 'void', mail);
    expect((await resolve({ ...ana, as: 'happened', result: { id: 'void' } })).gates).toHaveLength(1);
    const ledger = await resolve({ ...ben, step: 'void', corrects: 'happened', as: 'not-happened' });
    expect([ledger.status, states(ledger), ledger.gates, [...world]]).toEqual([
      'undone',
      ['undone', 'failed', 'pending'],
      [],
      [],
    ]);
  });

  test('an undo that is stuck on a call that never happened is dropped', async () => {
    const { world, stuck } = await setUp();
    const { resolve } = await stuck('a', 'void', 'refused');
    expect((await resolve({ ...ana, as: 'happened', result: { id: 'void' } })).stuck).toMatchObject({
      step: 'void',
      on: 'undo',
    });
    const ledger = await resolve({ ...ben, step: 'void', corrects: 'happened', as: 'not-happened' });
    expect([left(ledger), [...world]]).toEqual([['undone'], []]);
  });

  test.each(['open', 'closed'])('a live saga that is %s lists the effect, and can undo it', async (state) => {
    const { world, takeback, ops } = await setUp();
    const live = await takeback.open('chat', { agent: 'bot' });
    await live.call('book', { what: 'lost' });
    await ops.resolve(live.id, { ...ana, as: 'not-happened' });
    if (state === 'closed') await live.close();
    await ops.resolve(live.id, {
      ...ben,
      step: 'step-1',
      corrects: 'not-happened',
      as: 'happened',
      result: { id: 'lost' },
    });
    expect(left(await live.ledger())).toEqual([state === 'open' ? 'running' : 'completed', 'step-1']);
    await (state === 'open' ? live.undo() : ops.undo(live.id, ben).then(() => takeback.get(live.id).wait()));
    expect([[...world], (await live.ledger()).remaining]).toEqual([[], []]);
  });
});

test('a plan inside a conversation no longer gives the wrong answer as its reason', async () => {
  const { takeback, ops } = await setUp();
  const live = await takeback.open('chat', { agent: 'bot' });
  await live.plan([{ tool: 'book', args: { what: 'lost' } }]);
  const [{ id }] = (await live.ledger()).live.branches;
  await ops.resolve(live.id, { ...ana, as: 'not-happened' });
  expect((await takeback.get(id).wait()).reason).toContain('it did not happen');
  const correction = { step: 'step-1', corrects: 'not-happened', as: 'happened', result: { id: 'lost' } };
  await ops.resolve(live.id, { ...ben, ...correction });
  expect((await takeback.get(id).ledger()).reason).toContain('later corrected to "happened" by Ben');
});

test('with approvers, a correction takes a signature and the role', async () => {
  const [a, b] = ['Ana', 'Ben'].map(createCredential);
  const approvers = { Ana: { key: a.key, roles: ['desk'] }, Ben: { key: b.key } };
  const { takeback, stuck } = await setUp({ approvers, book: { approvers: ['desk'] } });
  const { resolve, act } = await stuck('lost');
  await act('resolve', operator(takeback, a))({ ...ana, as: 'not-happened' });
  const correction = { reason: 'looked again', step: 'lost', corrects: 'not-happened', as: 'kept' };
  await expect(resolve({ ...correction, by: 'Ana' })).rejects.toThrow(/signs it/);
  await expect(act('resolve', operator(takeback, b))(correction)).rejects.toThrow(/role desk/);
  const ledger = await act('resolve', operator(takeback, a))(correction);
  expect([left(ledger), ledger.decisions.at(-1).signed]).toEqual([['partly-undone', 'lost'], true]);
});

describe('"it happened" takes only a result that can be used', () => {
  const next = { id: 'next', tool: 'book', args: { what: { $from: 'lost.id' } } };

  test.each([
    [undefined, /the result of lost is needed by next/],
    [' ', /the result of lost is needed by next/],
    [null, /has no id/],
    [{ ID: 'x' }, /has no id/],
    [{ id: 7 }, /step next could not use that result: args\.what/],
  ])('a later step cannot use %j', async (result, why) => {
    const { world, stuck } = await setUp();
    const { saga, resolve } = await stuck('a', 'lost', next);
    await expect(resolve({ ...ana, as: 'happened', result })).rejects.toThrow(why);
    expect([(await saga.wait()).status, [...world]]).toEqual(['stuck', ['a', 'lost']]);
    expect((await resolve({ ...ana, as: 'happened', result: { id: 'b' } })).status).toBe('completed');
    expect([...world]).toContain('b');
  });

  test.each([
    [undefined, /the undo of lost needs its result/],
    ['', /the undo of lost needs its result/],
    [{}, /does not fit the output of book: id/],
  ])('the undo cannot use %j', async (result, why) => {
    const { stuck } = await setUp({ book: { output: z.object({ id: z.string() }) } });
    const { saga, resolve } = await stuck('lost');
    await expect(resolve({ ...ana, as: 'happened', result })).rejects.toThrow(why);
    expect((await saga.wait()).status).toBe('stuck');
  });

  test('a date is given as text', async () => {
    const { stuck } = await setUp({ book: { output: z.object({ at: z.date() }) } });
    const { resolve } = await stuck('lost');
    expect((await resolve({ ...ana, as: 'happened', result: { at: '2030-01-01T00:00:00Z' } })).status).toBe(
      'completed',
    );
  });
});

test.each(['resolve', 'retry', 'cancel', 'pause', 'undo'])(
  '%s is refused from the placeholder NAME',
  async (action) => {
    const { stuck } = await setUp();
    const { saga, act } = await stuck('lost');
    const as = action === 'resolve' ? 'kept' : undefined;
    await expect(act(action)({ by: 'NAME', reason: 'x', as })).rejects.toThrow(/"NAME" only shows where a name goes/);
    expect((await saga.ledger()).decisions).toEqual([]);
  },
);
