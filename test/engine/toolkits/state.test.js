import { fileURLToPath } from 'node:url';
import { Conflict, z } from 'takeback';
import { state } from 'takeback/state';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { USER_PROJECT } from '../../support/compiler-options.js';
import { unique } from '../../support/harness.js';
import { inMemory } from '../../support/in-memory.js';
import { toolkitContract } from '../../support/toolkits/contract.js';

const by = { by: 'Ana' };
const add = (sku) => ({ tool: 'cart.add_item', args: { sku } });

/** Carts by user. `around` wraps the next write. */
function carts({ conditional = false, ...options } = {}) {
  const world = { carts: {}, writes: 0, around: undefined };
  const tools = state({
    name: 'cart',
    id: ({ user }) => user,
    label: 'your cart',
    schema: z.record(z.string(), z.int().max(9)),
    get: ({ id }) => world.carts[id] ?? {},
    set({ id, value, expected }) {
      const { around = (write) => write() } = world;
      world.around = undefined;
      return around(() => {
        if (conditional && JSON.stringify(world.carts[id] ?? {}) !== JSON.stringify(expected))
          throw new Conflict('the cart has changed');
        world.carts[id] = value;
        world.writes++;
      });
    },
    changes: {
      add_item: {
        input: z.object({ sku: z.string() }),
        apply(cart, { sku }) {
          if (sku === 'sold-out') throw new Error('that is sold out');
          cart[sku] = (cart[sku] ?? 0) + 1;
          return cart;
        },
      },
      clear: { apply: () => ({}) },
    },
    ...options,
    defaults: { retry: { attempts: 3, initial: 10 }, ...options.defaults },
  });
  return { world, tools };
}

async function setUp(options) {
  const { world, tools } = carts(options);
  const { takeback, ops } = await inMemory({ tools });
  const user = unique('user');
  const run = async (...steps) => (await takeback.start({ steps }, { user })).wait();
  const undo = async ({ id }, scope) => {
    await ops.undo(id, { ...by, ...scope });
    return (await takeback.get(id)).wait();
  };
  return { world, user, run, undo, takeback };
}

const loseAnswer = (then) => (write) => {
  write();
  then?.();
  throw new Error('socket hang up');
};

for (const [name, options] of Object.entries({
  'JSON state': {},
  'JSON state with repeated, conditional writes': { conditional: true, defaults: { idempotency: 'natural' } },
})) {
  toolkitContract(name, () => {
    const { world, tools } = carts({ ...options, tools: { set: true } });
    world.carts.ana = { tea: 1 };
    const steps = [
      { tool: 'cart.get' },
      add('tea'),
      { tool: 'cart.clear' },
      { tool: 'cart.set', args: { value: { jam: 2 } } },
    ];
    return {
      config: { tools },
      plan: { steps },
      identity: { user: 'ana' },
      observe: () => structuredClone(world.carts),
    };
  });
}

test('"add one" whose answer is lost is found, applied once, and undone', async () => {
  const { world, user, run, undo } = await setUp();
  world.around = loseAnswer();
  const ledger = await run(add('tea'));
  expect(ledger.status).toBe('completed');
  expect(ledger.steps[0]).toMatchObject({ result: { value: { tea: 1 }, changed: true }, after: { tea: 1 } });
  expect(world).toMatchObject({ carts: { [user]: { tea: 1 } }, writes: 1 });
  expect((await undo(ledger)).status).toBe('undone');
  expect(world.carts[user]).toEqual({});
});

test("a lost answer under someone else's edit is neither repeated nor called failed", async () => {
  const { world, user, run } = await setUp({ defaults: { settleWithin: 0, timeout: '1s' } });
  world.around = loseAnswer(() => (world.carts[user].jam = 1));
  expect(await run(add('tea'))).toMatchObject({ status: 'stuck', stuck: { cause: 'unknown-outcome' } });
  expect(world.carts[user]).toEqual({ tea: 1, jam: 1 });
});

test('a change that changes nothing writes nothing, and nor does its undo', async () => {
  const { world, run, undo } = await setUp();
  const ledger = await run({ tool: 'cart.clear' });
  expect(ledger.steps[0]).toMatchObject({ state: 'confirmed', unchanged: true, result: { changed: false } });
  expect((await undo(ledger)).status).toBe('undone');
  expect(world.writes).toBe(0);
});

