import * as fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { toolkitContract } from '../../support/toolkits/contract.js';
import { blobFile, observe, sagas, step, world } from '../../support/toolkits/files-world.js';
import { commandOf, start, through, toolsOf, writesOf } from '../../support/mcp/contracts-servers.js';

const write = (path, content = 'new') => step('write_file', { path, content });
const edit = (path, oldText, newText, more) => step('edit_file', { path, edits: [{ oldText, newText }], ...more });
const move = (source, destination) => step('move_file', { source, destination });

/** The server allows the root, by way of a link, and a second directory that is also its home. */
async function served() {
  const made = world();
  const [alias, home] = [join(made.base, 'alias'), join(made.base, 'home')];
  fs.symlinkSync('root', alias);
  fs.mkdirSync(home);
  const upstream = await start(commandOf('filesystem', alias, home), made.base, { HOME: home });
  const everything = () => Object.entries(observe(made.base)).filter(([path]) => !path.startsWith('blobs'));
  return { ...made, home, upstream, observe: () => Object.fromEntries(everything()) };
}

async function setUp(answer) {
  const made = await served();
  const tools = await toolsOf(answer ? through(made.upstream, (...given) => answer(made, ...given)) : made.upstream);
  return { ...made, ...(await sagas(made, tools)) };
}

toolkitContract('the filesystem server', async () => {
  const { upstream, blobs, observe } = await served();
  const steps = [
    edit('a.txt', 'one', 'never', { dryRun: true }),
    step('create_directory', { path: 'new/deep' }),
    write('new/deep/b.txt'),
    edit('mixed.txt', '  two  ', '```$&'),
    write('logo.png'),
    move('project', '~/moved'),
  ];
  return { config: { tools: await writesOf(upstream), blobs }, plan: { steps }, observe };
});

test('a path means the file that it means to the server, and that file is restored', async () => {
  const { upstream, put, at, text, home, observe, run, undo } = await setUp();
  put('cafe\u0301/menu.txt', 'old');
  const start = observe();
  const paths = ['link', 'caf\u00e9/menu.txt', 'caf\u00e9/new.txt', '~/b.txt', '../home/c.txt', at('secret.env')];
  const ledger = await run(...paths.map((path) => write(path, path)), move('link', 'b.txt'), move('b.txt', 'a.txt'));
  expect(ledger.status).toBe('completed');
  for (const path of paths)
    expect((await upstream.call('read_text_file', { path })).structuredContent).toEqual({ content: path });
  expect([text('a.txt'), fs.readdirSync(home)]).toEqual(['link', ['b.txt', 'c.txt']]);

  const undone = await undo(ledger);
  expect(undone).toMatchObject({ status: 'undone', steps: ledger.steps.map(() => ({ undo: { verified: true } })) });
  expect(observe()).toEqual(start);
});

test('a call that leaves the allowed directories, or that the server rejects, fails and changes nothing', async () => {
  const { root, blobs, observe, run } = await setUp();
  const start = observe();
  for (const [call, reason] of [
    [write('../outside.txt'), 'outside the allowed directories'],
    [write('way-out'), 'leads outside the allowed directories'],
    [move('a.txt', `${root}-2`), 'outside the allowed directories'],
  ])
    expect(JSON.stringify(await run(call))).toContain(reason);
  expect(fs.existsSync(join(blobs, 'content'))).toBe(false);

  for (const [call, reason] of [
    [write('missing/b.txt'), 'ENOENT'],
    [edit('a.txt', 'three', 'four'), 'Could not find exact match'],
    [move('a.txt', 'logo.png'), 'exists already'],
  ]) {
    const { steps } = await run(call);
    expect([steps[0].state, JSON.stringify(steps)]).toEqual(['failed', expect.stringContaining(reason)]);
  }
  expect(observe()).toEqual(start);
});

test("a person's edit is a conflict, even one made before the server's answer arrives", async () => {
  const { put, text, run, undo } = await setUp(async ({ put }, name, _args, send) => {
    const answer = await send();
    if (name === 'write_file') put('a.txt', 'theirs');
    return answer;
  });
  const ledgers = [await run(write('a.txt')), await run(move('project', 'moved'))];
  put('moved/readme.md', 'theirs');
  for (const ledger of ledgers) expect((await undo(ledger)).stuck.cause).toBe('conflict');
  expect([text('a.txt'), text('moved/readme.md')]).toEqual(['theirs', 'theirs']);
});

test("a forced undo stores the person's edit, and a file that they put back is not counted as undone", async () => {
  const { blobs, put, text, run, undo } = await setUp();
  const [edited, reverted] = [await run(write('a.txt')), await run(write('run.sh'))];
  put('a.txt', 'theirs');
  put('run.sh', '#!/bin/sh\n');
  await undo(edited);
  expect((await undo(edited, { force: true })).steps[0].undo.saved).toEqual({ paths: ['a.txt'] });
  expect([text('a.txt'), fs.readFileSync(blobFile(blobs, 'theirs'), 'utf8')]).toEqual(['one\ntwo\n', 'theirs']);
  expect(await undo(reverted)).toMatchObject({ status: 'partly-undone', remaining: [{ certain: false }] });
});

test('an error that comes after the write is not taken for a refusal', async () => {
  const { observe, run, undo } = await setUp(async (_world, name, _args, send) => {
    const answer = await send();
    return name === 'write_file' ? { isError: true, content: [{ type: 'text', text: 'EIO' }] } : answer;
  });
  const start = observe();
  const ledger = await run(write('a.txt'));
  expect(ledger.steps[0].state).toBe('confirmed');
  expect((await undo(ledger)).status).toBe('undone');
  expect(observe()).toEqual(start);
});

test('a write is irreversible if it is new, takes a new argument, or lands on another disk', async () => {
  const { upstream } = await served();
  const irreversible = async (server) =>
    (await toolsOf(server)).filter(({ reversibility }) => reversibility === 'irreversible').map(({ name }) => name);
  expect(await irreversible(upstream)).toEqual([]);

  const later = structuredClone([...upstream.tools, { name: 'delete_file', inputSchema: { type: 'object' } }]);
  later.find(({ name }) => name === 'write_file').inputSchema.properties.append = { type: 'boolean' };
  expect(await irreversible({ ...upstream, tools: later })).toEqual(['write_file', 'delete_file']);

  const elsewhere = through(upstream, async (_name, _args, send) => {
    const [{ text }] = (await send()).content;
    return { content: [{ type: 'text', text: text.replace(/^created: .*/m, `created: ${new Date(1e12)}`) }] };
  });
  expect(await irreversible(elsewhere)).toEqual(['write_file', 'edit_file', 'create_directory', 'move_file']);
});

test('a write asks the server for its directories once to prepare, and once under the lock', async () => {
  const asked = [];
  const { run, text } = await setUp(({ upstream }, name, args) => (asked.push(name), upstream.call(name, args)));
  asked.length = 0;
  expect((await run(write('a.txt'))).status).toBe('completed');
  expect(text('a.txt')).toBe('new');
  expect(asked).toEqual(['list_allowed_directories', 'list_allowed_directories', 'write_file']);
});
