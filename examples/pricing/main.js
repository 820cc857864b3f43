// An agent changes a markup, and the shop works out the price. Guardrails roll back a price that is out of bounds.
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { defineTool, z } from 'takeback';
import { embed } from 'takeback/embedded';
import { openShop } from './shop.js';

const FLOOR = 900;
const dollars = (cents) => `$${(cents / 100).toFixed(2)}`;

const directory = mkdtempSync(join(tmpdir(), 'takeback-pricing-'));
const shop = openShop(directory);

const setMarkup = defineTool({
  name: 'shop.set_markup',
  input: z.object({ product: z.enum(['mug']), percent: z.int() }),
  reversibility: 'compensable',
  idempotency: 'natural',
  resources: ({ args }) => [`product:${args.product}`],
  snapshot: ({ args }) => shop.get(args.product),
  run: ({ args }) => shop.setMarkup(args.product, args.percent),
  undo: ({ args, before }) => void shop.setMarkup(args.product, before.percent),
  // Only the shop knows the price, so these rules test its answer. A rule on the arguments belongs in `guards`.
  postconditions: {
    'not doubled': ({ before, result }) =>
      result.cents > 2 * before.cents &&
      `the price more than doubled, from ${dollars(before.cents)} to ${dollars(result.cents)}`,
    floor: ({ result }) => result.cents < FLOOR && `${dollars(result.cents)} is below the floor of ${dollars(FLOOR)}`,
  },
  describe: ({ args }) => `Set the markup on the ${args.product} to ${args.percent}%`,
  describeUndo: ({ args, before }) => `Put the ${args.product} back to ${dollars(before.cents)}`,
});

const takeback = await embed({ tools: [setMarkup], taskQueue: `pricing-${process.pid}` }, { directory });
try {
  const live = await takeback.open(`pricing-${Date.now()}`, { agent: 'pricing-bot' });
  console.log(`The shop is in ${directory}\nA mug costs ${dollars(shop.get('mug').cents)}.`);

  for (const percent of [75, 750, 5]) {
    const { message } = await live.call('shop.set_markup', { product: 'mug', percent });
    console.log(`\n> Mark the mug up by ${percent}%.\n${message}\nA mug costs ${dollars(shop.get('mug').cents)}.`);
  }
  await live.close();
} finally {
  await takeback.disconnect();
}
