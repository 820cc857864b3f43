// Tools whose world is the folder `world` under the process's working directory.
import { appendFileSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { defineConfig, defineTool, Refused, Unavailable, z } from 'takeback';

console.log('noise from the config');

const path = (name) => join('world', name);
const read = (name) => (existsSync(path(name)) ? readFileSync(path(name), 'utf8') : null);
const input = z.object({ name: z.string(), text: z.string().default('x') });
const append = ({ args }) => appendFileSync(path(args.name), args.text);
const remove = ({ args }) => rmSync(path(args.name), { force: true });
const retry = { attempts: 2, initial: 10 };

const tools = [
  defineTool({
    name: 'file.write',
    input,
    reversibility: 'compensable',
    idempotency: 'natural',
    owner: 'storage-team',
    snapshot: ({ args }) => read(args.name),
    run({ args, agent, user, context }) {
      console.log('noise from a tool');
      writeFileSync(path(args.name), args.text);
      return { agent: agent ?? null, user: user ?? null, context: context ?? null };
    },
    undo: (call) => (call.before === null ? remove(call) : writeFileSync(path(call.args.name), call.before)),
    describe: ({ args }) => `Write ${args.name}`,
  }),
  defineTool({
    name: 'mail.send',
    input,
    reversibility: 'irreversible',
    run: append,
    describe: ({ args }) => `Send ${args.text}`,
    preview: ({ args }) => args.text,
  }),
  defineTool({ name: 'vault.read', input, reversibility: 'read', queue: process.env.VAULT_QUEUE, run: () => 'secret' }),
  defineTool({ name: 'cart.empty', input, reversibility: 'compensable', confirm: true, run: append, undo: remove }),
  defineTool({ name: 'db.drop', input, reversibility: 'catastrophic', run: append }),
  defineTool({
    name: 'card.decline',
    reversibility: 'compensable',
    run() {
      throw new Refused('card declined');
    },
    undo() {},
  }),
  defineTool({
    name: 'busy.once',
    input,
    reversibility: 'compensable',
    retry,
    run(call) {
      if (read(`${call.args.name}.tried`)) return append(call);
      writeFileSync(path(`${call.args.name}.tried`), 'x');
      throw new Unavailable('rate limited');
    },
    undo: remove,
  }),
  defineTool({
    name: 'answer.lost',
    input,
    reversibility: 'compensable',
    owner: 'payments-team',
    run(call) {
      append(call);
      call.record({ requestId: 'req_42', status: 502 });
      throw new Error('bad gateway');
    },
    undo: remove,
  }),
  defineTool({
    name: 'undo.down',
    input,
    reversibility: 'compensable',
    retry,
    run: append,
    undo(call) {
      if (!read(`${call.args.name}.up`)) throw new Unavailable('provider down');
      remove(call);
    },
  }),
  defineTool({
    name: 'until.released',
    input,
    reversibility: 'compensable',
    async run(call) {
      writeFileSync(path(`${call.args.name}.started`), 'x');
      while (!read(`${call.args.name}.released`)) await sleep(20, undefined, { signal: call.signal });
      append(call);
    },
    undo: remove,
  }),
];

export default defineConfig({ tools, gateTimeout: process.env.GATE_TIMEOUT ?? '1h' });
