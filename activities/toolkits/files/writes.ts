// write, edit and mkdir: each puts one draft in place, with any directories that it needs inside the draft.
import { join, relative } from 'node:path';
import { z } from 'zod';
import type { Blobs } from '../../../contract/blobs.js';
import { Refused } from '../../../contract/errors.js';
import { formatBytes } from '../../../contract/limits.js';
import { plural } from '../../../contract/text.js';
import type { Tool } from '../../../contract/tool.js';
import { ancestorsOf, type Entry, type FileEntry, sameEntry, spoken, type Tree } from '../tree/entry.js';
import { refOf } from '../tree/hashes.js';
import { type Intent, pathInput, type Place, toolOf } from '../tree/operation.js';
import { create, createDirectory } from '../tree/writer.js';
import { existing, missingAbove } from '../tree/expect.js';
import { decode, difference, MAX_TEXT_BYTES, occurrences, replace } from './text.js';

const NOTHING = Buffer.alloc(0);

/** The directories as `mkdir -p` would make them. */
function newDirectories(before: Tree, paths: string[]): Entry[] {
  const inherited = (before.get(ancestorsOf(paths[0] ?? '.').at(-1) ?? '.')?.mode ?? 0) & 0o2000;
  return paths.map((path) => ({ path, kind: 'directory', mode: (0o777 & ~process.umask()) | inherited }));
}

/** `entries` go from the top down, each inside the last. */
function putting(before: Tree, entries: Entry[], bytes: Buffer = NOTHING): Pick<Intent, 'after' | 'commit'> {
  const [top] = entries;
  if (!top || sameEntry(top, before.get(top.path))) return { after: before, commit: () => undefined };
  return {
    after: new Map([...before, ...entries.map((entry) => [entry.path, entry] as const)]),
    async commit(writer, stampOf) {
      const draft = writer.draftBeside(top.path);
      for (const entry of entries) {
        const absolute = join(draft, relative(top.path, entry.path));
        await (entry.kind === 'file' ? create(absolute, entry, () => bytes) : createDirectory(absolute, entry));
      }
      writer.publish(draft, top.path, stampOf(top.path));
    },
  };
}

function fileHolding(bytes: Buffer, path: string, old: Entry | undefined): FileEntry {
  const file = { path, kind: 'file', content: refOf(bytes) } as const;
  if (old?.kind !== 'file') return { ...file, mode: 0o666 & ~process.umask() };
  // A rename would replace it whatever its mode.
  if (!(old.mode & 0o200)) throw new Refused(`${spoken(path)} is read-only`);
  return { ...file, mode: old.mode & 0o777, ...(old.owner && { owner: old.owner }) };
}

export async function contentOf(entry: Entry | undefined, blobs: Blobs): Promise<Buffer | undefined> {
  if (entry?.kind !== 'file') return NOTHING;
  return entry.content.bytes > MAX_TEXT_BYTES ? undefined : blobs.read(entry.content);
}

export const write = (place: Place): Tool =>
  toolOf(place, {
    verb: 'write',
    description:
      'Create a file, or replace all of its content. Missing parent directories are made. ' +
      'To change part of a file, use edit. Can be undone.',
    input: z.strictObject({
      path: pathInput('The file'),
      content: z.string().describe('The whole new content'),
      encoding: z.enum(['utf8', 'base64']).default('utf8').describe('base64 for a binary file'),
    }),
    output: z.object({ path: z.string(), bytes: z.int(), created: z.boolean() }),
    paths: ({ path }) => [path],
    intend({ args, paths: [path = ''], before, blobs }) {
      const bytes = Buffer.from(args.content, args.encoding);
      if (args.encoding === 'base64' && bytes.toString('base64') !== args.content.replace(/\s/g, ''))
        throw new Refused('the content is not base64');
      const directories = newDirectories(before, missingAbove(before, path));
      const old = before.has(path) ? existing(before, path, 'file', 'symlink') : undefined;
      const name = spoken(path);
      return {
        ...putting(before, [...directories, fileHolding(bytes, path, old)], bytes),
        result: { path, bytes: bytes.length, created: !old },
        summary:
          old?.kind === 'symlink' ? `Replace the link ${name} with a file` : `${old ? 'Overwrite' : 'Create'} ${name}`,
        undoSummary: old ? `Restore ${name}` : `Remove ${name}`,
        preview: async () => difference(path, await contentOf(old, blobs), bytes),
      };
    },
  });

export const edit = (place: Place): Tool =>
  toolOf(place, {
    verb: 'edit',
    description:
      'Replace a piece of text in a file. oldText must occur exactly once, so include enough of what surrounds it, ' +
      'or set all. The rest of the file stays byte for byte. Can be undone.',
    input: z.strictObject({
      path: pathInput('The file'),
      oldText: z.string().min(1).describe('The exact text to replace'),
      newText: z.string().describe('What to put in its place'),
      all: z.boolean().default(false).describe('Replace every occurrence'),
    }),
    output: z.object({ path: z.string(), bytes: z.int(), replaced: z.int() }),
    paths: ({ path }) => [path],
    async intend({ args, paths: [path = ''], before, blobs }) {
      const [old, name] = [existing(before, path, 'file'), spoken(path)];
      const tooLarge = new Refused(`${name} can be edited only up to ${formatBytes(MAX_TEXT_BYTES)}`);
      const original = await contentOf(old, blobs);
      if (!original) throw tooLarge;
      const decoded = decode(original);
      if (!decoded) throw new Refused(`${name} is not text`);
      const places = occurrences(decoded.text, args.oldText);
      if (places.length === 0) throw new Refused(`the text to replace is not in ${name}`);
      if (places.length > 1 && !args.all)
        throw new Refused(`the text to replace is in ${name} ${places.length} times; give more of it, or set all`);
      if (places.length * args.newText.length > MAX_TEXT_BYTES) throw tooLarge;
      const { text, count } = replace(decoded.text, places, args.newText);
      const bytes = decoded.encode(text);
      return {
        ...putting(before, [fileHolding(bytes, path, old)], bytes),
        result: { path, bytes: bytes.length, replaced: count },
        summary: count > 1 ? `Edit ${name} in ${plural(count, 'place')}` : `Edit ${name}`,
        undoSummary: `Restore ${name}`,
        preview: () => difference(path, original, bytes),
      };
    },
  });

export const mkdir = (place: Place): Tool =>
  toolOf(place, {
    verb: 'mkdir',
    description: 'Make a directory, and any missing directories above it. Can be undone.',
    input: z.strictObject({ path: pathInput('The directory') }),
    output: z.object({ path: z.string(), created: z.boolean() }),
    paths: ({ path }) => [path],
    onlyAdds: true,
    intend({ paths: [path = ''], before }) {
      const old = before.has(path) ? existing(before, path, 'directory') : undefined;
      return {
        ...putting(before, old ? [] : newDirectories(before, [...missingAbove(before, path), path])),
        result: { path, created: !old },
        summary: `Make the directory ${spoken(path)}`,
        undoSummary: old ? `Leave ${spoken(path)}, which was there already` : `Remove the directory ${spoken(path)}`,
      };
    },
  });
