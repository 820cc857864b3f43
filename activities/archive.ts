// Makes the ledger that a new run starts from, and moves a long live saga's steps to and from its archive.
import { readArchive, writeArchive } from '../platform/blobs/archive.js';
import { BlobLost } from '../platform/blobs/content.js';
import type { ArchiveContents } from '../contract/ledger/archive.js';
import type { Ledger } from '../contract/ledger/ledger.js';
import { carryOver, withoutArchive } from '../workflows/machine/index.js';
import type { Ports } from './ports.js';
import { withPastCalls } from './past-calls.js';

/** All that the new ledger depends on, beside the old one. */
export interface Basis {
  now: number;
  archiveLost?: true;
}

/** Time for a volume to be mounted again, or for another worker to find the archive. After that the saga goes on without it. */
const TIME_TO_FIND = 60 * 60_000;

/** Given the `basis` of an earlier result, it makes the same ledger again. `retryingFor` is how long the load has failed. */
export async function carryOverTo(
  storage: Pick<Ports, 'store' | 'namespaceId' | 'keptInFull'>,
  last: Ledger,
  given: Basis,
  retryingFor = 0,
): Promise<{ ledger: Ledger; basis: Basis }> {
  const basis = { ...given };
  const index = basis.archiveLost ? undefined : last.live?.archive?.index;
  let contents: ArchiveContents | undefined;
  try {
    contents = index && (await readArchive(storage.store, index));
  } catch (error) {
    if (!(error instanceof BlobLost) || retryingFor < TIME_TO_FIND) throw error;
    basis.archiveLost = true;
  }
  const { ledger: next, archive } = carryOver(
    basis.archiveLost ? withoutArchive(last) : last,
    contents,
    basis.now,
    storage.keptInFull,
  );
  const ledger = await withPastCalls(storage, last, next);
  if (!archive || !ledger.live) return { ledger, basis };
  const stored = await writeArchive(
    storage.store,
    { namespaceId: storage.namespaceId, saga: ledger.id },
    archive.contents,
  );
  return { ledger: { ...ledger, live: { ...ledger.live, archive: { ...archive.summary, index: stored } } }, basis };
}
