import { apiSagaId, createApi, mintToken } from 'takeback/api';
import { expect, test } from 'vitest';
import { until } from '../../support/harness.js';
import { plan } from '../../support/provider.js';
import { secret, startApi } from '../../support/api/client.js';

const call = (tool, name, callId) => ({ tool, args: { name }, callId });
const failure = (http, code) => ({ http, error: { code } });

/** Repeats a long poll, as a client on a slow machine would. */
const polled = (api, line, status) =>
  until(async () => {
    const answer = await api(line);
    return answer.status === status && answer;
  });

test('a live saga is called, checked and undone by every selector, and a resend takes effect once', async () => {
  const { api, as, provider, takeback, url, agent, heard } = await startApi();
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:/);
  const { tools, instructions } = await api('GET /tools');
  expect(tools.map(({ name }) => name)).toEqual(expect.arrayContaining(['add', 'undo_last_action']));
  expect(instructions).toContain('undo that');

  const { sagaId } = await (await as({ context: { tenant: 'acme' } }))('PUT /sagas/chat');
  const check = await api('POST /sagas/chat/checks', call('send', 'x'));
  expect(check).toMatchObject({ allowed: true, approvals: 1, tier: 2 });
  for (const name of ['one', 'one', 'pricing', 'three', 'four', 'five'])
    expect(await api('POST /sagas/chat/calls', call('add', name, name))).toMatchObject({ result: { name } });
  expect((await api('POST /sagas/chat/calls', call('keep', 'six'))).status).toBe('done');
  expect((await api('GET /sagas/chat/undoable')).actions).toHaveLength(6);

  const undo = async (body) => (await api('POST /sagas/chat/undo', body)).undone.map(({ step }) => step);
  expect(await undo({ all: true, dryRun: true })).toHaveLength(6);
  expect(provider.items).toHaveLength(6);
  await api('GET /sagas/chat');
  expect([await undo({ callId: 'u' }), await undo({ callId: 'u' })]).toEqual([['step-6'], ['step-6']]);
  expect(await undo({ to: 'step-4' })).toEqual(['step-5', 'step-4']);
  expect(await undo({ step: 'step-3' })).toEqual(['step-3']);
  expect(await undo({ matching: 'pricing' })).toEqual(['step-2']);
  expect(provider.items).toEqual(['one']);
  await undo({ all: true });
  expect(provider.items).toEqual([]);

  const ledger = await takeback.get(sagaId).ledger();
  expect(ledger).toMatchObject({ agent, user: 'ana', context: { tenant: 'acme' } });
  expect(JSON.stringify(ledger)).toContain('CHECKPOINT');
  expect(JSON.stringify(heard)).not.toMatch(new RegExp(`CHECKPOINT|${ledger.setup.keySeed}`));
});

