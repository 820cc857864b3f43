// The server terminates a workflow whose memo is over 40 KB.
import { startWorker } from 'takeback/worker';
import { expect, onTestFinished, test } from 'vitest';
import { memoFor } from '../../../dist/contract/protocol/memo.js';
import { shortLine } from '../../../dist/contract/common/text.js';
import { newKey } from '../../support/secrets/search.js';
import { serve, silent, until } from '../../support/harness.js';
import { startProvider } from '../../support/provider.js';
import { figure, ownNamespace } from '../../support/limits/support.js';

const names = (prefix, length) => Array.from({ length }, (_, index) => `${prefix}${index}`);
const describe = ({ args }) => `${args.name} ${'請求書を送る'.repeat(60)}`;

test(
  'an encrypted saga with more gates and stuck steps than a memo holds shows every one',
  { timeout: 240_000 },
  async () => {
    const [gated, lost] = [names('g', 45), names('s', 12)];
    const provider = await startProvider();
    const heard = new Set();
    const tools = [
      provider.tool('send', { reversibility: 'irreversible', describe }),
      provider.tool('add', { idempotency: 'none', describe, resources: ({ args }) => [`item:${args.name}`] }),
    ];
    const place = { ...(await ownNamespace()), encryptionKeys: newKey('k'.repeat(32)) };
    const to = ({ type, gate, stuck }) => void heard.add(`${type} ${(gate ?? stuck).step}`);
    const { takeback, ops, taskQueue } = await serve({ tools, notify: { every: 1000, to } }, place);
    const live = await takeback.open('請'.repeat(200), { agent: '係'.repeat(200) });
    for (const name of lost) provider.fail(`add ${name}`, 500);
    await Promise.all(gated.map((name) => live.call('send', { name })));
    await Promise.all(lost.map((name) => live.call('add', { name })));

    await expect.poll(async () => (await ops.stuckGroups())[0]?.members.length, { timeout: 40_000 }).toBe(lost.length);
    const [listed] = await ops.inbox({ agent: '係'.repeat(200) });
    expect([listed.gates.length, listed.tools]).toEqual([gated.length, ['send', 'add']]);
    await until(() => heard.size === gated.length + lost.length, 90_000);

    const worker = await startWorker({ tools, taskQueue }, { ...place, logger: silent, monitorPort: 0 });
    onTestFinished(() => worker.stop());
    await expect.poll(() => figure(worker.monitorUrl, 'gates_open'), { timeout: 40_000 }).toBe(gated.length);
    await expect.poll(() => figure(worker.monitorUrl, 'stuck_steps'), { timeout: 40_000 }).toBe(lost.length);

    const last = listed.gates.slice(-3).map(({ code }) => ({ id: live.id, gate: code }));
    await ops.approveAll(last, { by: 'ana' });
    await until(() => provider.items.length === 3);
    expect((await ops.inbox())[0].gates).toHaveLength(gated.length - 3);
  },
);

test('a memo is small whatever the summary holds', () => {
  const wide = '\u0001'.repeat(200);
  const many = Array(2000).fill(wide);
  const base = { id: wide, agent: wide, status: 'stuck', steps: 1, tools: [], gates: [] };
  for (const more of [{ tools: many }, { gates: [{ roles: many }] }, { stuck: { roles: many } }, { alsoStuck: many }]) {
    const memo = memoFor({ ...base, ...more });
    expect(memo).toMatchObject({ ...base, cut: true });
    expect(Buffer.byteLength(JSON.stringify(memo))).toBeLessThan(8192);
  }
});

test.each(['"', '\\', '請', '😀'])('a summary made of %s stays in its bytes as JSON', (char) => {
  expect(Buffer.byteLength(JSON.stringify(shortLine(char.repeat(500))))).toBeLessThanOrEqual(182);
});
