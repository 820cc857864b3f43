import * as fs from 'node:fs';
import { join } from 'node:path';
import { defineTool, Refused, z } from 'takeback';
import { files } from 'takeback/files';
import { chatTools } from 'takeback/openai';
import { workspace } from 'takeback/workspace';
import { describe, expect, test } from 'vitest';
import { blobsFor } from '../../../dist/platform/blobs/content.js';
import { FolderStore } from '../../../dist/platform/blobs/folder.js';
import { unique, until } from '../../support/harness.js';
import { toolkitContract } from '../../support/toolkits/contract.js';
import { blobFile, sagas, step, world } from '../../support/toolkits/files-world.js';
import { isAlive, lingering, node } from '../../support/toolkits/workspace-commands.js';

/** Makes every kind of change. */
function upheaval({ root }) {
  const at = (path) => join(root, path);
  fs.appendFileSync(at('a.txt'), 'three\n');
  fs.chmodSync(at('run.sh'), 0o600);
  fs.utimesSync(at('mixed.txt'), 1, 1);
  fs.rmSync(at('logo.png'));
  fs.mkdirSync(at('logo.png/in'), { recursive: true });
  fs.writeFileSync(at('logo.png/in/x'), 'x');
  fs.rmSync(at('project/src'), { recursive: true });
  fs.symlinkSync('../..', at('project/src'));
  fs.chmodSync(at('project/empty'), 0o500);
  fs.renameSync(at('secret.env'), at('link'));
}

const toolsOf = (space, run = upheaval) => [
  space.tool({ name: 'change', run, describe: () => 'Change the files' }),
  space.deleteTree(),
  space.command({ allow: [process.execPath, 'no-such-program'], reversibility: 'compensable' }),
];

async function setUp(run, options) {
  const made = world();
  const space = workspace({ root: made.root, cacheDir: made.cacheDir, ...options });
  return { ...made, ...(await sagas(made, toolsOf(space, run))) };
}

toolkitContract('workspace', () => {
  const { root, blobs, cacheDir, observe } = world();
  const space = workspace({ root, cacheDir });
  const tools = [...toolsOf(space), space.command({ name: 'workspace.publish', allow: [['npm', 'publish']] })];
  const steps = [
    step('change'),
    step('workspace.delete_tree', { path: 'project' }),
    node(`fs.writeFileSync('built', '')`),
  ];
  return { config: { tools, blobs }, plan: { steps }, observe };
});

