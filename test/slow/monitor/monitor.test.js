import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { Client, Connection } from '@temporalio/client';
import { startWorker } from 'takeback/worker';
import { expect, inject, onTestFinished, test, vi } from 'vitest';
import { Project } from '../../support/cli/project.js';
import { serve, silent, unique, until } from '../../support/harness.js';
import { held, plan, startProvider } from '../../support/provider.js';

vi.setConfig({ testTimeout: 180_000 });

const { address, namespace } = inject('temporal');

async function monitored(config, options) {
  const worker = await startWorker(config, { address, namespace, logger: silent, monitorPort: 0, ...options });
  onTestFinished(() => worker.stop());
  return worker;
}

/** Each sample, as `name{its own labels' values}`, without the prefix. */
async function scrape(url) {
  const text = await (await fetch(`${url}/metrics`)).text();
  const samples = [...text.matchAll(/^takeback_(\w+)\{(.*)\} (\S+)$/gm)].map(([, name, labels, value]) => {
    const own = [...labels.matchAll(/(\w+)="(.*?)"/g)].filter(([, label]) => !/namespace|queue/.test(label));
    return [own.length > 0 ? `${name}{${own.map((match) => match[2])}}` : name, Number(value)];
  });
  return Object.fromEntries(samples);
}

const shows = (url, figures) =>
  expect.poll(() => scrape(url), { timeout: 40_000, interval: 200 }).toMatchObject(figures);

async function health(url) {
  const response = await fetch(`${url}/health`);
  return [response.status, (await response.json()).status];
}

test('the figures follow the sagas, and 15 refunds stuck on one outage are one series', async () => {
  const provider = await startProvider();
  const tools = [
    provider.tool('add', { owner: 'payments', retry: { attempts: 1 } }),
    provider.tool('send', { reversibility: 'irreversible' }),
  ];
  const { takeback, ops, handle, taskQueue } = await serve({ tools });
  const { monitorUrl: url } = await monitored({ tools, taskQueue });
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:/);
  await shows(url, { temporal_up: 1, 'sagas{stuck}': 0, 'gates_open{call}': 0, 'sagas_ended_recently{completed}': 0 });

  const run = async (...steps) => (await takeback.start(plan(...steps))).wait();
  const names = Array.from({ length: 15 }, (_, index) => `r${index}`);
  for (const name of names) provider.fail(`remove ${name}`, 429);
  provider.fail('add no', ...Array(16).fill(400));
  const [gated, cut] = await Promise.all([
    run('send:s'),
    run('add:left', 'send:t'),
    run('add:done'),
    run('add:back', 'add:no'),
    run('absent:x'),
    takeback.open(`${taskQueue}-chat`),
    ...names.map((name) => run(`add:${name}`, 'add:no')),
  ]);
  await handle(cut.id).terminate();
  await shows(url, {
    'sagas{running}': 1,
    'sagas{awaiting-approval}': 1,
    'sagas{stuck}': 15,
    'sagas{abandoned}': 1,
    'stuck_steps{add,undo-failed,payments}': 15,
    'gates_open{call}': 1,
    'sagas_ended_recently{completed}': 1,
    'sagas_ended_recently{undone}': 1,
    'sagas_ended_recently{invalid}': 1,
    'sagas_ended_recently{abandoned}': 1,
  });
  const age = () => (Date.now() - Date.parse(gated.gates[0].openedAt)) / 1000;
  const [least, figures, most] = [age(), await scrape(url), age()];
  expect(figures['gate_oldest_age_seconds{call}']).toSatisfy((shown) => shown >= least && shown <= most);
  const rules = readFileSync(new URL('../../../deploy/alerts.yml', import.meta.url), 'utf8');
  const served = Object.keys(figures).map((name) => `takeback_${name.split('{')[0]}`);
  expect(served).toEqual(expect.arrayContaining(rules.match(/takeback_\w+/g)));

  await ops.undo(cut.id, { by: 'ana' });
  await ops.reject(gated.id, { gate: gated.gates[0].code, by: 'ana', reason: 'no' });
  await shows(url, { 'sagas{abandoned}': 0, 'gates_open{call}': 0, 'sagas_ended_recently{undone}': 3 });
  expect(provider.items).not.toContain('left');
});

