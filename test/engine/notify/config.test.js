import { defineTool } from 'takeback';
import { expect, test } from 'vitest';
import { buildCatalog } from '../../../dist/contract/catalog/catalog.js';
import { SECRET } from '../../support/notify/receiver.js';

const tools = [defineTool({ name: 'look', reversibility: 'read', owner: 'payments', run: () => null })];
const URL = 'https://hooks.example.com/HUSH';

test.each([
  [{}, 'notify.to', 'expected { webhook, secret }'],
  [URL, 'notify', 'expected an object'],
  [{ to: URL }, 'notify.to', 'expected { webhook, secret }'],
  [{ to: [], owners: URL }, 'notify.owners', 'expected an object'],
  [{ to: { slack: undefined } }, 'notify.to.slack', 'Is its variable set?'],
  [{ to: { slack: 'hooks.example.com/HUSH' } }, 'notify.to.slack', 'an http or https URL'],
  [{ to: { slack: 'https://me:HUSH@example.com' } }, 'notify.to.slack', 'no user or password'],
  [{ to: [{ webhook: URL }] }, 'notify.to[0].secret', 'missing'],
  [{ to: { webhook: URL, secret: 'HUSH' } }, 'notify.to.secret', 'at least 24 bytes'],
  [{ to: { webhook: URL, slack: URL, secret: SECRET } }, 'notify.to', 'expected { webhook, secret }'],
  [{ to: { slack: URL, events: ['gate.open'] } }, 'notify.to.events[0]', 'gate.opened'],
  [{ to: [], owners: { paymnets: { slack: URL } } }, 'notify.owners.paymnets', 'did you mean "payments"'],
  [{ to: [], every: 1 }, 'notify.every', '100ms'],
])('bad config %# is refused at its place, and no URL or secret is quoted', (notify, path, words) => {
  let error;
  try {
    buildCatalog({ tools, notify });
  } catch (thrown) {
    error = thrown;
  }
  expect(error.faults).toEqual([{ path, message: expect.stringContaining(words) }]);
  expect(error.message).not.toMatch(/HUSH|whsec/);
});

test('a URL and a secret may end in the line break of the file that they came from', () => {
  const notify = { to: { webhook: `${URL}\r\n`, secret: `${SECRET}\n` } };
  expect(buildCatalog({ tools, notify }).notify).toBe(notify);
});
