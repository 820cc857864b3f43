// Payments whose amount decides their tier, and a record of what really reached the provider.
import { defineTool, z } from 'takeback';

export function payments(pay = {}) {
  const sent = [];
  const tools = [
    defineTool({
      name: 'pay',
      input: z.object({
        to: z.string(),
        cents: z.number().int(),
        currency: z.string().default('usd'),
        pin: z.string().optional(),
        note: z.string().optional(),
      }),
      secrets: ['pin'],
      reversibility: ({ args }) => (args.cents >= 100_000 ? 'catastrophic' : 'irreversible'),
      idempotency: 'key',
      resources: ({ args }) => [`account:${args.to}`],
      guards: { known: ({ args }) => args.to === 'nobody' && 'there is no such account' },
      describe: ({ args }) => `Pay ${args.cents} to ${args.to}`,
      run: ({ args }) => (sent.push(args), { receipt: `${args.to}-${args.cents}` }),
      ...pay,
    }),
    defineTool({
      name: 'file',
      input: z.object({ receipt: z.string() }),
      reversibility: 'compensable',
      idempotency: 'key',
      run: ({ args }) => void sent.push(args),
      undo: () => {},
    }),
  ];
  return { sent, tools };
}

export const payAndFile = (args) => ({
  steps: [
    { id: 'pay', tool: 'pay', args },
    { id: 'file', tool: 'file', args: { receipt: { $from: 'pay.receipt' } } },
  ],
});
