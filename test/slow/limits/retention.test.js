// Retention deletes a saga's first workflow while a follow-up carries the saga on.
import { startWorker } from 'takeback/worker';
import { expect, onTestFinished, test, vi } from 'vitest';
import { serve, silent, until } from '../../support/harness.js';
import { plan, startProvider } from '../../support/provider.js';
import { countVisibilityCalls, ownNamespace } from '../../support/limits/support.js';

vi.setConfig({ testTimeout: 240_000 });

const isGone = ({ name }) => name === 'WorkflowNotFoundError';
const deleted = (handle) => until(() => handle.describe().then(() => false, isGone), 90_000);

test('the id still leads to the saga, with no visibility call', async () => {
  vi.stubEnv('TAKEBACK_HISTORY_EVENTS', '20');
  onTestFinished(() => vi.unstubAllEnvs());
  const provider = await startProvider();
  const tools = [
    provider.tool('add'),
    provider.tool('hold', { undoNeedsApproval: true }),
    provider.tool('send', { reversibility: 'irreversible' }),
  ];
  const { takeback, ops, handle } = await serve({ tools }, await ownNamespace(10));
  const id = 'CORP\\"chat"';
  const first = await takeback.open(id, { agent: 'bot' });
  await first.call('add', { name: 'a' });
  await first.close();
  const second = await takeback.open(id, { agent: 'bot' });
  // Enough for the follow-up to continue as new.
  for (const name of ['b', 'c', 'd']) await second.call('add', { name });
  await second.call('send', { name: 's' });

  const order = { id: 'order', ...plan('hold:h') };
  await (await takeback.start(order)).wait();
  await ops.undo('order', { by: 'ana' });
  await Promise.all([deleted(handle(id)), deleted(handle('order'))]);

  const calls = countVisibilityCalls();
  const live = await takeback.open(id, { agent: 'bot' });
  expect((await live.ledger()).gates).toHaveLength(1);
  await expect(takeback.open(id, { agent: 'other' })).rejects.toMatchObject({ code: 'id-in-use' });
  await expect(takeback.start({ id, ...plan('add:x') })).rejects.toMatchObject({ code: 'id-in-use' });
  expect((await takeback.start(order)).attached).toBe(true);
  expect((await takeback.get('order').ledger()).status).toBe('awaiting-approval');
  await live.undo({ step: 'step-1' });
  expect([provider.items, calls()]).toEqual([['b', 'c', 'd', 'h'], 0]);
  expect((await takeback.list()).map((saga) => saga.id).sort()).toEqual([id, 'order']);

  await live.close();
  const { workflow } = takeback.temporal;
  await until(async () => (await workflow.count("ExecutionStatus = 'Running'")).count === 2);
});

test('a follow-up with no pointer is found, and gets one when a worker starts', async () => {
  const provider = await startProvider();
  const tools = [provider.tool('add')];
  const place = await ownNamespace(5);
  const { takeback, handle, taskQueue } = await serve({ tools }, place);
  const first = await takeback.open('chat');
  await first.close();
  await (await takeback.open('chat')).call('add', { name: 'a' });
  await handle('takeback-pointer/chat').terminate();
  await Promise.all([deleted(handle('chat')), deleted(handle('takeback-pointer/chat'))]);
  expect((await takeback.get('chat').ledger()).steps).toHaveLength(1);

  const worker = await startWorker({ tools, taskQueue }, { ...place, logger: silent });
  onTestFinished(() => worker.stop());
  await (await takeback.open('chat')).undo();
  expect(provider.items).toEqual([]);
});
