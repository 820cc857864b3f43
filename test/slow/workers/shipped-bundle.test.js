import { execFile } from 'node:child_process';
import { appendFileSync, cpSync, existsSync, readdirSync, readFileSync, realpathSync, symlinkSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';

const run = promisify(execFile);
let copy;

/** Loads both bundles, or one, in the copy of the package, with a cache of its own. */
async function load(kinds, check) {
  const source = `
    import { workflowBundle } from './dist/workers/bundle.js';
    for (const encrypted of ${JSON.stringify(kinds)})
      console.log((await workflowBundle({ trace() {}, debug() {} }, encrypted)).includes('${check}'));`;
  const env = { ...process.env, TAKEBACK_CACHE_DIR: join(copy, 'cache') };
  return (await run(process.execPath, ['--input-type=module', '-e', source], { cwd: copy, env })).stdout;
}

beforeAll(async () => {
  await run(process.execPath, ['scripts/build-workflows.mjs']);
  copy = await mkdtemp(join(tmpdir(), 'takeback-shipped-'));
  for (const name of ['dist', 'package.json']) cpSync(name, join(copy, name), { recursive: true });
  symlinkSync(realpathSync('node_modules'), join(copy, 'node_modules'));
}, 120_000);
afterAll(() => rm(copy, { recursive: true, force: true }));

test('a bundle in the package has a map, but no source text and no path of the machine that built it', () => {
  const bundles = readdirSync(join(copy, 'dist/bundles')).filter((name) => name.endsWith('.js'));
  expect(bundles).toHaveLength(2);
  for (const name of bundles) {
    const [code, encoded] = readFileSync(join(copy, 'dist/bundles', name), 'utf8').split(/base64,(?=[\w+/=]+\s*$)/);
    const { sources, sourcesContent } = JSON.parse(Buffer.from(encoded, 'base64'));
    expect(sources).toContain('./dist/workflows/index.js');
    expect(sourcesContent).toBeUndefined();
    for (const path of [process.cwd(), realpathSync('node_modules')])
      expect(`${code}${sources}`.includes(`${path}/`)).toBe(false);
  }
  expect(readFileSync(join(copy, 'dist/bundles/LICENSES.txt'), 'utf8')).toContain('@temporalio/workflow');
});

test('an installed package builds no bundle, until its workflow code changes', async () => {
  expect(await load([false, true], 'takebackCompare')).toBe('true\ntrue\n');
  expect(existsSync(join(copy, 'cache'))).toBe(false);

  appendFileSync(join(copy, 'dist/workflows/index.js'), '\nexport function addedLater() {}\n');
  expect(await load([false], 'addedLater')).toBe('true\n');
}, 120_000);
