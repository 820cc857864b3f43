// A step can hold every word of a description and still be another action.
import { defineTool } from 'takeback';
import { expect, test } from 'vitest';
import { matchScore } from '../../../dist/contract/wording/match.js';
import { unique } from '../../support/harness.js';
import { inMemory } from '../../support/in-memory.js';

const step = (tool, summary, args) => ({ tool, args, call: { summary } });
const transfer = step('bank.move', 'Move 50 from savings to checking', { from: 'savings', to: 'checking', cents: 50 });
const undescribed = step('bank.move', 'bank.move', { from: 'savings', to: 'checking' });
const rename = step('files.move', 'Move a.txt to b.txt', { from: 'a.txt', to: 'b.txt' });
const project = step('projects.delete', 'Delete the project Apollo', { name: 'Apollo' });
const credit = step('balance.adjust', 'Adjust the balance by -50', { by: -50 });
const lights = step('lights.set', 'Turn off the lights', { power: 'off' });
const door = step('door.lock', 'Unlock the door', {});

test.each([
  ['move 50 from checking to savings', transfer],
  ['the move to savings', transfer],
  ['move checking savings', transfer],
  ['move from checking to savings', undescribed],
  ['move b.txt to a.txt', rename],
  ['delete a.txt', step('files.delete', 'Delete b.txt', { path: 'b.txt' })],
  ['adjust the balance by 50', credit],
  ['turn on the lights', lights],
  ['lock the door', door],
])('"%s" is only a candidate', (description, other) => {
  expect(matchScore(description, other)).toBe(1);
  expect(matchScore(description, other, true)).toSatisfy((score) => score > 0 && score < 1);
});

test.each([
  ['move 50 from savings to checking', transfer],
  ['the move to checking from savings', transfer],
  ['savings', transfer],
  ['move from savings to checking', undescribed],
  ['move a.txt to b.txt', rename],
  ['the Apollo project', project],
  ['the deletion of Apollo', project],
  ['adjust the balance by -50', credit],
  ['turn off the lights', lights],
])('"%s" fits', (description, meant) => expect(matchScore(description, meant, true)).toBe(1));

test('the opposite transfer is offered and not undone, and of two the right one is', async () => {
  const undone = [];
  const move = defineTool({
    name: 'bank.move',
    reversibility: 'compensable',
    describe: ({ args }) => `Move 50 from ${args.from} to ${args.to}`,
    run() {},
    undo: ({ args }) => void undone.push(args.from),
  });
  const live = await (await inMemory({ tools: [move] })).takeback.open(unique('chat'));
  await live.call('bank.move', { from: 'savings', to: 'checking' });
  const matching = 'move 50 from checking to savings';
  for (const dryRun of [true, false])
    expect(await live.undo({ matching, dryRun })).toMatchObject({ undone: [], candidates: [{ step: 'step-1' }] });
  expect(undone).toEqual([]);

  await live.call('bank.move', { from: 'checking', to: 'savings' });
  await live.undo({ matching });
  expect(undone).toEqual(['checking']);
});
