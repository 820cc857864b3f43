// An answer that comes after the saga has stopped waiting for it.
import { Refused } from 'takeback';
import { expect, test } from 'vitest';
import { LATE_ANSWER_SIGNAL } from '../../../dist/contract/protocol/names.js';
import { open, reaches, serve, unique, until } from '../../support/harness.js';

const blockFor = (millis) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, millis);

test('a tool that blocks the event loop strands neither its own saga nor any other', async () => {
  const done = [];
  const tool = (name, run) => ({ name, reversibility: 'compensable', run, undo() {} });
  const [others, unblocked] = [deferred(), deferred()];
  let waiting = 0;
  async function bystander({ args }) {
    if (++waiting === 2) others.resolve();
    await unblocked.promise;
    if (args.refused) throw new Refused('no');
    return done.push('fine');
  }
  async function blocker() {
    await others.promise;
    blockFor(9000);
    unblocked.resolve();
    return done.push('slow');
  }
  const { takeback } = await serve({ tools: [tool('slow', blocker), tool('fine', bystander)] });
  const steps = [{ tool: 'slow' }, { tool: 'fine' }, { tool: 'fine', args: { refused: true } }];
  const ledgers = await Promise.all(steps.map(async (step) => (await takeback.start([step])).wait()));
  expect(ledgers.map(({ status }) => status)).toEqual(['completed', 'completed', 'undone']);
  expect(ledgers.map(({ steps }) => steps[0].attempts)).toMatchObject([
    [{ outcome: 'ok', late: true }],
    [{ outcome: 'ok', late: true }],
    [{ outcome: 'refused', late: true }],
  ]);
  expect(done).toEqual(['slow', 'fine']);
});

function deferred() {
  let resolve;
  return { promise: new Promise((given) => (resolve = given)), resolve };
}

test('a hook that returns after its timeout frees its stuck step, and a signal alone frees nothing', async () => {
  const items = [];
  const [call, undo] = [deferred(), deferred()];
  const tool = {
    name: 'add',
    reversibility: 'compensable',
    timeout: 300,
    run: () => call.promise.then(() => ({ at: items.push('a') - 1 })),
    undo: ({ result }) => undo.promise.then(() => void items.splice(result.at, 1)),
  };
  const { takeback, handle } = await serve({ tools: [tool] });
  const live = await takeback.open(unique('chat'));
  const saga = takeback.get(live.id);
  expect((await live.call('add')).live.stuck.cause).toBe('unknown-outcome');
  await handle(live.id).signal(LATE_ANSWER_SIGNAL, 'step-1');
  await reaches(saga, ({ status, steps }) => status === 'stuck' && steps[0].checks.length === 2);

  call.resolve();
  await reaches(saga, ({ steps }) => steps[0].state === 'confirmed');
  expect([(await live.undo()).kept, items]).toMatchObject([[{ certain: false }], ['a']]);
  undo.resolve();
  const { status } = await reaches(saga, ({ steps }) => steps[0].state === 'undone');
  expect([status, items]).toEqual(['running', []]);
});

test('a late answer reaches its saga through the blob store when the worker that got it has stopped', async () => {
  const items = [];
  const call = deferred();
  const tool = {
    name: 'add',
    reversibility: 'compensable',
    timeout: 300,
    run: () => call.promise.then(() => items.push('a')),
    undo() {},
    queue: unique('far'),
  };
  const config = { tools: [tool], taskQueue: unique('queue') };
  const [first, far] = [
    await open(config, { queues: [config.taskQueue] }),
    await open(config, { queues: [tool.queue] }),
  ];
  const { id } = await far.takeback.start([{ tool: 'add' }]);
  expect((await far.takeback.get(id).wait()).stuck.cause).toBe('unknown-outcome');

  // With no worker for the workflow, the signal waits in history.
  await first.takeback.disconnect();
  call.resolve();
  await until(async () => {
    const { events } = await far.handle(id).fetchHistory();
    return events.some((event) => event.workflowExecutionSignaledEventAttributes?.signalName === LATE_ANSWER_SIGNAL);
  });
  await far.takeback.disconnect();

  const { takeback } = await serve(config, { queues: [config.taskQueue, tool.queue] });
  const ledger = await takeback.get(id).wait({ until: 'end' });
  expect([ledger.status, ledger.steps[0].result, items]).toEqual(['completed', 1, ['a']]);
});
