import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { files } from 'takeback/files';
import { http } from 'takeback/http';
import { defineConfig, defineTool, z, type Config } from '../../../contract/index.js';
import { dollars, listCharges } from './billing.js';

const customer = z.string().regex(/^[a-z]+$/);
const charged = z.object({ id: z.string() });

export const accountFile = (directory: string, name: string): string => join(directory, 'accounts', `${name}.txt`);
export const mailFile = (directory: string, name: string): string => join(directory, 'outbox', `${name}.eml`);

/** The agent's tools: two from toolkits, each with its undo, and an email that cannot be taken back. */
export function demoConfig(directory: string, billingUrl: string): Config {
  const accounts = files({ root: join(directory, 'accounts'), only: ['write'] });

  const billing = http({
    name: 'billing',
    origin: billingUrl,
    calls: {
      charge: {
        input: z.object({ customer, cents: z.int().positive() }),
        method: 'POST',
        path: '/charges',
        body: ({ args }) => args,
        idempotency: 'key',
        undo: { method: 'POST', path: '/refunds', body: ({ result }) => charged.parse(result) },
        verifyUndo: async ({ result, signal }) =>
          (await listCharges(billingUrl, signal)).some(
            ({ id, refunded }) => id === charged.parse(result).id && refunded,
          ),
        describe: ({ args }) => `Charge ${args.customer} ${dollars(args.cents)}`,
        describeUndo: ({ args }) => `Refund ${dollars(args.cents)}`,
      },
    },
  });

  const sendMail = defineTool({
    name: 'mail.send',
    input: z.object({ to: customer, text: z.string() }),
    reversibility: 'irreversible',
    run: ({ args }) => writeFile(mailFile(directory, args.to), args.text, { flag: 'wx' }),
    describe: ({ args }) => `Email ${args.to} a receipt`,
  });

  return defineConfig({ tools: [...accounts, ...billing, sendMail] });
}

export function upgradePlan(name: string, cents: number): object {
  return {
    id: `upgrade-${name}`,
    agent: 'sales-bot',
    goal: `Upgrade ${name} to pro`,
    steps: [
      { id: 'upgrade', tool: 'files.write', args: { path: `${name}.txt`, content: 'pro' } },
      { id: 'pay', tool: 'billing.charge', args: { customer: name, cents } },
      {
        id: 'receipt',
        tool: 'mail.send',
        args: { to: name, text: { $join: ['Your receipt: ', { $from: 'pay.id' }] } },
      },
    ],
  };
}
