// The contract of @cyanheads/git-mcp-server. The server runs git, and takeback checkpoints the repository around it.
import { isObject } from '../../../../contract/common/json.js';
import { clip, oneLine } from '../../../../contract/common/text.js';
import type { HookContext, Tool } from '../../../../contract/tool.js';
import { displayPath } from '../../../shared/tree/entry.js';
import { holdsOwnData } from '../../../shared/tree/reserved.js';
import { Root } from '../../../shared/tree/root.js';
import type { CallToolResult, Contract, Overlay, Upstream } from '../../contract.js';
import { byCall, type Hooks } from '../by-call.js';
import { Repositories, type Repository } from './repository.js';
import { GIT_TOOLS, type GitArgs, type GitTool } from './tools.js';
import { type Folder, onDisk } from '../on-disk.js';
import { applicable, type ToolRule, read } from '../server.js';

type Call = HookContext<GitArgs>;
type Choice =
  | { reversibility: 'read' }
  | { reversibility: 'irreversible'; directory: string; isLocal: boolean }
  | ({ reversibility: 'compensable'; directory: string } & Repository & Folder);

const FETCHED = 'what it fetched stays in the remote-tracking branches';
const texts = (values: unknown[]): string[] => values.flat().filter((value) => typeof value === 'string');

function gitTool(upstream: Upstream, repositories: Repositories, name: string, tool: GitTool): Partial<Tool> {
  async function choose({ args, signal }: Call): Promise<Choice> {
    const kind = tool.kind?.(args) ?? 'compensable';
    if (kind === 'read') return { reversibility: 'read' };
    const directory = await repositories.directoryOf(args.path, signal);
    const repository = await repositories.at(directory, signal);
    // It would delete the very checkpoint that its undo needs.
    const cleansOwnData = name === 'git_clean' && args.ignored === true && repository && holdsOwnData(repository.root);
    if (kind !== 'compensable' || !repository || cleansOwnData)
      return { reversibility: 'irreversible', directory, isLocal: repository !== undefined };
    const revisions = texts((tool.revisions ?? []).map((field) => args[field]));
    const ignore = tool.touchesIgnored?.(args)
      ? []
      : await repositories.untouchable(repository.root, revisions, signal);
    return { reversibility: 'compensable', directory, ...repository, ignore };
  }

  /** What a push sends, and where to. If either changes while the push waits, its gate opens again. */
  async function outgoing(directory: string, { args, signal }: Call): Promise<object> {
    const [remote = 'origin'] = texts([args.remote]);
    const [branch = 'HEAD'] = texts([args.branch]);
    const git = (...words: string[]): Promise<string> => repositories.git(directory, words, signal).catch(() => '');
    const url = (await git('remote', 'get-url', '--push', '--', remote)).trim().replace(/\/\/[^/]*@/, '//');
    const unsent = ['--not', `--remotes=${remote}`, '--not', '--end-of-options', branch, '--'];
    const commits = args.delete ? '' : await git('log', '--format=%h %s', '-n20', ...unsent);
    return { url, commits: commits.split('\n').filter(Boolean) };
  }

  function hooksFor(choice: Choice): Hooks {
    const command = ({ args }: Call): string => `Run git ${clip(oneLine(texts(tool.words(args)).join(' ')), 110)}`;
    if (choice.reversibility === 'read')
      return { run: ({ args, signal }: Call) => read(upstream, name, args, signal), describe: command };

    const { directory } = choice;
    const describe = (call: Call): string => `${command(call)} in ${displayPath(directory)}`;
    // The server is given the folder that was checked, whatever its working directory is by then.
    const send = ({ args, signal }: Call): Promise<CallToolResult> =>
      upstream.call(name, { ...args, path: directory }, { signal });
    if (choice.reversibility === 'irreversible') {
      const preview = name === 'git_push' && choice.isLocal ? (call: Call) => outgoing(directory, call) : undefined;
      return { run: send, describe, preview };
    }

    const hooks = onDisk(choice, send);
    return {
      ...hooks,
      resources: [choice.root, choice.common].map((path) => new Root(path).resource('.')),
      describe,
      ...(tool.fetches && { changedNothing: undefined }),
      async verifyUndo(call) {
        const verdict = await hooks.verifyUndo?.(call);
        if (!tool.fetches || (verdict !== true && !isObject(verdict))) return verdict;
        const notes = verdict === true ? {} : verdict;
        return { ...notes, residue: texts([notes.residue, FETCHED]).join('; ') };
      },
    };
  }

  // The server gives each git command 60 seconds.
  return { ...byCall(choose, hooksFor), timeout: '3m' };
}

export const git: Contract = (upstream) => {
  const repositories = new Repositories(upstream);
  const rules = Object.entries(GIT_TOOLS).map(([name, tool]): [string, ToolRule] => [
    name,
    [['path', ...tool.takes.split(' ')], gitTool(upstream, repositories, name, tool)],
  ]);

  // The working directory is held in the server's memory. Only making a repository there would be a write.
  const setDirectory: Overlay = {
    reversibility: 'read',
    describe: ({ args }: Call) => `Work in ${displayPath(args.path ?? '.')}`,
    async screen({ path, initializeIfNotPresent }, { signal }) {
      if (!initializeIfNotPresent) return undefined;
      const { isError } = await upstream.call('git_tag', { path, mode: 'list', limit: 1 }, { signal });
      return isError || path === '.'
        ? 'no repository was found there; give its full path, or call git_init'
        : undefined;
    },
  };
  return applicable(upstream, {
    ...Object.fromEntries(rules),
    git_set_working_dir: [['path', 'validateGitRepo', 'initializeIfNotPresent'], setDirectory],
    git_clear_working_dir: [['confirm'], { reversibility: 'read', describe: () => 'Forget the working directory' }],
  });
};
