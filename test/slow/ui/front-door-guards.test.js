import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { startShop } from '../../support/console/support.js';
import { plan } from '../../support/provider.js';
import { securedShop } from '../../support/temporal-ui.js';

const PIN = 'pin-4417-9032';
const CLOUD = 'https://cloud.example';
const base64 = (bytes) => Buffer.from(bytes).toString('base64');
const plain = (value) => ({ metadata: { encoding: base64('json/plain') }, data: base64(JSON.stringify(value)) });
const textOf = ({ payloads }) => payloads.map(({ data }) => Buffer.from(data, 'base64').toString()).join('\n');

function doorOf({ url, token, place }) {
  const ask = (path, body, headers) =>
    fetch(new URL(path, url), {
      ...(body && { method: 'POST', body: JSON.stringify(body) }),
      headers: { authorization: `Bearer ${token}`, ...headers },
    });
  const at = (id) => `/api/v1/namespaces/${place?.namespace}/workflows/${id}`;
  const signal = (id, name, data, headers) =>
    ask(`${at(id)}/signal/${encodeURIComponent(name)}`, { input: { payloads: data && [plain(data)] } }, headers);
  return { ask, at, signal };
}

/** Every payload in a saga's history, as the UI would send it to a codec. */
async function payloadsOf({ takeback }, id) {
  const found = [];
  (function visit(node) {
    if (typeof node !== 'object' || node === null || ArrayBuffer.isView(node)) return;
    if (!node.metadata?.encoding) return Object.values(node).forEach(visit);
    const metadata = Object.fromEntries(Object.entries(node.metadata).map(([name, value]) => [name, base64(value)]));
    found.push({ metadata, data: base64(node.data ?? []) });
  })(await takeback.temporal.workflow.getHandle(id).fetchHistory());
  return { payloads: found };
}

test('the door signs only what the operator decides, from its own page', async () => {
  const shop = await securedShop();
  const { ask, at, signal } = doorOf(shop);
  const saga = await shop.start('order', plan('charge:fee', 'mail:welcome'));
  const [{ code }] = (await saga.ledger()).gates;
  const approve = `approve mail (${code})`;

  for (const [headers, status] of [
    [{ authorization: '' }, 401],
    [{ authorization: '', cookie: `token=${shop.token}` }, 401],
    [{ origin: 'http://127.0.0.1:1' }, 403],
    [{ 'sec-fetch-site': 'same-site' }, 403],
  ]) {
    const answers = [
      await signal('order', approve, undefined, headers),
      await ask(at('order'), undefined, headers),
      await ask('/codec/decode', { payloads: [] }, headers),
    ];
    expect(answers.map((answer) => answer.status)).toEqual([status, status, status]);
  }
  const [renamed] = await once(
    request(`${shop.url}/namespaces/default`, { headers: { host: 'other.example' } }).end(),
    'response',
  );
  expect(renamed.resume().statusCode).toBe(403);
  expect((await ask('/_app/..%2Fapi/v1/namespaces', undefined, { authorization: '' })).status).toBe(401);

  for (const [name, data, why] of [
    [approve, { by: 'Ben' }, 'cannot sign for "Ben"'],
    [approve, { by: 'NAME' }, 'placeholder NAME'],
    [approve, { action: 'confirm' }, 'disagree'],
    ['approve mail (AAAAAA)', undefined, 'there is no gate AAAAAA'],
    ['confirm', { gate: code }, 'no such signal'],
    ['takeback:ask', { ask: 'call' }, 'no such signal'],
  ])
    expect((await (await signal('order', name, data)).json()).message).toContain(why);
  const elsewhere = await ask(`/api/v1/namespaces/default/workflows/order/signal/cancel`, {});
  expect((await elsewhere.json()).message).toContain('only in the namespace');

  const start = { workflowType: { name: 'takebackPlan' }, taskQueue: { name: 'shop' } };
  for (const path of [
    at('new'),
    `${at('new')}/signal-with-start/x`,
    `${at('order')}/terminate`,
    `${at('order')}/update/ask`,
  ])
    expect((await (await ask(path, start)).json()).message).toContain('only reads');
  const payloads = { payloads: [plain(plan('charge:more'))] };
  expect(await (await ask('/codec/encode', payloads)).json()).toEqual(payloads);
  expect(await saga.ledger()).toMatchObject({ status: 'awaiting-approval', decisions: [], ignored: [] });

  expect((await ask(`${at('order')}/cancel`, { reason: 'not needed' })).status).toBe(200);
  expect((await saga.wait()).decisions[0]).toMatchObject({ action: 'cancel', by: 'Ana', signed: true });
  expect(shop.provider.record).toEqual(['add fee', 'remove fee']);
});

test("the codec alone shows another site's UI large values whole, and no secret", async () => {
  const shop = await securedShop({ temporalUi: undefined, codecFor: CLOUD });
  const { ask } = doorOf(shop);
  const body = `${'Dear Acme. '.repeat(3000)}Your code is ${PIN}. THE END`;
  const saga = await shop.start('order', { steps: [{ tool: 'mail', args: { name: 'welcome', body, pin: PIN } }] });
  await shop.takeback.value((await saga.ledger()).steps[0].args).then((args) => expect(args.pin).toBe(PIN));
  const stored = await payloadsOf(shop, 'order');
  expect(textOf(stored)).not.toContain('welcome');

  const fromCloud = { authorization: '', origin: CLOUD, 'sec-fetch-site': 'cross-site' };
  const decode = `${shop.codecUrl}/decode`;
  const preflight = await fetch(decode, { method: 'OPTIONS', headers: { origin: CLOUD } });
  const answer = await ask(decode, stored, fromCloud);
  for (const { headers } of [preflight, answer]) expect(headers.get('access-control-allow-origin')).toBe(CLOUD);
  const text = textOf(await answer.json());
  expect(text).toContain('Your code is [redacted]. THE END');
  expect(text).not.toContain(PIN);
  expect(text).not.toContain('"$value"');

  expect((await ask(decode, stored, { ...fromCloud, origin: 'https://other.example' })).status).toBe(403);
  expect((await ask('/codec-for/guess/decode', stored, fromCloud)).status).toBe(401);
  const authorization = `Bearer ${shop.codecUrl.split('/').at(-1)}`;
  expect((await ask('/api/overview', undefined, { authorization })).status).toBe(401);
});

test('the token stays at the door, and a UI that is down or is no address is named', async () => {
  const seen = [];
  const ui = createServer(({ headers }, response) => {
    seen.push(headers);
    response.end('{}');
  });
  await once(ui.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void ui.close());
  const temporalUi = `http://127.0.0.1:${ui.address().port}`;
  const shop = await startShop({ inMemory: true, temporalUi });
  const { ask } = doorOf(shop);
  expect((await ask('/api/v1/namespaces', undefined, { cookie: 'session=mine' })).status).toBe(200);
  expect(seen).toHaveLength(1);
  expect(JSON.stringify(seen)).not.toMatch(new RegExp(`${shop.token}|mine`));

  ui.close().closeAllConnections();
  expect((await (await ask('/api/v1/namespaces')).json()).message).toContain(`${temporalUi} does not answer`);
  await expect(startShop({ inMemory: true, temporalUi: `${temporalUi}/ui` })).rejects.toThrow(
    /--temporal-ui: expected/,
  );
});
