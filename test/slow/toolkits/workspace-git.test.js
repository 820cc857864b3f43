import { execSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { workspace } from 'takeback/workspace';
import { describe, expect, test } from 'vitest';
import { bringBack } from '../../../dist/platform/blobs/restore.js';
import { unique } from '../../support/harness.js';
import { observe, sagas, world } from '../../support/toolkits/files-world.js';
import { hooksOf } from '../../support/toolkits/workspace-hooks.js';

const env = {
  PATH: process.env.PATH,
  ...{ GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1', GIT_EDITOR: 'true', GIT_ALLOW_PROTOCOL: 'file' },
  ...{ GIT_AUTHOR_NAME: 'test', GIT_AUTHOR_EMAIL: 'test@example.com' },
  ...{ GIT_COMMITTER_NAME: 'test', GIT_COMMITTER_EMAIL: 'test@example.com' },
};

const PRUNE =
  'git reflog expire --expire=now HEAD $(git for-each-ref --format="%(refname)" refs/heads); git gc -q --prune=now';
/** The first line of `git status` is left out, since it words a detached HEAD from the reflog. */
const REPORT = `git symbolic-ref -q HEAD; git rev-parse HEAD; git for-each-ref; git stash list --format='%H %gs'
  git ls-files --stage -v; git status --porcelain=v2; git status | tail -n +2; git config --local --list; git fsck --no-dangling`;

/** A repository on `main`, with a tag, and a branch `side` that conflicts with it in a.txt. */
function repository({ below = '.', ...options } = {}) {
  const made = world();
  const sh = (script, cwd = '.') => execSync(script, { cwd: made.at(cwd), env, stdio: 'pipe', encoding: 'utf8' });
  sh(`set -e; git init -q -b main --template=; mkdir .git/hooks .git/info; git add .; git commit -qm first; git tag -a v1 -m v1
    git checkout -qb side; echo side > a.txt; echo side > project/side.txt; git add .; git commit -qm side
    git checkout -q main; echo main > a.txt; git commit -qam second`);
  const { call } = hooksOf({ ...made, root: made.at(below) }, options);
  const files = (cwd) => Object.entries(observe(made.at(cwd))).filter(([path]) => !/(^|\/)\.git\//.test(path));
  return {
    ...{ ...made, sh },
    run: (script) => call(() => sh(script, below)),
    state: (cwd = '.') => ({ git: sh(REPORT, cwd), files: Object.fromEntries(files(cwd)) }),
  };
}

const COMMIT = 'echo agent > a.txt; echo new > project/new.txt; git add .; git commit -qm agent';
const STASH_THREE = 'for n in 1 2 3; do echo $n > a.txt; git stash push -qm "number $n"; done';

describe('an undo, after a person has run status, pack-refs and a pruning gc, takes back', () => {
  test.each([
    ['a commit', '', COMMIT],
    ['an amended commit', '', 'echo x > a.txt; git commit -qa --amend -m other'],
    ['a hard reset over staged work', 'echo staged > b.txt; git add b.txt', 'git reset -q --hard HEAD~'],
    ['a new branch with a commit', '', `git checkout -qb feature/x; ${COMMIT}`],
    ['a deleted branch and tag', '', `git branch -qD side; git tag -d v1; ${PRUNE}`],
    ['a branch renamed into its own folder', '', 'git branch -m main main/old'],
    ['a detached HEAD', '', 'git checkout -q --detach side'],
    ['a return from a detached HEAD', `git checkout -q --detach; ${COMMIT}`, 'git checkout -q main'],
    ['staging odd names', '', `echo x > 'é "\tx.lock'; echo y > ./-n; git add .; git rm -q --cached run.sh`],
    [
      'staging over flags',
      'echo n > n; git add -N n; git update-index --skip-worktree run.sh',
      'git add n; git update-index --no-skip-worktree run.sh',
    ],
    ['the first stash', 'echo staged > a.txt; git add a.txt; echo loose > c.txt', 'git stash -qu'],
    ['a stash on top of others', `${STASH_THREE}; echo 4 > a.txt`, 'git stash -q'],
    ['a stash dropped from the middle', STASH_THREE, 'git stash drop -q stash@{1}'],
    ['a cleared stash', STASH_THREE, 'git stash clear'],
    ['a merge that stopped at a conflict', '', '! git merge side'],
    ['the end of a merge', '! git merge side', 'echo both > a.txt; git commit -qam merged; git branch -qD side'],
    ['an aborted merge of a deleted branch', 'git merge side; git branch -qD side', 'git merge --abort'],
    ['a rebase that stopped at a conflict', '', '! git rebase side'],
    ['the end of a rebase', '! git rebase side', 'echo both > a.txt; git add .; git rebase --continue'],
    ['a new remote', 'git clone -q --bare . ../far.git', 'git remote add far ../far.git; git fetch -q far'],
    ['a removed remote', 'git remote add -f far .; git remote set-head far main', 'git remote remove far'],
    [
      'a new worktree in the root',
      '',
      'git worktree add -q inner -b inner; cd inner; git commit -q --allow-empty -m x',
    ],
    [
      'a repository that was made anew',
      'git pack-refs --all',
      'rm -rf .git; git init -q -b other; git add .; git commit -qm x',
    ],
  ])('%s', async (_name, first, operation) => {
    const { sh, state, run } = repository();
    sh(first || 'true');
    const start = state();
    const step = await run(operation);
    expect(await step.verify()).toMatch(/^not as before the call/);
    sh(`git status; git pack-refs --all; ${PRUNE}`);
    expect(await step.undo()).toEqual({});
    expect(state()).toEqual(start);
  });
});

test('reading, refreshing, fetching and packing change nothing', async () => {
  const { sh, run } = repository();
  sh('git clone -q . ../far; git remote add -f far ../far; git -C ../far commit -q --allow-empty -m far; touch a.txt');
  const step = await run('git status; git log; git fetch -q far; git gc -q; touch .git/index.lock');
  expect(await step.changed()).toEqual([]);
});

describe("what a call deletes from git's storage", () => {
  const PREPARE = `git commit -q --allow-empty -m dropped; git reset -q HEAD~; git gc -q; echo loose | git hash-object -w --stdin
    mkdir -p .git/lfs/objects/ab/cd; echo video > .git/lfs/objects/ab/cd/abcd`;
  const STORED = `git reflog --all; git cat-file --batch-all-objects --batch-check; cat .git/lfs/objects/*/*/*; git fsck --no-dangling`;
  const CASES = [
    ['git reflog expire --expire=now --all', ['the reflog']],
    ['git gc -q --prune=now', ['unreachable objects']],
    ['rm -r .git/lfs', ['LFS files']],
    ['rm -r .git/logs; git gc -q --prune=now', ['the reflog', 'unreachable objects']],
  ];

  test.each(CASES)("by %s is a change, and comes back after a person's gc", async (operation, parts) => {
    const { sh, run } = repository();
    sh(PREPARE);
    const start = sh(STORED);
    const step = await run(operation);
    expect(await step.changed()).toEqual(parts);
    expect(await step.verify()).toMatch(/^not as before the call/);
    sh('git gc -q');
    expect(await step.undo()).toEqual({});
    expect(sh(STORED)).toBe(start);
  });

  test('comes back in front of the reflog entries that were added since', async () => {
    const { sh, run } = repository();
    const start = sh('git reflog --format=%gs');
    const step = await run('git reflog expire --expire=now --all');
    sh('git commit -q --allow-empty -m theirs');
    expect(await step.undo()).toEqual({});
    expect(sh('git reflog --format=%gs')).toBe(`commit: theirs\n${start}`);
  });

  test.each(CASES)('by %s, outside the root, is a change that the undo names', async (operation, parts) => {
    const { sh, run } = repository({ below: 'project' });
    sh(PREPARE);
    const step = await run(`cd ..; ${operation}`);
    expect(await step.changed()).toEqual(parts);
    expect((await step.undo()).residue).toContain(`not restored: ${parts.join(', ')}`);
  });
});

test("a person's fetch, branch, stash and staged file are no conflict, and stay", async () => {
  const { sh, run, text } = repository();
  sh('git clone -q . ../far; git remote add -f far ../far; git -C ../far commit -q --allow-empty -m far');
  const step = await run(`${COMMIT}; echo more > a.txt; git stash push -qm agent`);
  expect(await step.changed()).toEqual(['a.txt', 'project/new.txt', 'branch main', 'the stash', 'the index']);
  sh('git fetch -q far; git branch theirs side; echo x >> run.sh; git stash push -qm theirs; echo y > y; git add y');
  expect(await step.undo()).toEqual({});
  expect(text('a.txt')).toBe('main\n');
  expect(sh('git log -1 --format=%s main; git log -1 --format=%s far/main; git log -1 --format=%s theirs')).toBe(
    'second\nfar\nside\n',
  );
  expect(sh('git stash list --format=%gs; git status --porcelain')).toBe('On main: theirs\nA  y\n');
});

test.each([
  ['commits on the branch', COMMIT, 'git commit -q --allow-empty -m theirs', 'branch main'],
  ['commits what the operation staged', 'echo x > a.txt; git add .', 'git commit -qm theirs', 'branch main'],
  [
    'commits on the branch that was checked out',
    'git checkout -q side',
    'git commit -q --allow-empty -m x',
    'branch side',
  ],
  ['switches branch', COMMIT, 'git checkout -qb theirs', 'HEAD'],
  ['starts a merge', COMMIT, 'git merge -s ours --no-commit side', 'MERGE_HEAD'],
  [
    'stages the same file',
    COMMIT,
    'git rm -q --cached project/new.txt; git update-index --chmod=+x a.txt',
    'the index',
  ],
  ['commits in a new clone', 'git clone -q . copy', 'git -C copy commit -q --allow-empty -m x', 'branch main of copy'],
])('it is a conflict if a person %s', async (_name, operation, theirs, part) => {
  const { sh, run, observe } = repository();
  const step = await run(operation);
  sh(theirs);
  const left = observe();
  await expect(step.undo()).rejects.toMatchObject({ name: 'Conflict', message: `someone else has changed ${part}` });
  expect(observe()).toEqual(left);
});

test('a forced undo saves the commits, stashes and staged content that it drops, in a bundle', async () => {
  const { sh, run, base } = repository();
  const step = await run(`${COMMIT}; echo stashed > a.txt; git stash -q`);
  sh('git commit -q --allow-empty -m theirs; echo staged > a.txt; git add a.txt');
  await step.undo({ force: true });
  expect(sh(`git log -1 --format=%s; ${PRUNE}`)).toBe('second\n');
  await bringBack(
    (await step.saved()).find(({ path }) => path === 'git-undo.bundle'),
    base,
    step.blobs,
  );
  sh(`git fetch -q ../git-undo.bundle 'refs/*:refs/undone/*'`);
  expect(sh('git log -2 --format=%s undone/heads/main; git show undone/stashes/0:a.txt undone/staged/a.txt')).toBe(
    'theirs\nagent\nstashed\nstaged\n',
  );
});

test('an undo waits while git holds a lock that it needs, and minds no other', async () => {
  const { sh, run, observe, state } = repository();
  const start = state();
  const step = await run(COMMIT);
  sh('touch .git/index.lock .git/refs/heads/side.lock');
  const left = observe();
  await expect(step.undo()).rejects.toMatchObject({
    name: 'Unavailable',
    message: expect.stringContaining('index.lock'),
  });
  expect(observe()).toEqual(left);
  sh('rm .git/index.lock');
  expect(await step.undo()).toEqual({});
  expect(state()).toEqual(start);
});

test('an undo that stops before any one of its changes can be run again', async () => {
  const { sh, run, state } = repository();
  sh(STASH_THREE);
  const start = state();
  for (let [stop, finished] = [0, false]; !finished; stop++) {
    const step = await run(`echo x > a.txt; git commit -qam x; git checkout -qb other; git stash drop -q stash@{1}`);
    let allowed = stop;
    const notAfter = { getTime: () => (allowed-- > 0 ? Infinity : 0) };
    finished = await step.undo({ notAfter }).then(Boolean, () => false);
    expect(await step.undo({ interrupted: true })).toEqual({});
    expect(state()).toEqual(start);
  }
}, 120_000);

describe('a whole repository', () => {
  test.each([
    ['git init', 'mkdir new; cd new; git init -q; echo x > x; git add x; git commit -qm x', 'new'],
    ['git clone', 'git clone -q . new', 'new'],
    ['git init --bare', 'git init -q --bare new', 'new'],
  ])('that %s made is removed, also after a gc', async (_name, operation, dir) => {
    const { sh, run, state } = repository();
    const start = state();
    const step = await run(operation);
    sh('git status; git gc -q', dir);
    expect(await step.undo()).toEqual({});
    expect(state()).toEqual(start);
  });

  test.each(['rm -rf .git', 'rm .git/HEAD', 'rm -rf "$PWD"'])('comes back after %s', async (operation) => {
    const { sh, run, state } = repository({ ignore: ['logs/', '*.pack'] });
    sh(`${STASH_THREE}; git gc -q; echo staged > a.txt; git add a.txt`);
    const [start, reflog] = [state(), sh('git reflog')];
    expect(await (await run(operation)).undo()).toEqual({});
    expect([state(), sh('git reflog')]).toEqual([start, reflog]);
  });

  test('is left alone if .git is ignored', async () => {
    const { run } = repository({ ignore: ['.git'] });
    expect(await (await run(COMMIT)).changed()).toEqual(['a.txt', 'project/new.txt']);
  });
});

test('a submodule is added, committed in and removed, and each is undone', async () => {
  const { sh, run, state } = repository();
  sh('git clone -q --bare . ../far.git');
  const states = [state()];
  const added = await run('git submodule -q add "$PWD/../far.git" lib; git commit -qm lib');
  states.push([state(), state('lib')]);
  const committed = await run(`cd lib; ${COMMIT}; cd ..; git commit -qam bump`);
  states.push([state(), state('lib')]);
  const removed = await run('git rm -q lib; rm -rf .git/modules/lib');
  for (const step of [removed, committed]) {
    expect(await step.undo()).toEqual({});
    expect([state(), state('lib')]).toEqual(states.pop());
  }
  expect(await added.undo()).toEqual({});
  expect(state()).toEqual(states.pop());
});

describe('a repository that lies outside the root', () => {
  test.each([
    ['a commit', '', 'echo x > readme.md; git commit -qam x'],
    ['a deleted branch', '', 'git branch -qD side'],
    ['a merge in progress', '', 'git merge -s ours --no-commit side'],
    ['a reset over staged work', 'echo staged > project/readme.md; git add .', 'git reset -q --hard'],
  ])('has %s undone from a folder below its top, after a gc', async (_name, first, operation) => {
    const { sh, run, state } = repository({ below: 'project' });
    sh(first || 'true');
    const start = state();
    const step = await run(operation);
    sh(PRUNE);
    expect(await step.undo()).toEqual({});
    expect(state()).toEqual(start);
  });

  test('says which files outside the root a checkout has changed', async () => {
    const { run } = repository({ below: 'project' });
    expect((await (await run('git checkout -q side')).undo()).residue).toMatch(/not restored.* \.\.\/a\.txt$/);
  });

  test.each([
    ['a commit', '', 'echo theirs > ../a.txt; git commit -qm theirs ../a.txt'],
    ['a commit of what was staged before', 'echo theirs > a.txt; git add a.txt', 'git commit -qm theirs'],
    ['an empty commit', '', 'git commit -q --allow-empty -m theirs'],
    ['a stash', 'echo theirs > a.txt', 'git stash -q'],
    ['a staged file', '', 'echo theirs > ../a.txt; git add ../a.txt'],
  ])('keeps %s that a person made outside the root during the call, and says so', async (_name, first, theirs) => {
    const { sh, run, at } = repository({ below: 'project' });
    sh(first || 'true');
    const step = await run(`echo agent > new.txt; ${theirs}`);
    const repositoryNow = () => sh('git for-each-ref; git ls-files --stage; cat a.txt');
    const left = repositoryNow();
    expect((await step.undo()).residue).toContain('someone else may have done this');
    expect([repositoryNow(), fs.existsSync(at('project/new.txt'))]).toEqual([left, false]);
  });

  test('is left alone if it tracks nothing in the root', async () => {
    const { run } = repository({ below: 'project/empty' });
    expect(await (await run('echo x > x; git commit -q --allow-empty -m theirs')).changed()).toEqual(['x']);
  });

  test("has a linked worktree's commit undone, and not the one made in another worktree meanwhile", async () => {
    const { sh, run, state } = repository({ below: '../linked' });
    sh('git worktree add -q ../linked side');
    const [files, commit] = [state('../linked').files, sh('git rev-parse side')];
    const step = await run(`${COMMIT}; git -C ../root commit -q --allow-empty -m theirs`);
    expect(await step.undo()).toEqual({});
    expect([state('../linked').files, sh('git rev-parse side')]).toEqual([files, commit]);
    expect(sh('git log -1 --format=%s main; git -C ../linked status --porcelain')).toBe('theirs\n');
  });

  test('keeps a worktree that was added outside the root, and says so', async () => {
    const { sh, run } = repository();
    const { residue } = await (await run('git worktree add -q ../linked -b far')).undo();
    expect(residue).toContain('outside the root: branch far');
    expect(sh('git status --porcelain --branch', '../linked')).toBe('## far\n');
  });
});

test("no hook, filter or other program that the repository names is run by takeback's own calls", async () => {
  const { sh, run, put, at, text } = repository();
  put('../mark', `#!/bin/sh\necho "$0" >> ${at('../ran')}\nexit 1\n`, 0o755);
  // A file that is no older than the index is read again, through its filter, whenever the index is written.
  sh(`${STASH_THREE}; touch -t 209901010000 mixed.txt; git add mixed.txt`);
  const hooks = ['reference-transaction', 'post-index-change'].map((name) => `cp ../mark .git/hooks/${name}`);
  const settings = ['core.fsmonitor', 'filter.x.clean', 'filter.x.process', 'core.pager', 'gpg.program'];
  const plain = 'git -c core.hooksPath=/dev/null -c core.fsmonitor= -c filter.x.clean= -c filter.x.process=';
  sh([...hooks, ...settings.map((key) => `git config ${key} ${at('../mark')}`)].join('; '));
  sh(`git config log.showSignature true; echo '* filter=x' > .git/info/attributes`);
  const step = await run(`echo x > a.txt; ${plain} commit -qam x; ${plain} reflog delete --updateref stash@{0}`);
  expect(await step.undo()).toEqual({});
  expect([text('a.txt'), fs.existsSync(at('../ran'))]).toEqual(['main\n', false]);
  sh('git status || true');
  expect(fs.existsSync(at('../ran'))).toBe(true);
});

test('a live saga undoes two commits with a git status between, and passes over a command that only read', async () => {
  const made = repository();
  const { root, cacheDir, sh, state } = made;
  const tool = workspace({ root, cacheDir }).command({ allow: ['sh'], reversibility: 'compensable', env });
  const live = await (await sagas(made, [tool])).takeback.open(unique('chat'));
  const start = state();
  const replies = [];
  for (const script of [COMMIT, 'git status', 'git rm -q run.sh; git commit -qm again', 'cat a.txt'])
    replies.push(await live.call('workspace.run', { argv: ['sh', '-c', script] }));
  expect(replies[3].message).toMatch(/^Done, and nothing was changed/);
  expect((await live.undo()).message).toContain('run.sh, branch main, the index');
  sh('git status');
  expect((await live.undo()).undone).toMatchObject([{ step: 'step-1' }]);
  expect(state()).toEqual(start);
  expect(fs.existsSync(join(root, 'git-undo.bundle'))).toBe(false);
});
