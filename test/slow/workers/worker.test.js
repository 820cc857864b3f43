import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync, statSync, truncateSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { Connection } from '@temporalio/client';
import { pino } from 'pino';
import { defineTool } from 'takeback';
import { operator } from 'takeback/operator';
import { startWorker } from 'takeback/worker';
import { afterAll, expect, inject, onTestFinished, test } from 'vitest';
import { openSession } from '../../../dist/apps/embed/session.js';
import { eventually, folderWith, runScript } from '../../support/embedded/processes.js';

const { address, namespace } = inject('temporal');
const connection = Connection.lazy({ address });
afterAll(() => connection.close());
const logger = pino({ level: 'silent' });
const [WORKFLOWS, ACTIVITIES] = [1, 2];

async function serve(config, options) {
  const worker = await startWorker(config, { address, logger, ...options });
  onTestFinished(() => worker.stop());
  return worker;
}

async function clientOf(config) {
  const { takeback } = await openSession({ address, directory: '.', config, worker: 'never', logger });
  onTestFinished(() => takeback.disconnect());
  return takeback;
}

async function pollers(name, taskQueueType) {
  const answer = await connection.workflowService.describeTaskQueue({ namespace, taskQueue: { name }, taskQueueType });
  return answer.pollers.length;
}

/** A tool that may not be repeated, so that a call cut off by a shutdown would leave its saga stuck. */
const effect = (name, run, more) => defineTool({ name, reversibility: 'compensable', run, undo() {}, ...more });

function latch() {
  let open;
  return Object.assign(new Promise((resolve) => (open = resolve)), { open });
}

test('two workers share a queue, and each call happens once', async () => {
  const taskQueue = randomUUID();
  const calls = [];
  const bothBusy = latch();
  const configOf = (worker) => ({
    taskQueue,
    tools: [
      effect('work', ({ saga }) => {
        calls.push({ worker, saga });
        if (new Set(calls.map((call) => call.worker)).size === 2) bothBusy.open();
        return bothBusy;
      }),
    ],
  });
  for (const worker of ['a', 'b']) await serve(configOf(worker), { maxConcurrentCalls: 2 });
  const takeback = await clientOf(configOf());
  const ids = Array.from({ length: 6 }, () => randomUUID());
  const ledgers = await Promise.all(
    ids.map(async (id) => (await takeback.start({ id, steps: [{ tool: 'work' }] })).wait()),
  );

  expect(ledgers.map(({ status }) => status)).toEqual(ids.map(() => 'completed'));
  expect(calls.map(({ saga }) => saga).sort()).toEqual(ids.toSorted());
  expect(new Set(calls.map(({ worker }) => worker))).toEqual(new Set(['a', 'b']));
});

test('sagas that fell out of the cache at their gates go on, and each call happens once', async () => {
  const calls = [];
  const run = ({ saga, step }) => void calls.push(`${saga} ${step}`);
  const config = { taskQueue: randomUUID(), tools: [effect('work', run), effect('gated', run)], gates: { g: 'gated' } };
  await expect(serve(config, { maxCachedSagas: 39 })).rejects.toThrow('Give a whole number from 40');
  await serve(config, { maxCachedSagas: 40 });
  const takeback = await clientOf(config);
  const park = async () => (await takeback.start({ steps: [{ tool: 'work' }, { tool: 'gated' }] })).wait();
  const { id, gates } = await park();
  await Promise.all(Array.from({ length: 45 }, park));

  await operator(takeback).approve(id, { gate: gates[0].code, by: 'Ana' });
  expect((await takeback.get(id).wait()).status).toBe('completed');
  expect(calls.filter((call) => call.startsWith(id))).toEqual([`${id} step-1`, `${id} step-2`]);
});

test('a stopping worker lets its running call finish, and the saga goes on elsewhere', async () => {
  const taskQueue = randomUUID();
  const events = [];
  const mayFinish = latch();
  const configOf = (worker) => ({
    taskQueue,
    tools: [
      effect('slow', async ({ signal }) => {
        events.push(`slow began on ${worker}`);
        await mayFinish;
        events.push(signal.aborted ? 'slow was aborted' : 'slow ended');
      }),
      effect('next', () => void events.push(`next ran on ${worker}`)),
    ],
  });
  const first = await serve(configOf('first'));
  const saga = await (await clientOf(configOf())).start({ steps: [{ tool: 'slow' }, { tool: 'next' }] });
  await eventually(() => events.length).toBe(1);

  const stopped = first.stop().then(() => events.push('first stopped'));
  await eventually(() => pollers(taskQueue, ACTIVITIES)).toBe(0);
  mayFinish.open();
  await stopped;
  await serve(configOf('second'));

  expect(await saga.wait()).toMatchObject({ status: 'completed' });
  expect(events).toEqual(['slow began on first', 'slow ended', 'first stopped', 'next ran on second']);
});

