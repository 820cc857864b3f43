// A cart behind a `get` and a `set`: the state toolkit supplies the undo.
import { existsSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { z } from 'takeback';
import { embed } from 'takeback/embedded';
import { state } from 'takeback/state';
import { createLogger } from 'takeback/worker';

const directory = mkdtempSync(join(tmpdir(), 'takeback-cart-'));
const file = (user) => join(directory, `${user}.json`);
const load = (user) => (existsSync(file(user)) ? JSON.parse(readFileSync(file(user), 'utf8')) : []);

const cart = state({
  name: 'cart',
  // The application names the user, so the model cannot reach another's cart.
  id: ({ user }) => user,
  label: 'your cart',
  get: ({ id }) => load(id),
  set: ({ id, value }) => writeFileSync(file(id), JSON.stringify(value)),
  changes: {
    add: {
      input: z.object({ item: z.string() }),
      apply: (items, { item }) => [...items, item],
      guards: { room: ({ before }) => before.length >= 3 && 'your cart is full' },
      describe: ({ args }) => `Add ${args.item} to your cart`,
      describeUndo: ({ args }) => `Take ${args.item} out of your cart`,
    },
    empty: {
      apply: () => [],
      describe: () => 'Empty your cart',
      describeUndo: () => 'Put everything back in your cart',
    },
  },
});

const logger = createLogger({ level: 'error' });
const takeback = await embed({ tools: [...cart], taskQueue: `cart-${process.pid}` }, { directory, logger });
try {
  const live = await takeback.open(`cart-${Date.now()}`, { agent: 'shopping-bot', user: 'u_17' });
  const turn = (said, { message }) => console.log(`\n> ${said}\n${message}\nCart: ${JSON.stringify(load('u_17'))}`);
  console.log(`The carts are in ${directory}`);

  for (const item of ['tea', 'milk', 'honey', 'lemons']) turn(`Add ${item}.`, await live.call('cart.add', { item }));
  turn('Empty the cart.', await live.call('cart.empty', {}));
  turn('No, undo that.', await live.undo());
  // An undo restores the whole cart, so this one would lose the honey, and is refused.
  turn('Undo the milk.', await live.undo({ matching: 'milk' }));
  turn('Undo the honey.', await live.undo({ matching: 'honey' }));
  await live.close();
} finally {
  await takeback.disconnect();
}
