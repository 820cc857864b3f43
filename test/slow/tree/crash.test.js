// A tree on a real server, with workers in processes of their own.
import { connect } from 'takeback/client';
import { expect, inject, onTestFinished, test } from 'vitest';
import { runScript } from '../../support/embedded/processes.js';
import { unique } from '../../support/harness.js';
import { held, startProvider } from '../../support/provider.js';
import { add } from '../../support/tree/support.js';

test("a tree's undo keeps its order through a killed worker and continue-as-new, and is then redone", async () => {
  const [provider, server, taskQueue] = [await startProvider(), inject('temporal'), unique('queue')];
  const takeback = await connect({ ...server, taskQueue });
  onTestFinished(() => takeback.disconnect());
  async function spawnWorker() {
    const source = `
      import { startWorker } from 'takeback/worker';
      import { toolsFor } from './test/support/provider-tools.js';
      await startWorker({ tools: [toolsFor('${provider.url}').tool('add')], taskQueue: '${taskQueue}' }, ${JSON.stringify(server)});
      console.log('true');`;
    const script = runScript(source, { TAKEBACK_HISTORY_EVENTS: '20' });
    await script.firstLine();
    return script.child;
  }
  const first = await spawnWorker();
  const live = await takeback.open(unique('chat'), { agent: 'bot' });
  const runId = async () => (await takeback.temporal.workflow.getHandle(live.id).describe()).runId;
  await live.call('add', { name: 'earlier' });
  await live.turn('Add five');
  const helper = await live.child('helper', { agent: 'researcher' });
  await helper.call('add', { name: 'a' });
  const plan = await live.plan([add('b'), add('c')]);
  await helper.plan([add('d')]);
  await live.call('add', { name: 'e' });

  const [firstUndo, lost] = [held(), held()];
  provider.fail('remove e', firstUndo);
  provider.fail('remove c', (commit) => lost(commit()));
  const undo = live.undo({ turn: true });
  await firstUndo.arrived;
  const startedIn = await runId();
  firstUndo.release();
  await lost.arrived;
  first.kill('SIGKILL');
  await spawnWorker();

  expect(await undo).toMatchObject({ undone: { length: 5 }, kept: [] });
  expect(await runId()).not.toBe(startedIn);
  expect(provider.record.slice(6)).toEqual([...'edcba'].map((name) => `remove ${name}`));
  expect(await takeback.get(plan.id).ledger()).toMatchObject({ status: 'undone', remaining: [] });
  expect((await live.redo()).status).toBe('redone');
  expect(provider.items).toEqual(['earlier', ...'abcde']);
});