test('once the grace is over, a call that hangs is abandoned, and its outcome is unknown', async () => {
  let calls = 0;
  const hang = effect('hang', () => new Promise(() => calls++), { timeout: '2m' });
  const config = { taskQueue: randomUUID(), tools: [hang] };
  const worker = await serve(config, { shutdownGrace: '100ms' });
  const saga = await (await clientOf(config)).start({ steps: [{ tool: 'hang' }] });
  await eventually(() => calls).toBe(1);
  await worker.stop();
  await worker.done;

  await serve(config);
  expect(await saga.wait()).toMatchObject({ status: 'stuck', stuck: { cause: 'unknown-outcome' } });
  expect(calls).toBe(1);
});

test("a tool's own queue is served apart, with no workflows", async () => {
  const [taskQueue, queue] = [randomUUID(), randomUUID()];
  const configOf = (worker) => ({ taskQueue, tools: [effect('pay', () => worker, { queue })] });
  await serve(configOf('main'), { queues: [taskQueue] });
  await serve(configOf('vault'), { queues: [queue] });
  const saga = await (await clientOf(configOf())).start({ steps: [{ tool: 'pay' }] });

  expect(await saga.wait()).toMatchObject({ status: 'completed', steps: [{ result: 'vault' }] });
  expect(await pollers(queue, WORKFLOWS)).toBe(0);
  expect((await serve(configOf('all'))).queues).toEqual([taskQueue, queue]);
  await expect(serve(configOf(), { queues: ['typo'] })).rejects.toThrow(/no queue "typo"/);
});

test('a server that is down, or none at all, is an error and not a wait', async () => {
  const listener = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
  await once(listener, 'listening');
  onTestFinished(() => void listener.close());
  const directory = folderWith({ 'takeback.config.js': '' });
  for (const options of [{ address: `127.0.0.1:${listener.address().port}` }, { directory }]) {
    await expect(startWorker({ tools: [effect('a', () => {})] }, options)).rejects.toMatchObject({ code: 'no-server' });
  }
});

test("a host's own Runtime is left as it is", async () => {
  const script = runScript(`
    import { DefaultLogger, Runtime } from '@temporalio/worker';
    import { defineTool } from 'takeback';
    import { startWorker } from 'takeback/worker';
    Runtime.install({ logger: new DefaultLogger('INFO', ({ message }) => console.log(message)) });
    const tools = [defineTool({ name: 'a', reversibility: 'read', run() {} })];
    await (await startWorker({ tools, taskQueue: '${randomUUID()}' }, { address: '${address}' })).stop();`);
  expect(await script.exited, script.stderr).toBe(0);
  expect(script.stdout).toContain('Worker state changed');
});

test('the workflow bundle is cached, made again if damaged, and does without a cache', async () => {
  const bundleWith = async (cache) => {
    const source = `
      import { cachedBundle } from './dist/workers/bundle.js';
      import { createLogger } from 'takeback/worker';
      console.log((await cachedBundle(createLogger(), false)).length);`;
    const script = runScript(source, { TAKEBACK_CACHE_DIR: cache });
    expect(await script.exited, script.stderr).toBe(0);
    expect(script.stderr).toBe('');
    return Number(script.stdout);
  };
  const cache = folderWith({ 'a file': '' });
  const size = await bundleWith(cache);
  const file = join(cache, 'bundles', readdirSync(join(cache, 'bundles'))[0]);
  const { mtimeMs } = statSync(file);
  expect(await bundleWith(cache)).toBe(size);
  expect(statSync(file).mtimeMs).toBe(mtimeMs);

  truncateSync(file, 1000);
  expect(await Promise.all([bundleWith(cache), bundleWith(join(cache, 'a file'))])).toEqual([size, size]);
  expect(readFileSync(file, 'utf8').length).toBeGreaterThan(size);
});
