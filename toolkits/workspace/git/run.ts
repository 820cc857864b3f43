// Calls git's plumbing. An agent can write a repository's hooks and config, so nothing that they name is ever run.
import { spawn } from 'node:child_process';
import { devNull } from 'node:os';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { clip, oneLine } from '../../../contract/common/text.js';
import { codeOf } from '../../shared/tree/root.js';

/** Git is not installed, or it ended with an error. */
export class GitFailed extends Error {}

export function unlessGitFailed(error: unknown): undefined {
  if (!(error instanceof GitFailed)) throw error;
}

/** For a caller with no signal: a pipe in the place of one of its files would make git wait for ever. */
const LONGEST_RUN = 10 * 60_000;

type Setting = [key: string, value: string];

const SETTINGS: Setting[] = [
  ['core.hooksPath', devNull],
  ['core.fsmonitor', ''],
  ['log.showSignature', 'false'],
];

/** None of the worker's own `GIT_` variables is passed on. */
const environment = (settings: Setting[]): NodeJS.ProcessEnv => ({
  PATH: process.env.PATH,
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_CONFIG_GLOBAL: devNull,
  // A partial clone would fetch a missing object, with a program that its config names.
  GIT_NO_LAZY_FETCH: '1',
  GIT_ALLOW_PROTOCOL: '',
  GIT_NO_REPLACE_OBJECTS: '1',
  GIT_OPTIONAL_LOCKS: '0',
  GIT_LITERAL_PATHSPECS: '1',
  GIT_COMMITTER_NAME: 'takeback',
  GIT_COMMITTER_EMAIL: 'takeback@localhost',
  GIT_CONFIG_COUNT: String(settings.length),
  ...Object.fromEntries(settings.map(([key], index) => [`GIT_CONFIG_KEY_${index}`, key])),
  ...Object.fromEntries(settings.map(([, value], index) => [`GIT_CONFIG_VALUE_${index}`, value])),
});

export class Git {
  constructor(
    readonly dir: string,
    private readonly options: { signal?: AbortSignal; workTree?: string; settings?: Setting[] } = {},
  ) {}

  /** Writing the index can run a filter, and newer versions take hooks from the config. This turns each of those off. */
  async forWriting(workTree: string | undefined): Promise<Git> {
    const keys = (await this.run(['config', '--list', '--name-only', '-z'])).split('\0');
    const settings = keys.flatMap((key): Setting[] => {
      if (/^filter\..+\.(clean|smudge|process)$|^hook\..+\.event$/s.test(key)) return [[key, '']];
      return /^filter\..+\.required$/s.test(key) ? [[key, 'false']] : [];
    });
    // Such a name cannot be passed back as it is.
    if (settings.some(([key]) => key.includes('\ufffd')))
      throw new GitFailed('its config has a name that is not UTF-8');
    return new Git(this.dir, { ...this.options, workTree, settings });
  }

  run(args: string[], input = ''): Promise<string> {
    return this.pipe(args, input, text);
  }

  async pipe<T>(args: string[], input: string | Readable, read: (output: Readable) => Promise<T>): Promise<T> {
    const { signal, workTree = this.dir, settings = [] } = this.options;
    const place = ['--no-pager', '-C', workTree, `--git-dir=${this.dir}`, `--work-tree=${workTree}`];
    // With `-c` too, for a git that is older than GIT_CONFIG_COUNT.
    const fixed = SETTINGS.flatMap(([key, value]) => ['-c', `${key}=${value}`]);
    const child = spawn('git', [...place, ...fixed, ...args], {
      env: environment(settings),
      signal: signal ?? AbortSignal.timeout(LONGEST_RUN),
    });
    const ended = new Promise<number | null>((resolve, reject) => {
      child.on('close', resolve);
      child.on('error', (error) => reject(codeOf(error) === 'ENOENT' ? new GitFailed('git is not installed') : error));
    });
    // If git stops reading, its exit code says why.
    child.stdin.on('error', () => undefined);
    if (typeof input === 'string') child.stdin.end(input);
    else input.on('error', (error) => child.emit('error', error)).pipe(child.stdin);
    try {
      const [code, output, said] = await Promise.all([ended, read(child.stdout), text(child.stderr)]);
      if (code === null) throw new Error(`git ${args[0]} was killed`);
      if (code !== 0) throw new GitFailed(`git ${args[0]} failed: ${clip(oneLine(said.trim()), 300)}`);
      return output;
    } finally {
      child.kill();
    }
  }
}

export const linesOf = (output: string): string[] => output.split('\n').filter(Boolean);
export const asLines = (lines: string[]): string => lines.map((line) => `${line}\n`).join('');
