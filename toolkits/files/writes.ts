// write, edit and mkdir: each puts one draft in place, with any directories that it needs inside the draft.
import { mkdir as makeDirectory } from 'node:fs/promises';
import { join, relative } from 'node:path';
import type { Readable } from 'node:stream';
import { z } from 'zod';
import type { BlobRef, Blobs } from '../../contract/blobs.js';
import { Refused } from '../../contract/errors.js';
import { formatBytes } from '../../contract/limits.js';
import { plural } from '../../contract/common/text.js';
import type { Tool } from '../../contract/tool.js';
import { ancestorsOf, type Entry, type FileEntry, sameEntry, displayPath, type Tree } from '../shared/tree/entry.js';
import { refOf } from '../shared/tree/hashes.js';
import { fileTool, type PlannedChange, pathInput, type RootContext } from '../shared/tree/operation.js';
import { inParallel } from '../shared/tree/parallel.js';
import { create, setAttributes } from '../shared/tree/writer.js';
import { existing, missingAbove } from '../shared/tree/preconditions.js';
import { charsetInput, difference, editedBytes, MAX_TEXT_BYTES, writtenBytes } from './text.js';

const NOTHING = Buffer.alloc(0);

/** The directories as `mkdir -p` would make them. */
export function newDirectories(before: Tree, paths: string[]): Entry[] {
  const inherited = (before.get(ancestorsOf(paths[0] ?? '.').at(-1) ?? '.')?.mode ?? 0) & 0o2000;
  return paths.map((path) => ({ path, kind: 'directory', mode: (0o777 & ~process.umask()) | inherited }));
}

/** The first of `entries` holds the others, and each directory comes before what it holds. They appear in one rename. */
export function putting(
  before: Tree,
  entries: Entry[],
  contentFor: (file: FileEntry) => Readable | Buffer = () => NOTHING,
): Pick<PlannedChange, 'after' | 'commit'> {
  const [top] = entries;
  if (!top || sameEntry(top, before.get(top.path))) return { after: before, commit: () => undefined };
  return {
    after: new Map([...before, ...entries.map((entry) => [entry.path, entry] as const)]),
    async commit(writer, stampOf) {
      const draft = writer.draftBeside(top.path);
      const inDraft = ({ path }: Entry): string => join(draft, relative(top.path, path));
      const directories = entries.filter(({ kind }) => kind === 'directory');
      for (const entry of directories) await makeDirectory(inDraft(entry), 0o700);
      await inParallel(entries, async (entry) => {
        if (entry.kind === 'file' || entry.kind === 'symlink')
          await create(inDraft(entry), entry, () => contentFor(entry as FileEntry));
      });
      // Last, since nothing can be put in a read-only directory.
      for (const entry of directories.toReversed()) await setAttributes(inDraft(entry), entry);
      writer.publish(draft, top.path, stampOf(top.path));
    },
  };
}

/** A file that is to take the place of `old`, whose mode and owner it keeps. */
export function fileHolding(
  content: BlobRef,
  path: string,
  old: Entry | undefined,
  mode = 0o666 & ~process.umask(),
): FileEntry {
  const file = { path, kind: 'file', content } as const;
  if (old?.kind !== 'file') return { ...file, mode };
  // A rename would replace it whatever its mode.
  if (!(old.mode & 0o200)) throw new Refused(`${displayPath(path)} is read-only`);
  return { ...file, mode: old.mode & 0o777, ...(old.owner && { owner: old.owner }) };
}

export async function contentOf(entry: Entry | undefined, blobs: Blobs): Promise<Buffer | undefined> {
  if (entry?.kind !== 'file') return NOTHING;
  return entry.content.bytes > MAX_TEXT_BYTES ? undefined : blobs.read(entry.content);
}

/** Enough of a file to tell how it was saved. */
async function startOf(entry: Entry | undefined, blobs: Blobs): Promise<Buffer> {
  if (entry?.kind !== 'file') return NOTHING;
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of blobs.open(entry.content) as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    if ((size += chunk.length) > MAX_TEXT_BYTES) break;
  }
  return Buffer.concat(chunks, Math.min(size, MAX_TEXT_BYTES));
}

function fromBase64(content: string): Buffer {
  const bytes = Buffer.from(content, 'base64');
  if (bytes.toString('base64') !== content.replace(/\s/g, '')) throw new Refused('the content is not base64');
  return bytes;
}

