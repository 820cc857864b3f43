// An operation is not sandboxed, so it can change a reserved file such as the config. This puts such a file back.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import type { Blobs } from '../../contract/blobs.js';
import { messageOf, Unavailable } from '../../contract/errors.js';
import { sha256 } from '../../contract/common/hash.js';
import { shellWord } from '../../contract/common/text.js';
import type { HookContext } from '../../contract/tool.js';
import { checkpointOf } from '../shared/tree/checkpoint.js';
import {
  ancestorsOf,
  changesBetween,
  identityOf,
  inOrder,
  listPaths,
  sameEntry,
  type Tree,
} from '../shared/tree/entry.js';
import { Hashes } from '../shared/tree/hashes.js';
import { reservedFilesIn } from '../shared/tree/reserved.js';
import { restore } from '../shared/tree/restore.js';
import { scan } from '../shared/tree/scan.js';

const PUT_BACK_TIME = 30_000;
const hashes = new Hashes();

const readNow = async (root: string, paths: string[]): Promise<Tree> => (await scan(root, { paths }, hashes)).tree;

/** Changes when a reserved file under the root does. */
export async function reservedDigest(root: string): Promise<string | undefined> {
  const tree = await readNow(root, reservedFilesIn(root));
  const files = inOrder(tree.keys()).filter((path) => tree.get(path)?.kind !== 'directory');
  return files.length > 0
    ? sha256(files.map((path) => `${path}\0${identityOf(tree.get(path))}`).join('\0'))
    : undefined;
}

/**
 * Call it before the operation, and call what it returns afterwards. That resolves to an objection if a reserved file
 * has changed. The files are held in memory, so that no credential is copied to the blob store.
 */
export async function protectReserved(root: string, call: HookContext): Promise<() => Promise<string | undefined>> {
  const paths = reservedFilesIn(root);
  const held = new Map<string, Buffer>();
  let before: Tree;
  try {
    before = await readNow(root, paths);
    for (const entry of before.values()) {
      const bytes = entry.kind === 'file' ? await readFile(join(root, entry.path)) : undefined;
      if (bytes) held.set(sha256(bytes), bytes);
    }
  } catch (error) {
    throw new Unavailable(`the reserved files could not be read first: ${messageOf(error)}`);
  }
  const blobs: Blobs = {
    ...call.blobs,
    open: (ref) => Readable.from([held.get(ref.$blob) ?? Promise.reject(new Error('it changed while it was read'))]),
  };

  async function putBack(after: Tree, changed: string[]): Promise<void> {
    const concerned = new Set(changed.flatMap((path) => [...ancestorsOf(path), path]));
    const part = (tree: Tree): Tree => new Map([...tree].filter(([path]) => concerned.has(path)));
    const context = {
      before: await checkpointOf(root, part(before), blobs),
      after: await checkpointOf(root, part(after), blobs),
      // The operation may have used up its own time.
      signal: AbortSignal.timeout(PUT_BACK_TIME),
      notAfter: new Date(Date.now() + PUT_BACK_TIME),
    };
    await restore(root, hashes, { ...context, blobs, forwardKey: call.key, force: true }, { reservedToo: true });
  }

  return async () => {
    let what = 'a reserved file may have changed while it ran';
    try {
      const after = await readNow(root, paths);
      const changed = changesBetween(before, after)
        .filter((change) => !sameEntry(change.before, change.after))
        .filter(
          ({ path, ...sides }) => paths.includes(path) || Object.values(sides).some((side) => side?.kind === 'symlink'),
        )
        .map(({ path }) => path);
      if (changed.length === 0) return undefined;
      what = `${listPaths(changed)} is reserved for takeback, and changed while it ran`;
      await putBack(after, changed);
      const command = ['takeback', 'restore', call.saga, call.step].map(shellWord).join(' ');
      const hasCopy = changed.some((path) => after.has(path));
      return `${what}, so it was put back${hasCopy ? ` (\`${command}\` gives the changed copy)` : ''}`;
    } catch (error) {
      call.log.error({ reason: messageOf(error) }, `${what}, and was not put back`);
      return `${what}, and was not put back (${messageOf(error)}), so a person must check it`;
    }
  };
}
