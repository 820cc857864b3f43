import { describe, expect, test } from 'vitest';
import { until } from '../../support/harness.js';
import { by, openShop } from '../../support/live/shop.js';

describe('a live call', () => {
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

describe('a live saga', () => {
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
});