export const writeSchemas = {
  input: z.strictObject({
    path: pathInput('The file'),
    content: z.string().describe('The whole new content'),
    encoding: z.enum(['utf8', 'base64']).default('utf8').describe('base64 for a binary file'),
    charset: charsetInput('Save it in this charset. Leave it out to keep the one that the file has'),
    bom: z.boolean().optional().describe('Only to add or remove a byte-order mark'),
    lineEnding: z.enum(['lf', 'crlf']).optional().describe('Only to change the line endings'),
  }),
  output: z.object({ path: z.string(), bytes: z.int(), created: z.boolean() }),
};

export const write = (place: RootContext): Tool =>
  fileTool(place, {
    verb: 'write',
    description:
      'Create a file, or replace all of its content. Missing parent directories are made. ' +
      'A file keeps its charset, byte-order mark and line endings. To change part of a file, use edit. Can be undone.',
    ...writeSchemas,
    paths: ({ path }, find) => [find(path)],
    async planChange({ args, paths: [path = ''], before, blobs }) {
      if (!before.has(path) && /[\\/]$/.test(args.path))
        throw new Refused(`${displayPath(args.path)} ends with a slash, so it names a directory; add the file's name`);
      const directories = newDirectories(before, missingAbove(before, path));
      const old = before.has(path) ? existing(before, path, 'file', 'symlink') : undefined;
      const name = displayPath(path);
      const bytes =
        args.encoding === 'base64' ? fromBase64(args.content) : writtenBytes(name, await startOf(old, blobs), args);
      return {
        ...putting(before, [...directories, fileHolding(refOf(bytes), path, old)], () => bytes),
        written: bytes,
        result: { path, bytes: bytes.length, created: !old },
        summary:
          old?.kind === 'symlink' ? `Replace the link ${name} with a file` : `${old ? 'Overwrite' : 'Create'} ${name}`,
        undoSummary: old ? `Restore ${name}` : `Remove ${name}`,
        preview: async () => difference(path, await contentOf(old, blobs), bytes, args.charset),
      };
    },
  });

export const editSchemas = {
  input: z.strictObject({
    path: pathInput('The file'),
    oldText: z.string().min(1).describe('The exact text to replace'),
    newText: z.string().describe('What to put in its place'),
    all: z.boolean().default(false).describe('Replace every occurrence'),
    charset: charsetInput(),
  }),
  output: z.object({ path: z.string(), bytes: z.int(), replaced: z.int() }),
};

export const edit = (place: RootContext): Tool =>
  fileTool(place, {
    verb: 'edit',
    description:
      'Replace a piece of text in a file. oldText must occur exactly once, so include enough of what surrounds it, ' +
      'or set all. The rest of the file stays byte for byte. Can be undone.',
    ...editSchemas,
    paths: ({ path }, find) => [find(path)],
    async planChange({ args, paths: [path = ''], before, blobs }) {
      const [old, name] = [existing(before, path, 'file'), displayPath(path)];
      const original = await contentOf(old, blobs);
      if (!original) throw new Refused(`${name} can be edited only up to ${formatBytes(MAX_TEXT_BYTES)}`);
      const { bytes, count } = editedBytes(name, original, args);
      return {
        ...putting(before, [fileHolding(refOf(bytes), path, old)], () => bytes),
        written: bytes,
        result: { path, bytes: bytes.length, replaced: count },
        summary: count > 1 ? `Edit ${name} in ${plural(count, 'place')}` : `Edit ${name}`,
        undoSummary: `Restore ${name}`,
        preview: () => difference(path, original, bytes, args.charset),
      };
    },
  });

export const mkdirSchemas = {
  input: z.strictObject({ path: pathInput('The directory') }),
  output: z.object({ path: z.string(), created: z.boolean() }),
};

export const mkdir = (place: RootContext): Tool =>
  fileTool(place, {
    verb: 'mkdir',
    description: 'Make a directory, and any missing directories above it. Can be undone.',
    ...mkdirSchemas,
    paths: ({ path }, find) => [find(path)],
    onlyAdds: true,
    planChange({ paths: [path = ''], before }) {
      const old = before.has(path) ? existing(before, path, 'directory') : undefined;
      return {
        ...putting(before, old ? [] : newDirectories(before, [...missingAbove(before, path), path])),
        result: { path, created: !old },
        summary: `Make the directory ${displayPath(path)}`,
        undoSummary: old
          ? `Leave ${displayPath(path)}, which was there already`
          : `Remove the directory ${displayPath(path)}`,
      };
    },
  });
