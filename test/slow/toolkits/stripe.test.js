import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import Stripe from 'stripe';
import { expect, inject, onTestFinished, test } from 'vitest';
import { chargeTool } from '../../../examples/stripe/charge.js';
import { startFakeStripe } from '../../../examples/stripe/fake-stripe.js';
import { reaches, serve, until } from '../../support/harness.js';
import { inMemory } from '../../support/in-memory.js';
import { toolkitContract } from '../../support/toolkits/contract.js';

const charge = (paymentMethod = 'pm_card_visa') => ({
  tool: 'stripe.charge',
  args: { customer: 'cus_acme', paymentMethod, cents: 4200 },
});
const declined = charge('pm_card_chargeDeclined');
const outcomes = ({ steps }) => steps[0].attempts.map(({ outcome }) => outcome);

async function startStripe(options, overlay) {
  const stripe = await startFakeStripe(options);
  onTestFinished(stripe.stop);
  const tool = { ...chargeTool('sk_test_fake', stripe.connection), retry: { attempts: 3, initial: 10 }, ...overlay };
  return { stripe, config: { tools: [tool] } };
}

async function setUp(options, overlay, client = inMemory) {
  const { stripe, config } = await startStripe(options, overlay);
  const { takeback } = await client(config);
  const start = (...steps) => takeback.start({ steps });
  return { stripe, start, run: async (...steps) => (await start(...steps)).wait() };
}

toolkitContract('The Stripe example', async () => {
  const { stripe, config } = await startStripe();
  return { config, plan: { steps: [charge()] }, observe: stripe.balance };
});

test('the fake replays a key, refuses other parameters and concurrent use, and forgets', async () => {
  const create = ({ connection }, amount) =>
    new Stripe('sk_test_fake', { ...connection, maxNetworkRetries: 0, telemetry: false }).paymentIntents.create(
      { amount, currency: 'usd' },
      { idempotencyKey: 'one' },
    );
  const { stripe } = await startStripe();
  let release;
  stripe.faults.push(new Promise((resolve) => (release = resolve)));
  const first = create(stripe, 1);
  await until(() => stripe.posts.length);
  await expect(create(stripe, 1)).rejects.toMatchObject({ statusCode: 409 });
  release();
  expect((await first).id).toBe((await create(stripe, 1)).id);
  await expect(create(stripe, 2)).rejects.toMatchObject({ type: 'StripeIdempotencyError' });

  const { stripe: forgetful } = await startStripe({ keyLifetime: 0 });
  expect((await create(forgetful, 1)).id).not.toBe((await create(forgetful, 1)).id);
});

test('a lost answer charges once, with the same bytes though they hold the time; the refund has its own key', async () => {
  const { stripe, run } = await setUp();
  stripe.faults.push('lose');
  const ledger = await run(charge(), declined);
  expect([ledger.status, ...outcomes(ledger)]).toEqual(['undone', 'unknown', 'ok']);
  expect(ledger.steps[0].attempts[1].requestId).toMatch(/^req_/);

  const [lost, resent, , refund] = stripe.posts;
  expect(lost.body).toMatch(/ordered_at\]=\d{4}-/);
  expect(resent).toEqual({ ...lost, status: 200 });
  expect(refund.path).toBe('/v1/refunds');
  expect(refund.key).not.toBe(lost.key);
  expect([stripe.payments.length, stripe.balance()]).toEqual([1, 0]);
});

test('a 500 that hides a charge is replayed, and the charge is then looked up', async () => {
  const { stripe, run } = await setUp();
  stripe.faults.push('fail');
  expect((await run(charge())).steps[0]).toMatchObject({ state: 'confirmed', result: { id: 'pi_1' } });
  expect(stripe.posts.map(({ status }) => status)).toEqual([500, 500, 500]);
  expect(stripe.balance()).toBe(4200);
});

test('once the key has expired, a lost charge is looked up and never resent', async () => {
  const { stripe, run } = await setUp({ keyLifetime: 1 }, { keyLifetime: 1 });
  stripe.faults.push('lose');
  expect((await run(charge())).status).toBe('completed');
  expect([stripe.posts.length, stripe.balance()]).toEqual([1, 4200]);
});

test.each([
  ['succeeded', { status: 'undone', steps: [{ undo: { verified: true } }, {}] }, 0],
  ['failed', { status: 'stuck', stuck: { cause: 'undo-failed' } }, 4200],
])('a pending refund is watched until it has %s', async (status, expected, balance) => {
  const { stripe, start } = await setUp({}, { retry: { attempts: 200, initial: 100, max: 200 } }, serve);
  stripe.refundStatus = 'pending';
  const saga = await start(charge(), declined);
  const pending = await reaches(saga, ({ steps }) => steps[0]?.undo?.checks.some(({ answer }) => answer === 'pending'));
  expect(pending.status).toBe('unwinding');
  stripe.refunds[0].status = status;
  expect(await saga.wait()).toMatchObject(expected);
  expect([stripe.refunds.length, stripe.balance()]).toEqual([1, balance]);
});

test('the example runs with one command', async () => {
  const { address, namespace } = inject('temporal');
  const main = fileURLToPath(new URL('../../../examples/stripe/main.js', import.meta.url));
  const env = { ...process.env, TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE: namespace };
  const { stdout } = await promisify(execFile)(process.execPath, [main], { env });
  expect(stdout).toContain('The saga is undone');
  expect(stdout).toContain('Payments: 1. Refunds: 1. Cents kept: 0.');
});
