import { existsSync, readFileSync } from 'node:fs';
import { connect } from 'takeback/client';
import { expect, onTestFinished, test } from 'vitest';
import { Project, until } from '../../support/cli/project.js';

test("commands and clients find the project's store, and an approver can see all of a large call", async () => {
  const project = new Project();
  onTestFinished(() => project.remove());
  const source = readFileSync(project.path('takeback.config.mjs'), 'utf8').replace('export { default }', 'import base');
  project.write('takeback.config.mjs', `${source}export default { ...base, blobs: 'kept' };`);
  const dev = project.start(['dev']);
  await until(() => expect(dev.stdout, dev.stderr).toContain('Ctrl-C'));
  expect(existsSync(project.path('kept'))).toBe(false);

  const text = `${'x'.repeat(2e6)}\u001b[2Jthe end`;
  const plan = project.plan(['mail.send'], { text });
  const takeback = await connect({ directory: project.directory });
  onTestFinished(() => takeback.disconnect());
  await (await takeback.start(project.read(plan.file))).wait();

  expect((await project.json(['show', plan.id])).document.gates[0].args.text).toBe(text);
  const { stdout } = await project.run(['show', plan.id, '--whole']);
  expect([stdout.includes('the end'), stdout.includes('\u001b')]).toEqual([true, false]);
  const run = project.terminal(['run', plan.file]);
  await run.answer('[s]how it all', 's\r');
  await run.answer('the end', 'y\r');
  await run.answer('Your name', 'Ana\r');
  expect((await run.done).code).toBe(0);
  expect(plan.world()).toEqual([text]);

  const { document } = await project.json(['blobs', '--collect']);
  expect(document).toMatchObject({ location: expect.stringMatching(/kept$/), expired: { blobs: 0 }, doubts: [] });
  expect(document.held.bytes).toBeGreaterThan(2e6);
});
