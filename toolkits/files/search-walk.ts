// The paths that a search looks at, and the limit on the time that a pattern may take.
import { join } from 'node:path';
import { createContext, Script } from 'node:vm';
import ignoring, { type Ignore } from 'ignore';
import { Refused } from '../../contract/errors.js';
import { ancestorsOf } from '../shared/tree/entry.js';
import { openFile } from '../shared/tree/hashes.js';
import { isReserved } from '../shared/tree/reserved.js';
import { codeOf } from '../shared/tree/root.js';
import { entriesIn, type Listed } from './list.js';
import { bytesAt } from './open.js';
import { textIn } from './text.js';
import { isForbidden } from './tool.js';

/** For one batch of names or lines, which an ordinary pattern gets through in a few milliseconds. */
const PATTERN_MS = 1000;
const NAMES_AT_ONCE = 200;
const MAX_IGNORE_BYTES = 64 * 1024;

const sandbox = createContext({ work: undefined as unknown });
const callWork = new Script('work()');

/** A regular expression can backtrack for years, and so can a glob. Only `vm` can interrupt one. */
export function timeLimited<T>(what: string, work: () => T): T {
  sandbox.work = work;
  try {
    return callWork.runInContext(sandbox, { timeout: PATTERN_MS }) as T;
  } catch (error) {
    if (codeOf(error) !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    throw new Refused(`${what} takes too long to match; use fewer wildcards, and no repeat inside a repeat`);
  } finally {
    sandbox.work = undefined;
  }
}

export const globs = (lines: string, ignorecase: boolean): Ignore =>
  ignoring({ ignorecase, allowRelativePaths: true }).add(lines);

/** The path as a pattern for `directory` sees it. */
const seenFrom = (directory: string, { path, kind }: Listed): string =>
  (directory === '.' ? path : path.slice(directory.length + 1)) + (kind === 'directory' ? '/' : '');

type Rules = { directory: string; patterns: Ignore }[];

async function withRulesOf(root: string, directory: string, above: Rules): Promise<Rules> {
  const handle = await openFile(join(root, directory, '.gitignore')).catch(() => undefined);
  const bytes = handle && (await bytesAt(handle, 0, MAX_IGNORE_BYTES).catch(() => undefined));
  await handle?.close();
  return bytes ? [...above, { directory, patterns: globs(textIn(bytes)?.text ?? '', false) }] : above;
}

/** As in git, the nearest file that has a rule for the path decides. */
function isIgnored(rules: Rules, entry: Listed): boolean {
  if (/(^|\/)(\.git|node_modules)$/.test(entry.path)) return true;
  for (const { directory, patterns } of rules.toReversed()) {
    const { ignored, unignored } = patterns.test(seenFrom(directory, entry));
    if (ignored || unignored) return ignored;
  }
  return false;
}

export interface Walk {
  root: string;
  top: string;
  /** Matched against each path, both from the root and from `top`. */
  name?: Ignore;
  ignored: boolean;
  onForbidden: (path: string) => void;
}

/** Level by level, a batch at a time. It follows no link, and leaves out what is reserved. */
export async function* walk({ root, top, name, ignored, onForbidden }: Walk): AsyncGenerator<Listed[]> {
  let outer: Rules = [];
  for (const directory of ignored ? [] : ancestorsOf(top)) outer = await withRulesOf(root, directory, outer);
  // Whoever names an ignored directory means to search it.
  const start: Listed = { path: top, kind: 'directory' };
  outer = timeLimited('a .gitignore', () => outer.filter((rule) => !isIgnored([rule], start)));
  const isNamed = (entry: Listed): boolean => ['.', top].some((from) => name?.ignores(seenFrom(from, entry)) ?? true);

  const pending = [{ directory: top, above: outer }];
  for (const { directory, above } of pending) {
    const rules = ignored ? [] : await withRulesOf(root, directory, above);
    function filterEntries(entries: Listed[]): Listed[] {
      const kept = ignored
        ? entries
        : timeLimited('a .gitignore', () => entries.filter((each) => !isIgnored(rules, each)));
      for (const { path, kind } of kept) if (kind === 'directory') pending.push({ directory: path, above: rules });
      const named = name ? timeLimited('the name', () => kept.filter(isNamed)) : kept;
      return named.filter(({ path }) => !isReserved(root, join(root, path), 'read'));
    }
    const batch: Listed[] = [];
    try {
      for await (const entry of entriesIn(root, directory))
        if (batch.push(entry) === NAMES_AT_ONCE) yield filterEntries(batch.splice(0));
    } catch (error) {
      if (isForbidden(error)) onForbidden(directory);
      else if (codeOf(error) !== 'ENOENT') throw error;
    }
    yield filterEntries(batch);
  }
}