test('a saga that was reset is stuck and not abandoned, also if it had been terminated first', async () => {
  const provider = await startProvider();
  const tools = [provider.tool('add'), provider.tool('send', { reversibility: 'irreversible' })];
  const { takeback, handle, taskQueue } = await serve({ tools });
  const { monitorUrl: url } = await monitored({ tools, taskQueue });
  const ledgers = await Promise.all([1, 2].map(async () => (await takeback.start(plan('add:a', 'send:b'))).wait()));
  await handle(ledgers[0].id).terminate();
  await shows(url, { 'sagas{abandoned}': 1 });

  for (const { id } of ledgers) {
    const { events } = await handle(id).fetchHistory();
    await takeback.temporal.workflowService.resetWorkflowExecution({
      namespace,
      workflowExecution: { workflowId: id, runId: (await handle(id).describe()).runId },
      workflowTaskFinishEventId: events.find((event) => event.workflowTaskCompletedEventAttributes).eventId,
      requestId: unique('reset'),
    });
  }
  await shows(url, { 'sagas{stuck}': 2, 'sagas{abandoned}': 0 });
});

test('a namespace that lacks the search attributes has the same figures and notices', async () => {
  const client = new Client({ connection: Connection.lazy({ address }), namespace: unique('bare') });
  onTestFinished(() => client.connection.close());
  const own = { namespace: client.options.namespace };
  await client.workflowService.registerNamespace({ ...own, workflowExecutionRetentionPeriod: { seconds: 86_400 } });
  await until(() => client.workflow.count().catch(() => undefined));
  // The name is taken, with the type Int.
  await client.connection.operatorService.addSearchAttributes({ ...own, searchAttributes: { TakebackStatus: 3 } });

  const provider = await startProvider();
  const heard = [];
  const tools = [provider.tool('add'), provider.tool('send', { reversibility: 'irreversible' })];
  const { takeback, taskQueue } = await serve({ tools, notify: { every: 100, to: (it) => heard.push(it.type) } }, own);
  const { monitorUrl: url } = await monitored({ tools, taskQueue }, own);
  await Promise.all([takeback.start(plan('add:a')), takeback.start(plan('send:b')), takeback.open('chat')]);
  await shows(url, { 'sagas{running}': 1, 'gates_open{call}': 1, 'sagas_ended_recently{completed}': 1 });
  await until(() => heard.includes('gate.opened'));
});

test('while Temporal cannot be read there are no figures and no health, and both come back', async () => {
  const sockets = new Set();
  let cut = false;
  const relay = createServer((socket) => {
    if (cut) return socket.destroy();
    const upstream = connect(Number(address.split(':')[1]), '127.0.0.1');
    for (const each of [socket, upstream]) sockets.add(each.on('error', () => {}));
    socket.pipe(upstream).pipe(socket);
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void relay.close());
  const config = { tools: [], taskQueue: unique('queue') };
  const { monitorUrl: url } = await monitored(config, { address: `127.0.0.1:${relay.address().port}` });
  await shows(url, { temporal_up: 1, 'sagas{stuck}': 0 });

  cut = true;
  for (const socket of sockets) socket.destroy();
  expect(await Promise.all([scrape(url), health(url)])).toEqual([{ temporal_up: 0 }, [503, 'no-server']]);
  cut = false;
  await until(async () => (await health(url))[0] === 200);
  await shows(url, { temporal_up: 1, 'sagas{stuck}': 0 });
});

test('a worker that is stopping says so until its last call has ended, and then frees its port', async () => {
  const provider = await startProvider();
  const [taskQueue, queue] = [unique('queue'), unique('own')];
  const config = { tools: [provider.tool('add', { queue })], taskQueue };
  const { takeback } = await serve(config, { queues: [taskQueue] });
  const worker = await monitored(config, { queues: [queue] });
  const slow = held();
  provider.fail('add a', slow);
  const saga = await takeback.start(plan('add:a'));
  await slow.arrived;

  const stopped = worker.stop();
  expect(await health(worker.monitorUrl)).toEqual([503, 'stopping']);
  slow.release();
  await stopped;
  await expect(fetch(`${worker.monitorUrl}/health`)).rejects.toThrow();
  expect([(await saga.wait()).status, provider.items]).toEqual(['completed', ['a']]);
});

test('`takeback worker --monitor-port` serves both, and a port in use is refused', async () => {
  const project = new Project({ address });
  onTestFinished(() => project.remove());
  const worker = await project.startWorker({}, '--monitor-port', '0');
  const [url, port] = /http:\S+:(\d+)(?=\/metrics)/.exec(worker.stdout);
  await until(async () => (await health(url)).join() === '200,ok');
  await shows(url, { temporal_up: 1 });
  expect((await fetch(`${url}/other`)).status).toBe(404);

  await expect(monitored({ tools: [] }, { monitorPort: Number(port) })).rejects.toThrow(
    /cannot listen.*Choose another/,
  );
  await expect(monitored({ tools: [] }, { monitorPort: '9464' })).rejects.toThrow(/monitorPort is "9464"/);
  worker.child.kill('SIGTERM');
  expect((await worker.done).code).toBe(0);
});
