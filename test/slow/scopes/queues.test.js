// examples/queues, with each worker as a `takeback worker` process in an environment of its own.
import { fileURLToPath } from 'node:url';
import { connect } from 'takeback/client';
import { operator } from 'takeback/operator';
import { expect, inject, onTestFinished, test } from 'vitest';
import { startBank } from '../../../examples/queues/bank.js';
import { Project } from '../../support/cli/project.js';
import { until, unique } from '../../support/harness.js';

const example = (name) => fileURLToPath(new URL(`../../../examples/queues/${name}`, import.meta.url));

test("a tool's hooks run only on its own queue, in a live saga too", { timeout: 240_000 }, async () => {
  const { address, namespace } = inject('temporal');
  const project = new Project({ address, config: false });
  project.write('takeback.config.mjs', `export { default } from ${JSON.stringify(example('takeback.config.js'))};`);
  const bank = await startBank();
  project.env.BANK_URL = bank.url;
  const takeback = await connect({ address, namespace, taskQueue: project.queue });
  onTestFinished(() => Promise.all([takeback.disconnect(), project.remove()]).then(bank.close));
  const worker = (role) =>
    project.start(['worker', '--queue', `${project.queue}-${role}`], {
      env: { [`${role.toUpperCase()}_TOKEN`]: bank.tokens[role] },
    });

  // The process that agents talk to runs the sagas, and holds no token.
  const front = project.start(['mcp', '--id', unique('front')]);
  for (const role of ['read', 'draft']) worker(role);
  await until(() => (expect(front.child.exitCode, front.stderr).toBeNull(), takeback.hasWorker()), 120_000);
  const live = await takeback.open(unique('live'), { agent: 'payables' });
  expect((await live.call('bank.balance', { account: 'operating' })).result).toEqual({ cents: 100_000 });
  const { result } = await live.call('bank.draft', { account: 'operating', to: 'Paper Co', cents: 4200 });
  expect(await takeback.hasWorker(`${project.queue}-commit`)).toBe(false);

  worker('commit');
  const { id, gate } = await live.call('bank.commit', { draft: result.id });
  expect(gate).toMatchObject({
    summary: 'Pay 4200 cents from operating to Paper Co',
    resources: ['account:operating'],
  });
  await operator(takeback).approve(live.id, { gate: gate.code, by: 'Ana' });
  expect(await live.wait(id)).toMatchObject({ state: 'confirmed' });

  expect(bank.accounts.get('operating')).toBe(95_800);
  expect([...new Set(bank.requests)]).toEqual([
    'GET accounts with the read token: 200',
    'PUT drafts with the draft token: 200',
    'GET drafts with the commit token: 200',
    'POST payments with the commit token: 200',
  ]);
});

test('the example pays once, and each token does its own kind of thing', { timeout: 240_000 }, async () => {
  const project = new Project({ address: inject('temporal').address, config: false });
  onTestFinished(() => project.remove());
  const env = { TMPDIR: project.directory };
  const { code, stdout, stderr } = await project.spawn(process.execPath, [example('main.js')], { env }).done;
  expect(code, stderr).toBe(0);
  expect(stdout.match(/(?<=^ {2})(invalid|undone|completed)/gm)).toEqual(['invalid', 'undone', 'undone', 'completed']);
  expect(stdout.match(/(?<=Balance: )\d+/g)).toEqual(['100000', '100000', '100000', '95800']);
  expect(stdout).toContain('DELETE drafts with the draft token: 200');
  expect(stdout).not.toContain(': 403');
});
