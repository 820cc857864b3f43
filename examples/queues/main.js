// Reading, drafting and committing, each in a worker process that holds one token. This process holds none.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { embed } from 'takeback/embedded';
import { operator } from 'takeback/operator';
import { createLogger } from 'takeback/worker';
import { startBank } from './bank.js';

const sagas = (process.env.TAKEBACK_TASK_QUEUE = `bank-${process.pid}`);
const { default: config } = await import('./takeback.config.js');
const directory = mkdtempSync(join(tmpdir(), 'takeback-queues-'));
const takeback = await embed(config, { directory, queues: [sagas], logger: createLogger({ level: 'error' }) });
const bank = await startBank();

const workers = Object.entries(bank.tokens).map(([role, token]) => {
  const variable = `${role.toUpperCase()}_TOKEN`;
  console.log(`The worker on ${sagas}-${role} has ${variable}.`);
  const env = { ...process.env, BANK_URL: bank.url, [variable]: token };
  const script = fileURLToPath(new URL('worker.js', import.meta.url));
  const child = spawn(process.execPath, [script, `${sagas}-${role}`, directory], { env, stdio: ['pipe', 1, 2] });
  return { child, closed: once(child, 'close') };
});

const payment = (account) => ({
  steps: [
    { tool: 'bank.balance', args: { account: 'operating' } },
    { id: 'draft', tool: 'bank.draft', args: { account, to: 'Paper Co', cents: 4200 } },
    { tool: 'bank.commit', args: { draft: { $from: 'draft.id' } } },
  ],
});

async function run(title, agent, account, answer) {
  console.log(`\n${title}`);
  const saga = await takeback.start(payment(account), { agent });
  let ledger = await saga.wait();
  for (const { code, summary } of ledger.gates) {
    console.log(`  Gate: ${summary}. The operator says: ${answer}.`);
    await operator(takeback)[answer](saga.id, { gate: code, by: 'operator', reason: 'an example' });
    ledger = await saga.wait();
  }
  for (const request of new Set(bank.requests.splice(0))) console.log(`  Bank: ${request}`);
  console.log(`  ${[ledger.status, ledger.faults[0]?.message ?? ledger.reason].filter(Boolean).join(': ')}`);
  console.log(`  Balance: ${bank.accounts.get('operating')}. Drafts: ${bank.drafts.size}.`);
}

try {
  await run('An agent that may only read tries to pay.', 'analyst', 'operating');
  await run('An agent tries to pay from an account that is not its own.', 'payables', 'payroll');
  await run('A payment is rejected.', 'payables', 'operating', 'reject');
  await run('A payment is approved.', 'payables', 'operating', 'approve');
} finally {
  for (const { child } of workers) child.stdin.end();
  await Promise.all(workers.map(({ closed }) => closed));
  await takeback.disconnect();
  bank.close();
}
