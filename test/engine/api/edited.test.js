import { expect, test } from 'vitest';
import { startApi } from '../../support/api/client.js';
import { until } from '../../support/harness.js';
import { plan } from '../../support/provider.js';

test("a call's and a plan's results say what an operator has edited", async () => {
  const { api, provider, takeback, ops } = await startApi();
  async function edit(id, name, line) {
    const { code } = await until(async () => (await takeback.get(id).ledger()).gates[0]);
    await ops.approve(id, { gate: code, by: 'Bo', args: { name } });
    return until(async () => {
      const answer = await api(line);
      return ['done', 'completed'].includes(answer.status) && answer;
    });
  }
  const chat = await api('PUT /sagas/chat');
  const { id } = await api('POST /sagas/chat/calls', { tool: 'send', args: { name: 'a' } });
  expect((await edit(chat.sagaId, 'b', `GET /sagas/chat/steps/${id}?wait=10`)).edited).toEqual([
    { step: id, tool: 'send', args: { name: 'b' } },
  ]);
  const ship = await api('POST /plans', { ...plan('send:c'), id: 'ship' });
  expect((await edit(ship.sagaId, 'd', 'GET /sagas/ship?wait=10')).steps[0].edited).toEqual([
    { step: 'c', tool: 'send', args: { name: 'd' } },
  ]);
  expect(provider.items).toEqual(['b', 'd']);
});
