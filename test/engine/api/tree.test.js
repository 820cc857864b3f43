import Ajv from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { apiSagaId, createApi, mintToken } from 'takeback/api';
import { expect, onTestFinished, test, vi } from 'vitest';
import { secret, startApi } from '../../support/api/client.js';
import { all, lines } from '../../support/events.js';
import { until } from '../../support/harness.js';
import { openShop } from '../../support/live/shop.js';
import { add, send } from '../../support/tree/support.js';

const failure = (http, code) => ({ http, error: { code } });
const bearing = (token, headers) => ({ headers: { Authorization: `Bearer ${token}`, ...headers } });

function eventsIn(text) {
  return [...text.matchAll(/^id: (.*)\ndata: (.*)\n\n/gm)].map(([, id, data]) => {
    expect(JSON.parse(data).id).toBe(id);
    return JSON.parse(data);
  });
}

/** Reads a stream in the background. */
function reading(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  const stream = { text: '', cancel: () => reader.cancel() };
  stream.ended = (async () => {
    for (let chunk; !(chunk = await reader.read()).done;) stream.text += chunk.value;
  })();
  return stream;
}

test('a turn, a plan and a child are undone and redone as wholes', async () => {
  const { api, provider } = await startApi();
  await api('PUT /sagas/chat');
  await api('POST /sagas/chat/calls', add('old'));
  const turn = await api('POST /sagas/chat/turns', { title: 'Stock up', callId: 't' });
  expect((await api('POST /sagas/chat/turns', { callId: 't' })).id).toBe(turn.id);
  const plan = await api('POST /sagas/chat/plans?callId=p', { steps: [add('a'), add('b')] });
  expect(plan).toMatchObject({ id: expect.stringMatching(/^chat~~plan-/), kind: 'plan', status: 'completed' });
  expect((await api('POST /sagas/chat/plans?callId=p', { steps: [add('a'), add('b')] })).id).toBe(plan.id);
  expect((await api(`GET /sagas/${plan.id}`)).steps).toMatchObject([{ turn: turn.id }, { turn: turn.id }]);
  const faulty = await api('POST /sagas/chat/plans', { steps: [add('c'), { tool: 'nope' }] });
  expect(faulty).toMatchObject(failure(422, 'invalid-plan'));

  expect(await api('PUT /sagas/chat/children/helper')).toMatchObject({ id: 'chat~~helper', kind: 'live' });
  await api('POST /sagas/chat~~helper/calls', add('h'));
  expect(provider.items).toEqual(['old', 'a', 'b', 'h']);
  const { actions } = await api('GET /sagas/chat/undoable');
  expect(actions.map(({ step, steps }) => [step, steps?.length])).toEqual([
    ['chat~~helper', 1],
    [plan.id, 2],
    ['step-1', undefined],
  ]);

  await api('POST /sagas/chat/undo', { turn: true });
  expect(provider.items).toEqual(['old']);
  expect(await api('POST /sagas/chat/redo', { step: plan.id })).toMatchObject({
    status: 'redone',
    plan: expect.stringMatching(/^chat~~/),
  });
  expect(provider.items).toEqual(['old', 'a', 'b']);
  await api('POST /sagas/chat/undo', { step: (await api('GET /sagas/chat/undoable')).actions[0].step });
  expect(provider.items).toEqual(['old']);
});

test('a child gives a token no more rights, and a token for a child reaches nothing else', async () => {
  const { api, as, agent, takeback, provider } = await startApi();
  const { sagaId } = await api('PUT /sagas/chat');
  await api('POST /sagas/chat/calls', add('root'));
  for (const body of [{ agent: 'admin' }, { context: { tenant: 'other' } }])
    expect(await api('PUT /sagas/chat/children/x', body)).toMatchObject(failure(400, 'usage'));
  await (await takeback.open(sagaId, { agent, user: 'ana' })).child('admin', { agent: 'admin' });
  expect(await api('POST /sagas/chat~~admin/calls', add('no'))).toMatchObject(failure(403, 'forbidden'));
  expect(await api('GET /sagas/chat~~nobody')).toMatchObject(failure(404, 'not-found'));

  await api('PUT /sagas/chat/children/helper');
  const helper = await as({ saga: 'chat~~helper' });
  await helper('POST /sagas/chat~~helper/calls', add('own'));
  for (const line of ['GET /sagas/chat', 'GET /sagas/chat/events', 'POST /sagas/chat/undo', 'GET /sagas/chat~~helper2'])
    expect(await helper(line)).toMatchObject(failure(403, 'forbidden'));
  expect(await helper('GET /sagas/chat~~helper/steps/step-1')).toMatchObject(failure(404, 'not-found'));
  await helper('POST /sagas/chat~~helper/undo', { step: 'step-1' });
  await helper('POST /sagas/chat~~helper/undo', { all: true });
  expect(provider.items).toEqual(['root']);
  for (const line of ['GET /sagas/chat~~helper', 'GET /sagas/chat/events'])
    expect(await (await as({ user: 'bob' }))(line)).toMatchObject(failure(404, 'not-found'));
});

