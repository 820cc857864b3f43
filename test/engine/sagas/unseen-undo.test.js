// A state that looks as it did before the call is no proof that the saga's own undo has worked.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { http } from 'takeback/http';
import { describe, expect, onTestFinished, test } from 'vitest';
import { inMemory } from '../../support/in-memory.js';

const by = 'Ana';

describe('a ticket', () => {
  /** Creates a ticket and undoes that. `answers` gives the status of each GET and DELETE. */
  async function undone(answers) {
    const writes = [];
    const server = createServer(({ method }, response) => {
      if (method !== 'GET') writes.push(method);
      response.writeHead(method === 'POST' ? 201 : answers[method](), { 'content-type': 'application/json' });
      response.end('{"id":1}');
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => server.close().closeAllConnections());
    const path = '/tickets/{result.id}';
    const open = { method: 'POST', path: '/tickets', snapshot: { path }, undo: { method: 'DELETE', path } };
    const origin = `http://127.0.0.1:${server.address().port}`;
    const { takeback, ops } = await inMemory({ tools: http({ origin, calls: { open } }) });
    const saga = await takeback.start([{ tool: 'open' }]);
    await saga.wait();
    await ops.undo(saga.id, { by });
    return { ...(await saga.wait()), writes };
  }

  test('that is hidden from the moment it is made is still sent its DELETE', async () => {
    expect(await undone({ GET: () => 404, DELETE: () => 404 })).toMatchObject({
      status: 'stuck',
      stuck: { cause: 'undo-failed' },
      writes: ['POST', 'DELETE'],
    });
  });

  test.each([0, 2])('whose DELETE is answered 202, and which is gone after %i more reads, is undone', async (reads) => {
    let readsLeft = Infinity;
    const answers = { GET: () => (readsLeft-- > 0 ? 200 : 404), DELETE: () => ((readsLeft = reads), 202) };
    expect(await undone(answers)).toMatchObject({ status: 'undone', remaining: [], writes: ['POST', 'DELETE'] });
  });

  test('that was hidden before its DELETE was answered 202 is left uncertain', async () => {
    let reads = 0;
    const answers = { GET: () => (reads++ === 0 ? 200 : 404), DELETE: () => 202 };
    expect(await undone(answers)).toMatchObject({ status: 'partly-undone', remaining: [{ certain: false }] });
  });
});

test.each([
  ['new', 'undone', 'original'],
  ['edited', 'stuck', 'edited'],
])('when the read after a call fails, the lookup says what it wrote: %s is then %s', async (now, status, left) => {
  const written = new Map();
  let [value, isDown] = ['original', false];
  const set = {
    name: 'set',
    reversibility: 'compensable',
    snapshot: () => (isDown ? Promise.reject(new Error('HTTP 503')) : value),
    lookup: ({ key }) => (written.has(key) ? { result: null, after: written.get(key) } : null),
    run({ key }) {
      written.set(key, (value = 'new'));
      isDown = true;
    },
    undo: ({ before }) => void (value = before),
  };
  const { takeback, ops } = await inMemory({ tools: [set] });
  const saga = await takeback.start([{ tool: 'set' }]);
  expect((await saga.wait()).steps[0].after).toBeUndefined();
  [value, isDown] = [now, false];
  await ops.undo(saga.id, { by });
  expect([(await saga.wait()).status, value]).toEqual([status, left]);
});