describe('an undo', () => {
  const editA = ({ root }) => fs.writeFileSync(join(root, 'a.txt'), 'agent');

  test('keeps the file that a person created, and stops at the one that they edited', async () => {
    const { put, observe, run, undo } = await setUp(upheaval);
    const ledger = await run(step('change'));
    put('a.txt', 'theirs');
    put('b.txt', 'theirs too');
    const left = observe();
    const { stuck } = await undo(ledger);
    expect(stuck).toMatchObject({ cause: 'conflict', discrepancy: expect.stringContaining('has changed a.txt.') });
    expect(observe()).toEqual(left);
  });

  test("whose answer is lost still reports the directory that a person's file keeps in place", async () => {
    const made = world();
    const { root, cacheDir, at, put } = made;
    const tool = workspace({ root, cacheDir }).tool({ name: 'change', run: () => put('new/agent.txt', 'agent') });
    const unanswered = (context) => tool.undo(context).then(() => Promise.reject(new Error('the answer is lost')));
    const { run, undo } = await sagas(made, [{ ...tool, undo: unanswered }]);
    const ledger = await run(step('change'));
    put('new/theirs.txt', 'theirs');
    expect(await undo(ledger)).toMatchObject({
      status: 'partly-undone',
      remaining: [{ reason: expect.stringMatching(/^left in place.*: new$/) }],
    });
    expect(fs.readdirSync(at('new'))).toEqual(['theirs.txt']);
  });

  test('is verified when a person changed only other files', async () => {
    const { put, observe, run, undo } = await setUp(editA);
    const start = observe();
    const ledger = await run(step('change'));
    put('b.txt', 'theirs');
    put('run.sh', 'theirs');
    const left = observe();
    expect(await undo(ledger)).toMatchObject({ status: 'undone', steps: [{ undo: { verified: true } }] });
    expect(observe()).toEqual({ ...left, 'a.txt': start['a.txt'] });
  });

  test('brings a deleted project back whole, ignored files and directory times too', async () => {
    const { at, put, observe, run, undo } = await setUp(editA, { ignore: ['node_modules/'] });
    for (let index = 0; index < 30; index++) put(`project/node_modules/${index}.js`, `${index}`);
    fs.utimesSync(at('project/src'), 1000, 1000);
    const start = observe();
    const ledger = await run(step('workspace.delete_tree', { path: 'project' }));
    expect(Object.keys(observe())).toEqual(Object.keys(start).filter((path) => !path.startsWith('project')));
    expect((await undo(ledger)).status).toBe('undone');
    expect(observe()).toEqual(start);
    expect(Math.round(fs.statSync(at('project/src')).mtimeMs)).toBe(1_000_000);
  });

  test('in a live saga takes back the deletion of a project, and keeps the write before it', async () => {
    const made = world();
    const { root, cacheDir, observe } = made;
    const { takeback } = await sagas(made, [...files({ root }), workspace({ root, cacheDir }).deleteTree()]);
    const live = await takeback.open(unique('chat'));
    await live.call('files.write', { path: 'project/large.txt', content: 'x'.repeat(1_000_000) });
    const written = observe();
    await live.call('workspace.delete_tree', { path: 'project' });
    expect(observe()).not.toHaveProperty('project');
    expect((await live.undo()).message).toContain('project and its 3 files');
    expect(observe()).toEqual(written);
  });

  test('brings back a root that the operation removed', async () => {
    const { observe, run, undo } = await setUp(({ root }) => fs.rmSync(root, { recursive: true }));
    const start = observe();
    expect((await undo(await run(step('change')))).status).toBe('undone');
    expect(observe()).toEqual(start);
  });

  test('touches nothing if any content is missing from the checkpoint', async () => {
    const { blobs, observe, run, undo } = await setUp(upheaval);
    const ledger = await run(step('change'));
    fs.rmSync(blobFile(blobs, 'main();\n'));
    const left = observe();
    expect((await undo(ledger)).stuck.cause).toBe('undo-failed');
    expect(observe()).toEqual(left);
  });

  test('sees an edit that keeps the size and the time of a file whose hash is cached', async () => {
    const { at, text, run, undo } = await setUp(({ root }) => {
      fs.writeFileSync(join(root, 'a.txt'), 'ONE\nTWO\n');
      fs.utimesSync(join(root, 'a.txt'), 5, 5);
    });
    fs.utimesSync(at('a.txt'), 5, 5);
    await until(() => Date.now() - fs.statSync(at('a.txt')).ctimeMs > 200);
    await undo(await run(step('change')));
    expect(text('a.txt')).toBe('one\ntwo\n');
  });
});

test('a checkpoint stores no unchanged file again, and nothing that is ignored', async () => {
  const append = ({ root }) => ['a.txt', 'out.log'].forEach((name) => fs.appendFileSync(join(root, name), '!'));
  const { blobs, put, text, run, undo } = await setUp(append, { ignore: ['*.log'] });
  put('out.log', 'log');
  put('.takeback/lease.json', 'lease');
  await run(step('change'));
  const { ino } = fs.statSync(blobFile(blobs, 'main();\n'));
  expect((await undo(await run(step('change')))).status).toBe('undone');
  expect(fs.statSync(blobFile(blobs, 'main();\n')).ino).toBe(ino);
  expect(['log', 'lease'].filter((content) => fs.existsSync(blobFile(blobs, content)))).toEqual([]);
  expect(text('out.log')).toBe('log!!');
});

