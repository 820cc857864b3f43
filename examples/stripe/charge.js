// A charge and its refund, through Stripe's own SDK.
import Stripe from 'stripe';
import { defineTool, Refused, Unavailable, z } from 'takeback';

const REFUSALS = ['StripeCardError', 'StripeInvalidRequestError', 'StripeAuthenticationError', 'StripePermissionError'];
const dollars = (cents) => `$${(cents / 100).toFixed(2)}`;

/** `connection` is `{ host, port, protocol }` for the fake, and nothing for Stripe itself. */
export function chargeTool(secretKey, connection) {
  // One attempt must be one request. The SDK's default client resends after a closed connection even with its
  // retries off, and a refusal of that second request would hide the first.
  const stripe = ({ signal }) =>
    new Stripe(secretKey, {
      ...connection,
      maxNetworkRetries: 0,
      telemetry: false,
      httpClient: Stripe.createFetchHttpClient((url, init) => fetch(url, { ...init, signal })),
    });

  async function recorded({ record }, request) {
    const answer = await request.catch((error) => {
      record({ requestId: error.requestId, status: error.statusCode });
      throw error;
    });
    record({ requestId: answer.lastResponse.requestId, status: answer.lastResponse.statusCode });
    return answer;
  }

  return defineTool({
    name: 'stripe.charge',
    description: "Charge a customer's saved card, in US cents. The undo is a refund.",
    input: z.object({ customer: z.string(), paymentMethod: z.string(), cents: z.int().positive() }),
    reversibility: 'compensable',
    idempotency: 'key',
    keyLifetime: '24h',
    resources: ({ args }) => [`customer:${args.customer}`],

    async run(call) {
      const { args, key, startedAt } = call;
      const params = {
        amount: args.cents,
        currency: 'usd',
        customer: args.customer,
        payment_method: args.paymentMethod,
        confirm: true,
        off_session: true,
        // Not the clock: Stripe refuses a key that comes back with other parameters.
        metadata: { takeback_key: key, ordered_at: startedAt.toISOString() },
      };
      const payment = await recorded(call, stripe(call).paymentIntents.create(params, { idempotencyKey: key }));
      return { id: payment.id, status: payment.status };
    },
    postconditions: { paid: ({ result }) => result.status !== 'succeeded' && `the payment is ${result.status}` },

    // For when a resend cannot settle it: the key has expired, or it replays a 500.
    async lookup(call) {
      for await (const { id, status, metadata } of stripe(call).paymentIntents.list({ customer: call.args.customer })) {
        if (metadata.takeback_key === call.key && status === 'succeeded') return { result: { id, status } };
      }
      return null;
    },

    async undo(call) {
      const params = { payment_intent: call.result.id };
      await recorded(call, stripe(call).refunds.create(params, { idempotencyKey: call.key }));
    },
    async verifyUndo(call) {
      const refunds = await stripe(call)
        .refunds.list({ payment_intent: call.result.id })
        .autoPagingToArray({ limit: 1000 });
      const sum = (status) =>
        refunds.reduce((cents, refund) => cents + (refund.status === status ? refund.amount : 0), 0);
      if (sum('succeeded') >= call.args.cents) return true;
      if (sum('pending') > 0) throw new Unavailable('the refund is pending');
      return `${dollars(sum('succeeded'))} of ${dollars(call.args.cents)} has been refunded`;
    },

    // A 409, a 500, an idempotency error and a lost connection all leave the outcome unknown.
    onError(error) {
      if (error.type === 'StripeRateLimitError') return new Unavailable(error.message);
      return REFUSALS.includes(error.type) ? new Refused(error.message) : undefined;
    },
    describe: ({ args }) => `Charge ${dollars(args.cents)} to customer ${args.customer}`,
    describeUndo: ({ args }) => `Refund ${dollars(args.cents)} to customer ${args.customer}`,
  });
}
