// SQLite's visibility store matches nothing against a value with a backslash, a double quote or a control character.
import { startWorker } from 'takeback/worker';
import { expect, onTestFinished, test } from 'vitest';
import { mayEqual } from '../../../dist/platform/history/query.js';
import { serve, silent } from '../../support/harness.js';
import { startProvider } from '../../support/provider.js';
import { figure, ownNamespace } from '../../support/limits/support.js';

const AGENTS = ['CORP\\bot', 'CORP\\bot2', '"quoted"', "O'Brien's 100%_bot", 'tab\there', '\\'];

test('each agent is found by its own name, and by no other', { timeout: 180_000 }, async () => {
  const provider = await startProvider();
  const tools = [provider.tool('add')];
  const place = await ownNamespace();
  const { takeback, ops, taskQueue } = await serve({ tools, taskQueue: 'CORP\\"queue"' }, place);
  const sagas = [];
  for (const agent of AGENTS) {
    sagas.push(await takeback.open(`chat ${sagas.length}`, { agent }));
    await sagas.at(-1).call('add', { name: agent });
  }
  const worker = await startWorker({ tools, taskQueue }, { ...place, logger: silent, monitorPort: 0 });
  onTestFinished(() => worker.stop());
  await expect.poll(() => figure(worker.monitorUrl, 'sagas'), { timeout: 40_000 }).toBe(AGENTS.length);

  for (const [index, agent] of AGENTS.entries()) {
    const { id } = sagas[index];
    await expect.poll(() => takeback.list({ agent }), { timeout: 40_000 }).toMatchObject([{ id }]);
    const audited = new Set();
    for await (const { saga } of ops.audit({ agent })) if (saga) audited.add(saga);
    expect([...audited]).toEqual([id]);
    await ops.undoAgent({ agent, since: '1h', by: 'ana', reason: 'test' });
    expect(provider.items).toEqual(AGENTS.slice(index + 1));
  }

  const slip = await ops.undoAgent({ agent: 'corp\\bot2', since: '1h', by: 'ana' });
  expect(slip).toMatchObject({ complete: false, gaps: [expect.stringContaining('Did you mean "CORP\\\\bot2"?')] });
  expect(await ops.previewUndoAgent({ agent: 'someone else', since: '1h' })).toMatchObject({ complete: true });

  await Promise.all(AGENTS.map((agent) => ops.disable({ agent }, { by: 'ana' })));
  const disabled = async () => (await ops.disabled()).map(({ agent }) => agent).sort();
  await expect.poll(disabled, { timeout: 40_000 }).toEqual(AGENTS.toSorted());
  for (const live of sagas) await live.call('add', { name: 'late' });
  expect(provider.items).toEqual([]);
});

test('a query holds no character that stores escape in different ways', () => {
  expect(mayEqual('F', 'plain', 'CORP\\a', 'CORP\\b', '"x')).toBe(
    "(F IN ('plain') OR F STARTS_WITH 'CORP' OR F IS NOT NULL)",
  );
});
