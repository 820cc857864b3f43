// The repository that a call to the git server is about, as git on this machine sees it.
import { execFile } from 'node:child_process';
import { mkdtemp, rmdir } from 'node:fs/promises';
import { isAbsolute, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { Refused } from '../../../../contract/errors.js';
import { LIMITS } from '../../../../contract/limits.js';
import { ancestorsOf, isWithin } from '../../../shared/tree/entry.js';
import type { Upstream } from '../../contract.js';
import { read } from '../server.js';

export interface Repository {
  /** The top of its working tree. */
  root: string;
  /** The folder that holds its branches, which linked worktrees share. */
  common: string;
}

/** More ignored paths than this are checkpointed like any other. */
const MOST_SKIPPED = 200;

export class Repositories {
  readonly #shared = new Set<string>();

  constructor(private readonly upstream: Upstream) {}

  /** The folder that the server takes `path` to mean. */
  async directoryOf(path: string | undefined, signal?: AbortSignal): Promise<string> {
    const given = path === undefined || path === '.' ? await this.#workingDirectory(signal) : path;
    return resolve(this.upstream.env.GIT_BASE_DIR || this.upstream.cwd, given);
  }

  async #workingDirectory(signal?: AbortSignal): Promise<string> {
    const client = await this.upstream.client?.();
    const [content] = (await client?.readResource({ uri: 'git://working-directory' }, { signal }))?.contents ?? [];
    const text = content && 'text' in content ? content.text : '{}';
    const { workingDirectory } = JSON.parse(text) as { workingDirectory?: string | null };
    if (!workingDirectory) throw new Refused('no working directory is set; give a path, or call git_set_working_dir');
    return workingDirectory;
  }

  /** Nothing for a bare repository, or one that is not on this machine. Throws `Refused` if the server has none there. */
  async at(directory: string, signal: AbortSignal): Promise<Repository | undefined> {
    // The server goes first, so that nothing is read from a folder that it does not allow.
    await read(this.upstream, 'git_tag', { path: directory, mode: 'list', limit: 1 }, signal);
    const query = ['rev-parse', '--path-format=absolute', '--show-toplevel', '--git-common-dir'];
    const lines = (await this.git(directory, query, signal).catch(() => '')).split('\n').slice(0, -1);
    const [root = '', common = ''] = lines;
    if (lines.length !== 2 || !lines.every((line) => isAbsolute(line))) return undefined;
    return (await this.#isShared(common, signal).catch(() => false)) ? { root, common } : undefined;
  }

  /** A server in a container may have another repository at the same path. That one lacks a folder made just now. */
  async #isShared(common: string, signal: AbortSignal): Promise<boolean> {
    if (this.#shared.has(common)) return true;
    const path = await mkdtemp(join(common, 'takeback-'));
    const asked = this.upstream.call('git_tag', { path, mode: 'list', limit: 1 }, { signal });
    if (!(await asked.finally(() => rmdir(path))).isError) this.#shared.add(common);
    return this.#shared.has(common);
  }

  /**
   * `.gitignore` lines for what git cannot touch, such as node_modules: it is ignored, and no commit holds any of it.
   * A checkout or a merge does overwrite an ignored file that a commit holds, and deletes one whose parent it replaces.
   */
  async untouchable(root: string, revisions: string[], signal: AbortSignal): Promise<string[]> {
    const status = ['status', '--porcelain', '-z', '--no-renames', '--ignored=matching', '--untracked-files=normal'];
    const ignored = (await this.git(root, status, signal))
      .split('\0')
      .filter((line) => /^!! [^\\*?[\]"\s]+$/.test(line))
      .map((line) => line.slice(3))
      .sort((a, b) => Number(b.endsWith('/')) - Number(a.endsWith('/')))
      .slice(0, MOST_SKIPPED);
    if (ignored.length === 0) return [];

    const log = ['log', '--all', '--reflog', '--full-history', '--root', '--diff-merges=separate', '--no-renames'];
    const names = ['--no-follow', '--no-show-signature', '--format=', '--name-only', '-z'];
    const from = ['--ignore-missing', '--end-of-options', ...revisions];
    // With no slash, since a commit may hold a file or a link in the place of an ignored folder.
    const paths = ignored.map((path) => path.replace(/\/$/, ''));
    const parents = new Set(paths.flatMap((path) => ancestorsOf(path).slice(1)));
    // The glob matches a file in the place of the folder, and nothing that the folder holds.
    const specs = [...paths.map((path) => `:(literal)${path}`), ...[...parents].map((path) => `:(glob)${path}*`)];
    const listing = await this.git(root, ['--no-literal-pathspecs', ...log, ...names, ...from, '--', ...specs], signal);
    const held = [...new Set(listing.split('\0'))];
    const isHeld = (path: string): boolean =>
      held.some((name) => isWithin(name, path.replace(/\/$/, '')) || isWithin(path, name));
    return ignored.filter((path) => !isHeld(path)).map((path) => `/${path}`);
  }

  /** Runs a git command that only reads, in the server's environment. */
  async git(cwd: string, args: string[], signal: AbortSignal): Promise<string> {
    const options = { cwd, env: this.upstream.env, signal, maxBuffer: LIMITS.wholeValueBytes };
    return (await promisify(execFile)('git', ['--no-optional-locks', '--literal-pathspecs', ...args], options)).stdout;
  }
}
