// A state that looks as it did before the call is no proof that the saga's own undo has worked.
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { connect } from 'takeback/client';
import { http } from 'takeback/http';
import { operator } from 'takeback/operator';
import { describe, expect, inject, onTestFinished, test } from 'vitest';
import { runScript } from '../embedded/processes.js';
import { serve, unique, until } from '../support/harness.js';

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
    const { takeback, ops } = await serve({ tools: http({ origin, calls: { open } }) });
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

describe.each(['key', 'none'])('a worker that dies during an undo (idempotency: %s)', (idempotency) => {
  /** The first worker kills itself in the hook that the file `die-in` names. */
  async function undoneAcrossCrash(hook, valueBeforeUndo) {
    const root = mkdtempSync(join(tmpdir(), 'takeback-crash-'));
    onTestFinished(() => rmSync(root, { recursive: true }));
    const [value, dieIn] = [join(root, 'value'), join(root, 'die-in')];
    writeFileSync(value, 'original');
    const [server, taskQueue] = [inject('temporal'), unique('queue')];
    const spawnWorker = () =>
      runScript(`
        import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
        import { startWorker } from 'takeback/worker';
        const [value, dieIn] = ${JSON.stringify([value, dieIn])};
        function mayDie(hook) {
          if (!existsSync(dieIn) || readFileSync(dieIn, 'utf8') !== hook) return;
          rmSync(dieIn);
          process.kill(process.pid, 'SIGKILL');
        }
        const set = {
          name: 'set',
          reversibility: 'compensable',
          idempotency: '${idempotency}',
          snapshot: () => (mayDie('snapshot'), readFileSync(value, 'utf8')),
          run: () => writeFileSync(value, 'new'),
          undo: ({ before }) => (writeFileSync(value, before), mayDie('undo')),
        };
        await startWorker({ tools: [set], taskQueue: '${taskQueue}' }, ${JSON.stringify(server)});
        console.log('true');`).firstLine();
    const takeback = await connect({ ...server, taskQueue });
    onTestFinished(() => takeback.disconnect());
    await spawnWorker();
    const saga = await takeback.start([{ tool: 'set' }]);
    await saga.wait();

    writeFileSync(value, valueBeforeUndo);
    writeFileSync(dieIn, hook);
    await operator(takeback).undo(saga.id, { by });
    await until(() => !existsSync(dieIn));
    await spawnWorker();
    return { ...(await saga.wait()), value: readFileSync(value, 'utf8') };
  }

  test('before it sends does not get the credit for a state that someone else put back', async () => {
    expect(await undoneAcrossCrash('snapshot', 'original')).toMatchObject({
      status: 'partly-undone',
      steps: [{ state: 'kept', undo: { alreadyBack: true } }],
    });
  });

  test('after it has sent is undone, with no person', async () => {
    expect(await undoneAcrossCrash('undo', 'new')).toMatchObject({ status: 'undone', value: 'original' });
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
  const { takeback, ops } = await serve({ tools: [set] });
  const saga = await takeback.start([{ tool: 'set' }]);
  expect((await saga.wait()).steps[0].after).toBeUndefined();
  [value, isDown] = [now, false];
  await ops.undo(saga.id, { by });
  expect([(await saga.wait()).status, value]).toEqual([status, left]);
});
