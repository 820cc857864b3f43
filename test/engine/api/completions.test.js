import { TakebackError } from 'takeback';
import { createApi, mintToken } from 'takeback/api';
import { expect, onTestFinished, test, vi } from 'vitest';
import { secret } from '../../support/api/client.js';
import { openBank } from '../../support/bank.js';
import { inMemory } from '../../support/in-memory.js';

async function setUp() {
  const bank = openBank();
  const { takeback } = await inMemory(bank.config);
  const errors = [];
  const options = { secret, basePath: '/tb', maxBodyBytes: 1000, onError: (error) => errors.push(error) };
  const api = createApi(takeback, bank.config, options);
  onTestFinished(() => api.close());
  async function send(line, body, headers) {
    const [method, path] = line.split(' ');
    const text = typeof body === 'string' ? body : JSON.stringify(body);
    const response = await api.fetch(new Request(`http://127.0.0.1/tb${path}`, { method, body: text, headers }));
    return { http: response.status, retryAfter: response.headers.get('retry-after'), ...(await response.json()) };
  }
  const bearer = { Authorization: `Bearer ${await mintToken({ agent: 'bot' }, { secret })}` };
  const agent = (line, body) => send(line, body, bearer);
  await agent('PUT /sagas/chat');
  const call = await agent('POST /sagas/chat/calls', { tool: 'pay', args: { name: 'ana' } });
  return { bank, takeback, errors, send, agent, call };
}

test('a provider completes a call and its undo with the token alone, and the agent never waits for it', async () => {
  const { bank, send, agent, call } = await setUp();
  expect(call).toMatchObject({ http: 200, status: 'submitted', waitsUntil: expect.any(String) });
  const line = `POST /completions/${bank.settle()}`;
  const proxied = { Authorization: 'Basic b3du', Origin: 'https://bank.example', 'Content-Type': 'text/plain' };
  expect(await send(`${line}?try=1`, { result: { id: 7 } }, proxied)).toEqual({
    http: 200,
    retryAfter: null,
    status: 'accepted',
  });
  expect(await agent('GET /sagas/chat/steps/step-1?wait=50')).toMatchObject({ status: 'done', result: { id: 7 } });
  expect(await send(line, { result: { id: 7 } })).toMatchObject({ http: 200, status: 'repeated' });
  expect(await send(line, { refused: 'no' })).toMatchObject({ http: 409, retryAfter: null });

  const undo = await agent('POST /sagas/chat/undo', {});
  expect(undo).toMatchObject({ status: 'submitted', undone: [], waitsUntil: expect.any(String) });
  expect((await send(`POST /completions/${bank.settle()}`, { result: null })).http).toBe(200);
  expect((await agent('GET /sagas/chat/steps/step-1?wait=50')).status).toBe('undone');
  expect([bank.sent, bank.paid]).toEqual([['pay ana', 'recall ana'], []]);
  expect((await agent('GET /openapi.json')).paths['/completions/{token}'].post.security).toEqual([]);
});

test('what a retry cannot fix is a 4xx that settles nothing, and repeats no token', async () => {
  const { bank, send, agent, errors } = await setUp();
  const token = bank.refuse();
  const altered = token.slice(0, -8) + (token.at(-8) === 'A' ? 'B' : 'A') + token.slice(-7);
  const cases = [
    [400, `GET /completions/${token}`],
    ...['', '{', '[]', {}, { status: 'failed' }, { result: 1, refused: 'no' }, { refused: 5 }].map((body) => [
      400,
      `POST /completions/${token}`,
      body,
    ]),
    [413, `POST /completions/${token}`, { result: 'x'.repeat(1000) }],
    [404, `POST /completions/${altered}`, { result: 1 }],
    [404, 'POST /completions/nonsense', { result: 1 }],
  ];
  for (const [http, line, body] of cases) {
    const answer = await send(line, body);
    expect(answer, JSON.stringify(body)).toMatchObject({ http, retryAfter: null });
    expect(JSON.stringify(answer)).not.toContain(token.slice(0, 20));
  }
  expect((await send('GET /sagas/chat', undefined, { Authorization: `Bearer ${token}` })).http).toBe(401);
  expect((await agent('GET /sagas/chat/steps/step-1')).status).toBe('submitted');
  expect((await send(`POST /completions/${token}`, { refused: 'account closed' })).http).toBe(200);
  expect((await agent('GET /sagas/chat/steps/step-1?wait=50')).status).toBe('stopped');
  expect(errors).toEqual([]);
});

test('a failure of the server asks for a retry, which then counts', async () => {
  const { bank, takeback, send, agent, errors } = await setUp();
  const line = `POST /completions/${bank.settle()}`;
  vi.spyOn(takeback, 'complete').mockRejectedValueOnce(new TakebackError('no-server', 'down'));
  expect(await send(line, { result: 1 })).toMatchObject({
    http: 503,
    retryAfter: '30',
    error: { next: expect.stringContaining('Send it again') },
  });
  expect(errors).toHaveLength(1);
  expect((await send(line, { result: 1 })).status).toBe('accepted');
  expect((await agent('GET /sagas/chat/steps/step-1?wait=50')).status).toBe('done');
});
