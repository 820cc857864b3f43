// A root that holds the project itself: its config, what that imports, a credential and the blob store.
import * as fs from 'node:fs';
import { files } from 'takeback/files';
import { loadConfig } from 'takeback/worker';
import { workspace } from 'takeback/workspace';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Project } from '../../support/cli/project.js';
import { commandOf, start, toolsOf } from '../../support/mcp/contracts-servers.js';
import { unique } from '../../support/harness.js';
import { blobFile, sagas, step, world } from '../../support/toolkits/files-world.js';

const RULES = `export const gates = { deletes: 'files.delete' };`;
const SECRETS = ['takeback.config.mjs', 'policy/rules.mjs', 'keys/ana.json', 'keys/temporal.pem'];

async function project() {
  const made = world();
  const { at, put } = made;
  put('takeback.config.mjs', `import { gates } from './policy/rules.mjs';\nexport default { tools: [], gates };`);
  put('policy/rules.mjs', RULES);
  put('policy/notes.md', 'notes');
  put('keys/temporal.pem', 'a private key');
  fs.symlinkSync('policy', at('alias'));
  vi.stubEnv('BILLING_KEY_FILE', at('keys/temporal.pem'));
  onTestFinished(() => vi.unstubAllEnvs());
  const cli = new Project({ config: false });
  onTestFinished(() => cli.remove());
  expect((await cli.run(['approver', 'Ana', '--out', at('keys/ana.json')])).code).toBe(0);
  await loadConfig(at('takeback.config.mjs'));
  const withoutStore = () => Object.entries(made.observe()).filter(([path]) => !path.startsWith('store'));
  return { ...made, blobs: at('store'), observe: () => Object.fromEntries(withoutStore()) };
}

async function expectReserved(run, calls) {
  const ledgers = await Promise.all(calls.map((call) => run(call)));
  expect(ledgers.map(({ steps: [{ args, state, reason }] }) => [args, state, reason])).toEqual(
    calls.map(({ args }) => [args, 'failed', expect.stringContaining('reserved for takeback')]),
  );
}

test('`files` and `delete_tree` neither read nor change them, and work on the files beside them', async () => {
  const made = await project();
  const { root, cacheDir, observe, text } = made;
  const { run } = await sagas(made, [...files({ root }), workspace({ root, cacheDir }).deleteTree()]);
  const before = observe();
  const write = (path) => step('files.write', { path, content: 'agent' });
  await expectReserved(run, [
    ...SECRETS.flatMap((path) => [write(path), step('files.read', { path })]),
    ...['alias/rules.mjs', 'takeback.config.ts', 'project/takeback.config.js', 'store/pins/x'].map(write),
    step('files.move', { from: 'policy', to: 'old' }),
    step('files.move', { from: 'a.txt', to: 'takeback.config.js' }),
    ...['policy', 'keys', 'store'].map((path) => step('workspace.delete_tree', { path })),
  ]);
  expect(observe()).toEqual(before);

  const { status, steps } = await run(write('policy/notes.md'), step('files.list', { recursive: true }));
  expect([status, text('policy/notes.md')]).toEqual(['completed', 'agent']);
  expect(steps[1].result.entries.map(({ path }) => path).join()).not.toMatch(/config|rules|store|\.pem/);
});

test('an operation that changes the config has it put back, and no checkpoint copies a credential', async () => {
  const made = await project();
  const { root, cacheDir, blobs, at, put, text } = made;
  const space = workspace({ root, cacheDir });
  function format() {
    put('policy/rules.mjs', 'export const gates = {};');
    put('takeback.config.ts', 'export default { tools: [] };');
    fs.rmSync(at('keys/ana.json'));
    put('a.txt', 'formatted');
  }
  const cat = space.command({ allow: ['cat'], reversibility: 'compensable' });
  const { takeback, run } = await sagas(made, [space.tool({ name: 'format', run: format }), cat]);
  const [before, credential] = [made.observe(), text('keys/ana.json')];
  await expectReserved(
    run,
    SECRETS.map((path) => step('workspace.run', { argv: ['cat', path] })),
  );

  const live = await takeback.open(unique('chat'));
  const reply = await live.call('format', {});
  expect(reply).toMatchObject({ broken: true, reason: expect.stringContaining('so it was put back') });
  expect(made.observe()).toEqual({ ...before, 'a.txt': expect.any(String) });
  expect((await live.undo()).undone).toHaveLength(1);
  expect(made.observe()).toEqual(before);
  expect([credential, 'a private key'].filter((content) => fs.existsSync(blobFile(blobs, content)))).toEqual([]);
});

test('so is the script that makes the toolkit, and what it imports, with no config file', () => {
  const [write] = files({ root: new URL('../..', import.meta.url), only: ['write'] });
  const locate = (path) => () => write.resources({ args: { path } });
  for (const path of ['engine/toolkits/files-reserved.test.js', 'support/harness.js'])
    expect(locate(path)).toThrow('reserved for takeback');
  expect(locate('engine/toolkits/new.js')()).toHaveLength(1);
});

test('the filesystem server is kept from them too', async () => {
  const made = await project();
  const { run } = await sagas(made, await toolsOf(await start(commandOf('filesystem', made.root), made.base)));
  const before = made.observe();
  await expectReserved(run, [
    ...SECRETS.flatMap((path) => [step('write_file', { path, content: 'agent' }), step('read_text_file', { path })]),
    step('read_multiple_files', { paths: ['a.txt', 'alias/rules.mjs'] }),
    step('move_file', { source: 'policy', destination: 'old' }),
    step('create_directory', { path: 'store/more' }),
  ]);
  expect(made.observe()).toEqual(before);
});
