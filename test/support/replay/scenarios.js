// Sagas whose histories each release adds to the fixtures. They only act: what comes of it may differ by release.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CompleteAsyncError, Context } from '@temporalio/activity';
import { deferred, Refused } from 'takeback';
import { createCredential, operator } from 'takeback/operator';
import { workspace } from 'takeback/workspace';
import { vi } from 'vitest';
import { reaches, unique, until } from '../harness.js';
import { held, plan } from '../provider.js';

export const by = { by: 'Ana', reason: 'on call' };
const people = { ana: createCredential('ana'), ben: createCredential('ben') };
const approvers = { ana: { key: people.ana.key }, ben: { key: people.ben.key } };

/** For a decision that one release takes and another refuses. */
const ifTaken = (decision) =>
  decision.catch((error) => {
    if (error.code !== 'refused') throw error;
  });

export function toolsOf({ provider, state, root, folder }) {
  const { tool, ask, lookup } = provider;
  const item = unique('item');
  const setting = (name, status) =>
    tool(name, {
      idempotency: 'natural',
      settleWithin: 200,
      // The undo of a call that was only accepted waits out its timeout.
      ...(status === 202 && { timeout: '3s' }),
      snapshot: ({ args }) => state.get(args.name) ?? null,
      run({ args, record }) {
        record({ status });
        state.set(args.name, 'ours');
      },
      undo({ args, before, record }) {
        record({ status });
        state.set(args.name, before);
      },
    });
  const accepted = (op) => async (context) => {
    const result = await ask(op, context);
    context.record({ status: 202 });
    return result;
  };
  const later = (op) => (context) => {
    state.set(`${op} ${context.args.name}`, context.completionToken);
    return deferred({ within: context.args.name === 'late' ? 200 : '1h' });
  };
  const byTemporal = (op) => (context) => {
    state.set(`${op} ${context.args.name}`, Context.current().info.taskToken);
    throw new CompleteAsyncError();
  };
  return [
    tool('add'),
    tool('later', { run: later('add'), undo: later('remove') }),
    tool('by_temporal', { run: byTemporal('add'), undo: byTemporal('remove') }),
    tool('once', { idempotency: 'none', undo: ({ result, ...rest }) => ask('remove', { ...rest, args: result }) }),
    tool('blind', { idempotency: 'none' }),
    tool('locked', { idempotency: 'none', lookup, resources: [item] }),
    tool('send', { reversibility: 'irreversible' }),
    tool('drop', { reversibility: 'catastrophic' }),
    tool('move', { describe: ({ args }) => `Move 50 from ${args.name}` }),
    tool('queue', { run: accepted('add'), undo: accepted('remove') }),
    tool('queue_found', { run: accepted('add'), undo: accepted('remove'), lookup }),
    setting('set', 200),
    setting('set_later', 202),
    workspace({ root, cacheDir: join(folder, 'cache') }).tool({
      name: 'build',
      run() {
        writeFileSync(join(root, 'half.txt'), 'Half done.\n');
        throw new Error('2 tests failed');
      },
    }),
  ];
}

/** Starts a plan, and waits until it ends or needs a person. */
export async function run({ takeback }, ...steps) {
  const saga = await takeback.start(plan(...steps), { agent: 'bot' });
  await saga.wait();
  return saga;
}

/** Makes a decision, and waits for the saga's next stop. */
export async function decide(saga, decision) {
  await ifTaken(decision);
  return saga.wait();
}

export const gateOf = async (saga) => (await saga.wait()).gates[0].code;
export const openLive = ({ takeback }, options) => takeback.open(unique('chat'), { agent: 'bot', ...options });

/** The token that a write such as `add a` handed out, once the ledger says that it is deferred. */
async function tokenFor({ state }, saga, write) {
  const [op, name] = write.split(' ');
  await reaches(saga, ({ steps }) => {
    const step = steps.find(({ id }) => id === name);
    return (op === 'add' ? step : step?.undo)?.attempts.at(-1)?.deferred;
  });
  return state.get(write);
}

async function forceLive({ ops }, live) {
  await ifTaken(ops.undo(live.id, { ...by, force: true }));
  // Undos take turns, so this one is answered after the forced one.
  await live.undo();
}

async function startOwn({ takeback, taskQueue }, ...steps) {
  const id = unique('order');
  const args = [id, plan(...steps).steps];
  const parent = await takeback.temporal.workflow.start('order', { workflowId: unique('own'), taskQueue, args });
  const saga = takeback.get(id);
  await until(() => saga.ledger().catch(() => false));
  return { parent, saga };
}

