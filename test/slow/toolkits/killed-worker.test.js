// The file toolkits on the real server, with worker processes that are killed in the middle of a write.
import { once } from 'node:events';
import { connect } from 'takeback/client';
import { describe, expect, inject, onTestFinished, test } from 'vitest';
import { runScript } from '../../support/embedded/processes.js';
import { unique, until } from '../../support/harness.js';
import { driving, step, world } from '../../support/toolkits/files-world.js';
import { isAlive, lingering } from '../../support/toolkits/workspace-commands.js';

/**
 * Sagas on workers in processes of their own. `tools` and `sabotage` are source text. The first worker runs
 * `sabotage`, where `dieAt(method, test, when)` has it killed at a call to node:fs; another then takes its place.
 */
async function crashingSagas({ root, blobs, cacheDir }, tools, sabotage) {
  const [server, taskQueue] = [inject('temporal'), unique('queue')];
  const takeback = await connect({ ...server, taskQueue, blobs });
  onTestFinished(() => takeback.disconnect());
  const spawnWorker = (prelude) =>
    runScript(`
      import fs from 'node:fs';
      import { syncBuiltinESMExports } from 'node:module';
      import { files } from 'takeback/files';
      import { startWorker } from 'takeback/worker';
      import { workspace } from 'takeback/workspace';
      const { root, blobs, cacheDir, taskQueue } = ${JSON.stringify({ root, blobs, cacheDir, taskQueue })};
      function dieAt(method, test, when) {
        const owner = method.endsWith('Sync') ? fs : fs.promises;
        const real = owner[method];
        owner[method] = (...given) => {
          if (!test(...given)) return real(...given);
          if (when === 'after') real(...given);
          process.kill(process.pid, 'SIGKILL');
        };
        syncBuiltinESMExports();
      }
      ${prelude}
      await startWorker({ tools: ${tools}, blobs, taskQueue }, ${JSON.stringify(server)});
      console.log('true');`);
  const first = spawnWorker(sabotage);
  await first.firstLine();
  const died = once(first.child, 'exit');
  return { ...driving(takeback), takeback, died, replace: () => spawnWorker('').firstLine() };
}

test.each(['before', 'after'])('a worker killed just %s its rename settles with no person', async (when) => {
  const made = world();
  const start = made.observe();
  const sabotage = `dieAt('renameSync', (from, to) => to === root + '/new', '${when}')`;
  const { takeback, undo, died, replace } = await crashingSagas(made, `files({ root, timeout: '3s' })`, sabotage);
  const saga = await takeback.start({ steps: [step('files.write', { path: 'new/b.txt', content: 'new' })] });
  await died;
  await replace();
  const ledger = await saga.wait();
  expect(ledger).toMatchObject({ status: 'completed', steps: [{ result: { created: true } }] });
  expect(ledger.steps[0].attempts[0].outcome).toBe('unknown');
  expect(Object.keys(made.observe()).filter((path) => !(path in start))).toEqual(['new', 'new/b.txt']);
  expect((await undo(ledger)).status).toBe('undone');
  expect(made.observe()).toEqual(start);
});

test('a command is irreversible by default, and dies with its worker', async () => {
  const made = world();
  const tools = `[workspace({ root, cacheDir }).command({ allow: [process.execPath] })]`;
  const sabotage = `setInterval(() => fs.statSync(root + '/../pid', { throwIfNoEntry: false })?.size && process.kill(process.pid, 'SIGKILL'), 20);`;
  const { run, ops, died } = await crashingSagas(made, tools, sabotage);
  const { id, gates, steps } = await run(lingering('../pid'));
  expect(steps[0]).toMatchObject({ state: 'awaiting-approval', call: { tier: 2 } });
  await ops.approve(id, { gate: gates[0].code, by: 'Ana' });
  await died;
  await until(() => !isAlive(Number(made.text('../pid'))));
});

describe('a worker that is killed', () => {
  const tools = `[workspace({ root, cacheDir, timeout: '4s' }).tool({
    name: 'clear',
    run: () => fs.readdirSync(root).forEach((name) => fs.rmSync(root + '/' + name, { recursive: true })),
  })]`;
  const nth = (count, test) => `(() => { let n = 0; return (from, to) => ${test} && ++n === ${count}; })()`;

  test('while it takes a checkpoint leaves the workspace unchanged, and the next one takes it again', async () => {
    const made = world();
    const start = made.observe();
    const sabotage = `dieAt('rename', ${nth(4, `to.startsWith(blobs + '/content')`)}, 'before')`;
    const { takeback, undo, died, replace } = await crashingSagas(made, tools, sabotage);
    const saga = await takeback.start({ steps: [step('clear')] });
    await died;
    expect(made.observe()).toEqual(start);
    await replace();
    const ledger = await saga.wait();
    expect([ledger.status, made.observe()]).toEqual(['completed', {}]);
    expect((await undo(ledger)).status).toBe('undone');
    expect(made.observe()).toEqual(start);
  });

  test('part of the way through an operation leaves it to a person, who can have it undone', async () => {
    const made = world();
    const start = made.observe();
    const sabotage = `dieAt('rmSync', (path) => path === root + '/project', 'after')`;
    const quick = `${tools}.map((tool) => ({ ...tool, retry: { attempts: 1 } }))`;
    const { takeback, ops, undo, died, replace } = await crashingSagas(made, quick, sabotage);
    const saga = await takeback.start({ steps: [step('clear')] });
    await died;
    await replace();
    expect((await saga.wait()).stuck.cause).toBe('unknown-outcome');
    await ops.resolve(saga.id, { as: 'happened', by: 'Ana', reason: 'some files are gone' });
    expect((await undo(await saga.wait(), { force: true })).status).toBe('undone');
    expect(made.observe()).toEqual(start);
  });

  test('while it restores is followed by one that finishes the job', async () => {
    const made = world();
    const start = made.observe();
    const sabotage = `dieAt('renameSync', ${nth(4, `to.startsWith(root)`)}, 'before')`;
    const { takeback, run, ops, died, replace } = await crashingSagas(made, tools, sabotage);
    const { id } = await run(step('clear'));
    await ops.undo(id, { by: 'Ana' });
    await died;
    expect([{}, start]).not.toContainEqual(made.observe());
    await replace();
    expect(await takeback.get(id).wait()).toMatchObject({ status: 'undone', steps: [{ undo: { verified: true } }] });
    expect(made.observe()).toEqual(start);
  });
});
