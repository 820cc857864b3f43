// Answers as providers really send them: throttles that are not a 429, and bodies that are not UTF-8.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { defineTool } from 'takeback';
import { http } from 'takeback/http';
import { describe, expect, onTestFinished, test } from 'vitest';
import { unique } from '../../support/harness.js';
import { inMemory } from '../../support/in-memory.js';

const retry = { initial: 20, max: 100 };

/** `answer` gives `[status, headers, body]`. */
async function open(toolsFor, answer) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push({ method: request.method, at: takeback.now().getTime() });
    const [status, headers, body] = answer(request.method);
    response.writeHead(status, headers).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const { takeback } = await inMemory({ tools: toolsFor(`http://127.0.0.1:${server.address().port}`) });
  return { live: await takeback.open(unique('chat')), requests };
}

const declared = (call) => (origin) => http({ name: 'x', origin, defaults: { retry }, calls: { call } });

/** A tool with the default `onError`, whose client throws as Octokit does. */
function handWritten(origin) {
  async function send(method) {
    const { ok, status, headers } = await fetch(origin, { method });
    if (!ok) throw Object.assign(new Error('refused'), { status, response: { headers: Object.fromEntries(headers) } });
    return {};
  }
  return [
    defineTool({
      name: 'x.call',
      reversibility: 'compensable',
      retry,
      run: () => send('POST'),
      undo: () => send('DELETE'),
    }),
  ];
}

describe.each([
  ['the toolkit', declared({ method: 'POST', path: '/t', undo: { method: 'DELETE', path: '/t' } })],
  ['the default onError', handWritten],
])('a 403 in %s', (_, tools) => {
  test('is retried after the wait that its headers ask for, and is otherwise a refusal', async () => {
    const spent = {
      'x-ratelimit-remaining': '0',
      'x-ratelimit-reset': '1700000001',
      date: new Date(1.7e12).toUTCString(),
    };
    const answers = [
      [403, { 'retry-after': '1' }],
      [201],
      [403, spent],
      [204],
      [403, { ...spent, 'x-ratelimit-remaining': '9' }],
    ];
    const { live, requests } = await open(tools, () => answers.shift());
    expect((await live.call('x.call', {})).state).toBe('confirmed');
    await live.undo();
    expect((await live.call('x.call', {})).state).toBe('failed');
    expect(requests.map(({ method }) => method)).toEqual(['POST', 'POST', 'DELETE', 'DELETE', 'POST']);
    for (const index of [1, 3]) expect(requests[index].at - requests[index - 1].at).toBeGreaterThanOrEqual(950);
  });
});

const json = (charset) => ({ 'content-type': `application/json${charset ? `; charset=${charset}` : ''}` });

test('a body reads as its author meant', async () => {
  const cases = [
    ['ISO-8859-1', Buffer.from('"né \x80"', 'latin1'), 'né €'],
    ['ISO-8859-1', Buffer.from('"né €"'), 'né €'],
    ['"cp932"', Buffer.from('22955c22', 'hex'), '表'],
    ['win-1251', Buffer.from('22c8e2e0ed22', 'hex'), 'Иван'],
    ['utf8mb4', Buffer.from('"😀"'), '😀'],
    ['utf-8', Buffer.from('\ufeff"né"', 'utf16le'), 'né'],
    ['utf-16', Buffer.from('\ufeff"né"', 'utf16le').swap16(), 'né'],
    [undefined, Buffer.from('\ufeff"né"'), 'né'],
    [undefined, Buffer.from('"café £3"', 'latin1'), 'café £3'],
  ];
  let answer;
  const { live } = await open(declared({ method: 'GET', path: '/t' }), () => answer);
  for (const [label, bytes, text] of cases) {
    answer = [200, json(label), bytes];
    expect((await live.call('x.call', {})).result, label).toBe(text);
  }
});

test('no write is made whose undo would send back text in a guessed charset', async () => {
  const undo = { method: 'PUT', path: '/t', body: ({ before }) => before.body };
  const call = { method: 'PUT', path: '/t', snapshot: { path: '/t' }, undo };
  const { live, requests } = await open(declared(call), () => [200, json(), Buffer.from('{"name":"Zoë"}', 'latin1')]);
  expect(await live.call('x.call', {})).toMatchObject({
    state: 'failed',
    reason: expect.stringContaining('names no charset'),
  });
  expect(requests.map(({ method }) => method)).toEqual(['GET']);
});
