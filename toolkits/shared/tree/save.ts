// Stores what is about to be replaced or deleted, so that `takeback restore` can bring it back.
import type { Copies, Copy } from '../../../contract/blobs.js';
import { saveUndoRecord, type Undoing } from '../undo-record.js';
import { storeContent } from './checkpoint.js';
import { type Entry, treeOf } from './entry.js';
import type { Task } from './restore-plan.js';

/** The file or link whose content the task would lose. A change of mode or time loses none. */
function lostBy({ now, before }: Task): Entry[] {
  if (now?.kind === 'file') return before?.kind === 'file' && before.content.$blob === now.content.$blob ? [] : [now];
  if (now?.kind === 'symlink') return before?.kind === 'symlink' && before.target === now.target ? [] : [now];
  return [];
}

function copyOf(entry: Entry): Copy[] {
  // The state of a merge can lie in a git folder above the root, and `takeback restore` writes only under it.
  const [path, { mode }] = [entry.path.replace(/^(\.\.\/)+/, 'outside-root/'), entry];
  if (entry.kind === 'file') return [{ path, mode, content: entry.content }];
  return entry.kind === 'symlink' ? [{ path, target: entry.target }] : [];
}

/** Resolves once the copies and their record are durable. */
export async function saveReplaced(
  root: string,
  tasks: Task[],
  context: Undoing & { signal: AbortSignal },
  more: Required<Omit<Copies, 'root'>>,
): Promise<void> {
  const restoring = [...tasks.map(({ path }) => path), ...more.restoring];
  if (restoring.length === 0) return;
  const entries = tasks.flatMap(lostBy);
  await storeContent(root, treeOf(entries), context.blobs, context.signal);
  await saveUndoRecord(context, { root, files: [...entries.flatMap(copyOf), ...more.files], restoring });
}
