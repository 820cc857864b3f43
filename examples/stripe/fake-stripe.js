// Payments and refunds on loopback, under the rules that Stripe documents for idempotency keys in API v1.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { isDeepStrictEqual } from 'node:util';

const failure = (status, type, message, code) => ({ status, body: { error: { type, message, code } } });
const list = (data) => ({ status: 200, body: { object: 'list', data, has_more: false } });

export async function startFakeStripe({ keyLifetime = 24 * 3_600_000 } = {}) {
  const keys = new Map();
  const fake = {
    payments: [],
    refunds: [],
    /** Every POST: its path, key, bytes and the status of its answer. */
    posts: [],
    /** What a new refund's status is. */
    refundStatus: 'succeeded',
    /** Each acts on one executed POST: `'lose'` its answer, `'fail'` with a 500, or a promise that holds it up. */
    faults: [],
    /** The cents that have been charged and not refunded. */
    balance: () => total(fake.payments) - total(fake.refunds),
  };
  const total = (items) => items.reduce((sum, { status, amount }) => sum + (status === 'succeeded' ? amount : 0), 0);
  const add = (items, item) => ({ status: 200, body: structuredClone(items[items.push(item) - 1]) });

  function pay(params) {
    if (params.payment_method === 'pm_card_chargeDeclined')
      return failure(402, 'card_error', 'Your card was declined.', 'card_declined');
    const metadata = Object.entries(params).flatMap(([name, value]) => {
      const field = /^metadata\[(.+)\]$/.exec(name)?.[1];
      return field ? [[field, value]] : [];
    });
    return add(fake.payments, {
      id: `pi_${fake.payments.length + 1}`,
      amount: Number(params.amount),
      customer: params.customer,
      status: 'succeeded',
      metadata: Object.fromEntries(metadata),
    });
  }

  function refund({ payment_intent }) {
    const payment = fake.payments.find(({ id }) => id === payment_intent);
    if (!payment) return failure(400, 'invalid_request_error', 'No such payment.', 'resource_missing');
    if (fake.refunds.some((other) => other.payment_intent === payment_intent && other.status !== 'failed'))
      return failure(400, 'invalid_request_error', 'It has already been refunded.', 'charge_already_refunded');
    const { amount } = payment;
    return add(fake.refunds, {
      id: `re_${fake.refunds.length + 1}`,
      payment_intent,
      amount,
      status: fake.refundStatus,
    });
  }

  async function post(path, params, key) {
    const seen = key && keys.get(key);
    if (seen && Date.now() - seen.at < keyLifetime) {
      if (!isDeepStrictEqual(seen.request, { path, params }))
        return failure(400, 'idempotency_error', 'This key was first used with other parameters.');
      return seen.reply ?? failure(409, 'invalid_request_error', 'This key is in use.', 'idempotency_key_in_use');
    }
    const entry = { at: Date.now(), request: { path, params } };
    keys.set(key, entry);
    const fault = await fake.faults.shift();
    const reply = path === '/v1/refunds' ? refund(params) : pay(params);
    entry.reply = fault === 'fail' ? failure(500, 'api_error', 'Something went wrong.') : reply;
    return fault === 'lose' ? undefined : entry.reply;
  }

  async function handle(request) {
    const { pathname: path, searchParams } = new URL(request.url, 'http://127.0.0.1');
    const items = { '/v1/payment_intents': fake.payments, '/v1/refunds': fake.refunds }[path];
    if (!items) return failure(404, 'invalid_request_error', 'The fake has no such URL.');
    if (request.method === 'GET')
      return list(items.filter((item) => [...searchParams].every(([name, value]) => item[name] === value)));
    const entry = { path, key: request.headers['idempotency-key'], body: await text(request) };
    fake.posts.push(entry);
    const reply = await post(path, Object.fromEntries(new URLSearchParams(entry.body)), entry.key);
    entry.status = reply?.status;
    return reply;
  }

  let requests = 0;
  const server = createServer(async (request, response) => {
    const reply = await handle(request).catch(() => undefined);
    if (!reply) return response.destroy();
    response.writeHead(reply.status, { 'content-type': 'application/json', 'request-id': `req_${++requests}` });
    response.end(JSON.stringify(reply.body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  fake.connection = { host: '127.0.0.1', port: server.address().port, protocol: 'http' };
  fake.stop = () => server.close().closeAllConnections();
  return fake;
}
