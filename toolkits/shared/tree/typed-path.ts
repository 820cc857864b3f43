// Resolves a path as a person or a model types it: `~`, quotes, backslashes. It never creates a near-duplicate of a name.
import { lstatSync, readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Refused } from '../../../contract/errors.js';
import { excerpt } from '../../../contract/common/text.js';
import type { Root } from './root.js';

export interface Finding {
  /** Follow a link at the end of the path. */
  reading?: boolean;
  /** The path that is being renamed, whose new name may differ only in its spelling. */
  renaming?: string;
}

const QUOTED = /^(["'`])(.+)\1$|^[“‘](.+)[”’]$/s;
const HOME = /^(~|\$HOME|\$\{HOME\}|%USERPROFILE%|\$env:USERPROFILE)(?=\/|$)/;
/** Not `$id.tsx` or `~$report.docx`, which are real names. */
const VARIABLE =
  /^~[a-z][\w.-]*(?=\/)|(?<=^|\/)\$[A-Z_][A-Z\d_]+(?=\/|$)|\$\{\w+\}|\$\(.*\)|\$env:\w+|(?<=^|\/)%[A-Za-z_]{3,}%/;

/** Equal for names that nobody can tell apart on a screen. */
const asSeen = (name: string): string =>
  name
    .normalize()
    .replace(/[\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]/g, '')
    .replace(/\s/g, ' ')
    .trim();

/** Equal for names that are easily typed for each other, or that are one name on macOS or Windows. */
const asMistyped = (name: string): string =>
  asSeen(name.replaceAll('%20', ' '))
    .toLowerCase()
    .replace(/[‘’]/g, "'")
    .replace(/[“”]/g, '"')
    .replace(/[\u2010-\u2015]/g, '-')
    .replace(/ +/g, ' ')
    .replace(/\.$/, '');

/** In quotes, with what cannot be seen spelled out. */
const quoted = (path: string): string =>
  excerpt(path, 200).replace(/[^\S ]|\p{Cf}/gu, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);

function exists(absolute: string): boolean {
  try {
    return lstatSync(absolute, { throwIfNoEntry: false }) !== undefined;
  } catch {
    return false;
  }
}

function namesIn(directory: string): string[] {
  try {
    return readdirSync(directory);
  } catch {
    return [];
  }
}

/** The path as a shell or a file dialog would pass it on. `./` in front keeps a first name such as `~` as it is. */
function expanded(given: string, refuse: (why: string) => Refused): string {
  const text = given.trim().replace(QUOTED, '$2$3');
  if (/^file:\//i.test(text)) {
    try {
      return fileURLToPath(text);
    } catch {
      throw refuse('is not the URL of a file on this machine');
    }
  }
  if (/^[a-z][a-z\d+.-]+:\/\//i.test(text)) throw refuse('is a URL; give a path from the root');
  if (process.platform !== 'win32' && /^([a-z]:([\\/]|$)|\\\\)/i.test(text))
    throw refuse('is a Windows path, and this is not Windows; give a path from the root');
  // A terminal escapes spaces and brackets in a path that is dragged into it.
  const isEscaped = /\\ /.test(text) || (text.includes('/') && /\\[()'&]/.test(text));
  const path = isEscaped ? text.replace(/\\([^\w.])/g, '$1') : text;
  const slashed = path.replaceAll('\\', '/').replace(HOME, () => homedir());
  const [variable] = slashed.startsWith('./') ? [] : (VARIABLE.exec(slashed) ?? []);
  if (variable)
    throw refuse(
      `has ${variable}, which only a shell expands; give a path from the root. If that is its name, start with ./`,
    );
  return slashed;
}

/**
 * The one name, from the root, of the path that was meant. A path that exists as it is typed is always that path. One
 * that differs invisibly from an existing path is taken for it, and one that differs slightly is refused.
 */
export function findPath(root: Root, given: string, { reading = false, renaming }: Finding = {}): string {
  const top = root.path;
  if (exists(resolve(top, given))) return root.locate(given, { reading });
  const refuse = (why: string): Refused => new Refused(`${quoted(given)} ${why}`);
  const names = root.locate(expanded(given, refuse), { reading }).split('/');

  let reached = '.';
  for (const [index, name] of names.entries()) {
    const rest = names.slice(index + 1);
    const at = (each: string): string => join(reached, each);
    // A link on the way is followed only inside the root.
    const directory = join(top, root.locate(reached, { reading: true }));
    if (exists(join(directory, name))) {
      reached = at(name);
      continue;
    }
    const folded = asMistyped(name);
    const near = namesIn(directory).filter(
      (each) => asMistyped(each) === folded && !(rest.length === 0 && at(each) === renaming),
    );
    const same = near.filter((each) => asSeen(each) === asSeen(name));
    if (same.length === 1) {
      reached = at(same[0] as string);
      continue;
    }
    if (near.length > 0) {
      const meant = near.slice(0, 3).map((each) => quoted(join(at(each), ...rest)));
      throw refuse(`does not exist, and is too much like a name that does; did you mean ${meant.join(' or ')}?`);
    }
    const added = [name, ...rest].map((each) => each.trim());
    mustBeNames(added, refuse);
    if (
      index === 0 &&
      name === basename(top) &&
      rest.length > 0 &&
      !given.startsWith('./') &&
      exists(join(top, ...rest))
    )
      throw refuse(`starts with the root's own name; did you mean ${quoted(rest.join('/'))}? If not, start with ./`);
    reached = join(reached, ...added);
    break;
  }
  return root.locate(reached, { reading });
}

/** For the part of a path that does not exist yet. */
function mustBeNames(names: string[], refuse: (why: string) => Refused): void {
  if (names.some((name) => /^\.{0,2}$/.test(name))) throw refuse('has a name that is only spaces or dots');
  if (names.some((name) => /\p{Cc}/u.test(name)))
    throw refuse('has a line break, a tab or the like, perhaps from a backslash; put / between names');
  if (names.some((name) => /[*?]|\{[^{}]*,[^{}]*\}/.test(name)))
    throw refuse('is a pattern, and nothing has that very name; find the paths first, and give one in each call');
}
