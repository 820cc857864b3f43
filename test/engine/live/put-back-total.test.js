// An `approval` rule leaves undone calls out of its total, so a call that may have been put back must not look undone.
import { expect, test } from 'vitest';
import { withPastCalls } from '../../../activities/past-calls.js';
import { readPastCalls } from '../../../platform/blobs/earlier.js';
import { FolderStore } from '../../../platform/blobs/folder.js';
import { compact } from '../../../workflows/machine/live/compact.js';
import { scratch } from '../../support/blobs/folder.js';
import { inMemory } from '../../support/in-memory.js';

const by = 'Ana';

/** Two credits. The undo of the second gets no answer, and lands after the first has been undone by hand. */
async function putBack() {
  const world = { balance: 0 };
  let land;
  const credit = {
    name: 'credit',
    reversibility: 'compensable',
    resources: ['balance'],
    snapshot: () => world.balance,
    run: ({ args }) => void (world.balance += args.cents),
    undo({ before }) {
      land = () => (world.balance = before);
      throw new Error('bad gateway');
    },
    approval({ args, earlier }) {
      const counted = earlier.filter(({ state }) => state !== 'undone');
      return counted.reduce((sum, call) => sum + call.args.cents, args.cents) > 100 && 'over the limit';
    },
  };
  const { takeback, ops } = await inMemory({ tools: [credit] });
  const live = await takeback.open('chat');
  for (const cents of [90, 5]) await live.call('credit', { cents });
  async function send(action, command) {
    await ops[action](live.id, { by, reason: 'checked', ...command });
    await takeback.advance('5m');
  }
  await send('undo', { to: 'step-1' });
  await send('resolve', { step: 'step-2', as: 'kept' });
  world.balance = 0;
  await send('resolve', { step: 'step-1', as: 'undone' });
  land();
  expect([world.balance, (await live.ledger()).steps[0].state]).toEqual([90, 'undone']);
  return { live, world };
}

test('it counts in the total', async () => {
  const { live, world } = await putBack();
  expect([(await live.call('credit', { cents: 50 })).state, world.balance]).toEqual(['awaiting-approval', 90]);
});

test('it still counts once it has left the ledger', async () => {
  const ledger = await (await putBack()).live.ledger();
  const store = new FolderStore(scratch());
  const next = await withPastCalls({ store, namespaceId: 'ours' }, ledger, { ...ledger, steps: ledger.steps.slice(1) });
  const [[, latest]] = next.live.past.tools;
  expect(await readPastCalls(store, latest)).toMatchObject([{ step: 'step-1', state: 'kept' }]);
});

test('it stays in the ledger while a forced undo of a later call can still put it back', async () => {
  const world = { balance: 0 };
  const credit = {
    name: 'credit',
    reversibility: 'compensable',
    resources: ['balance'],
    snapshot: () => world.balance,
    run: ({ args }) => void (world.balance += args.cents),
    undo: ({ before }) => void (world.balance = before),
  };
  const { takeback, ops } = await inMemory({ tools: [credit, { name: 'look', reversibility: 'read', run() {} }] });
  const live = await takeback.open('chat');
  for (const cents of [90, 5]) await live.call('credit', { cents });
  world.balance = 5;
  for (const [action, command] of [
    ['undo', { to: 'step-1' }],
    ['resolve', { step: 'step-2', as: 'kept' }],
    ['resolve', { step: 'step-1', as: 'undone' }],
  ]) {
    await ops[action](live.id, { by, reason: 'checked', ...command });
    await takeback.advance('5m');
  }
  for (const page of [1, 2]) await live.call('look', { page });
  const { steps } = compact(await live.ledger(), 1);
  expect(steps.map(({ id, state }) => `${id} ${state}`)).toEqual(['step-1 undone', 'step-2 kept', 'step-4 confirmed']);
});
