import { expect, test } from 'vitest';
import { inMemory } from '../../support/in-memory.js';

test.each([
  [{}, 'the step to call bank.payout (cents 7)'],
  [{ description: 'Pay a customer.' }, 'the step to pay a customer (cents 7)'],
  [{ describe: () => 'Pay Ana' }, 'the step to pay Ana'],
])('a message names the step of a tool with %o', async (fields, words) => {
  const tool = { name: 'bank.payout', reversibility: 'compensable', run() {}, undo() {}, ...fields };
  const live = await (await inMemory({ tools: [tool] })).takeback.open('chat');
  await live.call(tool.name, { cents: 7 });
  await live.undo();
  expect((await live.undo({ step: 'step-1' })).message).toContain(words);
});
