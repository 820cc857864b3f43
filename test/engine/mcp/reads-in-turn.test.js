// A wrapped server keeps state between its reads, so a plan must not send them together.
import { setImmediate as tick } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { wrapTools } from '../../../dist/toolkits/mcp/tools.js';
import { reaches } from '../../support/harness.js';
import { inMemory } from '../../support/in-memory.js';

test("a server's read waits for the answer to the read before it", async () => {
  let page = 'blank';
  const listed = (name) => ({ name, inputSchema: { type: 'object' }, annotations: { readOnlyHint: true } });
  const server = {
    info: { name: 'browser', version: '1' },
    command: ['browser'],
    cwd: '.',
    tools: [listed('go'), listed('look')],
    async call(name) {
      if (name === 'go') {
        for (let turns = 0; turns < 200; turns++) await tick();
        page = 'home';
      }
      return { content: [{ type: 'text', text: page }] };
    },
  };
  const { takeback } = await inMemory({ tools: (await wrapTools(server)).map(({ tool }) => tool) });
  const saga = await takeback.start({ steps: ['go', 'look'].map((tool) => ({ tool, args: {} })) });
  const { steps } = await reaches(saga, ({ status }) => status === 'completed');
  expect(steps[1].result.content[0].text).toBe('home');
  expect(steps.filter(({ readGroup }) => readGroup)).toEqual([]);
});
