// Makes the ledger that a new run starts from, and moves a long live saga's steps to and from its archive.
import { Context } from '@temporalio/activity';
import { readArchive, writeArchive } from '../platform/blobs/archive.js';
import { BlobLost } from '../platform/blobs/content.js';
import type { ArchiveContents } from '../contract/archive.js';
import type { BlobStore } from '../contract/blobs.js';
import type { Ledger } from '../contract/ledger.js';
import { carryOver } from '../workflows/machine/live/carry-over.js';
import { withoutArchive } from '../workflows/machine/live/unarchive.js';

export interface Storage {
  store: BlobStore;
  namespaceId: string;
}

/** All that the new ledger depends on, beside the old one. */
export interface Basis {
  now: number;
  archiveLost?: true;
}

/** Time for a volume to be mounted again, or for another worker to find the archive. After that the saga goes on without it. */
const TIME_TO_FIND = 60 * 60_000;

/** With the `basis` of an earlier result, it gives the same ledger again. */
export async function carryOverTo(
  storage: Storage,
  last: Ledger,
  given?: Basis,
): Promise<{ ledger: Ledger; basis: Basis }> {
  const basis = given ?? { now: Date.now() };
  const index = basis.archiveLost ? undefined : last.live?.archive?.index;
  let contents: ArchiveContents | undefined;
  try {
    contents = index && (await readArchive(storage.store, index));
  } catch (error) {
    const { scheduledTimestampMs, currentAttemptScheduledTimestampMs } = Context.current().info;
    const waited = currentAttemptScheduledTimestampMs - scheduledTimestampMs;
    if (given || !(error instanceof BlobLost) || waited < TIME_TO_FIND) throw error;
    basis.archiveLost = true;
  }
  const { ledger, archive } = carryOver(basis.archiveLost ? withoutArchive(last) : last, contents, basis.now);
  if (!archive || !ledger.live) return { ledger, basis };
  const stored = await writeArchive(
    storage.store,
    { namespaceId: storage.namespaceId, saga: ledger.id },
    archive.contents,
  );
  return { ledger: { ...ledger, live: { ...ledger.live, archive: { ...archive.summary, index: stored } } }, basis };
}
