// Splits a bill between two cards. The first answer is lost, and the second card is declined.
import { embed } from 'takeback/embedded';
import { chargeTool } from './charge.js';
import { startFakeStripe } from './fake-stripe.js';

const charge = (id, paymentMethod) => ({
  id,
  tool: 'stripe.charge',
  args: { customer: 'cus_acme', paymentMethod, cents: 2100 },
});

const stripe = await startFakeStripe();
stripe.faults.push('lose');
const takeback = await embed({ tools: [chargeTool('sk_test_fake', stripe.connection)], taskQueue: 'stripe-example' });
try {
  const saga = await takeback.start({
    steps: [charge('first', 'pm_card_visa'), charge('second', 'pm_card_chargeDeclined')],
  });
  const { status, reason } = await saga.wait();

  for (const { path, key, status } of stripe.posts) console.log(`POST ${path}  key ${key}  ${status ?? 'answer lost'}`);
  console.log(`\nThe saga is ${status}: ${reason}`);
  console.log(
    `Payments: ${stripe.payments.length}. Refunds: ${stripe.refunds.length}. Cents kept: ${stripe.balance()}.`,
  );
} finally {
  await takeback.disconnect();
  stripe.stop();
}