test('keep gives up an undo that met a conflict, and nothing else', async () => {
  const { api, provider } = await startApi();
  await api('PUT /sagas/chat');
  await api('POST /sagas/chat/calls', { tool: 'keep', args: { name: 'a' } });
  expect(await api('POST /sagas/chat/steps/step-1/keep')).toMatchObject(failure(409, 'refused'));
  expect(provider.items).toEqual(['a']);

  const shop = await served();
  await shop.live.call('write', { name: 'a', text: 'ours' });
  shop.put('a', 'theirs');
  await shop.live.undo();
  const kept = await shop.fetch('/steps/step-1/keep', { method: 'POST' });
  expect([(await kept.json()).state, shop.read('a')]).toEqual(['kept', 'theirs']);
});

test('events stream as they happen, fit the document, and resume from Last-Event-ID', async () => {
  const { api, as, url, mint, document, takeback, agent } = await startApi();
  const { sagaId } = await api('PUT /sagas/chat');
  const token = await mint({ purpose: 'events', saga: 'chat' });
  const response = await fetch(`${url}/sagas/chat/events`, bearing(token));
  expect(response.headers.get('content-type')).toBe('text/event-stream');
  const stream = reading(response);
  await api('POST /sagas/chat/turns', { title: 'one\n\nid: 9\ndata: two' });
  await api('POST /sagas/chat/plans', { steps: [add('a'), send('b')] });
  await until(() => lines(eventsIn(stream.text)).includes('gate step-2 open'));
  const live = await takeback.open(sagaId, { agent, user: 'ana' });
  expect(stream.text).not.toContain((await live.ledger()).gates[0].code);
  await live.close();
  await stream.ended;

  const events = eventsIn(stream.text);
  const ofSdk = JSON.stringify(await all(live.events()));
  expect(events).toEqual(JSON.parse(ofSdk.replaceAll(sagaId, 'chat')));
  const ajv = addFormats(new Ajv({ strict: false })).addSchema(document, 'api');
  for (const event of events) expect(ajv.validate('api#/components/schemas/Event', event), ajv.errorsText()).toBe(true);
  const from = async (headers) =>
    eventsIn(await (await fetch(`${url}/sagas/chat/events?after=${events[0].id}`, bearing(token, headers))).text());
  expect(await from()).toEqual(events.slice(1));
  expect(await from({ 'Last-Event-ID': events[3].id })).toEqual(events.slice(4));

  expect(await api('GET /sagas/chat/events?after=9999-1')).toMatchObject(failure(400, 'usage'));
  expect(await (await as({ purpose: 'confirm' }))('GET /sagas/chat/events')).toMatchObject(failure(403, 'forbidden'));
  for (const line of ['GET /sagas/chat', 'POST /sagas/chat/undo', 'GET /sagas/chat/confirmations'])
    expect(await (await as({ purpose: 'events' }))(line)).toMatchObject(failure(403, 'forbidden'));
});

/** The API as a fetch handler over a shop, with a count of the histories that are being read. */
async function served() {
  const shop = await openShop();
  const api = createApi(shop.takeback, { tools: [] }, { secret });
  onTestFinished(() => api.close());
  const { backend } = shop.takeback[Symbol.for('takeback.link')];
  const { replay } = backend;
  const open = { readers: 0 };
  backend.replay = async function* (...args) {
    open.readers++;
    try {
      yield* replay(...args);
    } finally {
      open.readers--;
    }
  };
  const live = await shop.takeback.open(apiSagaId('chat', { agent: 'bot' }), { agent: 'bot' });
  const request = async (path, init, claims) => {
    const token = await mintToken({ agent: 'bot', ...claims }, { secret });
    return api.fetch(new Request(`http://127.0.0.1/sagas/chat${path}`, { ...init, ...bearing(token) }));
  };
  return { ...shop, live, api, open, fetch: request };
}

test('a stream stops reading when its client goes, its token expires or the API closes', async () => {
  const { api, open, fetch } = await served();
  const hangUp = new AbortController();
  const [cancelled, hungUp, closed] = [
    reading(await fetch('/events')),
    reading(await fetch('/events', { signal: hangUp.signal })),
    reading(await fetch('/events')),
  ];
  await until(() => open.readers === 3);
  await reading(await fetch('/events', {}, { expiresIn: '1s' })).ended;
  await cancelled.cancel();
  hangUp.abort();
  await hungUp.ended;
  await until(() => open.readers === 1);
  api.close();
  await closed.ended;
  await until(() => open.readers === 0);
  expect(closed.text).not.toContain('error');
});

test('a quiet stream is kept alive', async () => {
  const { fetch, live } = await served();
  await live.turn('Hello');
  const response = await fetch('/events');
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => vi.useRealTimers());
  const stream = reading(response);
  await vi.waitFor(() => expect(stream.text).toContain('Hello'));
  await vi.advanceTimersByTimeAsync(15_000);
  await vi.waitFor(() => expect(stream.text).toMatch(/: keep-alive\n\n$/));
});