test('sagas that add to one cart at once lose no update', async () => {
  const { world, user, run } = await setUp();
  const ledgers = await Promise.all([1, 2, 3].map(() => run(add('tea'))));
  expect(ledgers.map(({ status }) => status)).toEqual(['completed', 'completed', 'completed']);
  expect(world.carts[user]).toEqual({ tea: 3 });
});

test('a conditional undo leaves an edit made just before its write, until it is forced', async () => {
  const { world, user, run, undo } = await setUp({ conditional: true });
  const ledger = await run(add('tea'));
  world.around = (write) => {
    world.carts[user] = { jam: 1 };
    write();
  };
  expect(await undo(ledger)).toMatchObject({ status: 'stuck', stuck: { cause: 'conflict' } });
  expect(world.carts[user]).toEqual({ jam: 1 });
  const forced = await undo(ledger, { force: true });
  expect(forced).toMatchObject({ status: 'undone', steps: [{ undo: { saved: { paths: ['cart.json'] } } }] });
  expect(world.carts[user]).toEqual({});
});

test('a state that another saga put back is not counted as undone, and can be undone once it returns', async () => {
  const { world, user, run, undo } = await setUp();
  const [a, b] = [await run(add('tea')), await run({ tool: 'cart.clear' })];
  expect(await undo(a)).toMatchObject({ status: 'partly-undone', remaining: [{ certain: false }] });
  expect([(await undo(b)).status, world.carts[user]]).toEqual(['undone', { tea: 1 }]);
  expect([(await undo(a)).status, world.carts[user]]).toEqual(['undone', {}]);
});

test('a throw in apply, a state outside the schema and a missing user each write nothing', async () => {
  const { world, user, run, takeback } = await setUp();
  world.carts[user] = { tea: 9 };
  expect((await run(add('sold-out'))).reason).toMatch(/that is sold out/);
  expect((await run(add('tea'))).reason).toMatch(/does not fit the schema/);
  expect((await (await takeback.start({ steps: [add('jam')] })).wait()).reason).toMatch(/the id of cart/);
  expect(world.writes).toBe(0);
});

test('a state chosen by arguments takes guards, and its undo restores absence', async () => {
  const prices = new Map([['tea', 400]]);
  const tools = state({
    name: 'price',
    select: z.object({ sku: z.string() }),
    schema: z.int(),
    get: ({ id }) => prices.get(id),
    set: ({ id, value }) => (value === null ? prices.delete(id) : prices.set(id, value)),
    tools: { set: { guards: { sane: ({ args, before }) => before && args.value > 2 * before && 'more than double' } } },
  });
  const { takeback } = await inMemory({ tools });
  const set = (sku, value) => ({ tool: 'price.set', args: { sku, value } });
  const ledger = await (await takeback.start({ steps: [set('jam', 1), set('tea', 500), set('tea', 5000)] })).wait();
  expect(ledger).toMatchObject({ status: 'undone', reason: expect.stringContaining('more than double') });
  expect(ledger.steps[1].call).toMatchObject({
    summary: 'Change the price of tea to 500',
    undoSummary: 'Put the price of tea back to 400',
    resources: ['price:tea'],
  });
  expect([...prices]).toEqual([['tea', 400]]);
});

test('named changes leave out the tool that would bypass them', () => {
  expect(carts().tools.map(({ name }) => name)).toEqual(['cart.get', 'cart.add_item', 'cart.clear']);
});

test('bad options are refused with their places', () => {
  expect(() => state({ name: 'cart', get() {}, changes: { add: {} } })).toThrow(/set: .*\n.*changes\.add\.apply/);
});

test('the state and HTTP toolkits infer their types', () => {
  const fixture = fileURLToPath(new URL('../../support/toolkits/state-types.ts', import.meta.url));
  const program = ts.createProgram([fixture], USER_PROJECT);
  const diagnostics = ts.getPreEmitDiagnostics(program, program.getSourceFile(fixture));
  expect(ts.formatDiagnostics(diagnostics, ts.createCompilerHost({}))).toBe('');
});