async function ownCompleted(world) {
  const { parent, saga } = await startOwn(world, 'add:a', 'gate:Go on', 'locked:b');
  const { gates } = await reaches(saga, (ledger) => ledger.gates.length > 0);
  await world.ops.approve(saga.id, { gate: gates[0].code, ...by });
  await parent.result();
}

async function signed(world) {
  const [ana, ben] = Object.values(people).map(({ credential }) => operator(world.takeback, { credential }));
  world.provider.fail('add a', 'lose');
  world.provider.fail('remove a', 403);
  const saga = await run(world, 'once:a', 'drop:b');
  await decide(saga, ana.resolve(saga.id, { as: 'happened', result: { name: 'a' }, reason: 'seen' }));
  const gate = await gateOf(saga);
  await world.handle(saga.id).signal('approve', { gate, by: 'ana' });
  await ana.approve(saga.id, { gate });
  await decide(saga, ben.approve(saga.id, { gate }));
  await decide(saga, ana.undo(saga.id, { reason: 'wrong customer' }));
  await decide(saga, ben.retry(saga.id, { reason: 'access is back' }));
  const rejected = await run(world, 'add:c', 'send:d');
  await decide(rejected, ben.reject(rejected.id, { gate: await gateOf(rejected) }));
}

/**
 * `ownWorker` runs it on a user's own `Worker`. `config` is added to the worker's, and so is what `setUp` resolves to.
 * `sameQueue` replays it on the queue that it ran on. `saves` chooses the runs that go in the fixtures.
 */
