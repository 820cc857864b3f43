import { defineTool, z } from 'takeback';
import { expect, test } from 'vitest';
import { inMemory } from '../../support/in-memory.js';

test('"undo everything" leaves a write that is under one which waits for an unknown outcome', async () => {
  const undone = [];
  const touch = defineTool({
    name: 'touch',
    input: z.object({ names: z.array(z.string()) }),
    reversibility: 'compensable',
    resources: ({ args }) => args.names,
    run() {},
    undo: ({ args }) => void undone.push(args.names),
  });
  const { takeback } = await inMemory({ tools: [touch] });
  const live = await takeback.open('chat');
  await live.call('touch', { names: ['x'] });
  await live.call('touch', { names: ['x', 'y'] });
  takeback.fault('touch', 'lost-answer');
  await live.call('touch', { names: ['y'] });
  const { kept } = await live.undo({ all: true });
  expect([undone, kept.map(({ step }) => step)]).toEqual([[], ['step-3', 'step-2', 'step-1']]);
});
