import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { defineConfig, defineTool, z, type Config, type HookContext } from '../../contract/index.js';
import { dollars, listCharges } from './billing.js';

const customer = z.string().regex(/^[a-z]+$/);

export const accountFile = (directory: string, name: string): string => join(directory, 'accounts', `${name}.txt`);
export const mailFile = (directory: string, name: string): string => join(directory, 'outbox', `${name}.eml`);

/** The agent's tools: a file write, a charge over HTTP, and an email that cannot be taken back. */
export function demoConfig(directory: string, billingUrl: string): Config {
  async function post(path: string, body: object, { key, signal, record }: HookContext): Promise<{ id: string }> {
    const request = { method: 'POST', headers: { 'idempotency-key': key }, body: JSON.stringify(body), signal };
    const response = await fetch(billingUrl + path, request);
    record({ status: response.status });
    if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });
    return (await response.json()) as { id: string };
  }

  const setLevel = defineTool({
    name: 'account.set',
    input: z.object({ customer, level: z.enum(['free', 'pro']) }),
    reversibility: 'compensable',
    idempotency: 'natural',
    resources: ({ args }) => [`account:${args.customer}`],
    snapshot: ({ args }) => readFile(accountFile(directory, args.customer), 'utf8'),
    run: ({ args }) => writeFile(accountFile(directory, args.customer), args.level),
    undo: ({ args, before }) => writeFile(accountFile(directory, args.customer), before),
    describe: ({ args }) => `Move ${args.customer} to ${args.level}`,
    describeUndo: ({ args, before }) => `Move ${args.customer} back to ${before}`,
  });

  const charge = defineTool({
    name: 'billing.charge',
    input: z.object({ customer, cents: z.int().positive() }),
    output: z.object({ id: z.string() }),
    reversibility: 'compensable',
    idempotency: 'key',
    run: (call) => post('/charges', call.args, call),
    undo: (call) => post('/refunds', { id: call.result.id }, call),
    verifyUndo: async ({ result, signal }) =>
      (await listCharges(billingUrl, signal)).some(({ id, refunded }) => id === result.id && refunded),
    describe: ({ args }) => `Charge ${args.customer} ${dollars(args.cents)}`,
    describeUndo: ({ args }) => `Refund ${dollars(args.cents)}`,
  });

  const sendMail = defineTool({
    name: 'mail.send',
    input: z.object({ to: customer, text: z.string() }),
    reversibility: 'irreversible',
    run: ({ args }) => writeFile(mailFile(directory, args.to), args.text, { flag: 'wx' }),
    describe: ({ args }) => `Email ${args.to} a receipt`,
  });

  return defineConfig({ tools: [setLevel, charge, sendMail] });
}

export function upgradePlan(name: string, cents: number): object {
  return {
    id: `upgrade-${name}`,
    agent: 'sales-bot',
    goal: `Upgrade ${name} to pro`,
    steps: [
      { id: 'upgrade', tool: 'account.set', args: { customer: name, level: 'pro' } },
      { id: 'pay', tool: 'billing.charge', args: { customer: name, cents } },
      {
        id: 'receipt',
        tool: 'mail.send',
        args: { to: name, text: { $join: ['Your receipt: ', { $from: 'pay.id' }] } },
      },
    ],
  };
}
