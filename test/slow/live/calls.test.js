import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { unique, until } from '../../support/harness.js';
import { held } from '../../support/provider.js';
import { by, openShop } from '../../support/live/shop-on-temporal.js';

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
