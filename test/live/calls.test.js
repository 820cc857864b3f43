import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { unique, until } from '../support/harness.js';
import { held } from '../support/provider.js';
import { by, openShop } from './shop.js';

describe('a live call', () => {
  test('answers with its entry and one sentence, and a failure affects only itself', async () => {
    const { live, write, read } = await openShop();
    expect(await write('home', 'one')).toMatchObject({
      id: 'step-1',
      state: 'confirmed',
      undoableUntil: expect.any(String),
      message: 'Done, and it can be undone: write the home page.',
    });
    const messages = [
      await write('home', 'rude'),
      await write('home', 'x'.repeat(30)),
      await live.call('wirte', {}),
      await live.call('write', { name: 7 }),
    ].map(({ state, message }) => [state, message]);
    expect(messages).toEqual([
      ['failed', 'Stopped, and nothing has changed: that would be rude.'],
      ['undone', 'Rolled back, so nothing has changed: it came out too long.'],
      ['failed', expect.stringContaining('did you mean "write"?')],
      ['failed', expect.stringContaining('args.name')],
    ]);
    expect(await live.call('read', '{"name":"home","text":null}')).toMatchObject({ result: 'one' });
    expect(read('home')).toBe('one');
    expect((await live.ledger()).status).toBe('running');
  });

  test('takes a reference in its arguments as data', async () => {
    const { live, write, read } = await openShop();
    await write('a', 'secret');
    await live.call('read', { name: 'a' });
    expect((await live.call('write', { name: 'b', text: { $from: 'step-2' } })).state).toBe('failed');
    expect(read('b')).toBe(null);
  });

  test('sent again takes effect once; under a new id it is a repeat, and under an old id with other arguments a new call', async () => {
    const { live, provider } = await openShop();
    const add = (name, callId) => live.call('add', { name }, { callId });
    const [first, second] = await Promise.all([add('a', 'c1'), add('a', 'c1')]);
    expect(second).toEqual(first);
    expect(await add('a', 'c1')).toEqual(first);
    expect((await add('b', 'c1')).id).toBe('step-2');
    expect((await add('a', 'c2')).message).toContain('a repeat of step-1');
    expect(provider.record).toEqual(['add a', 'add b', 'add a']);
  });

  test('that is gated answers at once, is joined by its twin, and holds up only its own resources', async () => {
    const { live, ops, provider, write, read } = await openShop();
    const gated = await live.call('publish', { name: 'home' });
    expect(gated).toMatchObject({
      state: 'awaiting-approval',
      message: "Nothing has changed yet: it takes an operator's approval to add home.",
    });
    expect(await live.call('publish', { name: 'home' })).toMatchObject({
      id: gated.id,
      gate: { code: gated.gate.code },
    });
    const behind = await write('home', 'later');
    expect(behind).toMatchObject({ state: 'pending', live: { heldBy: gated.id } });
    expect((await write('about', 'now')).state).toBe('confirmed');
    expect([read('home'), provider.record]).toEqual([null, []]);

    await until(async () => (await ops.inbox()).some(({ id }) => id === live.id));
    await ops.approve(live.id, { gate: gated.gate.code, ...by });
    expect((await live.wait(gated.id)).message).toBe('Done, and it cannot be undone: add home.');
    expect((await live.wait(behind.id)).state).toBe('confirmed');
    expect([read('home'), provider.record]).toEqual(['later', ['add home']]);
  });

  test('of two gated ones, only the approved one runs', async () => {
    const { live, ops, provider } = await openShop();
    const [first, second] = await Promise.all(['a', 'b'].map((name) => live.call('send', { name })));
    await ops.approve(live.id, { gate: second.gate.code, ...by });
    await ops.reject(live.id, { gate: first.gate.code, ...by });
    expect([(await live.wait(first.id)).state, (await live.wait(second.id)).state]).toEqual(['rejected', 'confirmed']);
    expect(provider.record).toEqual(['add b']);
  });

  test("that needs confirming is the end user's to answer, and no operator's", async () => {
    const { live, ops, read, provider } = await openShop({ user: 'u1' });
    const asked = await live.call('careful', { name: 'home', text: 'one' });
    expect(asked.message).toBe('Nothing has changed yet: please confirm that you want to write the home page.');
    await expect(ops.approve(live.id, { gate: asked.gate.code, ...by })).rejects.toThrow(/end user/);
    expect((await live.decline(asked.gate.code)).state).toBe('rejected');
    expect(read('home')).toBe(null);
    const again = await live.call('careful', { name: 'home', text: 'one' });
    expect(await live.confirm(again.gate.code)).toMatchObject({ state: 'confirmed', confirmation: { by: ['u1'] } });
    expect(read('home')).toBe('one');

    const both = await live.confirm((await live.call('publish', { name: 'home', text: 'ask' })).gate.code);
    expect(both.gate.kind).toBe('call');
    await expect(live.confirm(both.gate.code)).rejects.toThrow(/operators/);
    expect(provider.requests).toEqual([]);
  });

  test('that is stuck says not to try again, leaves the rest running, and is repaired by its step', async () => {
    const { live, ops, provider } = await openShop();
    provider.fail('add a', 'lose');
    provider.fail('add b', 500);
    const [a, b] = [await live.call('add', { name: 'a' }), await live.call('add', { name: 'b' })];
    expect(a).toMatchObject({ state: 'submitted', message: expect.stringContaining('do not try it again') });
    expect((await live.undo()).message).toMatch(/^Nothing was undone: .* not yet known/);
    const gated = await live.call('send', { name: 'c' });
    await until(async () => (await ops.inbox()).some(({ gates }) => gates[0].code === gated.gate.code));

    await ops.resolve(live.id, { step: b.id, as: 'not-happened', ...by });
    expect((await live.ledger()).stuck.step).toBe(a.id);
    await ops.resolve(live.id, { as: 'happened', result: null, ...by });
    expect((await live.undo({ all: true })).undone).toMatchObject([{ step: a.id }]);
    expect(provider.record).toEqual(['add a', 'remove a']);
    expect((await live.ledger()).gates).toEqual([]);
  });

  test('can be checked first, which changes nothing', async () => {
    const { live, read } = await openShop();
    expect(await live.check('write', { name: 'a', text: 'x' })).toMatchObject({ allowed: true, approvals: 0, tier: 1 });
    expect(await live.check('publish', { name: 'a', text: 'ask' })).toMatchObject({ approvals: 1, confirm: true });
    expect((await live.check('write', { name: 'a', text: 'rude' })).message).toBe(
      'It would be stopped: that would be rude.',
    );
    expect([read('a'), (await live.ledger()).steps]).toEqual([null, []]);
  });
});

