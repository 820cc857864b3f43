// Drives a workspace's hooks as the engine would, with no server.
import { randomUUID } from 'node:crypto';
import { workspace } from 'takeback/workspace';
import { expect } from 'vitest';
import { blobsFor } from '../../../dist/platform/blobs/content.js';
import { FolderStore } from '../../../dist/platform/blobs/folder.js';

/** Returns `call(operation)`, which resolves to the step that the operation made. */
export function hooksOf({ root, cacheDir, blobs: folder }, options) {
  const store = new FolderStore(folder);
  const { checkpoints } = workspace({ root, cacheDir, ...options });
  const asStored = (value) => JSON.parse(JSON.stringify(value));
  async function call(operation) {
    const key = randomUUID();
    const blobs = blobsFor(store, { namespaceId: 'test', saga: key, step: 'step-1' });
    const before = asStored(await checkpoints.snapshot({ blobs }));
    await operation();
    const after = asStored(await checkpoints.after({ blobs, before }));
    const time = { signal: new AbortController().signal, notAfter: new Date(8e15) };
    const context = { blobs, before, after, forwardKey: key, ...time };
    return {
      ...{ key, blobs, before },
      changed: () => checkpoints.changed(context),
      verify: () => checkpoints.verifyUndo(context),
      saved: async () => (await blobs.saved(key, { earlier: true })).flatMap(({ files }) => files),
      /** Resolves to the undo's notes, once its check agrees with them. */
      async undo(more) {
        const notes = await checkpoints.undo({ ...context, ...more });
        expect(await checkpoints.verifyUndo(context)).toEqual(notes.residue ? { residue: notes.residue } : true);
        return notes;
      },
    };
  }
  return { store, checkpoints, call };
}
