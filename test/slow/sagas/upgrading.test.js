// A saga waits at a gate while its worker is replaced by one with other tools.
import { z } from 'takeback';
import { expect, test } from 'vitest';
import { open, serve, states, unique } from '../../support/harness.js';
import { plan, startProvider } from '../../support/provider.js';

const by = 'Ana';

async function waiting() {
  const provider = await startProvider();
  const taskQueue = unique('queue');
  const add = (changes) => provider.tool('add', changes);
  const send = (changes) => provider.tool('send', { reversibility: 'irreversible', ...changes });
  // A call waits this long for a worker that has its tool.
  const old = await open({ taskQueue, queueTimeout: '5s', tools: [add(), send()] });
  const { id, gates } = await (await old.takeback.start(plan('add:a', 'send:b'))).wait();
  await old.takeback.disconnect();
  /** Gives a decision to a new worker with these tools, and the ledger at the saga's next stop. */
  async function decide(tools, decision) {
    const { takeback, ops } = await serve({ taskQueue, tools });
    await ops[decision](id, decision === 'approve' ? { gate: gates[0].code, by } : { by });
    const ledger = await takeback.get(id).wait();
    await takeback.disconnect();
    return ledger;
  }
  return { provider, add, send, decide };
}

test('a different sentence opens the gate again', async () => {
  const { provider, add, send, decide } = await waiting();
  const { gates } = await decide([add(), send({ describe: () => 'Send it to everyone' })], 'approve');
  expect([gates[0].summary, provider.record]).toEqual(['Send it to everyone', ['add a']]);
});

test.each([
  ['have a stricter input', ({ add, send }) => [add, send].map((tool) => tool({ input: z.object({ id: z.int() }) }))],
  ['are gone', () => []],
])('when the tools %s, the call fails and the undo parks until they are restored', async (_how, changed) => {
  const saga = await waiting();
  const parked = await saga.decide(changed(saga), 'approve');
  expect([parked.steps[1].state, parked.stuck?.cause, saga.provider.record]).toEqual([
    'failed',
    'undo-failed',
    ['add a'],
  ]);
  expect(states(await saga.decide([saga.add(), saga.send()], 'retry'))).toEqual(['undone', 'failed']);
  expect(saga.provider.items).toEqual([]);
});
