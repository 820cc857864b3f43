// What an MCP client is told when an operator edits its call.
import { connect } from 'takeback/client';
import { operator } from 'takeback/operator';
import { expect, inject, onTestFinished, test } from 'vitest';
import { Project, until } from '../../support/cli/project.js';
import { launch } from '../../support/mcp/host.js';

test('an edited call waits for a second confirmation, and its result says what ran', { timeout: 120_000 }, async () => {
  const { address } = inject('temporal');
  const project = new Project({ address, config: false });
  onTestFinished(() => project.remove());
  project.write(
    'takeback.config.mjs',
    `import { appendFileSync } from 'node:fs';
    const run = ({ args }) => appendFileSync(${JSON.stringify(project.path('log'))}, args.text);
    export default { tools: [{ name: 'send', reversibility: 'irreversible', confirm: true, run }] };`,
  );
  const id = `${project.queue}-edited`;
  const host = await launch(
    ['--id', id],
    { cwd: project.path('.'), env: project.env },
    { capabilities: { elicitation: {} } },
  );
  onTestFinished(() => host.client.close());
  host.client.setRequestHandler('elicitation/create', () => ({ action: 'accept', content: {} }));
  const takeback = await connect({ address });
  onTestFinished(() => takeback.disconnect());

  const { told } = await host.call('send', { text: 'asked' });
  expect(told.status).toBe('awaiting-approval');
  const [{ code }] = (await takeback.get(id).ledger()).gates;
  const { gates } = await operator(takeback).approve(id, { gate: code, by: 'Ana', args: { text: 'edited' } });
  await until(() => expect(host.logs.map(({ status }) => status)).toContain('awaiting-confirmation'));
  // The user's yes was for other arguments.
  expect(project.read('log')).toBeNull();

  await takeback.get(id).confirm(gates[0].code);
  await until(async () =>
    expect((await host.call('action_status', { id: told.action })).told).toMatchObject({
      status: 'done',
      edited: [{ tool: 'send', args: { text: 'edited' } }],
    }),
  );
  expect(project.read('log')).toBe('edited');
});
