// A redo sends the new id of a thing that was made again, or it stops. It never sends an old id, or another thing's.
import { defineTool } from 'takeback';
import { expect, test } from 'vitest';
import { inMemory } from '../../support/in-memory.js';

/** `make` answers with each of `results` in turn. `sent` has the arguments of each call to `use`. */
async function open(...results) {
  const sent = [];
  const undoable = { reversibility: 'compensable', undo() {} };
  const { takeback } = await inMemory({
    tools: [
      defineTool({ ...undoable, name: 'make', run: () => results.shift() }),
      defineTool({ ...undoable, name: 'use', run: ({ args }) => void sent.push(args) }),
      defineTool({ ...undoable, name: 'ask', confirm: true, run() {} }),
    ],
  });
  return { live: await takeback.open('chat'), sent };
}

async function redoOf({ first, second, given = {}, args }) {
  const { live, sent } = await open(first, second);
  await live.call('make', given);
  await live.call('use', args);
  await live.undo({ all: true });
  return { live, sent, reply: await live.redo() };
}

const [CUSTOMER, SEVEN] = [
  { first: { id: 'cus_41' }, second: { id: 'cus_42' } },
  { first: { id: 7 }, second: { id: 8 } },
];
const LARGE = 'x '.repeat(20_000);

test.each([
  ['the key of an object', { ...CUSTOMER, args: { limits: { cus_41: 5 } } }, { limits: { cus_42: 5 } }],
  ['a path, but not a longer id', { ...CUSTOMER, args: { at: '/cus_41/cus_411' } }, { at: '/cus_42/cus_411' }],
  ['no amount', { ...SEVEN, args: { totalCents: 7, note: 'at 17' } }, { totalCents: 7, note: 'at 17' }],
  [
    'a URL of the same result',
    {
      first: { id: 'cus_41', url: '/c/cus_41' },
      second: { id: 'cus_42', url: '/c/cus_42' },
      args: { at: '/c/cus_41' },
    },
    { at: '/c/cus_42' },
  ],
  [
    'a call whose result also repeats an id that it was given',
    {
      given: { customer: 'cus_41' },
      first: { id: 'ord_1', customerId: 'cus_41' },
      second: { id: 'ord_2', customerId: 'cus_41' },
      args: { text: 'ord_1 of cus_41' },
    },
    { text: 'ord_2 of cus_41' },
  ],
])('an id is replaced in %s', async (_, story, expected) => {
  const { reply, sent } = await redoOf(story);
  expect([reply.status, sent[1]]).toEqual(['redone', expected]);
});

test.each([
  ['a number in a field of any name', { ...SEVEN, args: { order: 7 } }],
  ['a number in prose', { ...SEVEN, args: { note: 'Ship order 7.' } }],
  ['a number with zeros before it', { ...SEVEN, args: { invoice: 'INV0007' } }],
  ['a number from a field of any name', { first: { row: 7 }, second: { row: 8 }, args: { at: 7 } }],
  ['a number from a sentence', { first: 'Created order 7.', second: 'Created order 8.', args: { order: 7 } }],
  ['a name that the provider chose', { first: { slug: 'news' }, second: { slug: 'news-b' }, args: { page: 'news' } }],
  [
    'a name that the provider did not accept again',
    { given: { id: 'news-2026' }, first: { id: 'news-2026' }, second: { id: 'news-2026b' }, args: { on: 'news-2026' } },
  ],
  ['a key of the result', { first: { cus_41: true }, second: { cus_42: true }, args: { id: 'cus_41' } }],
  [
    'the only id of a result, if it is not called `id`',
    { first: { previousOwnerId: 'usr_1' }, second: { previousOwnerId: 'usr_2' }, args: { notify: 'usr_1' } },
  ],
  [
    'an id deeper in the result',
    { first: { was: { id: 'usr_1' } }, second: { was: { id: 'usr_2' } }, args: { to: 'usr_1' } },
  ],
  ['a result that is only a value', { first: 'usr_1', second: 'usr_2', args: { to: 'usr_1' } }],
  [
    'a URL in which more than the id has changed',
    {
      first: { id: 'cus_41', url: '/eu/cus_41' },
      second: { id: 'cus_42', url: '/us/cus_42' },
      args: { at: '/eu/cus_41' },
    },
  ],
  ['a number in a path', { ...SEVEN, args: { path: '/orders/7/lines' } }],
  ['a number that the first call was given by chance', { ...SEVEN, given: { quantity: 7 }, args: { orderId: 7 } }],
  ['an id inside a longer name', { ...CUSTOMER, args: { bucket: 'cus_41-backup' } }],
  ['an id in a field of any name', { first: { ticket: 'T-101' }, second: { ticket: 'T-102' }, args: { on: 'T-101' } }],
  [
    'an item of a list whose order has changed',
    { first: { ids: ['usr_1', 'usr_2'] }, second: { ids: ['usr_2', 'usr_1'] }, args: { remove: 'usr_1' } },
  ],
  [
    'a thing that the result only mentions',
    { first: { id: 'ch_1', cardId: 'card_1' }, second: { id: 'ch_2', cardId: 'card_2' }, args: { remove: 'card_1' } },
  ],
  ['large arguments', { ...CUSTOMER, args: { text: `${LARGE} cus_41` } }],
  ['a large result', { first: { id: 'cus_41', LARGE }, second: { id: 'cus_42', LARGE }, args: { id: 'cus_41' } }],
])('a redo stops at %s, unless it is told to send the old value', async (_, story) => {
  const { live, reply, sent } = await redoOf(story);
  expect([reply.status, reply.message, sent.length]).toEqual([
    'not-redone',
    expect.stringContaining('a value from the result of step-1'),
    1,
  ]);
  expect([(await live.redo({ overwrite: true })).status, sent[1]]).toEqual(['redone', story.args]);
});

test("an id from an earlier call is replaced beside a plan's references, whose own numbers are left alone", async () => {
  const { live, sent } = await open({ id: 'cus_41' }, { id: 1 }, { id: 'cus_42' }, { id: 2 });
  await live.call('make', {});
  await live.plan([
    { id: 'order', tool: 'make', args: {} },
    { tool: 'use', args: { customer: 'cus_41', order: { $from: 'order.id' }, shelf: 1 } },
  ]);
  await live.undo({ all: true });
  await live.redo();
  expect(sent[1]).toEqual({ customer: 'cus_42', order: 2, shelf: 1 });
});

test('an id is replaced in a step that an earlier redo never reached', async () => {
  const { live, sent } = await open({ id: 'cus_41' }, { id: 'cus_42' }, { id: 'cus_43' });
  await live.call('make', {});
  await live.confirm((await live.call('ask', {})).gate.code);
  await live.call('use', { customer: 'cus_41' });
  await live.undo({ all: true });
  await live.redo();
  await live.undo();
  const { steps } = await live.redo();
  await live.confirm(steps[1].gate.code);
  await live.wait(steps[2].id);
  expect(sent).toEqual([{ customer: 'cus_41' }, { customer: 'cus_43' }]);
});
