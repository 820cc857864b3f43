import { expect, test } from 'vitest';
import { indexedTools, MORE_TOOLS } from '../../../dist/contract/protocol/memo.js';
import { inMemory } from '../../support/in-memory.js';
import { plan, startProvider } from '../../support/provider.js';
import { checkSearch } from '../../support/search.js';

async function shop() {
  const { tool } = await startProvider();
  return inMemory({ tools: [tool('charge'), tool('charge.later'), tool('send', { reversibility: 'irreversible' })] });
}

test('a search finds sagas by id, agent, tool, status and time, a page at a time', async () => {
  await checkSearch((await shop()).takeback);
});

test.each([
  [{ after: 'page 2' }, /^after: expected the "next" of an earlier page/],
  [{ since: 'yesterday' }, /^since: expected how long ago/],
  [{ since: '1h', until: '2h' }, /is after until/],
  [{ id: 7 }, /^id: expected text/],
  [{ agent: 'a'.repeat(1001) }, /^agent: expected text of at most 1000/],
])('a bad filter is refused: %#', async (filter, message) => {
  const { takeback } = await shop();
  await expect(takeback.search(filter)).rejects.toMatchObject({
    code: 'usage',
    message: expect.stringMatching(message),
  });
});

test('a list of tools that is too long to index says that it has more', () => {
  const tools = Array.from({ length: 200 }, (_, at) => `warehouse.tool-${at}`);
  expect(indexedTools(tools.slice(0, 3))).toEqual(tools.slice(0, 3));
  expect(indexedTools(tools).at(-1)).toBe(MORE_TOOLS);
  expect(JSON.stringify(indexedTools(tools)).length).toBeLessThan(2048);
});

test('disable refuses another spelling of a name that is in use, unless it is forced', async () => {
  const { takeback, ops } = await shop();
  await (await takeback.start(plan('charge.later:a'), { agent: 'rogue-bot' })).wait();
  expect(await ops.names()).toEqual({ agents: ['rogue-bot'], tools: ['charge.later'] });
  expect(await ops.checkName({ agent: 'rogue-bot' })).toEqual({ known: true });
  expect(await ops.checkName({ tool: 'charge_later' })).toEqual({ known: true });
  expect(await ops.checkName({ agent: 'rogue-bto' })).toEqual({ known: false, similar: 'rogue-bot' });
  expect(await ops.checkName({ agent: 'somebody' })).toEqual({ known: false });

  await expect(ops.disable({ agent: 'Rogue-bot' }, { by: 'ana' })).rejects.toThrow(
    /Did you mean "rogue-bot"\? Nothing/,
  );
  await expect(ops.disable({ tool: 'Charge.Later' }, { by: 'ana' })).rejects.toThrow('Did you mean "charge.later"?');
  expect(await ops.disabled()).toEqual([]);

  await ops.disable({ agent: 'rogue-bot2' }, { by: 'ana' });
  await ops.disable({ agent: 'Rogue-bot' }, { by: 'ana', force: true });
  expect((await ops.disabled()).map(({ agent }) => agent).sort()).toEqual(['Rogue-bot', 'rogue-bot2']);
});
