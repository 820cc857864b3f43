import { z } from 'takeback';
import { http } from 'takeback/http';
import { state } from 'takeback/state';

const carts = new Map<string, { items: string[] }>();

state({
  name: 'cart',
  select: z.object({ shop: z.string() }),
  get: async ({ args }) => carts.get(args.shop) ?? { items: [] },
  set: ({ id, value }) => carts.set(id, value),
  changes: {
    add_item: {
      input: z.object({ sku: z.string() }),
      apply: (cart, { sku, shop }) => ({ items: [...cart.items, shop + sku.trim()] }),
      guards: { room: ({ before }) => before.items.length > 9 && 'the cart is full' },
      // @ts-expect-error There is no such argument.
      describe: ({ args }) => args.count,
    },
    clear: { apply: () => ({ items: [] }) },
    reverse: { apply: (cart, { shop }) => ({ items: [shop, ...cart.items.toReversed()] }) },
    // @ts-expect-error That is not a cart.
    spoil: { apply: () => 7 },
  },
});

http({
  origin: 'https://desk.example.com',
  calls: {
    open: {
      input: z.object({ title: z.string() }),
      method: 'POST',
      path: '/tickets',
      body: ({ args }) => ({ title: args.title.trim() }),
      // @ts-expect-error There is no such argument.
      query: ({ args }) => ({ count: args.count }),
      undo: { method: 'DELETE', path: '/tickets/{result.id}', query: ({ args }) => ({ title: args.title }) },
    },
    list: { method: 'GET', path: '/tickets' },
  },
});
