// An undo that takes several writes can stop half-way. Before the first one it stores a list of what it will
// restore, so that a later attempt can tell its own work from what someone else has restored.
import { messageOf, Unavailable } from '../../contract/errors.js';
import type { Copies } from '../../contract/blobs.js';
import type { UndoContext } from '../../contract/tool.js';

export type Undoing = Pick<UndoContext, 'blobs' | 'forwardKey'>;

async function withStore<T>(use: () => Promise<T>): Promise<T> {
  try {
    return await use();
  } catch (error) {
    throw new Unavailable(`the blob store failed before the undo wrote anything: ${messageOf(error)}`);
  }
}

/** Call it before the first write. The content of `files` must be in the store already. */
export const saveUndoRecord = ({ blobs, forwardKey }: Undoing, copies: Copies): Promise<void> =>
  withStore(() => blobs.save(forwardKey, copies));

/** The same for a state that is not a file. `takeback restore` writes `state` out as JSON, under `name`. */
export async function saveUndoRecordOfState(
  context: Undoing,
  { name, state, restoring }: { name: string; state: unknown; restoring?: string[] },
): Promise<void> {
  const put = (): ReturnType<Undoing['blobs']['put']> => context.blobs.put(`${JSON.stringify(state, null, 2)}\n`);
  const files = state === undefined ? [] : [{ path: name, mode: 0o600, content: await withStore(put) }];
  await saveUndoRecord(context, { files, restoring });
}

/** Of the parts that are back as they were before the call, those that no attempt of this undo listed. */
export async function restoredByOthers({ blobs, forwardKey }: Undoing, back: string[]): Promise<string[]> {
  if (back.length === 0) return [];
  const records = await withStore(() => blobs.saved(forwardKey, { earlier: true }));
  const ours = new Set(records.flatMap(({ restoring = [] }) => restoring));
  return back.filter((part) => !ours.has(part));
}
