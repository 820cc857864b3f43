// @ts-check
// A shop's database, and the tools that a support agent may use on it.
import Database from 'better-sqlite3';
import { defineConfig, defineTool, z } from 'takeback';

/** @param {number} cents */
export const dollars = (cents) => `$${(cents / 100).toFixed(2)}`;

/** @param {string} file */
export function openShop(file) {
  const db = new Database(file);
  db.exec(`
    CREATE TABLE orders (id INTEGER PRIMARY KEY, item TEXT, cents INTEGER, address TEXT, speed TEXT, shipped INTEGER);
    CREATE TABLE credits (key TEXT PRIMARY KEY, order_id INTEGER REFERENCES orders, cents INTEGER);
    INSERT INTO orders VALUES
      (1041, 'Desk lamp', 4900, '4 Mill Lane', 'standard', 0),
      (1042, 'Oak desk', 64000, '4 Mill Lane', 'standard', 0);
  `);
  const orderId = z.int().describe("The order's number");
  /** @param {number} id */
  const orderOf = (id) =>
    /** @type {{ address: string, speed: string, shipped: number } | undefined} */ (
      db.prepare('SELECT * FROM orders WHERE id = ?').get(id)
    );
  /** @param {{ args: { order: number } }} call */
  const isShipped = ({ args }) => orderOf(args.order)?.shipped === 1 && 'the order has shipped';
  /** @param {{ args: { order: number } }} call */
  const isMissing = ({ args }) => !orderOf(args.order) && 'there is no such order';

  const setAddress = defineTool({
    name: 'orders.set_address',
    input: z.object({ order: orderId, address: z.string().min(1).max(200) }),
    reversibility: 'compensable',
    idempotency: 'natural',
    resources: ({ args }) => [`order:${args.order}:address`],
    guards: { exists: isMissing, 'not shipped': isShipped },
    undoGuards: { 'not shipped': isShipped },
    snapshot: ({ args }) => orderOf(args.order)?.address ?? null,
    run: ({ args }) => void db.prepare('UPDATE orders SET address = ? WHERE id = ?').run(args.address, args.order),
    undo: ({ args, before }) => void db.prepare('UPDATE orders SET address = ? WHERE id = ?').run(before, args.order),
    describe: ({ args }) => `Send order ${args.order} to ${args.address}`,
  });

  const setSpeed = defineTool({
    name: 'orders.set_speed',
    input: z.object({ order: orderId, speed: z.enum(['standard', 'express']) }),
    reversibility: 'compensable',
    idempotency: 'natural',
    resources: ({ args }) => [`order:${args.order}:speed`],
    guards: { exists: isMissing, 'not shipped': isShipped },
    undoGuards: { 'not shipped': isShipped },
    snapshot: ({ args }) => orderOf(args.order)?.speed ?? null,
    run: ({ args }) => void db.prepare('UPDATE orders SET speed = ? WHERE id = ?').run(args.speed, args.order),
    undo: ({ args, before }) => void db.prepare('UPDATE orders SET speed = ? WHERE id = ?').run(before, args.order),
    describe: ({ args }) => `Ship order ${args.order} by ${args.speed}`,
  });

  const credit = defineTool({
    name: 'billing.credit',
    input: z.object({ order: orderId, cents: z.int().positive() }),
    reversibility: 'compensable',
    idempotency: 'key',
    guards: { exists: isMissing },
    // Earlier credits count, rejected ones too, so a large one cannot pass as several small ones.
    approval: ({ args, earlier }) =>
      earlier.reduce((sum, call) => sum + (call.state === 'undone' ? 0 : call.args.cents), args.cents) > 20_000 &&
      'over $200 in this conversation',
    run: ({ args, key }) =>
      void db.prepare('INSERT OR IGNORE INTO credits VALUES (?, ?, ?)').run(key, args.order, args.cents),
    undo: ({ forwardKey }) => void db.prepare('DELETE FROM credits WHERE key = ?').run(forwardKey),
    describe: ({ args }) => `Credit ${dollars(args.cents)} for order ${args.order}`,
  });

  const list = db.prepare(
    'SELECT *, (SELECT total(cents) FROM credits WHERE order_id = id) AS credited FROM orders ORDER BY id',
  );
  return {
    config: defineConfig({ tools: [setAddress, setSpeed, credit], taskQueue: `chat-${process.pid}` }),
    orders: () => list.all(),
    close: () => db.close(),
  };
}
