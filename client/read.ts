// Reads a saga's ledger from history and the blob store. It needs no worker.
import { messageOf, TakebackError } from '../contract/errors.js';
import type { Ledger } from '../contract/ledger/ledger.js';
import type { RunRef } from '../contract/protocol/messages.js';
import { readArchive } from '../platform/blobs/archive.js';
import { BlobLost } from '../platform/blobs/content.js';
import { unarchive, withAllOwed, withLiveRemaining } from '../workflows/machine/index.js';
import type { Link } from './link.js';

/** The saga's ledger as of this run, without its archived steps. */
export async function ledgerAt({ backend }: Link, run: Required<RunRef>): Promise<Ledger> {
  return (await backend.readRun(run)).sagaLedger();
}

export async function ledgerNow(link: Link, id: string): Promise<Ledger> {
  return withArchive(link, await ledgerAt(link, await link.backend.locate(id)));
}

/** The ledger with its archived steps. A client without the workers' blob store gets it as it is, with `live.archive`. */
export async function withArchive(link: Link, ledger: Ledger): Promise<Ledger> {
  const index = ledger.live?.archive?.index;
  const found = index && (await link.blobs());
  if (!index || !found) return ledger;
  try {
    return withLiveRemaining(withAllOwed(unarchive(ledger, await readArchive(found.store, index))));
  } catch (cause) {
    if (cause instanceof BlobLost) return ledger;
    if (cause instanceof TakebackError) throw cause;
    const problem = `The older steps of saga ${ledger.id} cannot be read from ${found.store.location} (${messageOf(cause)}).`;
    throw new TakebackError('no-store', `${problem} Check the blob store, and try again.`, { cause });
  }
}
