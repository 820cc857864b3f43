// What each tool of the git server does, by its arguments.
import type { Reversibility } from '../../../../contract/ledger/ledger.js';

export interface GitArgs extends Record<string, unknown> {
  path?: string;
  mode?: string;
}

export interface GitTool {
  /** Its arguments, other than `path`. */
  takes: string;
  /** The default is that each call can be undone. */
  kind?: (args: GitArgs) => Reversibility;
  /** The call in git's own words. Those that are not text are left out. */
  words: (args: GitArgs) => unknown[];
  /** The arguments that name a commit whose files it may write. */
  revisions?: string[];
  /** Whether it can change any ignored file, so that the checkpoint must hold them all. */
  touchesIgnored?: (args: GitArgs) => boolean;
  /** It fetches. An undo leaves the remote-tracking branches. */
  fetches?: true;
}

/** The first of `reads` is the tool's default mode, unless `usual` is given. A mode that is in neither list needs approval. */
const byMode =
  (reads: string[], undoable: string[], usual = reads[0]) =>
  ({ mode = usual ?? '' }: GitArgs): Reversibility =>
    reads.includes(mode) ? 'read' : undoable.includes(mode) ? 'compensable' : 'irreversible';

/** The options that are set, such as `--force`. */
const flags = (args: GitArgs, names: string): string[] =>
  names.split(' ').flatMap((name) => (args[name] ? [`--${name.replace(/[A-Z]/g, '-$&').toLowerCase()}`] : []));

export const GIT_TOOLS: Record<string, GitTool> = {
  git_add: {
    takes: 'paths update all force',
    words: (args) => ['add', flags(args, 'all update force'), args.paths],
  },
  git_commit: {
    takes: 'message author name email amend allowEmpty noVerify filesToStage',
    words: (args) => ['commit', flags(args, 'amend noVerify'), '-m', JSON.stringify(args.message)],
  },
  git_branch: {
    takes: 'mode branchName newBranchName startPoint force all remote merged noMerged limit',
    kind: byMode(['list', 'show-current'], ['create', 'delete', 'rename']),
    words: (args) => ['branch', args.mode, flags(args, 'force'), args.branchName, args.newBranchName, args.startPoint],
  },
  git_checkout: {
    takes: 'target createBranch force paths track',
    words: (args) => ['checkout', flags(args, 'force'), args.createBranch && '-b', args.target, args.paths],
    revisions: ['target'],
  },
  git_merge: {
    takes: 'branch strategy noFastForward squash message abort',
    words: (args) => ['merge', flags(args, 'squash abort'), args.branch],
    revisions: ['branch'],
  },
  git_rebase: {
    takes: 'mode upstream branch interactive onto preserve',
    // An interactive one starts an editor, and runs what that leaves.
    kind: (args) =>
      args.interactive ? 'irreversible' : byMode([], ['start', 'continue', 'abort', 'skip'], 'start')(args),
    words: (args) => ['rebase', args.mode, flags(args, 'interactive onto'), args.onto, args.upstream, args.branch],
    revisions: ['upstream', 'branch', 'onto'],
  },
  git_cherry_pick: {
    takes: 'commits noCommit continueOperation abort mainline strategy signoff',
    words: (args) => [
      'cherry-pick',
      flags(args, 'noCommit abort'),
      args.continueOperation && '--continue',
      args.commits,
    ],
    revisions: ['commits'],
  },
  git_reset: {
    takes: 'mode target paths confirmed',
    words: (args) => ['reset', `--${args.mode ?? 'mixed'}`, args.target, args.paths],
    revisions: ['target'],
  },
  git_clean: {
    takes: 'force dryRun directories ignored',
    kind: ({ dryRun }) => (dryRun === true ? 'read' : 'compensable'),
    words: (args) => ['clean', flags(args, 'dryRun force'), args.directories && '-d', args.ignored && '-x'],
    touchesIgnored: ({ ignored }) => ignored === true,
  },
  git_stash: {
    takes: 'mode message stashRef includeUntracked keepIndex limit',
    kind: byMode(['list'], ['push', 'pop', 'apply', 'drop', 'clear'], 'push'),
    words: (args) => ['stash', args.mode, flags(args, 'includeUntracked'), args.stashRef],
    revisions: ['stashRef'],
  },
  git_tag: {
    takes: 'mode tagName commit message annotated force limit',
    kind: byMode(['list', 'verify'], ['create', 'delete']),
    words: (args) => ['tag', args.mode, flags(args, 'force'), args.tagName, args.commit],
  },
  git_remote: {
    takes: 'mode name url newName push',
    kind: byMode(['list', 'get-url'], ['add', 'remove', 'rename', 'set-url']),
    words: (args) => ['remote', args.mode, args.name, args.newName],
  },
  git_fetch: {
    takes: 'remote prune tags depth',
    kind: ({ prune, depth }) => (prune || depth ? 'irreversible' : 'compensable'),
    words: (args) => ['fetch', flags(args, 'prune tags depth'), args.remote],
    fetches: true,
  },
  git_pull: {
    takes: 'remote branch rebase fastForwardOnly',
    words: (args) => ['pull', flags(args, 'rebase'), args.remote, args.branch],
    // The commits that it brings are not here yet.
    touchesIgnored: () => true,
    fetches: true,
  },
  git_worktree: {
    takes: 'mode worktreePath branch commitish force newPath detach verbose dryRun',
    kind: (args) => (args.mode === 'prune' && args.dryRun === true ? 'read' : byMode(['list'], [])(args)),
    words: (args) => ['worktree', args.mode, flags(args, 'force'), args.worktreePath, args.newPath],
  },
  git_push: {
    takes: 'remote branch force forceWithLease setUpstream tags dryRun delete remoteBranch confirmed',
    // A dry run, too, starts the pre-push hook.
    kind: () => 'irreversible',
    words: (args) => [
      ...['push', flags(args, 'force forceWithLease delete tags dryRun'), args.remote ?? 'origin', args.branch],
      ...[args.remoteBranch && 'to', args.remoteBranch],
    ],
  },
};
