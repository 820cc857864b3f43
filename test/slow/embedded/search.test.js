import { expect, test } from 'vitest';
import { embedIn, newProject } from '../../support/embedded/private.js';
import { until } from '../../support/harness.js';
import { startProvider } from '../../support/provider.js';
import { checkSearch } from '../../support/search.js';

test('search, the check of a name and the links of notices work on the private embedded server', async () => {
  const [{ tool }, heard] = [await startProvider(), []];
  const { takeback, ops } = await embedIn(newProject(), {
    tools: [tool('charge'), tool('charge.later'), tool('send', { reversibility: 'irreversible' })],
    notify: { to: (notice) => void heard.push(notice), every: '200ms' },
  });
  await checkSearch(takeback);
  await expect(ops.disable({ agent: 'Rogue-bot' }, { by: 'ana' })).rejects.toThrow('Did you mean "rogue-bot"?');
  const { url, gate } = await until(() => heard.find(({ saga }) => saga.id === 'mail'));
  expect(url).toBe(`http://127.0.0.1:7255/#/inbox?id=mail&gate=${gate.code}`);
});
