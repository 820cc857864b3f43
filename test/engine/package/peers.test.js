// Each optional package is checked when it is used. The copy of takeback here finds stand-ins before the real ones.
import { cpSync, mkdirSync, symlinkSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { Project } from '../../support/cli/project.js';

const inCheckout = (path) => fileURLToPath(new URL(`../../../${path}`, import.meta.url));

const SCRIPT = `
import { aiTools } from 'takeback/ai';
import { email } from 'takeback/email';
import { postgres, sqlite } from 'takeback/sql';
const call = { args: { table: 't', id: 'a' }, signal: new AbortController().signal, notAfter: new Date(Date.now() + 9000) };
for (const use of [
  () => aiTools(),
  () => email({ smtp: 'smtp://127.0.0.1', from: 'a@example.com', drafts: new Map() })[2].snapshot(call),
  () => postgres({ url: 'postgres://127.0.0.1/app', tables: ['t'] })[0].run(call),
  () => sqlite({ file: 'app.db', tables: ['t'] })[0].run(call),
]) await Promise.resolve().then(use).catch((error) => console.log(error.message));`;

test('a package that is too old, or needs a newer Node, is refused with what to install', async () => {
  const project = new Project({ config: false });
  onTestFinished(() => project.remove());
  symlinkSync(inCheckout('node_modules'), project.path('node_modules'), 'junction');
  for (const path of ['dist', 'package.json'])
    cpSync(inCheckout(path), project.path(`app/${path}`), { recursive: true });
  for (const [name, manifest] of Object.entries({
    ai: { version: '5.0.1' },
    nodemailer: { version: '6.9.0' },
    pg: { version: '7.18.2' },
    'better-sqlite3': { version: '13.0.0', engines: { node: '>=999' } },
  })) {
    mkdirSync(project.path(`app/node_modules/${name}`), { recursive: true });
    project.write(
      `app/node_modules/${name}/package.json`,
      JSON.stringify({ type: 'module', exports: './index.js', ...manifest }),
    );
    project.write(`app/node_modules/${name}/index.js`, 'export const jsonSchema = () => {};');
  }
  project.write('app/script.js', SCRIPT);
  const { stdout, stderr } = await project.spawn(process.execPath, ['app/script.js']).done;
  expect(stdout.trim().split('\n'), stderr).toEqual([
    'takeback needs ai 6.0.0 or later, and 5.0.1 is installed; run "npm install ai@6".',
    'takeback needs nodemailer 10.6.7 or later, and 6.9.0 is installed; run "npm install nodemailer@10.6.7"',
    'takeback needs pg 8.11.0 or later, and 7.18.2 is installed; run "npm install pg@8.11.0"',
    expect.stringMatching(/^better-sqlite3 13.0.0 needs Node >=999, .* "npm install better-sqlite3@12"$/),
  ]);
});
