// Reads a saga's ledger from history and the blob store. It needs no worker.
import { messageOf, TakebackError } from '../contract/errors.js';
import type { Ledger } from '../contract/ledger/ledger.js';
import type { RunRef } from '../contract/protocol/messages.js';
import { withGateContext } from '../contract/ledger/gate-context.js';
import { readArchive } from '../platform/blobs/archive.js';
import { BlobLost } from '../platform/blobs/content.js';
import { branchWithId, unarchive, withAllOwed, withLiveRemaining } from '../workflows/machine/index.js';
import { ledgerOfBranch, resolveId } from './branches.js';
import type { Link } from './link.js';

/** The saga's ledger as of this run, without its archived steps. */
export async function ledgerAt({ backend }: Link, run: Required<RunRef>): Promise<Ledger> {
  return withGateContext(await (await backend.readRun(run)).sagaLedger());
}

/** The ledger of a saga, or of a branch. */
export async function ledgerNow(link: Link, id: string): Promise<Ledger> {
  const { root, branch } = await resolveId(link, id);
  return ledgerOfBranch(await wholeLedger(link, root), branch);
}

export async function wholeLedger(link: Link, root: string): Promise<Ledger> {
  return withArchive(link, await ledgerAt(link, await link.backend.locate(root)));
}

/** A branch's ledger, from one that its root has just given. It reads the archive only if that holds some of the branch. */
export async function partOf(link: Link, whole: Ledger, branch: string | undefined): Promise<Ledger> {
  if (branch === undefined) return whole;
  const known = branchWithId(whole, branch);
  return ledgerOfBranch(known && !known.archived ? whole : await withArchive(link, whole), branch);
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
