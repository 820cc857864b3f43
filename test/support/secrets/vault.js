// Tools that are as careless with their secrets as a tool can be, over a world of one JSON file.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { defineTool, Refused, z } from '../../../dist/contract/index.js';

export function vault(file) {
  const read = () =>
    existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : { passwords: {}, tokens: [], mail: [] };
  const change = (edit) => {
    const world = read();
    edit(world);
    writeFileSync(file, JSON.stringify(world));
  };

  const setPassword = defineTool({
    name: 'user.password',
    input: z.object({ user: z.string(), password: z.string().min(8).max(400), note: z.string().optional() }),
    secrets: ['password'],
    reversibility: 'compensable',
    resources: ({ args }) => [`login:${args.user}:${args.password}`],
    guards: { allowed: ({ args }) => args.user === 'root' && `root may not have the password ${args.password}` },
    snapshot: ({ args }) => ({ password: read().passwords[args.user] ?? null }),
    describe: ({ args }) => `Set the password of ${args.user} to ${args.password}`,
    describeUndo: ({ before }) => `Set it back to ${before.password}`,
    run({ args, log, record }) {
      log.info({ args }, `setting ${args.password}`);
      log.child({ password: args.password }).warn(new Error(`weak: ${encodeURIComponent(args.password)}`));
      record({ requestId: `req-${args.password}` });
      if (args.user === 'nobody') throw new Refused(`${'x'.repeat(485)} ${args.password} was refused`);
      change(({ passwords }) => (passwords[args.user] = args.password));
      return { said: `now ${args.password}`, note: args.note };
    },
    undo: ({ args, before }) => change(({ passwords }) => (passwords[args.user] = before.password ?? undefined)),
  });

  const mint = defineTool({
    name: 'token.mint',
    input: z.object({ padding: z.int().default(0) }),
    secrets: ['result.token'],
    reversibility: 'compensable',
    run({ args, key, log }) {
      const token = `CANARY-${key.slice(3, 19)}`;
      log.info({ token }, `minted ${token}`);
      change(({ tokens }) => tokens.push(token));
      return { id: 't1', token, padding: 'p'.repeat(args.padding) };
    },
    undo: ({ result }) => change((world) => (world.tokens = world.tokens.filter((token) => token !== result.token))),
  });

  // It declares no secrets.
  const send = defineTool({
    name: 'mail.send',
    input: z.object({ text: z.string(), attachment: z.string().optional() }),
    reversibility: 'irreversible',
    preview: ({ args }) => `+ ${args.text}`,
    run({ args, log }) {
      log.info(`sending ${args.text}`);
      change(({ mail }) => mail.push(args.text));
      return { sent: args.text };
    },
  });

  const connect = defineTool({
    name: 'db.connect',
    reversibility: 'read',
    run({ args }) {
      if (args.tell) return { key: process.env.VAULT_API_KEY };
      throw new Refused(`postgres://app:CANARY-in-url@db/app refused the key ${process.env.VAULT_API_KEY}`);
    },
  });

  return { read, change, tools: [setPassword, mint, send, connect] };
}

export const mailOfToken = (attachment) => [
  { id: 'mint', tool: 'token.mint', args: { padding: attachment?.length ?? 0 } },
  { id: 'mail', tool: 'mail.send', args: { text: { $join: ['Use ', { $from: 'mint.token' }, ' soon'] }, attachment } },
];