describe('fifty calls at once', () => {
  test('from several clients all get answers, and those on one resource take turns', async () => {
    const { live, takeback, provider, write, read } = await openShop();
    await write('count', '');
    const handles = await Promise.all([1, 2, 3].map(() => takeback.open(live.id, { agent: 'bot' })));
    const replies = await Promise.all(
      Array.from({ length: 50 }, (_, n) =>
        n % 5
          ? handles[n % 3].call('add', { name: `n${n}` })
          : handles[n % 3].call('append', { name: 'count', text: 'x' }),
      ),
    );
    expect(new Set(replies.map(({ state }) => state))).toEqual(new Set(['confirmed']));
    expect([new Set(provider.record).size, provider.record.length, read('count')]).toEqual([40, 40, 'x'.repeat(10)]);
    expect((await live.undo({ all: true })).undone).toHaveLength(51);
    expect([provider.items, read('count')]).toEqual([[], null]);
  });

  test('that are all slow hold up no other', async () => {
    const { live, provider, write } = await openShop();
    const slow = held();
    const names = Array.from({ length: 12 }, (_, n) => `n${n}`);
    for (const name of names) provider.fail(`add ${name}`, slow);
    const replies = Promise.all(names.map((name) => live.call('add', { name })));
    await until(() => provider.requests.length === 12);
    expect((await write('home', 'x')).state).toBe('confirmed');
    slow.release();
    expect((await replies).map(({ state }) => state)).toEqual(names.map(() => 'confirmed'));
  });
});

