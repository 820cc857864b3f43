import { join } from 'node:path';
import { expect, test } from 'vitest';
import { consolePort } from '../../../dist/platform/project/console-address.js';
import { embedIn, newProject } from '../../support/embedded/private.js';
import { until } from '../../support/harness.js';
import { startProvider } from '../../support/provider.js';
import { checkSearch } from '../../support/search.js';

test('search, the check of a name and the links of notices work on the private embedded server', async () => {
  const [{ tool }, heard] = [await startProvider(), []];
  const directory = newProject();
  const { takeback, ops } = await embedIn(directory, {
    tools: [tool('charge'), tool('charge.later'), tool('send', { reversibility: 'irreversible' })],
    notify: { to: (notice) => void heard.push(notice), every: '200ms' },
  });
  await checkSearch(takeback);
  await expect(ops.disable({ agent: 'Rogue-bot' }, { by: 'ana' })).rejects.toThrow('Did you mean "rogue-bot"?');
  const { url, gate } = await until(() => heard.find(({ saga }) => saga.id === 'mail'));
  const port = consolePort({ home: join(directory, '.takeback') });
  expect(url).toBe(`http://127.0.0.1:${port}/#/inbox?id=mail&gate=${gate.code}`);
});
