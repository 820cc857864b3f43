// A tool's earlier calls in the blob store: those that have left a ledger, and those that one call's rule was shown.
import { type BlobRef, type Blobs, type BlobStore, isStored } from '../../contract/blobs.js';
import type { CallRecord, Earlier } from '../../contract/ledger/earlier.js';
import { refOf } from './archive.js';
import { readBlob } from './content.js';

/** One call's list is mostly the same as the last one's, so they share their full pages. */
const PAGE_CALLS = 50;

/** What one run of a saga added. */
interface PastPage {
  calls: CallRecord[];
  previous?: BlobRef;
}

interface Seen extends Pick<Earlier, 'past'> {
  pages: BlobRef[];
}

const read = async <T>(store: BlobStore, ref: BlobRef): Promise<T> =>
  JSON.parse((await readBlob(store, ref)).toString()) as T;

/** Resolves to the new latest page. Large arguments are pinned too, since their steps no longer hold them. */
export async function addPastCalls(blobs: Blobs, calls: CallRecord[], previous: BlobRef | undefined): Promise<BlobRef> {
  await blobs.keep(
    calls.flatMap(({ args }) => (isStored(args) && args.$value ? { $blob: args.$value, bytes: args.bytes } : [])),
  );
  return blobs.put(JSON.stringify({ calls, previous } satisfies PastPage));
}

/** The oldest record first. A step that came back from the archive, and left again, has several. */
export async function readPastCalls(store: BlobStore, latest: BlobRef): Promise<CallRecord[]> {
  const pages: CallRecord[][] = [];
  for (let next: BlobRef | undefined = latest; next;) {
    const page: PastPage = await read(store, next);
    pages.push(page.calls);
    next = page.previous;
  }
  return pages.reverse().flat();
}

export async function writeSeen(blobs: Blobs, { calls, past }: Earlier): Promise<BlobRef> {
  const pages = Array.from({ length: Math.ceil(calls.length / PAGE_CALLS) }, (_, page) =>
    JSON.stringify(calls.slice(page * PAGE_CALLS, (page + 1) * PAGE_CALLS)),
  );
  const refs = pages.map(refOf);
  const index = JSON.stringify({ pages: refs, past } satisfies Seen);
  const texts = new Map([...refs.map((ref, at) => [ref, pages[at] as string] as const), [refOf(index), index]]);
  for (const missing of await blobs.keep([...texts.keys()])) await blobs.put(texts.get(missing) as string);
  return refOf(index);
}

export async function readSeen(store: BlobStore, index: BlobRef): Promise<Earlier> {
  const { pages, past } = await read<Seen>(store, index);
  return { calls: (await Promise.all(pages.map((page) => read<CallRecord[]>(store, page)))).flat(), past };
}