describe('a live saga', () => {
  test('belongs to one agent and user, and its id to no plan', async () => {
    const { live, takeback, write } = await openShop();
    await write('a', 'x');
    await expect(takeback.open(live.id, { agent: 'other' })).rejects.toMatchObject({ code: 'id-in-use' });
    await expect(takeback.start({ id: live.id, steps: [{ tool: 'read', args: { name: 'a' } }] })).rejects.toMatchObject(
      { code: 'id-in-use' },
    );
    await expect(takeback.open(unique('chat'), { undoDepth: 0 })).rejects.toMatchObject({ code: 'usage' });
    await until(async () =>
      (await takeback.list({ tool: 'write', status: 'running' })).some(({ id }) => id === live.id),
    );
  });

  test('closes with its waiting calls dropped, and can be opened again or undone by an operator', async () => {
    const { live, takeback, ops, write, read, provider } = await openShop();
    await write('a', 'one');
    await live.call('send', { name: 'x' });
    expect(await live.close()).toMatchObject({
      status: 'completed',
      steps: [{ state: 'confirmed' }, { state: 'skipped' }],
    });
    await expect(write('a', 'two')).rejects.toThrow(/closed/);

    const again = await takeback.open(live.id, { agent: 'bot' });
    expect((await again.call('write', { name: 'a', text: 'two' })).id).toBe('step-3');
    await again.close();
    await ops.undo(live.id, by);
    expect((await takeback.get(live.id).wait()).status).toBe('undone');
    expect([read('a'), provider.requests]).toEqual([null, []]);
  });

  test.each(['cancel', 'terminate'])('after a %s takes no more calls, and is unwound', async (how) => {
    const { live, takeback, ops, handle, write, read, provider } = await openShop();
    await write('a', 'one');
    await live.call('add', { name: 'b' });
    await live.call('send', { name: 'c' });
    await handle(live.id)[how]();
    const saga = takeback.get(live.id);
    expect((await saga.wait()).status).toBe(how === 'cancel' ? 'undone' : 'abandoned');
    await expect(write('a', 'two')).rejects.toThrow(/stopped/);
    await ops.undo(live.id, by);
    expect((await saga.wait()).status).toBe('undone');
    expect([read('a'), provider.record]).toEqual([null, ['add b', 'remove b']]);
  });

  test('takes each resent call and undo once, across continue-as-new', async () => {
    vi.stubEnv('TAKEBACK_HISTORY_EVENTS', '20');
    onTestFinished(() => vi.unstubAllEnvs());
    const { live, provider, handle } = await openShop();
    const runs = new Set();
    for (const name of 'abcd') {
      for (const callId of [`${name}1`, `${name}2`])
        await Promise.all([1, 2].map(() => live.call('add', { name: callId }, { callId })));
      const [first, during] = await Promise.all([1, 2].map(() => live.undo({ callId: name })));
      expect(first.undone).toMatchObject([{ summary: `Add ${name}2` }]);
      expect([during, await live.undo({ callId: name })]).toEqual([first, first]);
      runs.add((await handle(live.id).describe()).runId);
    }
    expect((await live.call('add', { name: 'a1' }, { callId: 'a1' })).id).toBe('step-1');
    expect(runs.size).toBe(4);
    expect(provider.record).toEqual([...'abcd'].flatMap((name) => [`add ${name}1`, `add ${name}2`, `remove ${name}2`]));
  });
});

test('large arguments, checkpoints and results pass through the blob store, whole', async () => {
  const { live, put, read, handle } = await openShop();
  const [old, text] = ['o'.repeat(3e6), 'n'.repeat(3e6)];
  put('big', old);
  expect((await live.call('read', { name: 'big' })).result).toBe(old);
  expect((await live.call('write', { name: 'big', text })).message).toBe(
    'Rolled back, so nothing has changed: it came out too long.',
  );
  expect(read('big')).toBe(old);
  expect((await handle(live.id).describe()).historySize).toBeLessThan(100_000);
});
