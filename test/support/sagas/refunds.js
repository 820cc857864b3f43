// A conversation with a tool that refunds, and one that mails.
import { z } from 'takeback';
import { inMemory } from '../in-memory.js';

export function overInTotal({ args, earlier }) {
  const total = earlier.reduce((sum, call) => sum + call.args.cents, args.cents);
  return total > 20_000 && `${total} in all`;
}

/** `fields` are laid over the refund tool. */
export async function refunds(fields, config, options) {
  const [paid, mails] = [[], []];
  const text = z.string().optional();
  const refund = {
    name: 'refund',
    input: z.object({ order: z.int().default(0), cents: z.int(), note: text, pin: text }),
    reversibility: 'irreversible',
    resources: ({ args }) => [`order:${args.order}`],
    describe: ({ args }) => `Refund ${args.cents} cents`,
    run: ({ args }) => void paid.push(args.cents),
    ...fields,
  };
  const mail = { name: 'mail', input: z.object({}), reversibility: 'irreversible', run: () => void mails.push('sent') };
  const { takeback, ops } = await inMemory({ tools: [refund, mail], ...config }, options);
  return { takeback, ops, paid, mails, refund, live: await takeback.open('chat') };
}
