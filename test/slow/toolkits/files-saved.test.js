// An undo of files loses nothing: it stores what it replaces, and a failed operation is not undone unasked.
import * as fs from 'node:fs';
import { join } from 'node:path';
import { files } from 'takeback/files';
import { workspace } from 'takeback/workspace';
import { describe, expect, inject, onTestFinished, test } from 'vitest';
import { Project } from '../../support/cli/project.js';
import { serve, unique, until } from '../../support/harness.js';
import { sagas, step, world } from '../../support/toolkits/files-world.js';

async function setUp(run = () => {}, options, alter = (tool) => tool, start) {
  const made = world();
  const { root, cacheDir } = made;
  const space = workspace({ root, cacheDir, ...options });
  const tools = [
    ...files({ root }),
    space.tool({ name: 'change', run: () => run(made) }),
    space.command({ allow: [process.execPath], reversibility: 'compensable' }),
  ].map(alter);
  return { ...made, ...(await sagas(made, tools, {}, start)) };
}

/** On the real server, where the CLI can read the saga. */
async function withCli(run, options, alter) {
  const made = await setUp(run, options, alter, serve);
  const project = new Project({ address: inject('temporal').address, config: false });
  onTestFinished(() => project.remove());
  project.write('takeback.config.mjs', `export default { tools: [], blobs: ${JSON.stringify(made.blobs)} };`);
  return { ...made, project };
}

/** The first undo does its work, and then its answer is lost. */
function losingAnswer(tool) {
  let lost = false;
  async function undo(context) {
    const answer = await tool.undo(context);
    if (lost) return answer;
    lost = true;
    throw new Error('the answer is lost');
  }
  return tool.undo ? { ...tool, undo } : tool;
}

