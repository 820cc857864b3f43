// Every worker loads this one file. Each hook reads its token when it runs, so a worker needs only its own queue's.
import { defineConfig, defineTool, z } from 'takeback';

const sagas = process.env.TAKEBACK_TASK_QUEUE || 'takeback';

async function bank(variable, method, path, { signal, key }, body) {
  const headers = { authorization: `Bearer ${process.env[variable]}`, 'idempotency-key': key };
  const response = await fetch(process.env.BANK_URL + path, { method, headers, signal, body: JSON.stringify(body) });
  if (response.ok) return response.json();
  throw Object.assign(new Error(`the bank answered ${response.status}`), { status: response.status });
}

const segment = z.string().regex(/^[\w-]+$/);

const balance = defineTool({
  name: 'bank.balance',
  input: z.object({ account: segment }),
  reversibility: 'read',
  queue: `${sagas}-read`,
  resources: ({ args }) => [`account:${args.account}`],
  run: (call) => bank('READ_TOKEN', 'GET', `/accounts/${call.args.account}`, call),
});

const draft = defineTool({
  name: 'bank.draft',
  input: z.object({ account: segment, to: z.string(), cents: z.int().positive() }),
  reversibility: 'staged',
  idempotency: 'key',
  queue: `${sagas}-draft`,
  resources: ({ args }) => [`account:${args.account}`],
  run: (call) => bank('DRAFT_TOKEN', 'PUT', `/drafts/${call.key}`, call, call.args),
  undo: (call) => bank('DRAFT_TOKEN', 'DELETE', `/drafts/${call.forwardKey}`, call),
});

const readDraft = (call) => bank('COMMIT_TOKEN', 'GET', `/drafts/${call.args.draft}`, call);

const commit = defineTool({
  name: 'bank.commit',
  input: z.object({ draft: segment }),
  reversibility: 'irreversible',
  idempotency: 'key',
  queue: `${sagas}-commit`,
  resources: async (call) => [`account:${(await readDraft(call)).account}`],
  async describe(call) {
    const { account, to, cents } = await readDraft(call);
    return `Pay ${cents} cents from ${account} to ${to}`;
  },
  run: (call) => bank('COMMIT_TOKEN', 'POST', `/payments/${call.args.draft}`, call),
});

export default defineConfig({
  tools: [balance, draft, commit],
  scopes: {
    analyst: { tools: ['bank.balance'] },
    payables: { tools: ['bank.*'], resources: ['account:operating'] },
  },
});
