// A tree as a tool's snapshot: small JSON, with the content in the blob store.
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { BlobRef, Blobs } from '../../../contract/blobs.js';
import { sha256 } from '../../../contract/common/hash.js';
import { messageOf, Refused, Unavailable } from '../../../contract/errors.js';
import { type Entry, type FileEntry, identityOf, inOrder, displayPath, type Tree, treeOf } from './entry.js';
import { openFile, readSmall } from './hashes.js';
import { inParallel } from './parallel.js';

/** What every kind of checkpoint has. */
export type Summary = {
  root: string;
  /** Of each path's kind, mode and content. */
  digest: string;
  /** Set on the state that a call left. */
  left?: true;
};

/** One list of all entries. It suits the few paths that one call names. */
export type Checkpoint = Summary & { entries: Entry[] | BlobRef };

const MAX_INLINE = 16;
const SMALL_FILE = 1 << 20;

/**
 * The state that a call left matches any other. The engine could only compare two trees whole, and would take
 * someone else's new file or a half-finished restore for a conflict; `restore` compares path by path instead.
 */
export const sameCheckpoint = (a: Summary, b: Summary): boolean => b.left === true || a.digest === b.digest;

/** Lists the tree. It does not store the files' content. */
export async function checkpointOf(root: string, tree: Tree, blobs: Blobs): Promise<Checkpoint> {
  const entries = inOrder(tree.keys()).map((path) => tree.get(path) as Entry);
  const hash = createHash('sha256');
  for (const entry of entries) hash.update(`${entry.path}\0${identityOf(entry)}\0`);
  return {
    root,
    digest: hash.digest('hex'),
    entries: entries.length <= MAX_INLINE ? entries : await blobs.put(JSON.stringify(entries)),
  };
}

export async function treeIn({ entries }: Checkpoint, blobs: Blobs): Promise<Tree> {
  if (Array.isArray(entries)) return treeOf(entries);
  try {
    return treeOf(JSON.parse((await blobs.read(entries)).toString()) as Entry[]);
  } catch (error) {
    throw unreadable('the checkpoint', error);
  }
}

export function unreadable(what: string, error: unknown): Error {
  return error instanceof Unavailable ? error : new Refused(`${what} cannot be read: ${messageOf(error)}`);
}

/** Resolves once every file's content is durable. */
export async function storeContent(root: string, tree: Tree, blobs: Blobs, signal?: AbortSignal): Promise<void> {
  const files = new Map<string, FileEntry>();
  for (const entry of tree.values()) if (entry.kind === 'file') files.set(entry.content.$blob, entry);
  const refs = [...files.values()].map(({ content }) => content);
  // The store does not read what it keeps, so where it costs little, a copy that may be damaged is replaced.
  const cheap = refs.length <= 1 && refs.every(({ bytes }) => bytes <= SMALL_FILE);
  const gone = cheap ? refs : await blobs.keep(refs);
  await putFiles(
    root,
    gone.map(({ $blob }) => files.get($blob) as FileEntry),
    blobs,
    signal,
  );
}

const changedMeanwhile = (path: string): Error =>
  new Unavailable(`${displayPath(path)} changed while it was being checkpointed`);

/** Gives the content of each small file, once it is known to match its hash. */
export async function* readFiles(
  root: string,
  files: Pick<FileEntry, 'path' | 'content'>[],
  signal?: AbortSignal,
): AsyncGenerator<{ ref: BlobRef; content: Buffer }> {
  for (const [index, { path, content: ref }] of files.entries()) {
    if (index % 50 === 0) await yieldToEventLoop().then(() => signal?.throwIfAborted());
    const content = readSmall(join(root, path), ref.bytes).bytes;
    if (sha256(content) !== ref.$blob) throw changedMeanwhile(path);
    yield { ref, content };
  }
}

export async function putFiles(
  root: string,
  files: Pick<FileEntry, 'path' | 'content'>[],
  blobs: Blobs,
  signal?: AbortSignal,
): Promise<void> {
  await inParallel(files, async ({ path, content: { $blob, bytes } }) => {
    signal?.throwIfAborted();
    const handle = await openFile(join(root, path));
    try {
      const small = bytes <= SMALL_FILE && (await handle.stat()).size === bytes;
      const stored = await blobs.put(small ? await handle.readFile() : handle.createReadStream({ autoClose: false }));
      if (stored.$blob !== $blob) throw changedMeanwhile(path);
    } finally {
      await handle.close();
    }
  });
}
