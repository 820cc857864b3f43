// A live saga's archived steps in the blob store: pages of steps, and an index that names them.
import { ARCHIVED, type ArchiveContents, stepNumber } from '../../contract/ledger/archive.js';
import type { BlobRef, BlobStore } from '../../contract/blobs.js';
import { groupBy } from '../../contract/common/group-by.js';
import { sha256 } from '../../contract/common/hash.js';
import type { Step } from '../../contract/ledger/ledger.js';
import { blobsFor, readBlob } from './content.js';
import type { Owner } from './layout.js';

/** A page covers a fixed range of step numbers, so most pages stay the same from one run to the next. */
const PAGE_STEPS = 200;

interface Index extends Omit<ArchiveContents, 'steps'> {
  pages: BlobRef[];
}

export const refOf = (text: string): BlobRef => ({ $blob: sha256(text), bytes: Buffer.byteLength(text) });

/** Resolves to the index. The same contents always give the same one. */
export async function writeArchive(
  store: BlobStore,
  owner: Owner,
  { steps, ...rest }: ArchiveContents,
): Promise<BlobRef> {
  const pages = [...groupBy(steps, (step) => Math.floor(stepNumber(step.id) / PAGE_STEPS)).values()].map((page) =>
    JSON.stringify(page),
  );
  const refs = pages.map(refOf);
  const index = JSON.stringify({ pages: refs, ...rest } satisfies Index);
  const texts = new Map([...refs.map((ref, at) => [ref, pages[at] as string] as const), [refOf(index), index]]);
  const blobs = blobsFor(store, { ...owner, step: ARCHIVED });
  // This writes the one pin that holds them all for as long as the ledger names this index.
  for (const missing of await blobs.keep([...texts.keys()])) await blobs.put(texts.get(missing) as string);
  return refOf(index);
}

export async function readArchive(store: BlobStore, index: BlobRef): Promise<ArchiveContents> {
  const read = async <T>(ref: BlobRef): Promise<T> => JSON.parse((await readBlob(store, ref)).toString()) as T;
  const { pages, ...rest } = await read<Index>(index);
  return { steps: (await Promise.all(pages.map((page) => read<Step[]>(page)))).flat(), ...rest };
}
