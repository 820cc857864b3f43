// search: paths by their names, and lines by their text.
import { join } from 'node:path';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { z } from 'zod';
import { credentialsIn } from '../../platform/environment/credentials.js';
import { messageOf, Refused } from '../../contract/errors.js';
import { jsonBytes } from '../../contract/common/json.js';
import { WITHHELD } from '../../contract/secrets/masks.js';
import { REDACTED, Scrubber } from '../../contract/secrets/scrub.js';
import { excerpt } from '../../contract/common/text.js';
import type { Tool } from '../../contract/tool.js';
import { displayPath } from '../shared/tree/entry.js';
import { openFile } from '../shared/tree/hashes.js';
import { pathInput, type RootContext } from '../shared/tree/operation.js';
import { codeOf, statsAt } from '../shared/tree/root.js';
import type { Listed } from './list.js';
import { openText, type OpenText } from './open.js';
import { globs, timeLimited, walk } from './search-walk.js';
import { charsetInput, MAX_TEXT_BYTES } from './text.js';
import { isForbidden, MAX_RESULT_BYTES, readingTool } from './tool.js';

/** In characters. */
const [BATCH, SHOWN] = [256 * 1024, 300];
const MAX_SKIPPED = 20;

const input = z.strictObject({
  text: z.string().min(1).max(1000).optional().describe('The text to find, within one line'),
  name: z
    .string()
    .min(1)
    .max(200)
    .optional()
    .describe('A glob for the paths, such as *.md, *report* or src/**/*.{js,ts}'),
  path: pathInput('The directory or file to search').default('.'),
  regex: z.boolean().default(false).describe('text is a JavaScript regular expression'),
  caseSensitive: z.boolean().default(false),
  ignored: z.boolean().default(false).describe('Also search .git, node_modules and what .gitignore names'),
  limit: z.int().min(1).max(1000).default(100).describe('The most matches to return'),
  charset: charsetInput('Only for files that are not Unicode: their charset'),
});
type Args = z.output<typeof input>;

const match = z.object({
  path: z.string(),
  kind: z.string().optional(),
  line: z.int().optional(),
  column: z.int().optional(),
  text: z.string().optional(),
});
type Match = z.output<typeof match>;

/** Matches the text in either Unicode form, and a space of any kind for a space. */
function literal(text: string): string {
  const escaped = (form: string): string => text.normalize(form).replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  return [...new Set([escaped('NFC'), escaped('NFD')])].join('|').replaceAll(' ', '\\p{Zs}');
}

