// A live saga over real files, and a provider that keeps its own record.
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineTool, z } from 'takeback';
import { folderWith } from '../embedded/processes.js';
import { unique } from '../harness.js';
import { startProvider } from '../provider.js';
import { inMemory } from '../in-memory.js';

export const by = { by: 'Ana', reason: 'checked' };

export async function openShop({ config, ...options } = {}, start = inMemory) {
  const folder = folderWith();
  const read = (name) => (existsSync(join(folder, name)) ? readFileSync(join(folder, name), 'utf8') : null);
  const put = (name, text) => (text === null ? rmSync(join(folder, name)) : writeFileSync(join(folder, name), text));
  const onFile = {
    input: z.object({ name: z.string(), text: z.string().optional() }),
    resources: ({ args }) => [join(folder, args.name)],
  };
  const write = {
    ...onFile,
    name: 'write',
    reversibility: 'compensable',
    idempotency: 'natural',
    snapshot: ({ args }) => read(args.name),
    run: ({ args }) => put(args.name, args.text),
    undo: ({ args, before }) => put(args.name, before),
    guards: { polite: ({ args }) => args.text === 'rude' && 'that would be rude' },
    postconditions: { short: ({ after }) => after.length > 20 && 'it came out too long' },
    describe: ({ args }) => `Write the ${args.name} page`,
    describeUndo: ({ args }) => `Restore the ${args.name} page`,
  };
  // It has no keys, so anything that is sent twice shows in its record.
  const provider = await startProvider({ keys: false });
  const tools = [
    defineTool(write),
    defineTool({
      ...write,
      name: 'append',
      run: ({ args }) => put(args.name, read(args.name) + args.text),
      idempotency: 'none',
    }),
    defineTool({ ...write, name: 'careful', confirm: true }),
    defineTool({ ...onFile, name: 'read', reversibility: 'read', run: ({ args }) => read(args.name) }),
    provider.tool('add', { idempotency: 'none' }),
    provider.tool('send', { idempotency: 'none', reversibility: 'irreversible', correction: 'add' }),
    provider.tool('publish', {
      ...onFile,
      idempotency: 'none',
      reversibility: 'irreversible',
      confirm: ({ args }) => args.text === 'ask',
    }),
  ];
  const served = await start({ tools, ...config });
  const live = await served.takeback.open(unique('chat'), { agent: 'bot', ...options });
  return { ...served, live, provider, read, put, write: (name, text) => live.call('write', { name, text }) };
}