test('an operation that throws is undone if it changed files, and has failed only if it changed none', async () => {
  let change = upheaval;
  const { observe, run } = await setUp((context) => {
    change(context);
    throw new Refused('out of paper');
  });
  const start = observe();
  const halfDone = await run(step('change'));
  expect(halfDone).toMatchObject({ status: 'undone', steps: [{ state: 'undone', undo: { verified: true } }] });
  expect(halfDone.reason).toContain('out of paper (files changed while it ran)');
  expect(observe()).toEqual(start);
  change = () => {};
  expect((await run(step('change'))).steps).toMatchObject([{ state: 'failed' }]);
});

test('the checkpoint hooks make a contract for a tool of your own, on the paths that it names', async () => {
  const made = world();
  const { checkpoints } = workspace({ root: made.root, cacheDir: made.cacheDir });
  const { same, undo: undoIt, verifyUndo } = checkpoints;
  const tool = defineTool({
    ...{ name: 'own', input: z.object({ path: z.string() }), reversibility: 'compensable' },
    snapshot: (context) => checkpoints.snapshot(context, [context.args.path]),
    async run(context) {
      made.put(context.args.path, 'agent');
      made.put('b.txt', 'someone else, meanwhile');
      context.wrote(await checkpoints.after(context));
    },
    ...{ same, undo: undoIt, verifyUndo },
  });
  const { run, undo } = await sagas(made, [tool]);
  const start = made.observe();
  expect((await undo(await run(step('own', { path: 'new/a.txt' })))).status).toBe('undone');
  expect(made.observe()).toEqual({ ...start, 'b.txt': expect.any(String) });
});

test('a restore that stops before any one of its changes can be run again', async () => {
  const { root, cacheDir, blobs: folder, observe } = world();
  const { snapshot, after, undo } = workspace({ root, cacheDir }).checkpoints;
  const blobs = blobsFor(new FolderStore(folder), { namespaceId: 'test', saga: 'test' });
  const sealed = join(root, 'sealed');
  fs.mkdirSync(sealed, 0o555);
  const start = observe();
  const before = await snapshot({ blobs });
  const outcomes = [];
  while (outcomes.at(-1) !== 'finished') {
    upheaval({ root });
    fs.chmodSync(sealed, 0o755);
    fs.writeFileSync(join(sealed, 'x'), 'x');
    fs.chmodSync(sealed, 0o555);
    const signal = new AbortController().signal;
    const context = { blobs, before, after: await after({ blobs, before }), signal, forwardKey: 'key' };
    let allowed = outcomes.length;
    const notAfter = { getTime: () => (allowed-- > 0 ? Infinity : 0) };
    outcomes.push(
      await undo({ ...context, notAfter }).then(
        () => 'finished',
        ({ name }) => name,
      ),
    );
    await undo({ ...context, notAfter: new Date(8e15) });
    expect(observe()).toEqual(start);
  }
  // Only the attempt that changed nothing says so.
  expect(outcomes.join()).toMatch(/^Unavailable(,Error){10,},finished$/);
});

/** What the engine gives to a hook. */
function contextFor(folder, args) {
  const blobs = blobsFor(new FolderStore(folder), { namespaceId: 'test', saga: 'test' });
  return { args, blobs, key: 'key', signal: new AbortController().signal, notAfter: new Date(8e15), wrote() {} };
}

test('a directory is not deleted if a file is saved in it after it was listed', async () => {
  const { root, cacheDir, blobs, put, observe } = world();
  const tool = workspace({ root, cacheDir }).deleteTree();
  const [start, context] = [observe(), contextFor(blobs, { path: 'project' })];
  // The clock is the last thing that is read before the rename.
  const notAfter = { getTime: () => (put('project/src/late.js', 'theirs'), Infinity) };
  const call = tool.run({ ...context, before: await tool.snapshot(context), notAfter });
  await expect(call).rejects.toMatchObject({ name: 'Unavailable' });
  expect(observe()).toEqual({ ...start, 'project/src/late.js': expect.any(String) });
});

