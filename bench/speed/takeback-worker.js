// A takeback worker with default settings, but for the number of its slots.
import { deferred, defineTool, Refused, z } from 'takeback';
import { createLogger, startWorker } from 'takeback/worker';
import { add, remove, report } from './world.js';

const { target, taskQueue, slots, provider } = JSON.parse(process.argv[2]);
const plain = {
  input: z.object({ item: z.string(), amount: z.number(), wait: z.number().optional() }),
  reversibility: 'compensable',
  idempotency: 'key',
  resources: ({ args }) => [args.item],
  run: ({ args }) => add(args),
  undo: ({ args }) => remove(args),
};
const tools = [
  { ...plain, name: 'add' },
  { ...plain, name: 'once', idempotency: undefined },
  {
    ...plain,
    name: 'checked',
    snapshot: ({ result }) => result ?? null,
    postconditions: { added: ({ args, result }) => result.amount !== args.amount && 'another amount was added' },
  },
  { ...plain, name: 'refuse', run: () => Promise.reject(new Refused('declined')) },
  { ...plain, name: 'send', reversibility: 'irreversible', undo: undefined },
  {
    ...plain,
    name: 'pay',
    resources: undefined,
    async run({ args, completionToken }) {
      await (await fetch(provider, { method: 'POST', body: JSON.stringify({ ...args, completionToken }) })).text();
      return deferred({ within: '2h' });
    },
  },
].map(defineTool);

const options = { ...target, maxConcurrentCalls: slots, logger: createLogger({ level: 'error' }) };
const worker = await startWorker({ tools, taskQueue }, options);
report();
await worker.done;