function patternOf(text: string, { regex, caseSensitive }: Args): RegExp {
  if (/[\r\n]/.test(text))
    throw new Refused('the text has a line break, and each line is searched by itself; give one line');
  // Unicode mode refuses needless escapes such as \- and \", which other dialects allow.
  const isUnicode = !regex || /\\[pPu]\{/.test(text);
  try {
    return new RegExp(regex ? text : literal(text), `${caseSensitive ? '' : 'i'}${isUnicode ? 'u' : ''}`);
  } catch (error) {
    throw new Refused(`${messageOf(error)}. Fix it, or leave out regex to find the text as it is`);
  }
}

/** The lines of a .gitignore for a glob, which may have one set of `{a,b}`. */
function linesOfGlob(glob: string): string {
  const plain = glob.trim().replace(/^\.\//, '/').replace(/^[#!]/, '\\$&');
  const [, before = plain, choices = '', after = ''] = /^([^{]*)\{([^}]*,[^}]*)\}(.*)$/.exec(plain) ?? [];
  const lines = choices.split(',').map((choice) => before + choice + after);
  return [...lines, ...lines.map((line) => line.normalize('NFC')), ...lines.map((line) => line.normalize('NFD'))].join(
    '\n',
  );
}

class LineTooLong extends Error {}

async function* batchesOf({ pieces, separator }: OpenText): AsyncGenerator<string[]> {
  let rest = '';
  for await (const piece of pieces) {
    for (let at = 0; at < piece.length; at += BATCH) {
      const lines = piece.slice(at, at + BATCH).split(separator);
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? '';
      if (rest.length > MAX_TEXT_BYTES) throw new LineTooLong();
      yield lines;
    }
  }
  if (rest) yield [rest];
}

function shown(line: string, at: number): string {
  const start = Math.max(Math.min(at - SHOWN / 3, line.length - SHOWN), 0);
  const part = line.slice(start, start + SHOWN).replace(/^\p{Cs}|\p{Cs}$/gu, '');
  return `${start > 0 ? '…' : ''}${part}${start + SHOWN < line.length ? '…' : ''}`;
}

class Search {
  readonly matches: Match[] = [];
  readonly skipped: string[] = [];
  truncated = false;
  #bytes = 0;
  // Each line is masked by itself, so each line of a private key has to be known by itself.
  readonly #scrubber = new Scrubber(
    credentialsIn().flatMap((value) => value.split(/\r?\n/).filter((line) => line.length >= 8)),
  );

  constructor(
    private readonly args: Args,
    private readonly deadline: number,
  ) {}

  /** Asked only while there is more to look at. */
  mustStop(): boolean {
    return (this.truncated ||= Date.now() > this.deadline);
  }

  add(found: Match): void {
    this.#bytes += jsonBytes(found) + 1;
    this.truncated ||= this.matches.length === this.args.limit || this.#bytes > MAX_RESULT_BYTES;
    if (!this.truncated) this.matches.push(found);
  }

  readonly skip = (path: string): void => {
    if (this.skipped.length < MAX_SKIPPED) this.skipped.push(path);
  };

  async inFile(root: string, { path, bytes = 0 }: Listed, pattern: RegExp): Promise<void> {
    let handle;
    try {
      handle = await openFile(join(root, path));
      const file = await openText(handle, bytes, this.args.charset);
      let line = 1;
      for await (const lines of file ? batchesOf(file) : []) {
        if (this.mustStop()) return;
        this.#inLines(path, line, lines, pattern);
        line += lines.length;
        await yieldToEventLoop();
      }
    } catch (error) {
      if (isForbidden(error) || error instanceof LineTooLong) this.skip(path);
      else if (codeOf(error) !== 'ENOENT') throw error;
    } finally {
      await handle?.close();
    }
  }

  /** Credentials are masked before the match. Otherwise patterns could spell one out, a letter at a time. */
  #inLines(path: string, first: number, raw: string[], pattern: RegExp): void {
    const lines = raw.map((each) => {
      const line = each.endsWith('\r') ? each.slice(0, -1) : each;
      const masked = this.#scrubber.exact(line);
      return masked === line ? line : masked.replaceAll(REDACTED, WITHHELD);
    });
    const places = timeLimited('the text', () => lines.map((line) => line.search(pattern)));
    for (const [index, at] of places.entries()) {
      if (at !== -1 && !this.truncated)
        this.add({ path, line: first + index, column: at + 1, text: shown(lines[index] as string, at) });
    }
  }
}

export const searchSchemas = {
  input,
  output: z.object({ matches: z.array(match), truncated: z.boolean(), skipped: z.array(z.string()).optional() }),
};

export const search = (place: RootContext): Tool =>
  readingTool(place, {
    verb: 'search',
    description:
      'Find files by name, lines by their text, or both. Give text, name or both. If truncated is true, there may be ' +
      'more: narrow the search. skipped has paths that could not be searched.',
    ...searchSchemas,
    kinds: ['directory', 'file'],
    async run(args, { path: top, bytes }, { notAfter }) {
      if (!args.text && !args.name) throw new Refused('give the text to find, a name, or both');
      const root = place.root.path;
      const pattern = args.text && patternOf(args.text, args);
      const name = args.name ? globs(linesOfGlob(args.name), !args.caseSensitive) : undefined;
      // Half of the call's time, so that what has been found is returned before it runs out.
      const found = new Search(args, (Date.now() + notAfter.getTime()) / 2);
      const batches = statsAt(join(root, top))?.isFile()
        ? [[{ path: top, kind: 'file', bytes } as const]]
        : walk({ root, top, name, ignored: args.ignored, onForbidden: found.skip });
      for await (const entries of batches) {
        for (const entry of entries) {
          if (found.mustStop()) break;
          if (!pattern) found.add({ path: entry.path, kind: entry.kind });
          else if (entry.kind === 'file') await found.inFile(root, entry, pattern);
        }
        if (found.mustStop()) break;
        await yieldToEventLoop();
      }
      const { matches, truncated, skipped } = found;
      return { matches, truncated, ...(skipped.length > 0 && { skipped }) };
    },
    summary: ({ text, name, path }) => `Search ${displayPath(path)} for ${excerpt(text ?? name ?? '', 60)}`,
  });
