// A state that looks as it did before the call is no proof that the saga's own undo has worked.
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { connect } from 'takeback/client';
import { operator } from 'takeback/operator';
import { describe, expect, inject, onTestFinished, test } from 'vitest';
import { runScript } from '../../support/embedded/processes.js';
import { unique, until } from '../../support/harness.js';

const by = 'Ana';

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
