import { expect, onTestFinished, test, vi } from 'vitest';
import { configuredConsole, linkTo } from '../../../dist/workers/notify/links.js';
import { slackMessage } from '../../../dist/workers/notify/slack.js';

const addresses = {
  namespace: 'shop',
  consoleUrl: 'https://ana:pw@desk.test/ops/?a=1#token=HUSH',
  uiUrl: 'http://ui.test/',
};
const saga = 'a&b #1';

test.each([
  [{ type: 'gate.opened', gate: { code: 'K7QF2M' } }, '#/inbox?id=a%26b+%231&gate=K7QF2M'],
  [{ type: 'gate.expiring', gate: { code: 'K7QF2M' } }, '#/inbox?id=a%26b+%231&gate=K7QF2M'],
  [{ type: 'saga.stuck', stuck: { step: 'pay' } }, '#/stuck?id=a%26b+%231&step=pay'],
  [{ type: 'saga.abandoned' }, '#/saga?id=a%26b+%231'],
  [{ type: 'undo.closing' }, '#/saga?id=a%26b+%231'],
])('$type links to its place, with no token, and Slack shows it as a button', (subject, place) => {
  const url = linkTo({ saga, subject }, addresses);
  expect(url).toBe(`https://desk.test/ops/${place}`);
  const { blocks } = slackMessage({ ...subject, saga: { id: saga }, message: 'm', command: 'c', url });
  expect(blocks.find(({ type }) => type === 'actions').elements).toMatchObject([{ type: 'button', url }]);
});

test('with no console it links to the Temporal UI, and with neither it has no link', () => {
  const event = { saga, subject: { type: 'saga.abandoned' } };
  expect(linkTo(event, { ...addresses, consoleUrl: undefined })).toBe(
    'http://ui.test/namespaces/shop/workflows/a%26b%20%231',
  );
  expect(linkTo(event, { namespace: 'shop' })).toBeUndefined();
});

test('an address that is no URL is refused, and not quoted', () => {
  onTestFinished(() => vi.unstubAllEnvs());
  vi.stubEnv('TAKEBACK_CONSOLE_URL', 'desk:7255/#token=HUSH');
  expect(configuredConsole).toThrow(/^TAKEBACK_CONSOLE_URL: expected an http or https URL(?!.*HUSH)/);
});

test('a link to the Temporal UI leads to the workflow that undoes a finished saga', () => {
  const event = { saga: 'order-7', subject: { stuck: { step: 'pay' } } };
  const ui = { namespace: 'shop', uiUrl: 'http://127.0.0.1:8233' };
  expect(linkTo(event, ui, 'order-7~undo-1')).toBe('http://127.0.0.1:8233/namespaces/shop/workflows/order-7~undo-1');
  expect(linkTo(event, { ...ui, consoleUrl: 'http://127.0.0.1:7255' }, 'order-7~undo-1')).not.toContain('~undo');
});