describe('what an undo replaces', () => {
  test("comes back by the command that `show` prints, beside the file that is there: a person's edit", async () => {
    const { project, put, text, run, undo } = await withCli();
    const ledger = await run(step('files.write', { path: 'a.txt', content: 'agent' }));
    put('a.txt', 'an hour of work');
    expect((await undo(ledger)).stuck.cause).toBe('conflict');
    expect((await undo(ledger, { force: true })).steps[0].undo.saved).toEqual({ paths: ['a.txt'] });

    const { stdout } = await project.run(['show', ledger.id]);
    expect((await project.paste(stdout, /takeback restore/)).code).toBe(0);
    expect([text('a.txt'), text('a.txt.restored')]).toEqual(['one\ntwo\n', 'an hour of work']);
    expect((await project.json(['restore', ledger.id])).document.files).toMatchObject([{ outcome: 'already-there' }]);
    expect(await project.run(['restore', ledger.id, 'typo'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('no saved files of step "typo"'),
    });
  });

  test("comes back by a branch's id, which reaches no other branch", async () => {
    const { project, takeback, ops, put, text } = await withCli();
    const live = await takeback.open(unique('chat'));
    const [writer, idle] = [await live.child('writer'), await live.child('idle')];
    await writer.call('files.write', { path: 'a.txt', content: 'agent' });
    put('a.txt', 'an hour of work');
    await live.undo();
    await ops.undo(writer.id, { by: 'Ana', force: true });
    await until(async () => (await writer.ledger()).steps[0].state === 'undone');

    expect((await project.run(['restore', idle.id])).code).toBe(2);
    expect((await project.run(['restore', writer.id])).code).toBe(0);
    expect([text('a.txt'), text('a.txt.restored')]).toEqual(['one\ntwo\n', 'an hour of work']);
  });

  test('includes a file that was moved in from an ignored path, also when the answer of the undo is lost', async () => {
    const moveIn = ({ at }) => {
      fs.renameSync(at('drafts/only.md'), at('project/only.md'));
      fs.symlinkSync('only.md', at('project/latest'));
    };
    const { project, base, at, put, text, run, undo } = await withCli(moveIn, { ignore: ['drafts/'] }, losingAnswer);
    put('drafts/only.md', 'the only copy', 0o640);
    const ledger = await undo(await run(step('change')));
    expect(ledger).toMatchObject({ status: 'undone' });
    expect(ledger.steps[0].undo.saved).toEqual({ paths: ['project/latest', 'project/only.md'] });

    expect((await project.json(['restore', ledger.id, '--dry-run'])).document.files).toHaveLength(2);
    await project.run(['restore', ledger.id, '--to', join(base, 'elsewhere')]);
    expect([text('../elsewhere/project/latest'), fs.existsSync(at('project/only.md'))]).toEqual([
      'the only copy',
      false,
    ]);
    await project.run(['restore', ledger.id]);
    expect([text('project/latest'), fs.statSync(at('project/only.md')).mode & 0o777]).toEqual(['the only copy', 0o640]);
  });

  test('stays in place while it cannot be stored', async () => {
    const { blobs, text, ops, takeback, run, undo } = await setUp(undefined, {}, (tool) => ({
      ...tool,
      retry: { attempts: 1 },
    }));
    const ledger = await run(step('files.write', { path: 'a.txt', content: 'agent' }));
    fs.writeFileSync(join(blobs, 'saved'), 'in the way');
    expect([(await undo(ledger)).stuck.cause, text('a.txt')]).toEqual(['undo-failed', 'agent']);
    fs.rmSync(join(blobs, 'saved'));
    await ops.retry(ledger.id, { by: 'Ana' });
    expect([(await takeback.get(ledger.id).wait()).status, text('a.txt')]).toEqual(['undone', 'one\ntwo\n']);
  });
});

describe('an operation that fails in a live saga', () => {
  test('leaves what changed meanwhile, and an undo that is asked for names its copies', async () => {
    const { takeback, project, text } = await withCli(({ put }) => {
      put('a.txt', 'a person saved this');
      put('half.txt', 'half');
      throw new Error('2 tests failed');
    });
    const live = await takeback.open(unique('chat'));
    const reply = await live.call('change', {});
    expect(reply).toMatchObject({ state: 'confirmed', broken: true, stays: true });
    expect([text('a.txt'), (await live.undoable()).map(({ step }) => step)]).toEqual([
      'a person saved this',
      [reply.id],
    ]);
    expect(reply.message).toMatch(/failed: .*2 tests failed.*a\.txt, half\.txt/);
    expect((await live.call('files.read', { path: 'half.txt' })).result.content).toBe('half');

    const { message } = await live.undo();
    expect(text('a.txt')).toBe('one\ntwo\n');
    expect(message).toContain('a copy of a.txt, half.txt');
    await project.paste(message.split('`')[1], /takeback restore/);
    expect([text('a.txt.restored'), text('half.txt')]).toEqual(['a person saved this', 'half']);
  });

  test('leaves nothing to undo if it changed nothing', async () => {
    const { takeback } = await setUp();
    const live = await takeback.open(unique('chat'));
    const reply = await live.call('workspace.run', { argv: [process.execPath, '-e', 'process.exit(3)'] });
    expect([reply.state, reply.stays, await live.undoable()]).toEqual(['failed', undefined, []]);
  });
});

describe('what someone else has put back is not counted as undone:', () => {
  const writeTwo = ({ put }) => [put('one.txt', '1'), put('two.txt', '2')];

  test.each([
    ['one file of an operation', undefined],
    ['the same when the answer of the undo is lost', losingAnswer],
  ])('%s', async (_, alter) => {
    const { observe, text, at, run, undo } = await setUp(writeTwo, {}, alter);
    const start = observe();
    const a = await run(step('change'));
    const b = await run(step('files.delete', { path: 'one.txt' }));
    expect(await undo(a)).toMatchObject({
      status: 'partly-undone',
      steps: [{ state: 'kept', undo: { alreadyBack: ['one.txt'] } }],
      remaining: [{ certain: false }],
    });
    expect([(await undo(b)).status, text('one.txt'), fs.existsSync(at('two.txt'))]).toEqual(['undone', '1', false]);
    expect(await undo(a)).toMatchObject({ status: 'undone', remaining: [] });
    expect(observe()).toEqual(start);
  });

  test('a directory that was moved back, and has a new file since', async () => {
    const { put, at, run, undo } = await setUp();
    const a = await run(step('files.move', { from: 'project', to: 'moved' }));
    const b = await run(step('files.move', { from: 'moved', to: 'project' }));
    put('project/new.txt', 'theirs');
    expect(await undo(a)).toMatchObject({ status: 'partly-undone', steps: [{ undo: { alreadyBack: ['project'] } }] });
    fs.rmSync(at('project/new.txt'));
    expect([(await undo(b)).status, fs.existsSync(at('moved'))]).toEqual(['undone', true]);
    expect([(await undo(a)).status, fs.existsSync(at('moved'))]).toEqual(['undone', false]);
  });
});
