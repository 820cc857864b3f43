// @cyanheads/git-mcp-server on real repositories. The only remote is a bare repository in a temporary folder.
import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { blobFile, observe as filesIn, sagas, step, world } from '../../support/toolkits/files-world.js';
import { proxied, scriptOf, withoutTimes } from '../../support/mcp/contracts-host.js';
import { start, through, toolsOf } from '../../support/mcp/contracts-servers.js';

const COMMAND = [process.execPath, scriptOf('@cyanheads/git-mcp-server/dist/index.js')];
const ENV = {
  ...{ GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1', GIT_EDITOR: 'true', GIT_SIGN_COMMITS: 'false' },
  ...{ GIT_AUTHOR_NAME: 'Test', GIT_AUTHOR_EMAIL: 'test@example.com', MCP_LOG_LEVEL: 'silent' },
  ...{ GIT_COMMITTER_NAME: 'Test', GIT_COMMITTER_EMAIL: 'test@example.com' },
};
const SLOW = { timeout: 300_000 };

/** `main` is checked out and pushed. `clash` conflicts with it, and `pages` holds a file that `main` ignores. */
function repository() {
  const made = world();
  const { root, put, base } = made;
  const options = { cwd: root, env: { ...process.env, ...ENV }, encoding: 'utf8', stdio: 'pipe' };
  const git = (...args) => execFileSync('git', args, options);
  function commit(path, text) {
    put(path, text);
    git('add', '--force', path);
    git('commit', '-m', `Write ${path}`);
  }
  put('.gitignore', 'node_modules/\ndist/\n*.env\n');
  git('init', '-b', 'main');
  git('add', '.');
  git('commit', '-m', 'Start');
  for (const [branch, path] of Object.entries({ feature: 'new.txt', clash: 'a.txt', pages: 'dist/index.html' })) {
    git('checkout', '-b', branch);
    commit(path, `${branch}\n`);
    git('checkout', 'main');
  }
  commit('a.txt', 'main\n');
  const remote = join(base, 'remote.git');
  git('init', '--bare', remote);
  git('remote', 'add', 'origin', remote);
  git('push', '-u', 'origin', 'main');
  put('node_modules/left-pad/index.js', 'a dependency\n');
  put('dist/index.html', 'built here\n');

  const observe = () => ({
    files: withoutTimes(filesIn(root)).filter(([path]) => !/^\.git(\/|$)/.test(path)),
    head: readFileSync(join(root, '.git/HEAD'), 'utf8'),
    refs: git('for-each-ref', 'refs/heads', 'refs/tags'),
    index: git('ls-files', '--stage'),
    stashes: git('stash', 'list', '--format=%H %gs'),
    config: git('config', '--local', '--list'),
    underWay: readdirSync(join(root, '.git')).filter((name) => /^(MERGE_HEAD|CHERRY_PICK_HEAD|rebase-)/.test(name)),
  });
  const pushed = () => git('-C', remote, 'for-each-ref');
  const calls = (...list) => list.map(([tool, args]) => [`git_${tool}`, { path: root, ...args }]);
  return { ...made, git, commit, remote, observe, pushed, calls };
}

describe('through takeback mcp', SLOW, () => {
  let host;
  beforeAll(async () => void (host = await proxied(COMMAND, ENV)), SLOW.timeout);
  afterAll(() => host?.close());

  test('staging, commits, branches, tags and remotes are undone', async () => {
    const { put, observe, calls, remote } = repository();
    put('a.txt', 'edited\n');
    await host.undoes(
      observe,
      ...calls(
        ['add', { paths: ['a.txt'] }],
        ['commit', { message: 'Edit' }],
        ['commit', { message: 'Edit a.txt', amend: true }],
        ['tag', { mode: 'create', tagName: 'v1', message: 'First' }],
        ['tag', { mode: 'delete', tagName: 'v1' }],
        ['branch', { mode: 'create', branchName: 'topic' }],
        ['branch', { mode: 'rename', branchName: 'main', newBranchName: 'trunk' }],
        ['branch', { mode: 'delete', branchName: 'feature', force: true }],
        ['remote', { mode: 'add', name: 'backup', url: remote }],
        ['remote', { mode: 'set-url', name: 'backup', url: `${remote}/` }],
        ['remote', { mode: 'rename', name: 'backup', newName: 'spare' }],
        ['remote', { mode: 'remove', name: 'origin' }],
      ),
    );
  });

  test('work that git would lose comes back, ignored files included', async () => {
    const { put, observe, calls } = repository();
    put('a.txt', 'not committed\n');
    put('notes/draft.txt', 'not tracked\n');
    await host.undoes(
      observe,
      ...calls(
        ['stash', { includeUntracked: true }],
        ['stash', { mode: 'pop' }],
        ['stash', {}],
        ['stash', { mode: 'apply' }],
        ['stash', { mode: 'drop', stashRef: 'stash@{0}' }],
        ['reset', { mode: 'hard', target: 'HEAD~1', confirmed: true }],
        ['checkout', { target: 'pages' }],
        ['clean', { force: true, directories: true }],
        ['clean', { force: true, directories: true, ignored: true }],
      ),
    );
  });

  test('an ignored folder comes back after a checkout has put a file in its place', async () => {
    const { git, commit, put, observe, calls } = repository();
    git('checkout', '-b', 'flat');
    commit('out.env', 'a file\n');
    git('checkout', 'main');
    put('out.env/kept.txt', 'in no commit\n');
    await host.undoes(observe, ...calls(['checkout', { target: 'flat' }]));
  });

  test('an ignored file comes back after a checkout has put a file in the place of its parent', async () => {
    const { git, commit, put, observe, calls } = repository();
    git('checkout', '-b', 'flat');
    commit('conf', 'a file\n');
    git('checkout', 'main');
    commit('conf/local/tracked.txt', 'tracked\n');
    put('conf/local/keys.env', 'in no commit\n');
    await host.undoes(observe, ...calls(['checkout', { target: 'flat' }]));
  });

  test("cleaning ignored files asks if takeback's own data is among them", async () => {
    const { put, observe, calls } = repository();
    put('.takeback/.gitignore', '*\n');
    const before = observe();
    const [clean] = calls(['clean', { force: true, directories: true, ignored: true }]);
    await host.asks(...clean);
    expect(observe()).toEqual(before);
  });

  test('merges, rebases and cherry-picks are undone, also when they stop at a conflict', async () => {
    const { observe, calls } = repository();
    await host.undoes(
      observe,
      ...calls(
        ['cherry_pick', { commits: ['feature'] }],
        ['rebase', { upstream: 'feature' }],
        ['merge', { branch: 'pages' }],
        ['merge', { branch: 'clash' }],
        ['merge', { branch: 'clash', abort: true }],
        ['rebase', { upstream: 'clash' }],
        ['rebase', { mode: 'abort' }],
      ),
    );
  });

  test('a pull is undone, and the reply says that what it fetched stays', async () => {
    const { git, commit, observe, calls } = repository();
    commit('theirs.txt', 'theirs\n');
    git('tag', 'v2');
    git('push', '--tags', 'origin', 'main');
    git('tag', '-d', 'v2');
    git('reset', '--hard', 'HEAD~1');
    git('update-ref', 'refs/remotes/origin/main', 'HEAD');
    const before = observe();
    for (const [name, args] of calls(['fetch', { tags: true }], ['pull', {}])) {
      await host.expecting('done', name, args);
      expect(observe().refs).not.toEqual(before.refs);
      expect((await host.expecting('needs-attention', 'undo_last_action')).told.message).toContain('remote-tracking');
      expect(observe()).toEqual(before);
    }
  });

  test('listings do not wait; a push, and what reaches outside the repository, does', async () => {
    const { observe, pushed, calls, base, remote } = repository();
    const before = [observe(), pushed()];
    const reads = calls(
      ['branch', {}],
      ['branch', { mode: 'show-current' }],
      ['tag', {}],
      ['stash', { mode: 'list' }],
      ['remote', { mode: 'get-url', name: 'origin' }],
      ['worktree', {}],
      ['clean', { dryRun: true, force: true, ignored: true }],
    );
    for (const [name, args] of reads) await host.expecting('done', name, args);
    const asking = calls(
      ['push', { branch: 'feature' }],
      ['fetch', { prune: true }],
      ['worktree', { mode: 'add', worktreePath: join(base, 'other') }],
      ['clone', { url: remote, path: join(base, 'other') }],
    );
    for (const [name, args] of asking) await host.asks(name, args);
    expect([observe(), pushed()]).toEqual(before);
    expect(existsSync(join(base, 'other'))).toBe(false);
  });

  test('an undo goes to the repository of its call, whatever the working directory is by then', async () => {
    const [first, second] = [repository(), repository()];
    const before = [first.observe(), second.observe()];
    const workIn = (path, more) => host.client.callTool({ name: 'git_set_working_dir', arguments: { path, ...more } });
    expect((await workIn(first.at('project'), { initializeIfNotPresent: true })).isError).toBeFalsy();
    await host.expecting('done', 'git_checkout', { target: 'feature' });
    expect(first.text('new.txt')).toBe('feature\n');
    expect((await workIn(second.root)).isError).toBeFalsy();
    await host.expecting('undone', 'undo_last_action');
    expect([first.observe(), second.observe()]).toEqual(before);

    expect((await workIn(first.base, { initializeIfNotPresent: true })).isError).toBe(true);
    expect(existsSync(join(first.base, '.git'))).toBe(false);
  });

  test('a call that git rejects is stopped, and needs no operator', async () => {
    const { observe, root, put, at } = repository();
    put('.git/hooks/pre-commit', '#!/bin/sh\nexit 1\n');
    chmodSync(at('.git/hooks/pre-commit'), 0o755);
    const before = observe();
    await host.expecting('stopped', 'git_checkout', { path: root, target: 'absent' });
    await host.expecting('stopped', 'git_commit', { path: root, message: 'No', allowEmpty: true });
    expect(observe()).toEqual(before);
  });
});

describe('in a saga', SLOW, () => {
  async function setUp({ change = (upstream) => upstream, env = () => ({}) } = {}) {
    const made = repository();
    const upstream = await start(COMMAND, made.base, { ...ENV, ...env(made) });
    return { ...made, ...(await sagas(made, await toolsOf(change(upstream)))) };
  }

  test('an approver sees the commits of a push, which then reaches the remote', async () => {
    const { run, ops, takeback, root, pushed, remote } = await setUp();
    const { id, gates } = await run(step('git_push', { path: root, branch: 'feature' }));
    expect(gates[0].preview).toEqual({ url: remote, commits: [expect.stringContaining('Write new.txt')] });
    expect(pushed()).not.toContain('feature');
    await ops.approve(id, { gate: gates[0].code, by: 'Ana' });
    await expect.poll(async () => (await takeback.get(id).ledger()).steps[0].state, SLOW).toBe('confirmed');
    expect(pushed()).toContain('refs/heads/feature');
  });

  test("a person's later commit is a conflict and stays, and dependencies are never stored", async () => {
    const { run, undo, root, commit, observe, blobs } = await setUp();
    const ledger = await run(step('git_merge', { path: root, branch: 'feature' }));
    expect(existsSync(blobFile(blobs, 'built here\n'))).toBe(true);
    expect(existsSync(blobFile(blobs, 'a dependency\n'))).toBe(false);
    commit('mine.txt', 'mine\n');
    const theirs = observe();
    expect((await undo(ledger)).status).toBe('stuck');
    expect(observe()).toEqual(theirs);
  });

  test('GIT_BASE_DIR is where a relative path starts, and nothing outside it is read', async () => {
    const { run, undo, observe, blobs } = await setUp({ env: ({ base }) => ({ GIT_BASE_DIR: base }) });
    const [outside, before] = [repository(), observe()];
    outside.put('private.txt', 'outside the base\n');
    expect((await run(step('git_add', { path: outside.root, all: true }))).steps[0].state).not.toBe('confirmed');
    expect(existsSync(blobFile(blobs, 'outside the base\n'))).toBe(false);
    const ledger = await run(step('git_checkout', { path: 'root', target: 'feature' }));
    expect(observe().head).toContain('feature');
    await undo(ledger);
    expect(observe()).toEqual(before);
  });

  test('a write asks if the server has another repository at that path, or a new argument', async () => {
    const elsewhere = (upstream) =>
      through(upstream, async (_name, { path }, send) =>
        path.includes('.git') ? { content: [], isError: true } : send(),
      );
    const { run, root, base } = await setUp({ change: elsewhere });
    expect((await run(step('git_checkout', { path: root, target: 'feature' }))).gates).toHaveLength(1);

    const later = await start(COMMAND, base, ENV);
    later.tools.find(({ name }) => name === 'git_commit').inputSchema.properties.push = { type: 'boolean' };
    expect((await toolsOf(later)).find(({ name }) => name === 'git_commit').reversibility).toBe('irreversible');
  });
});
