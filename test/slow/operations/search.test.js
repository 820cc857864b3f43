import { randomBytes } from 'node:crypto';
import { connect } from 'takeback/client';
import { embed } from 'takeback/embedded';
import { expect, onTestFinished, test, vi } from 'vitest';
import { newNamespace } from '../../support/console/support.js';
import { silent } from '../../support/harness.js';
import { plan, startProvider } from '../../support/provider.js';
import { startRelease } from '../../support/replay/release.js';
import { checkSearch, idsOf, pagesOf } from '../../support/search.js';

async function shop({ more = [], ...options } = {}) {
  const [place, { tool }] = await Promise.all([newNamespace(), startProvider()]);
  const tools = [
    tool('send', { reversibility: 'irreversible' }),
    ...['charge', 'charge.later', ...more].map((name) => tool(name)),
  ];
  const takeback = await embed({ tools, taskQueue: 'shop' }, { ...place, logger: silent, ...options });
  onTestFinished(() => takeback.disconnect());
  return { takeback, place };
}

const found = (takeback, filter) => expect.poll(async () => idsOf(await takeback.list(filter)), { timeout: 30_000 });

test('the server finds what the test client does, with encryption on', { timeout: 120_000 }, async () => {
  const { takeback } = await shop({ encryptionKeys: `k1:${randomBytes(32).toString('base64')}` });
  await checkSearch(takeback);
  // The server did the narrowing: a namespace without the attributes would refuse this.
  expect((await takeback.temporal.workflow.count("TakebackTool = 'charge.later'")).count).toBe(1);
});

test('it finds a plan that no worker has begun, and a tool past the index', { timeout: 120_000 }, async () => {
  const more = Array.from({ length: 40 }, (_, at) => `warehouse.${'x'.repeat(45)}${at}`);
  const { takeback, place } = await shop({ more });
  const idle = await connect({ ...place, taskQueue: 'idle' });
  onTestFinished(() => idle.disconnect());
  await idle.start({ id: 'queued', ...plan('charge:a') }, { agent: 'rogue-bot' });
  await found(takeback, { agent: 'rogue-bot' }).toEqual(['queued']);
  await found(takeback, { agent: 'other-bot' }).toEqual([]);

  await (
    await takeback.start({ id: 'wide', ...plan('send:first', ...more.map((name, at) => `${name}:s${at}`)) })
  ).wait();
  await found(takeback, { tool: more.at(-1) }).toEqual(['wide']);
  expect(await pagesOf(takeback, { limit: 1 })).toEqual([['wide'], ['queued']]);
});

test('a saga that has continued as new is found once, by the time that it started', async () => {
  vi.stubEnv('TAKEBACK_HISTORY_EVENTS', '20');
  onTestFinished(() => vi.unstubAllEnvs());
  const { takeback } = await shop();
  await (await takeback.start({ id: 'before', ...plan('charge:a') })).wait();
  const live = await takeback.open('chat', { agent: 'bot' });
  await live.call('charge', { name: 'first' });
  const until = new Date();
  for (const name of 'bcdefgh') await live.call('charge.later', { name });
  const continued = () => takeback.temporal.workflow.count("ExecutionStatus = 'ContinuedAsNew'");
  await expect.poll(async () => (await continued()).count, { timeout: 30_000 }).toBeGreaterThan(1);
  const pages = (filter) => expect.poll(() => pagesOf(takeback, { ...filter, limit: 1 }), { timeout: 30_000 });
  await pages({ until }).toEqual([['chat'], ['before']]);

  await live.close();
  await (await takeback.start({ id: 'after', ...plan('charge:z') })).wait();
  await pages({ status: 'completed' }).toEqual([['after'], ['chat'], ['before']]);
  await pages({ until }).toEqual([['chat'], ['before']]);
  await pages({ until, status: 'completed', tool: 'charge.later' }).toEqual([['chat']]);
});

test('it finds what the first release stored, also with a key that came later', async () => {
  const [place, provider] = await Promise.all([newNamespace(), startProvider()]);
  const old = startRelease('v1');
  await old.ask('embed', { ...place, taskQueue: 'old' }, provider.url);
  await old.ask('wait', await old.ask('start', { id: 'order-1', agent: 'old-bot', ...plan('add:a') }));
  await old.ask('wait', await old.ask('start', { id: 'order-10', ...plan('send:b') }));
  await old.kill();

  const takeback = await connect({ ...place, encryptionKeys: `k1:${randomBytes(32).toString('base64')}` });
  onTestFinished(() => takeback.disconnect());
  await found(takeback, { agent: 'old-bot', tool: 'add', status: 'completed', since: '1h' }).toEqual(['order-1']);
  await found(takeback, { tool: 'send', status: 'awaiting-approval', until: new Date() }).toEqual(['order-10']);
  expect(await pagesOf(takeback, { id: 'order-1', limit: 1 })).toEqual([['order-1'], ['order-10']]);
});
