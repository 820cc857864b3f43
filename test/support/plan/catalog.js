import { buildCatalog } from '../../../contract/catalog/catalog.js';
import { formatFault } from '../../../contract/errors.js';
import { z } from '../../../contract/index.js';
import { checkPlan } from '../../../contract/plan/check.js';

export const run = () => null;
export const undoable = (name, fields) => ({ name, reversibility: 'compensable', run, undo: run, ...fields });

export const tools = [
  undoable('billing.charge', {
    input: z.object({
      customer: z.string(),
      cents: z.int().positive(),
      currency: z.enum(['usd', 'eur']).default('usd'),
      capture: z.boolean().optional(),
      memo: z.string().optional(),
    }),
    output: z.object({ id: z.string(), cents: z.int(), items: z.array(z.object({ id: z.string() })) }),
  }),
  { name: 'mail.send', reversibility: 'irreversible', input: z.object({ text: z.string() }), run },
  { name: 'db.drop', reversibility: 'catastrophic', run },
  undoable('anything'),
];
export const catalog = buildCatalog({ tools });

export const pay = { id: 'pay', tool: 'billing.charge', args: { customer: 'acme', cents: 4200 } };

export async function faultsOf(plan, against = catalog) {
  return (await checkPlan(plan, against)).faults.map(formatFault);
}

/** The faults that `action` throws, as lines. */
export function refusal(action, code = 'invalid-plan') {
  try {
    action();
  } catch (error) {
    if (error.code !== code) throw error;
    return error.faults.map(formatFault).join('\n');
  }
  throw new Error('nothing was refused');
}
