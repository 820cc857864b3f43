// `takeback complete`, and how the other commands and `takeback mcp` tell of a deferred step.
import { afterAll, expect, inject, onTestFinished, test } from 'vitest';
import { Project, until } from '../../support/cli/project.js';
import { launch } from '../../support/mcp/host.js';

const CONFIG = `import { writeFileSync } from 'node:fs';
  import { deferred } from ${JSON.stringify(new URL('../../../dist/contract/index.js', import.meta.url))};
  const submit = (what) => ({ args, completionToken }) => {
    writeFileSync(\`\${what}-\${args.name}\`, completionToken);
    return deferred({ within: '2h' });
  };
  export default {
    tools: [{ name: 'pay', reversibility: 'compensable', idempotency: 'key', run: submit('pay'), undo: submit('recall') }],
  };`;

const projects = [];
afterAll(() => Promise.all(projects.map((project) => project.remove())));
function newProject(options) {
  const project = new Project({ ...options, config: false });
  project.write('takeback.config.mjs', CONFIG);
  projects.push(project);
  return project;
}

test('run, show and list say what a step waits for, and complete carries it on', { timeout: 180_000 }, async () => {
  const project = newProject();
  project.write('plan.json', JSON.stringify({ id: 'p', steps: [{ id: 's1', tool: 'pay', args: { name: 'ana' } }] }));
  const run = project.start(['run', 'plan.json']);
  await until(() => expect(run.stdout, run.stderr).toMatch(/s1 .*submitted, waits for the provider's answer until 2/));
  const [shown, listed] = await Promise.all([project.run(['show', 'p']), project.run(['list'])]);
  expect(shown.stdout).toMatch(/Waiting for an answer\n +s1 +pay +the provider's answer to its call, until /);
  expect(listed.stdout).toContain('answer due in');

  const token = project.read('pay-ana');
  const faults = await Promise.all([
    project.run(['complete', token]),
    project.run(['complete', '--result', '1']),
    project.run(['complete', token.slice(0, -3), '--result', '1']),
  ]);
  expect(faults.map(({ code }) => code)).toEqual([2, 2, 2]);
  const done = await project.run(['complete', '-', '--result', '{"id": 7}'], { input: `\ufeff${token}\r\n` });
  expect(done).toMatchObject({ code: 0, stdout: expect.stringContaining('The answer to s1 of p is stored.') });
  expect((await run.done).code).toBe(0);
  expect(run.stdout).not.toMatch(/unknown|checked/);

  const undo = await project.run(['undo', 'p']);
  expect(undo).toMatchObject({ code: 0, stdout: expect.stringContaining("the provider's answer to its undo, until") });
  const env = { TAKEBACK_COMPLETION_TOKEN: project.read('recall-ana') };
  const undone = await project.run(['complete', '--result', 'null'], { env });
  expect(undone).toMatchObject({ code: 0, stdout: expect.stringContaining('p undone') });
  for (const { stdout, stderr } of project.children) expect(stdout + stderr).not.toContain(token.slice(0, -3));
});

test('an MCP client is answered at once, with no error, and learns the outcome', { timeout: 180_000 }, async () => {
  const project = newProject({ address: inject('temporal').address });
  const host = await launch(['--id', project.queue], { cwd: project.directory, env: project.env });
  onTestFinished(() => host.client.close());
  const { told, isError } = await host.call('pay', { name: 'bo' });
  expect([told.status, isError]).toEqual(['submitted', undefined]);
  const { document } = await project.json(['complete', project.read('pay-bo'), '--refused', 'account closed']);
  expect(document).toEqual({ saga: project.queue, step: 'step-1', on: 'call', status: 'accepted' });
  const updates = async () => (await host.call('list_actions')).told.updates;
  await expect.poll(updates, { timeout: 30_000 }).toMatchObject([{ action: 'step-1', status: 'stopped' }]);
});