test('only an operator opens a gate, and only a confirm token answers for the end user', async () => {
  const { api, as, provider, takeback, ops, heard } = await startApi();
  const user = await as({ purpose: 'confirm', saga: 'chat' });
  const { sagaId } = await api('PUT /sagas/chat');
  const sent = await api('POST /sagas/chat/calls', call('send', 'mail'));
  const [{ code }] = (await takeback.get(sagaId).ledger()).gates;
  expect((await api(`GET /sagas/chat/steps/${sent.id}?wait=0.2`)).status).toBe('awaiting-approval');
  expect((await user('GET /sagas/chat/confirmations')).confirmations).toEqual([]);
  await api('GET /sagas/chat');
  expect(JSON.stringify(heard)).not.toContain(code);
  expect(await user(`POST /sagas/chat/confirmations/${code}`, { confirm: true })).toMatchObject(
    failure(409, 'refused'),
  );
  expect(provider.record).toEqual([]);
  const waiting = api(`GET /sagas/chat/steps/${sent.id}?wait=50`);
  await ops.approve(sagaId, { gate: code, by: 'Bo' });
  expect((await waiting).status).toBe('done');

  const wipe = await api('POST /sagas/chat/tool-calls', { name: 'wipe', args: '{"name":"all"}' });
  expect(wipe.status).toBe('awaiting-confirmation');
  const [asked] = (await user('GET /sagas/chat/confirmations')).confirmations;
  const answer = `POST /sagas/chat/confirmations/${asked.code}`;
  expect(await api(answer, { confirm: true })).toMatchObject(failure(403, 'forbidden'));
  expect(await api('GET /sagas/chat/confirmations')).toMatchObject(failure(403, 'forbidden'));
  expect(await user('POST /sagas/chat/calls', call('add', 'x'))).toMatchObject(failure(403, 'forbidden'));
  expect(provider.items).toEqual(['mail']);
  await user(answer, { confirm: true });
  await polled(api, `GET /sagas/chat/steps/${wipe.action}?wait=10`, 'done');
  expect(provider.items).toEqual(['mail', 'all']);

  const { action } = await api('POST /sagas/chat/tool-calls', { name: 'run_plan', args: plan('wipe:more') });
  const inPlan = await until(async () => (await user('GET /sagas/chat/confirmations')).confirmations[0]);
  await user(`POST /sagas/chat/confirmations/${inPlan.code}`, { confirm: false });
  expect((await takeback.get(action).wait({ until: 'end' })).status).toBe('undone');

  await ops.cancel(sagaId, { by: 'Bo' });
  await takeback.get(sagaId).wait();
  await api('PUT /sagas/chat');
  expect(await api('POST /sagas/chat/calls', call('add', 'late'))).toMatchObject(failure(409, 'refused'));
  expect(provider.record).not.toEqual(expect.arrayContaining([expect.stringMatching(/more|late/)]));
});

test('a plan runs once under its token’s name, and is undone only before its point of no return', async () => {
  const { api, provider, takeback, ops, agent } = await startApi();
  expect(await api('POST /plans?id=order', plan('nope:a'))).toMatchObject(failure(422, 'invalid-plan'));
  const yaml = '- tool: add\n  args: { name: a }\n';
  await api('POST /plans?id=order', yaml);
  await polled(api, 'GET /sagas/order?wait=10', 'completed');
  expect(await api('POST /plans?id=order&wait=10', yaml)).toMatchObject({ id: 'order', status: 'completed' });
  expect(await api('POST /plans?id=order', plan('add:b'))).toMatchObject(failure(409, 'id-in-use'));
  expect(await api('POST /sagas/order/undo', {})).toMatchObject(failure(400, 'usage'));
  expect(provider.record).toEqual(['add a']);
  await api('POST /plans/order/undo');
  await polled(api, 'GET /sagas/order?wait=10', 'undone');
  expect(provider.items).toEqual([]);

  const { sagaId } = await api('POST /plans', { ...plan('add:c', 'send:d'), id: 'ship', agent: 'admin' });
  const ledger = await takeback.get(sagaId).wait();
  expect(ledger.agent).toBe(agent);
  expect(JSON.stringify(await api('GET /sagas/ship'))).not.toContain(ledger.gates[0].code);
  await ops.approve(sagaId, { gate: ledger.gates[0].code, by: 'Bo' });
  await polled(api, 'GET /sagas/ship/steps/d?wait=10', 'done');
  expect((await api('POST /plans/ship/undo')).status).toBe('not-undone');

  provider.fail('add e', 400);
  await api('POST /plans?id=failing', plan('add:e', 'add:f'));
  const { steps } = await polled(api, 'GET /sagas/failing?wait=10', 'undone');
  expect(steps.map(({ status }) => status)).toEqual(['stopped', 'stopped']);
  expect(provider.items).toEqual(['c', 'd']);
});