export const scenarios = {
  'own-workflow-completed': { ownWorker: true, act: ownCompleted },
  'own-workflow-encrypted': { ownWorker: true, encrypted: true, act: ownCompleted },
  'own-workflow-failed-then-unwound': {
    ownWorker: true,
    async act(world) {
      vi.stubEnv('TAKEBACK_HISTORY_EVENTS', '30');
      world.provider.fail('add c', 400);
      const { parent } = await startOwn(world, 'add:a', 'add:b', 'add:c');
      await parent.result().catch(() => undefined);
    },
  },
  'own-workflow-cancelled-at-a-gate': {
    ownWorker: true,
    async act(world) {
      const { parent, saga } = await startOwn(world, 'add:a', 'send:b');
      await reaches(saga, ({ gates }) => gates.length > 0);
      await parent.cancel();
      await parent.result().catch(() => undefined);
    },
  },
  'signed-approvals-and-repairs': { config: { approvers }, act: signed },
  'signed-and-encrypted': { config: { approvers }, encrypted: true, act: signed },
  'live-encrypted': {
    encrypted: true,
    async act(world) {
      const live = await openLive(world);
      await live.call('add', { name: 'a' });
      await live.undo();
      await live.call('send', { name: 'b' });
    },
  },
  'waited-for-a-lock': {
    async act({ takeback, provider }) {
      const hold = held();
      provider.fail('add a', hold);
      const first = await takeback.start(plan('locked:a'));
      await hold.arrived;
      const second = await takeback.start(plan('locked:b'));
      // A call that finds its resource locked for long enough is recorded as not sent, and is tried again.
      await reaches(second, ({ steps }) => steps[0]?.attempts.some(({ outcome }) => outcome === 'not-sent'));
      hold.release();
      await Promise.all([first.wait(), second.wait()]);
    },
  },
  'undo-finds-it-restored': {
    async act(world) {
      const saga = await run(world, 'add:a', 'set:b');
      world.state.delete('b');
      await decide(saga, world.ops.undo(saga.id, by));
      await decide(saga, world.ops.undo(saga.id, by));
      const live = await openLive(world);
      await live.call('set', { name: 'c' });
      world.state.delete('c');
      await live.undo();
      await live.undo();
    },
  },
  'conflict-then-forced': {
    async act(world) {
      const saga = await run(world, 'set:a', 'send:b');
      world.state.set('a', 'theirs');
      await decide(saga, saga.cancel(by));
      world.state.set('a', 'theirs again');
      await decide(saga, world.ops.undo(saga.id, { ...by, force: true }));
    },
  },
  'ended-then-forced': {
    async act(world) {
      const saga = await run(world, 'set:a', 'set:b');
      world.state.set('a', 'theirs').set('b', 'theirs');
      await decide(saga, world.ops.undo(saga.id, { ...by, force: true }));
    },
  },
  'live-conflict-then-forced': {
    async act(world) {
      const live = await openLive(world);
      await live.call('set', { name: 'a' });
      world.state.set('a', 'theirs');
      await live.undo();
      await forceLive(world, live);
    },
  },
  'resolved-with-no-result': {
    async act(world) {
      // The undo of `once` reads the result, and that of `blind` does not.
      for (const step of ['once:a', 'blind:b']) {
        world.provider.fail(`add ${step.at(-1)}`, 'lose');
        const saga = await run(world, step);
        await decide(saga, world.ops.resolve(saga.id, { as: 'happened', ...by }));
        await decide(saga, world.ops.undo(saga.id, by));
      }
    },
  },
  'answered-202': {
    async act(world) {
      const saga = await run(world, 'queue:a', 'queue_found:b', 'set_later:c');
      await decide(saga, world.ops.undo(saga.id, by));
      const live = await openLive(world);
      await live.call('queue', { name: 'd' });
      await live.undo();
    },
  },
  deferred: {
    async act(world) {
      const { takeback, ops } = world;
      const saga = await takeback.start(plan('later:a', 'later:b'), { agent: 'bot' });
      await takeback.complete(await tokenFor(world, saga, 'add a'), { result: { id: 'a' } });
      await takeback.complete(await tokenFor(world, saga, 'add b'), { refused: 'account closed' });
      await takeback.complete(await tokenFor(world, saga, 'remove a'), { result: null });
      await reaches(saga, ({ status }) => status === 'undone');

      const late = await takeback.start(plan('later:late'), { agent: 'bot' });
      await reaches(late, ({ status }) => status === 'stuck');
      await takeback.complete(world.state.get('add late'), { result: { id: 'late' } });
      await reaches(late, ({ status }) => status === 'completed');

      const waiting = await takeback.start(plan('later:c'), { agent: 'bot' });
      await tokenFor(world, waiting, 'add c');
      await ops.cancel(waiting.id, by);
    },
  },
  'completed-through-temporal': {
    async act(world) {
      const { activity } = world.takeback.temporal;
      const saga = await world.takeback.start(plan('by_temporal:a', 'by_temporal:b'), { agent: 'bot' });
      await activity.complete(await tokenFor(world, saga, 'add a'), { id: 'a' });
      await activity.fail(await tokenFor(world, saga, 'add b'), new Refused('account closed'));
      await activity.complete(await tokenFor(world, saga, 'remove a'), null);
      await reaches(saga, ({ status }) => status === 'undone');
      await tokenFor(world, await world.takeback.start(plan('by_temporal:c'), { agent: 'bot' }), 'add c');
    },
  },
  'workspace-operation-failed': {
    async act(world) {
      const live = await openLive(world);
      await live.call('build', {});
      await live.call('add', { name: 'a' });
      await live.undo({ all: true });
      await run(world, 'build:b');
    },
  },
  'past-its-undo-depth': {
    async act(world) {
      vi.stubEnv('TAKEBACK_HISTORY_EVENTS', '60');
      const live = await openLive(world, { undoDepth: 2 });
      for (const name of 'abcde') await live.call('add', { name });
      await live.undo({ all: true });
      await forceLive(world, live);
    },
  },
  'undo-matching-in-another-order': {
    async act(world) {
      const live = await openLive(world);
      await live.call('move', { name: 'savings to checking' });
      await live.call('add', { name: 'a' });
      await live.undo({ matching: 'move 50 from checking to savings' });
    },
  },
  'agent-approves-itself': {
    async act(world) {
      const saga = await run(world, 'send:a');
      await decide(saga, world.ops.approve(saga.id, { gate: await gateOf(saga), by: 'bot' }));
      const signalled = await run(world, 'send:b');
      await world.handle(signalled.id).signal('approve', { gate: await gateOf(signalled), by: 'bot' });
      await reaches(signalled, ({ status, ignored }) => status === 'completed' || ignored.length > 0);
      const live = await openLive(world);
      const { id, gate } = await live.call('send', { name: 'c' });
      if (await ifTaken(world.ops.approve(live.id, { gate: gate.code, by: 'bot' }))) await live.wait(id);
    },
  },
  'unknown-then-stuck': {
    async act(world) {
      world.provider.fail('add b', 'lose');
      await run(world, 'add:a', 'once:b');
      world.provider.fail('add c', 500);
      const live = await openLive(world);
      await live.call('once', { name: 'c' });
    },
  },
};
