// The package as a user gets it: installed outside the checkout, from a tarball and from git.
import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { Project, userEnv } from '../../support/cli/project.js';

const ROOT = fileURLToPath(new URL('../../..', import.meta.url));
const INSTALL_TIMEOUT = 900_000;
const scratch = new Project({ config: false });
const exec = (program, args, cwd) => promisify(execFile)(program, args, { cwd, env: userEnv() });

const SCRIPT = `
const note = defineTool({
  name: 'note.write',
  input: z.object({ text: z.string() }),
  reversibility: 'compensable',
  run: ({ args }) => fs.writeFileSync('from-script.txt', args.text),
  undo: () => fs.rmSync('from-script.txt'),
});
embed(defineConfig({ tools: [note] })).then(async (takeback) => {
  const saga = await takeback.start({ steps: [{ tool: 'note.write', args: { text: 'hello' } }] });
  console.log((await saga.wait()).status);
  await takeback.disconnect();
});`;

const IMPORTS = {
  module: `import fs from 'node:fs';
    import { defineConfig, defineTool, z } from 'takeback';
    import { embed } from 'takeback/embedded';`,
  commonjs: `const fs = require('node:fs');
    const { defineConfig, defineTool, z } = require('takeback');
    const { embed } = require('takeback/embedded');`,
};

const sources = {};

// Packing runs the build, so it is done in a copy: other tests are using the checkout's dist/.
beforeAll(async () => {
  const copy = scratch.path('takeback');
  const { stdout } = await exec('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], ROOT);
  mkdirSync(copy);
  for (const file of stdout.split('\0').filter((name) => name && existsSync(join(ROOT, name)))) {
    cpSync(join(ROOT, file), join(copy, file));
  }
  const settings = ['user.name=test', 'user.email=test@example.com', 'commit.gpgsign=false'].flatMap((s) => ['-c', s]);
  for (const args of [['init'], ['add', '.'], [...settings, 'commit', '-m', 'Working tree']])
    await exec('git', args, copy);
  sources.git = `git+${pathToFileURL(copy)}`;

  symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'), 'junction');
  const packed = await exec('npm', ['pack', '--silent', '--pack-destination', scratch.directory], copy);
  sources.tarball = scratch.path(packed.stdout.trim().split('\n').at(-1));
}, INSTALL_TIMEOUT);

afterAll(() => scratch.remove());

test.each([
  ['tarball', 'module'],
  ['tarball', 'commonjs'],
  ['git', 'module'],
])(
  'installed from a %s source into a project of type %s, the CLI and the library run sagas',
  async (source, type) => {
    const project = new Project({ config: false });
    onTestFinished(() => project.remove(), INSTALL_TIMEOUT);
    project.write('package.json', JSON.stringify({ name: 'app', private: true, type }));
    await exec('npm', ['install', '--prefer-offline', '--no-audit', '--no-fund', sources[source]], project.directory);
    const takeback = (...args) => exec(project.path('node_modules/.bin/takeback'), args, project.directory);

    const page = ['index.html', 'app.js', 'app.css', 'icon.svg', 'LICENSES.txt'];
    expect(readdirSync(project.path('node_modules/takeback/dist/apps/console/ui')).sort()).toEqual(page.sort());

    await takeback('init');
    await takeback('run', 'plan.json');
    expect(project.read('notes/index.md')).toBe('See todo.md\n');

    project.write('script.js', IMPORTS[type] + SCRIPT);
    expect((await exec(process.execPath, ['script.js'], project.directory)).stdout).toBe('completed\n');
    expect(project.read('from-script.txt')).toBe('hello');

    if (source === 'git') {
      await takeback('undo', 'first-notes');
      expect([project.read('notes/todo.md'), project.read('notes/index.md')]).toEqual([null, null]);
      expect(JSON.parse((await takeback('demo', '--json')).stdout).ok).toBe(true);
    }
  },
  INSTALL_TIMEOUT,
);

test(
  'it installs beside newer and older versions of its optional packages',
  async () => {
    const project = new Project({ config: false });
    onTestFinished(() => project.remove(), INSTALL_TIMEOUT);
    const dependencies = { takeback: sources.tarball, nodemailer: '11', 'better-sqlite3': '13', ai: '5' };
    project.write('package.json', JSON.stringify({ name: 'app', private: true, dependencies }));
    const flags = ['--dry-run', '--strict-peer-deps', '--prefer-offline', '--no-audit', '--no-fund'];
    const { stdout } = await exec('npm', ['install', ...flags], project.directory);
    for (const name of Object.keys(dependencies)) expect(stdout).toContain(`add ${name} `);
  },
  INSTALL_TIMEOUT,
);
