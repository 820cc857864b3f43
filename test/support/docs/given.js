// What `given.d.ts` declares. The providers keep their records in `world`.
import assert from 'node:assert/strict';
import { createReadStream, createWriteStream } from 'node:fs';
import { rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { isDeepStrictEqual } from 'node:util';
import { defineConfig, defineTool, Refused, z } from 'takeback';
import { files } from 'takeback/files';
import { postgres } from 'takeback/sql';
import { workspace } from 'takeback/workspace';

export const world = {};

export const resetWorld = () =>
  Object.assign(world, {
    charges: new Map(),
    price: 1000,
    cart: undefined,
    tickets: new Map(),
    sent: [],
    pages: [],
    refundsFail: false,
  });

const billing = {
  charge: async ({ cents }, { key }) => (world.charges.set(key, cents), { id: key, declined: false }),
  async refund(id) {
    if (world.refundsFail) throw new Refused('refunds are switched off');
    world.charges.delete(id);
  },
  balance: async () => [...world.charges.values()].reduce((sum, cents) => sum + cents, 0),
};

const charge = defineTool({
  name: 'billing.charge',
  reversibility: 'compensable',
  idempotency: 'key',
  owner: 'payments',
  run: ({ args, key }) => billing.charge(args, { key }),
  undo: ({ result }) => billing.refund(result.id),
});
const sending = (name) => defineTool({ name, reversibility: 'irreversible', run: ({ args }) => world.sent.push(args) });
const send = sending('mail.send');
const others = ['crm.get', 'crm.search', 'crm.set_plan', 'tickets.open', 'billing.refund'].map((name) =>
  defineTool({ ...sending(name), reversibility: 'compensable', resources: [name], undo: () => world.sent.pop() }),
);

/** Call it in the project's folder. */
export function givens() {
  const tools = [charge, send, ...others, ...files({ root: './site' })];
  return {
    ...{ z, defineConfig, defineTool, workspace, postgres, assert },
    ...{ createReadStream, createWriteStream, rename, writeFile, pipeline },
    ...{ tools, charge, send, billing, config: defineConfig({ tools }), site: workspace({ root: './site' }) },
    plan: { steps: [{ id: 'pay', tool: 'billing.charge', args: { customer: 'acme', cents: 4200 } }] },
    catalog: { price: async () => world.price, setPrice: async (_sku, cents) => void (world.price = cents) },
    carts: {
      load: async () => world.cart,
      compareAndSwap: async (_id, expected, value) =>
        isDeepStrictEqual(world.cart ?? { items: [] }, expected) && Boolean((world.cart = value)),
    },
    desk: {
      openTickets: async () => world.tickets.size,
      open: async (title, { reference }) => (world.tickets.set(reference, title), { id: reference }),
      find: async ({ reference }) => (world.tickets.has(reference) ? { id: reference } : undefined),
      close: async (id) => void world.tickets.delete(id),
    },
    users: { setPassword: async (_user, password) => (world.sent.push(password), { recoveryCode: 'RC-123456' }) },
    pager: { page: async (message) => void world.pages.push(message) },
    build: (root, theme) => writeFile(join(root, 'index.html'), theme),
    shrink: (path) => writeFile(join('site', path), 'small'),
    askUser: () => true,
    url: 'postgres://127.0.0.1/unused',
    tables: ['products'],
  };
}
