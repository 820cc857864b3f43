// A bank whose payouts answer later, for the tests of `deferred`.
import { deferred, defineTool, z } from 'takeback';
import { inMemory } from './in-memory.js';

export const ANN = { by: 'ann', reason: 'asked the bank' };

/** `fields` replace those of the tool `pay`. As a function, it gets the world and the request that the bank takes. */
export function bank({ undoLater, ...given } = {}, fields = () => ({})) {
  const world = { sent: [], tokens: [], token: undefined };
  function take(what, { completionToken }) {
    world.sent.push(what);
    world.tokens.push((world.token = completionToken));
    return deferred({ within: '2h', handle: `job-${world.sent.length}` });
  }
  const pay = defineTool({
    name: 'pay',
    input: z.object({}),
    reversibility: 'compensable',
    run: (context) => take('pay', context),
    undo(context) {
      const later = take(`recall ${context.result?.id}`, context);
      return undoLater ? later : undefined;
    },
    ...given,
    ...fields(world, take),
  });
  const note = defineTool({
    name: 'note',
    input: z.object({ text: z.string() }),
    reversibility: 'compensable',
    run: ({ args }) => void world.sent.push(`note ${args.text}`),
    undo: ({ args }) => void world.sent.push(`erase ${args.text}`),
  });
  return { world, tools: [pay, note] };
}

/** Each step is `'pay'` or `{ note }`. */
export const planOf = (...steps) => ({
  steps: steps.map((step, index) =>
    step === 'pay'
      ? { id: 'pay', tool: 'pay', args: {} }
      : { id: `note${index}`, tool: 'note', args: { text: step.note } },
  ),
});

/** Starts the plan, and lets it run as far as it can at once. */
export async function started({ world, tools }, plan = planOf('pay'), options = undefined) {
  const { takeback, ops } = await inMemory({ tools }, options);
  world.takeback = takeback;
  const saga = await takeback.start(plan);
  await takeback.advance(100);
  const step = async () => (await saga.ledger()).steps.find(({ tool }) => tool === 'pay');
  return { takeback, ops, world, saga, step };
}