test('a token reaches only its own sagas, and a bad request runs nothing', async () => {
  const origin = 'https://app.example.com';
  const started = await startApi({ origins: [origin], maxBodyBytes: 2000, basePath: '/takeback' });
  const { api, as, bearing, mint, provider, takeback, url, agent } = started;
  const others = [await as({ user: 'bo' }), await as({ user: undefined }), await as({ agent: `${agent}2` })];
  const before = await others[0]('GET /sagas/chat');
  await api('PUT /sagas/chat');
  await api('POST /sagas/chat/calls', call('add', 'mine'));
  for (const other of others) {
    expect(await other('GET /sagas/chat')).toEqual(before);
    expect(await other('POST /sagas/chat/undo')).toMatchObject(failure(404, 'not-found'));
  }
  expect(await others[0]('PUT /sagas/chat')).toMatchObject({ http: 200, steps: [] });
  const narrow = await as({ saga: 'other' });
  expect(await narrow('POST /sagas/chat/undo')).toMatchObject(failure(403, 'forbidden'));
  expect(await narrow('POST /plans?id=third', plan('add:x'))).toMatchObject(failure(403, 'forbidden'));
  await (await takeback.open(apiSagaId('host', { agent, user: 'ana' }), { agent: 'host' })).check('add', { name: 'x' });
  expect(await api('GET /sagas/host')).toEqual(JSON.parse(JSON.stringify(before).replace('chat', 'host')));

  for (const token of ['', 'nonsense', await mintToken({ agent }, { secret: `another ${secret}` })])
    expect(await bearing(token)('GET /openapi.json')).toMatchObject(failure(401, 'unauthorized'));
  const brief = bearing(await mint({ expiresIn: 1 }));
  await until(async () => (await brief('GET /tools')).error?.message === 'The token has expired.');
  await expect(mint({ sagaId: 'chat' })).rejects.toThrow(/sagaId/);
  expect(() => createApi(takeback, { tools: [] }, { secret: 'short' })).toThrow(/32 characters/);
  expect(() => createApi(takeback, { tools: [] }, { secret, origins: ['*'] })).toThrow(/wildcard/);

  for (const [line, body, why] of [
    ['POST /sagas/chat/calls', { ...call('add', 'x'), user: 'bo' }, /user/],
    ['POST /sagas/chat/calls', '{"tool":"add","args":{"name":"x","n":9007199254740993}}', /line 1/],
    ['POST /sagas/chat/calls', '{"tool":"add","tool":"send"}', /duplicate/],
    ['POST /sagas/chat/undo', { force: true }, /force/],
    ['POST /sagas/chat/undo', { all: true, step: 'step-1' }, /one of/],
    ['POST /sagas/chat/undo?dryRun=true', {}, /dryRun/],
    ['PUT /sagas/chat', { undoDepth: 1 }, /undoDepth/],
    ['GET /sagas/chat?wait=51', undefined, /wait/],
    [`GET /sagas/${apiSagaId('chat', { agent, user: 'bo' })}`, undefined, /id: expected/],
  ])
    expect(await api(line, body), line).toMatchObject({ http: 400, error: { message: expect.stringMatching(why) } });
  expect(await api('POST /sagas/chat/approve')).toMatchObject(failure(404, 'not-found'));
  const large = JSON.stringify(call('add', 'x'.repeat(3000)));
  expect(await api('POST /sagas/chat/calls', large)).toMatchObject(failure(413, 'too-large'));
  const headers = { Authorization: `Bearer ${await mint()}`, Origin: origin };
  const streamed = { method: 'POST', headers, body: new Blob([large]).stream(), duplex: 'half' };
  const refusal = await fetch(`${url}/sagas/chat/calls`, streamed);
  expect([refusal.status, refusal.headers.get('access-control-allow-origin')]).toEqual([413, origin]);
  expect(provider.record).toEqual(['add mine']);

  const allowed = async (Origin) =>
    (await fetch(`${url}/tools`, { method: 'OPTIONS', headers: { Origin } })).headers.get(
      'access-control-allow-origin',
    );
  expect([await allowed(origin), await allowed('https://other.example.com')]).toEqual([origin, null]);
});
