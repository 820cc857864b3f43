// A deferred step holds no worker slot, and needs nothing from the worker that sent it.
import { deferred, z } from 'takeback';
import { expect, test } from 'vitest';
import { open, reaches, serve } from '../../support/harness.js';

const [SLOTS, COUNT] = [2, 20];

test('ten times more steps than slots are deferred, and another worker finishes them', async () => {
  const [asked, paid] = [[], new Set()];
  const toolsOf = (version) => [
    {
      name: 'pay',
      input: z.object({ to: z.number() }),
      reversibility: 'compensable',
      idempotency: 'key',
      run({ args, completionToken }) {
        asked.push({ ...args, completionToken });
        return deferred({ within: '1h' });
      },
      undo: ({ result }) => void paid.delete(result.to),
    },
    { name: 'version', reversibility: 'read', run: () => version },
  ];
  const old = await open({ tools: toolsOf(1) }, { maxConcurrentCalls: SLOTS });
  const ids = await Promise.all(
    Array.from({ length: COUNT }, async (_, to) => {
      const saga = await old.takeback.start([{ tool: 'pay', args: { to } }, { tool: 'version' }]);
      await reaches(saga, ({ steps }) => steps[0]?.attempts.at(-1)?.deferred);
      return saga.id;
    }),
  );
  expect((await (await old.takeback.start([{ tool: 'version' }])).wait()).status).toBe('completed');
  await old.takeback.disconnect();

  const { takeback, ops } = await serve({ tools: toolsOf(2), taskQueue: old.taskQueue }, { maxConcurrentCalls: SLOTS });
  await ops.cancel(ids[0], { by: 'Ana' });
  for (const { to, completionToken } of asked) {
    if (to !== 1) paid.add(to);
    await takeback.complete(completionToken, to === 1 ? { refused: 'account closed' } : { result: { to } });
  }
  const [cancelled, refused, ...rest] = await Promise.all(ids.map((id) => takeback.get(id).wait()));
  expect([cancelled.steps[0].state, refused.steps[0].state]).toEqual(['undone', 'failed']);
  const others = rest.map((_, index) => index + 2);
  expect(rest.map(({ steps }) => steps.map(({ result }) => result))).toEqual(others.map((to) => [{ to }, 2]));
  expect([asked.length, paid]).toEqual([COUNT, new Set(others)]);
});