test("an operation's result is found again, and is not written to the cache", async () => {
  const { root, cacheDir, blobs } = world();
  const tool = workspace({ root, cacheDir }).tool({ name: 'mint', run: () => ({ token: 'hunter2' }) });
  const context = contextFor(blobs, {});
  const before = await tool.snapshot(context);
  await tool.run({ ...context, before });
  expect((await tool.lookup({ ...context, before })).result).toEqual({ token: 'hunter2' });
  const [receipt] = fs.readdirSync(join(cacheDir, 'receipts'));
  expect(fs.readFileSync(join(cacheDir, 'receipts', receipt), 'utf8')).not.toContain('hunter2');
});

test('delete_tree takes a path as it was typed, and refuses one that is nearly right', async () => {
  const { run, at } = await setUp();
  const remove = async (path) => (await run(step('workspace.delete_tree', { path }))).steps[0];
  expect((await remove('Project')).reason).toContain('did you mean "project"?');
  expect((await remove('"project\\src"')).result).toMatchObject({ path: 'project/src', files: 1 });
  expect([fs.existsSync(at('project/src')), fs.existsSync(at('project/readme.md'))]).toEqual([false, true]);
});

describe('a command', () => {
  test("gets its arguments as they are, and none of the worker's own variables", async () => {
    const { run } = await setUp();
    const { args } = node(`console.log(process.argv[1], process.env.VITEST)`);
    const { steps } = await run(step('workspace.run', { argv: [...args.argv, '$HOME; *'] }));
    expect(process.env.VITEST).toBeDefined();
    expect(steps[0].result).toEqual({ exitCode: 0, stdout: '$HOME; * undefined\n', stderr: '' });
  });

  test('that is not allowed, or not there, fails', async () => {
    const { run } = await setUp();
    const reasonFor = async (...argv) => (await run(step('workspace.run', { argv }))).steps[0].reason;
    expect(await reasonFor('true')).toContain('true is not allowed');
    expect(await reasonFor('no-such-program')).toContain('could not be started (ENOENT)');
  });

  test('whose time runs out before it starts is not reported as run', async () => {
    const { root, cacheDir, observe } = world();
    const start = observe();
    const tool = workspace({ root, cacheDir }).command({ allow: [process.execPath] });
    const args = { ...node(`fs.rmSync('a.txt')`).args, cwd: '.' };
    const late = tool.run({ args, signal: new AbortController().signal, notAfter: new Date() });
    await expect(late).rejects.toMatchObject({ name: 'Unavailable' });
    expect(observe()).toEqual(start);
  });

  test('that exits with an error is undone', async () => {
    const { observe, run } = await setUp();
    const start = observe();
    const ledger = await run(node(`fs.rmSync('a.txt'); console.error('no good'); process.exit(3)`));
    expect(ledger).toMatchObject({ status: 'undone', reason: expect.stringContaining('exited with code 3: no good') });
    expect(observe()).toEqual(start);
  });

  test('that cannot be undone and fails gives the model its output', async () => {
    const made = world();
    const tools = [workspace({ root: made.root, cacheDir: made.cacheDir }).command({ allow: [process.execPath] })];
    const { takeback, ops } = await sagas(made, tools);
    const live = await takeback.open(unique('chat'));
    const { dispatch } = chatTools(live, { tools });
    const model = async (name, args) =>
      JSON.parse((await dispatch({ id: unique('call'), function: { name, arguments: JSON.stringify(args) } })).content);
    const { action } = await model('workspace_run', node(`console.log('x'.repeat(5000)); process.exit(3)`).args);
    await ops.approve(live.id, { gate: (await takeback.get(live.id).ledger()).gates[0].code, by: 'Ana' });
    await expect
      .poll(() => model('action_status', { id: action }), { timeout: 30_000 })
      .toMatchObject({ status: 'needs-attention', result: { exitCode: 3, stdout: `${'x'.repeat(5000)}\n` } });
  });

  test('that runs out of time is killed with its children, and undone', async () => {
    const { at, observe, run } = await setUp(undefined, { timeout: '4s' });
    const start = observe();
    expect(await run(lingering('../pid'))).toMatchObject({ status: 'undone', steps: [{ state: 'undone' }] });
    expect(isAlive(Number(fs.readFileSync(at('../pid'))))).toBe(false);
    expect(observe()).toEqual(start);
  });
});
