import { statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import getPort from 'get-port';
import { expect, inject, onTestFinished, test } from 'vitest';
import { Project, until } from '../../support/cli/project.js';

const example = (name) => new URL(`../../../examples/api/${name}`, import.meta.url);

test('the Python example undoes a write, through `takeback serve` and a token from `takeback token`', async () => {
  const project = new Project({ address: inject('temporal').address, config: false });
  onTestFinished(() => project.remove());
  project.write('takeback.config.mjs', `export { default } from ${JSON.stringify(example('takeback.config.mjs'))};\n`);
  const server = project.start(['serve', '--port', String(await getPort()), '--json']);
  const token = await project.run(['token', '--agent', 'python-bot', '--expires-in', '1h']);
  const { url } = await until(() => JSON.parse(server.stdout));
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:/);
  expect(statSync(project.path('.takeback/api-secret')).mode & 0o777).toBe(0o600);

  const env = { TAKEBACK_URL: url, TAKEBACK_TOKEN: token.stdout.trim() };
  const agent = await project.spawn('python3', [fileURLToPath(example('agent.py'))], { env }).done;
  expect(agent.stdout, agent.stderr).toMatch(/Undone: .*\nThe note says: Ship on Friday\n$/);
  expect(project.read('notes/plan.txt')).toBe('Ship on Friday');
  server.child.kill();
  expect((await server.done).code).toBe(0);
}, 180_000);
