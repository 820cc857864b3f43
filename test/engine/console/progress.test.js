// What the console says that a decision will do, and has done, against what the provider saw.
import { z } from 'takeback';
import { expect, test } from 'vitest';
import { ended, gateOf, startShop } from '../../support/console/support.js';
import { reaches, until } from '../../support/harness.js';
import { plan } from '../../support/provider.js';

async function shopWith(tools = () => []) {
  const shop = await startShop({
    inMemory: true,
    config: ({ tool }) => ({ allowUnencryptedSecrets: true, tools: tools(tool) }),
  });
  async function ask(path, ...targets) {
    const headers = { authorization: `Bearer ${shop.token}` };
    return (
      await fetch(`${shop.url}/api/${path}`, { method: 'POST', headers, body: JSON.stringify({ targets }) })
    ).json();
  }
  /** Answers the saga's open gate, and resolves to what came of it. */
  async function answer(verb, saga) {
    const target = { id: saga.id, gate: await gateOf(saga) };
    await shop.ops[verb](saga.id, { gate: target.gate, by: 'Ana' });
    return until(async () => (await ask('progress', target)).find(({ phase }) => phase !== 'working'));
  }
  return { ...shop, ask, answer };
}

test('a rejection undoes what was said to be at stake, in that order', async () => {
  const { provider, start, ask, answer } = await shopWith();
  const saga = await start('order', plan('charge:pay', 'charge:tip', 'send:ship'));
  const target = { id: 'order', gate: await gateOf(saga) };
  expect(await ask('stakes', target, { ...target, id: 'nobody' })).toMatchObject([
    { undoes: ['Undo: Add tip', 'Undo: Add pay'] },
    null,
  ]);
  expect(await answer('reject', saga)).toEqual({ phase: 'done', text: 'The saga is undone.' });
  expect(provider.record.slice(2)).toEqual(['remove tip', 'remove pay']);
  expect(await ask('stakes', target)).toMatchObject([{ text: expect.stringContaining('has closed'), undoes: [] }]);
});

test('a call whose answer was lost is not said to be made, nor to have failed', async () => {
  const { provider, start, answer } = await shopWith((tool) => [
    tool('post', { reversibility: 'irreversible', idempotency: 'none' }),
  ]);
  provider.fail('add mail', 'lose');
  const { phase, text } = await answer('approve', await start('order', plan('post:mail')));
  expect([phase, provider.items]).toEqual(['failed', ['mail']]);
  expect(text).toMatch(/^The step is stuck/);
});

test('one approval of two is not said to have made the call', async () => {
  const { provider, start, answer } = await shopWith((tool) => [tool('wipe', { reversibility: 'catastrophic' })]);
  const saga = await start('order', plan('wipe:disk'));
  expect(await answer('approve', saga)).toEqual({ phase: 'waits', text: 'It needs 1 more approval.' });
  expect(provider.record).toEqual([]);
});

test.each([
  ['approve', { phase: 'done', text: 'The step was undone.' }, []],
  ['reject', { phase: 'waits', text: 'The saga is partly undone. Still there: pay.' }, ['pay']],
])('to %s at the gate of an undo is followed to the undo', async (verb, progress, items) => {
  const { provider, start, answer } = await shopWith((tool) => [tool('bill', { undoNeedsApproval: true })]);
  provider.fail('add no', 400);
  const saga = await start('order', plan('bill:pay', 'charge:no'));
  expect(await answer(verb, saga)).toEqual(progress);
  await ended(saga);
  expect(provider.items).toEqual(items);
});

test.each([
  ['approve', 'The call was made.', ['mail']],
  ['reject', 'The call was not made, and the saga goes on.', []],
])('to %s in a live saga is done although the saga stays open', async (verb, text, items) => {
  const { provider, takeback, answer } = await shopWith();
  const live = await takeback.open('chat', { agent: 'bot' });
  const reply = live.call('send', { name: 'mail' });
  const saga = takeback.get('chat');
  await reaches(saga, ({ gates }) => gates.length > 0);
  expect(await answer(verb, saga)).toEqual({ phase: 'done', text });
  await reply;
  expect(provider.items).toEqual(items);
});

test('neither a stake nor a failure holds a secret', async () => {
  const card = 'card-4000056655665556';
  const leaky = { input: z.object({ name: z.string(), card: z.string() }), secrets: ['card'] };
  const run = () => Promise.reject(Object.assign(new Error(`no funds on ${card}`), { status: 400 }));
  const { start, ask, answer } = await shopWith((tool) => [
    tool('bill', { ...leaky, describeUndo: () => `Refund ${card}` }),
    tool('wire', { ...leaky, reversibility: 'irreversible', run }),
  ]);
  const saga = await start('order', { steps: ['bill', 'wire'].map((tool) => ({ tool, args: { name: tool, card } })) });
  expect(await ask('stakes', { id: 'order', gate: await gateOf(saga) })).toMatchObject([
    { undoes: ['Refund [redacted]'] },
  ]);
  expect(await answer('approve', saga)).toEqual({ phase: 'failed', text: 'The call failed: no funds on [redacted].' });
});
