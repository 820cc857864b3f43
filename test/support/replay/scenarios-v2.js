// More scenarios, for what format 2 added. Each checks that it got as far as the shape that it is there to store.
import { activityTool, AlreadyDone, Refused } from 'takeback';
import { expect, inject } from 'vitest';
import { newStock, reserving, warehouse } from '../activities/stock.js';
import { reaches, unique, until } from '../harness.js';
import { startReceiver } from '../notify/receiver.js';
import { plan } from '../provider.js';
import { batchWorld, FAIL, INSERT } from '../sagas/batch.js';
import { by, decide, gateOf, openLive, run } from './scenarios.js';

export const NOTHING = { name: 'n', reversibility: 'compensable', run() {}, undo() {} };

export const scenarios = {
  'turns-branches-and-redo': {
    async act(world) {
      const live = await openLive(world);
      const turn = await live.turn('Add some');
      await live.plan(plan('add:a', 'add:b'));
      const helper = await live.child('helper', { agent: 'researcher' });
      await helper.call('add', { name: 'c' });
      await helper.close();
      await live.undo({ turn: turn.id });
      expect((await live.redo()).status).toBe('redone');

      await live.turn('Change one');
      const { id } = await live.call('set', { name: 'd' });
      world.state.set('d', 'theirs');
      await live.undo();
      await live.keep(id);
      expect((await live.plan(plan('add:e', 'send:f'))).status).toBe('awaiting-approval');
    },
  },
  'nested-sagas': {
    ownWorker: true,
    // A nested step is prepared in a local activity only if its workflow is on the worker's own queue.
    sameQueue: true,
    async act({ takeback, taskQueue, provider }) {
      const start = { workflowId: unique('own'), taskQueue, args: [unique('order')] };
      await expect(takeback.temporal.workflow.execute('nestedOrders', start)).rejects.toThrow();
      expect(provider.record.slice(3)).toEqual(['remove c', 'remove b', 'remove a']);
    },
  },
  'archived-then-undone': {
    config: { tools: [NOTHING] },
    // The first run is large, and only fills the ledger.
    saves: ({ type }) => type === 'takebackResume',
    async act(world) {
      const live = await openLive(world);
      const { id } = await live.call('add', { name: 'a' });
      await archiveAll(world.takeback, live);
      await live.undo({ step: id });
      expect(world.provider.items).toEqual([]);
    },
  },
  'edited-at-a-gate': {
    async act(world) {
      const saga = await run(world, 'send:a');
      await decide(saga, world.ops.approve(saga.id, { gate: await gateOf(saga), args: { name: 'b' }, ...by }));
      expect(world.provider.items).toEqual(['b']);
    },
  },
  'resolved-then-corrected': {
    async act(world) {
      world.provider.fail('add a', 'lose');
      const saga = await run(world, 'once:a');
      await decide(saga, world.ops.resolve(saga.id, { as: 'not-happened', ...by }));
      const correction = { step: 'a', corrects: 'not-happened', as: 'happened', result: { name: 'a' } };
      await decide(saga, world.ops.resolve(saga.id, { ...correction, ...by }));
      await decide(saga, world.ops.undo(saga.id, by));
      expect(world.provider.items).toEqual([]);
    },
  },
  'batch-stopped-halfway': {
    setUp(world) {
      const quick = { resources: [], settleWithin: 0, retry: { initial: 20, max: 100 } };
      world.batch = batchWorld({ stops: [2], undoStops: [1], ...quick });
      return { tools: world.batch.tools };
    },
    async act({ takeback, batch }) {
      const { steps } = await (await takeback.start([INSERT, FAIL])).wait();
      for (const { checks } of [steps[0], steps[0].undo])
        expect(checks.map(({ answer }) => answer)).toContain('partly');
      expect([batch.world.written, batch.world.rows]).toEqual([INSERT.args.ids, []]);
    },
  },
  'reads-then-already-done': {
    setUp: ({ provider }) => ({
      tools: [
        { name: 'look', reversibility: 'read', run: ({ args }) => args.name },
        provider.tool('refund', {
          onError: ({ status }) => status === 409 && new AlreadyDone('already refunded', { result: { id: 're_1' } }),
        }),
      ],
    }),
    async act(world) {
      world.provider.fail('add c', 'lose', 409);
      world.provider.fail('remove c', 409);
      const saga = await run(world, 'look:a', 'look:b', 'refund:c');
      const { steps } = await decide(saga, world.ops.undo(saga.id, by));
      expect(steps).toMatchObject([
        { readGroup: true },
        { readGroup: true },
        { result: { id: 're_1' }, state: 'kept' },
      ]);
    },
  },
  'activity-tool': {
    async setUp(world) {
      world.stock = newStock();
      await warehouse({ ...inject('temporal'), ...world.stock });
      const onError = (error) => error.type === 'OutOfStock' && new Refused(error.message);
      return { tools: [activityTool({ ...world.stock.fields, timeout: '1h', onError })] };
    },
    async act({ takeback, stock }) {
      await (await takeback.start(reserving({ sku: 'a' }, { sku: 'none' }))).wait({ until: 'end' });
      expect(stock.world()).toEqual(['reserve a', 'release a']);
      const waiting = await takeback.start(reserving({ sku: 'b', wait: 'token' }));
      await reaches(waiting, ({ steps }) => steps[0]?.attempts[0]?.deferred);
    },
  },
  'noticed-and-compared': {
    async setUp(world) {
      world.receiver = await startReceiver();
      return { notify: { every: '100ms', to: world.receiver.hook('/') } };
    },
    async act(world) {
      const { receiver, ops } = world;
      const saga = await run(world, 'set:a', 'send:b');
      const opened = await until(() => receiver.at('/')[0]);
      await world.handle(opened.id).result();

      // The second notice is still being delivered when its history is taken.
      receiver.answer = () => 503;
      world.state.set('a', 'theirs');
      await decide(saga, saga.cancel(by));
      await until(() => receiver.requests.some(({ body }) => body.type === 'saga.stuck'));
      expect((await ops.compare(saga.id)).seen).toBeDefined();
    },
  },
};

/** Moves the steps so far to the archive, with 100 later calls of `NOTHING` and a new run. Resolves to that run's ledger. */
export async function archiveAll(takeback, live) {
  await live.plan(Array.from({ length: 100 }, () => ({ tool: NOTHING.name })));
  await live.close();
  await takeback.open(live.id, { agent: 'bot' });
  return reaches(takeback.get(live.id), (ledger) => ledger.live.archive);
}
