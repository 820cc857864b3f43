import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { Ledger } from '../../../contract/ledger/ledger.js';
import { plural } from '../../../contract/common/text.js';
import { dim, indent, table } from '../render/style.js';
import { dollars, listCharges } from './billing.js';
import { accountFile, mailFile } from './tools.js';

/** What is true of one customer, read from the files and the billing service and never from the ledger. */
export interface World {
  level: string;
  charges: number;
  refunds: number;
  paid: number;
  emailed: boolean;
}

export async function createCustomer(directory: string, name: string): Promise<void> {
  for (const file of [accountFile, mailFile]) await mkdir(dirname(file(directory, name)), { recursive: true });
  await writeFile(accountFile(directory, name), 'free');
}

export async function readWorld(directory: string, billingUrl: string, name: string): Promise<World> {
  const charges = (await listCharges(billingUrl)).filter(({ customer }) => customer === name);
  return {
    level: await readFile(accountFile(directory, name), 'utf8'),
    charges: charges.length,
    refunds: charges.filter(({ refunded }) => refunded).length,
    paid: charges.reduce((sum, { cents, refunded }) => sum + (refunded ? 0 : cents), 0),
    emailed: existsSync(mailFile(directory, name)),
  };
}

/** What the ledger says the world is. The demo expects each saga to complete or be undone. */
export function expectedWorld({ status }: Ledger, cents: number): World | undefined {
  if (status === 'completed') return { level: 'pro', charges: 1, refunds: 0, paid: cents, emailed: true };
  return status === 'undone' ? { level: 'free', charges: 1, refunds: 1, paid: 0, emailed: false } : undefined;
}

/** The same customer at several moments, side by side. */
export function renderWorlds(moments: Record<string, World>): string[] {
  const row = (label: string, cell: (world: World) => string): string[] => [
    dim(label),
    ...Object.values(moments).map((world) => `${cell(world)}  `),
  ];
  const counts = ({ charges, refunds }: World): string =>
    charges === 0 ? '' : dim(` (${plural(charges, 'charge')}${refunds > 0 ? `, ${plural(refunds, 'refund')}` : ''})`);
  return indent(
    table([
      ['', ...Object.keys(moments).map((name) => dim(name))],
      row('account file', ({ level }) => level),
      row('billing service', (world) => dollars(world.paid) + counts(world)),
      row('outbox', ({ emailed }) => (emailed ? '1 email' : 'empty')),
    ]),
  );
}
