// A provider that deduplicates by key, answers after real I/O, and keeps its own record.
import { setImmediate as io } from 'node:timers/promises';
import { defineTool, Refused, z } from 'takeback';

/** `record` lists each write that took effect, such as `charge a` and `refund a`. */
export function bank() {
  const record = [];
  const answers = new Map();
  const write =
    (what) =>
    async ({ args, key }) => {
      await io();
      if (args.name.startsWith('declined')) throw new Refused('card declined');
      if (args.name.startsWith('final') && what === 'refund') throw new Refused('no refunds');
      if (!answers.has(key)) answers.set(key, { id: record.push(`${what} ${args.name}`), note: args.note });
      return answers.get(key);
    };
  const tool = (name, contract) =>
    defineTool({
      name,
      input: z.object({ name: z.string(), note: z.string().optional() }),
      reversibility: 'compensable',
      idempotency: 'key',
      run: write(name),
      undo: write('refund'),
      ...contract,
    });
  const lookup = ({ key }) => (answers.has(key) ? { result: answers.get(key) } : null);
  const tools = [
    tool('charge', { undoWindow: '2h' }),
    tool('wire', { idempotency: 'none', lookup, settleWithin: '10m' }),
    tool('cash', { idempotency: 'none' }),
    tool('wipe', { confirm: true }),
    tool('mail', { reversibility: 'irreversible', undo: undefined }),
  ];
  return { record, tools, tool };
}
