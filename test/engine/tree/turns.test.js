// Turns, and a conflict on an undo that the user asked for.
import { expect, test } from 'vitest';
import { until } from '../../support/harness.js';
import { by, openShop } from '../../support/live/shop.js';
import { add, stepsOf } from '../../support/tree/support.js';

test('undoing a turn takes back its calls, plans and children, and skips turns with no effect', async () => {
  const { live, write, read, provider } = await openShop();
  await write('home', 'old');
  expect((await live.undo({ turn: true })).message).toContain('no turn has anything to undo');
  const first = await live.turn('Add a');
  await live.call('add', { name: 'a' });
  await live.turn('Add more');
  await live.plan([add('b'), add('c')]);
  await (await live.child('helper')).call('add', { name: 'd' });
  await write('home', 'new');
  await live.turn('Just look');
  await live.call('read', { name: 'home' });

  expect((await live.undo({ turn: true, dryRun: true })).undone).toHaveLength(4);
  await live.undo({ turn: true });
  expect([read('home'), provider.record.slice(4)]).toEqual(['old', ['remove d', 'remove c', 'remove b']]);
  expect((await live.undo({ turn: 'turn-9' })).message).toContain('there is no turn');
  await live.undo({ turn: first.id });
  expect([read('home'), provider.items]).toEqual(['old', []]);
});

test('a turn that is sent again begins once', async () => {
  const { live } = await openShop();
  const turn = await live.turn('Hello', { callId: 'm1' });
  expect(await live.turn('Hello', { callId: 'm1' })).toEqual(turn);
  expect((await live.ledger()).live.turns).toMatchObject([{ id: 'turn-1', title: 'Hello' }]);
});

test("an earlier turn's undo stops at a step that a later turn has written over", async () => {
  const { live, write, read } = await openShop();
  const { id } = await live.turn();
  for (const name of ['about', 'home', 'price']) await write(name, '1');
  await live.turn();
  await write('home', '2');
  const { undone, kept } = await live.undo({ turn: id });
  expect([stepsOf(undone), stepsOf(kept)]).toEqual([['step-3'], ['step-2', 'step-1']]);
  expect(['about', 'home', 'price'].map(read)).toEqual(['1', '2', null]);
});

async function conflicted() {
  const shop = await openShop();
  await shop.write('about', 'one');
  await shop.write('home', 'one');
  shop.put('home', 'theirs');
  return { ...shop, reply: await shop.live.undo({ all: true }) };
}

test('a conflict ends the undo, holds up no call, and leaves the rest undoable', async () => {
  const { live, ops, write, read, reply } = await conflicted();
  expect(reply.kept).toMatchObject([
    { step: 'step-2', certain: true, reason: expect.stringContaining('someone else has changed it') },
    { step: 'step-1', reason: expect.stringContaining('can still be undone') },
  ]);
  expect((await ops.stuck()).map(({ stuck }) => stuck.step)).toEqual(['step-2']);
  expect([(await write('home', 'two')).state, (await write('about', 'two')).state]).toEqual(['confirmed', 'confirmed']);
  await live.undo({ to: 'step-3' });
  await live.undo({ step: 'step-1' });
  expect([read('home'), read('about')]).toEqual(['theirs', null]);
});

test('keep takes the conflict off the on-call list, and "undo that" then goes past it', async () => {
  const { live, ops, read } = await conflicted();
  await expect(live.keep('step-1')).rejects.toMatchObject({ code: 'refused' });
  expect((await live.keep('step-2', { by: 'Uma' })).state).toBe('kept');
  expect((await live.keep('step-2')).reason).toBe('kept by Uma');
  expect([await ops.stuck(), stepsOf((await live.ledger()).remaining), read('about')]).toEqual([[], ['step-2'], 'one']);
  await live.undo();
  expect([read('home'), read('about'), (await live.close()).status]).toEqual(['theirs', null, 'completed']);
});

test('a new undo compares again', async () => {
  const { live, put, read } = await conflicted();
  expect(stepsOf((await live.undo()).kept)).toEqual(['step-2']);
  put('home', 'one');
  expect(stepsOf((await live.undo({ all: true })).undone)).toEqual(['step-2', 'step-1']);
  expect([read('home'), read('about'), (await live.ledger()).status]).toEqual([null, null, 'running']);
});

test("an operator's repair undoes that step alone, and the saga stays open until then", async () => {
  const { live, ops, read, takeback } = await conflicted();
  expect((await live.close()).status).toBe('stuck');
  await ops.retry(live.id, by);
  await until(async () => (await live.step('step-2')).undo.attempts[1]?.endedAt && (await live.ledger()).stuck);
  await ops.undo(live.id, { force: true, ...by });
  expect((await takeback.get(live.id).wait({ until: 'end' })).status).toBe('completed');
  expect([read('home'), read('about')]).toEqual([null, 'one']);
});

test("an operator's undo still waits at a conflict, which the user cannot keep", async () => {
  const { live, ops, write, read, put, takeback } = await openShop();
  await write('about', 'one');
  await write('home', 'one');
  put('home', 'theirs');
  await ops.undo(live.id, by);
  await takeback.get(live.id).wait();
  await expect(live.keep('step-2')).rejects.toMatchObject({ code: 'refused' });
  const waiting = await write('home', 'two');
  expect([waiting.state, (await write('other', 'x')).state, read('home')]).toEqual(['pending', 'confirmed', 'theirs']);
  await ops.resolve(live.id, { as: 'kept', ...by });
  await live.wait(waiting.id);
  await until(() => read('about') === null);
  await live.undo({ step: waiting.id });
  expect([read('home'), read('other')]).toEqual(['theirs', 'x']);
});
