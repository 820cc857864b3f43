import { statSync } from 'node:fs';
import { expect, inject, onTestFinished, test } from 'vitest';
import { unique } from '../../support/harness.js';
import { Project } from '../../support/cli/project.js';

test('an operator makes a credential, pauses, signs, and disables an agent', { timeout: 180_000 }, async () => {
  const project = new Project(inject('temporal'));
  onTestFinished(() => project.remove());
  const made = await project.json(['approver', 'Ana', '--role', 'finance', '--out', 'ana.json']);
  expect(statSync(project.path('ana.json')).mode & 0o077).toBe(0);
  const credential = project.read('ana.json');
  expect(made.stdout).not.toContain(JSON.parse(credential).privateKey);
  expect((await project.run(['approver', 'Ben', '--out', 'ana.json'])).code).toBe(2);
  expect(project.read('ana.json')).toBe(credential);
  // As Notepad would save it.
  project.write('ana.json', Buffer.from(`\ufeff${credential.replaceAll('\n', '\r\n')}`, 'utf16le'));

  project.write(
    'takeback.config.mjs',
    `import fixture from ${JSON.stringify(new URL('../../support/cli/fixture.config.js', import.meta.url))};
    const tools = fixture.tools.filter(({ reversibility }) => reversibility !== 'catastrophic');
    export default { ...fixture, tools, approvers: { Ana: { key: '${made.document.key}' } } };`,
  );
  await project.startWorker();
  const { id, file, world } = project.plan(['mail.send']);
  const agent = unique('agent');
  const parked = await project.run(['run', file, '--agent', agent]);
  expect(parked.stdout).toContain('--credential FILE');
  const [{ code: gate }] = (await project.json(['pause', id, '--by', 'Ben'])).document.gates;

  const unsigned = await project.run(['approve', id, '--gate', gate, '--by', 'Ana']);
  expect(unsigned).toMatchObject({ code: 2, stderr: expect.stringContaining('--credential') });
  const approved = await project.run(['approve', id, '--gate', gate], { env: { TAKEBACK_CREDENTIAL: 'ana.json' } });
  expect(approved.stdout).toContain(`resume ${id}`);
  expect(world()).toEqual([null]);
  expect((await project.json(['resume', id, '--credential', 'ana.json'])).document.status).toBe('completed');
  expect(world()).toEqual(['x']);
  const { stdout } = await project.run(['show', id]);
  expect(stdout).toMatch(/paused by Ben +self-declared/);
  expect(stdout).toMatch(/approved by Ana.* signed/);

  expect((await project.run(['disable', '--agent', agent])).code).toBe(0);
  const barred = await project.run(['run', project.plan(['mail.send']).file, '--agent', agent]);
  expect(barred).toMatchObject({ code: 2, stdout: expect.stringContaining('was disabled by') });
  expect((await project.run(['disable'])).stdout).toContain(agent);
  expect((await project.json(['enable', '--agent', agent])).document.lifted).toMatchObject({ agent });
});
