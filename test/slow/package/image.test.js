// The commands of docs/deployment.md, on the files that the Dockerfile's last stage copies. It needs no Docker.
import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, inject, onTestFinished, test } from 'vitest';
import { Project, until } from '../../support/cli/project.js';

const ROOT = fileURLToPath(new URL('../../..', import.meta.url));
const read = (path) => readFileSync(join(ROOT, path), 'utf8');

function copyAsDockerDoes(stage, app) {
  for (const [, line] of stage.matchAll(/^COPY (?:--from=build )?(.*)$/gm)) {
    const sources = line.split(' ');
    const to = sources.pop();
    for (const source of sources.map((path) => join(ROOT, path.replace(/^\/src\//, '')))) {
      const target = join(app, to, to.endsWith('/') ? basename(source) : '');
      if (to === 'node_modules') symlinkSync(source, target, 'junction');
      else cpSync(source, target, { recursive: true });
    }
  }
}

test('the documented Compose command runs its plan up to the gate', { timeout: 180_000 }, async () => {
  const project = new Project({ address: inject('temporal').address, config: false });
  onTestFinished(() => project.remove());
  const [app, data] = [project.path('app'), project.path('data')];
  for (const folder of [app, data]) mkdirSync(folder);
  const stage = read('Dockerfile')
    .split(/^FROM /m)
    .at(-1);
  copyAsDockerDoes(stage, app);
  const copied = readdirSync(app);
  const inImage = ([program, ...args]) =>
    project.spawn(process.execPath, [...{ takeback: ['dist/apps/cli/main.js'], node: [] }[program], ...args], {
      cwd: app,
      env: { NODE_ENV: 'production', NOTES_DIR: data },
    });

  const worker = inImage(JSON.parse(/^CMD (.*)$/m.exec(stage)[1]));
  await until(() => expect(worker.stdout, worker.stderr).toContain('Ctrl-C'));
  const [, documented] = /^docker compose exec worker (.*)$/m.exec(read('docs/deployment.md'));
  const run = await inImage(documented.split(' ')).done;
  expect(run.code, run.stdout + run.stderr).toBe(4);
  expect(project.read('data/hello.txt')).toBe('Hello from takeback\n');

  const health = await inImage(JSON.parse(/^HEALTHCHECK .* CMD (.*)$/m.exec(stage)[1])).done;
  expect(health.code, health.stderr).toBe(0);
  // The image's user cannot write to its folder.
  expect(readdirSync(app)).toEqual(copied);
});
