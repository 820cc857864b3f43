// Keeps a whole tree of blobs with one small pin. For each node, a list in the store names what the node refers to.
import { text } from 'node:stream/consumers';
import pLimit from 'p-limit';
import type { BlobRef, BlobStore, BlobTree, Leaves } from '../../contract/blobs.js';
import { ASIDE, contentName, freshName, hashIn, isList, listName, type Owner, PINS, type TreePin } from './layout.js';
import { MAX_MEMBER_BYTES, MIN_MEMBERS, packsIn } from './packs.js';

/** What one node refers to. It is not encrypted, so a collector needs no key. */
export interface List {
  blobs: string[];
  trees: string[];
}

/** Far less than a collector's grace, so the pin from the last check still holds all that the check found. */
const TRUSTED_FOR = 10 * 60_000;
const MAX_REMEMBERED = 200_000;
const MAX_ROUNDS = 5;

/** When this process last found each tree whole in a store. */
const checks = new WeakMap<BlobStore, Map<string, number>>();
const limit = pLimit(64);

const hashOf = ({ ref }: BlobTree): string => ref.$blob;

function listOf({ leaves, branches }: BlobTree): Buffer {
  const list: List = { blobs: leaves.map(({ $blob }) => $blob), trees: branches.map(hashOf) };
  return Buffer.from(JSON.stringify(list));
}

/** Each node once, down to but not beneath those that are trusted. */
function split(tops: BlobTree[], isTrusted: (tree: BlobTree) => boolean): Record<'open' | 'trusted', BlobTree[]> {
  const [open, trusted] = [new Map<string, BlobTree>(), new Map<string, BlobTree>()];
  function visit(tree: BlobTree): void {
    if (isTrusted(tree)) trusted.set(hashOf(tree), tree);
    else if (!open.has(hashOf(tree))) {
      open.set(hashOf(tree), tree);
      tree.branches.forEach(visit);
    }
  }
  tops.forEach(visit);
  return { open: [...open.values()], trusted: [...trusted.values()] };
}

/** Those that the store lacks, by how they should be written. */
async function missing(store: BlobStore, refs: BlobRef[]): Promise<Record<'loose' | 'packed', BlobRef[]>> {
  const sizes = await store.sizes(refs.map(({ $blob }) => contentName($blob)));
  // A reader takes a loose copy first, so a bad one must be replaced.
  const bad = refs.filter(({ bytes }, index) => sizes[index] !== undefined && sizes[index] !== bytes);
  const absent = await packsIn(store).lacking(refs.filter((_, index) => sizes[index] === undefined));
  const small = absent.filter(({ bytes }) => bytes <= MAX_MEMBER_BYTES);
  if (small.length < MIN_MEMBERS) return { loose: [...bad, ...absent], packed: [] };
  return { loose: [...bad, ...absent.filter(({ bytes }) => bytes > MAX_MEMBER_BYTES)], packed: small };
}

/**
 * The order is pin, lists, blobs. A collector sets things aside first, and only then reads pins and lists. So either it
 * finds that a blob is needed, or this finds that the blob is gone.
 */
export async function keepTrees(store: BlobStore, owner: Owner, tops: BlobTree[], leaves?: Leaves): Promise<void> {
  const checkedAt = checks.get(store) ?? new Map<string, number>();
  checks.set(store, checkedAt);
  const now = Date.now();
  const pin: TreePin = { ...owner, trees: tops.map(hashOf) };
  await store.write(freshName(PINS), Buffer.from(JSON.stringify(pin)));

  const recent = split(tops, (tree) => now - (checkedAt.get(hashOf(tree)) ?? 0) < TRUSTED_FOR);
  // The store may have been emptied since.
  const lost = await missing(
    store,
    recent.trusted.map(({ ref }) => ref),
  );
  const { open } = lost.loose.length + lost.packed.length === 0 ? recent : split(tops, () => false);

  const lists = open.map((tree) => ({ name: listName(hashOf(tree)), content: listOf(tree) }));
  // Until a list is written, a collector cannot see that the lists beneath it are needed. So all are checked again.
  for (let round = 1; ; round++) {
    const sizes = await store.sizes(lists.map(({ name }) => name));
    const unwritten = lists.filter(({ content }, index) => sizes[index] !== content.length);
    if (unwritten.length === 0) break;
    if (round > MAX_ROUNDS) throw new Error('the blob store does not keep the lists that are written to it');
    await limit.map(unwritten, ({ name, content }) => store.write(name, content));
  }

  const nodes = new Map(open.map((tree) => [tree.ref, tree]));
  const contentOf = (ref: BlobRef): Buffer => Buffer.from((nodes.get(ref) as BlobTree).text);
  const unstored = await missing(store, [...nodes.keys()]);
  await limit.map(unstored.loose, (ref) => store.write(contentName(ref.$blob), contentOf(ref)));
  await packsIn(store).write(unstored.packed.map((ref) => ({ ref, content: contentOf(ref) })));
  if (!leaves) return;

  const refs = new Map(open.flatMap((tree) => tree.leaves.map((ref) => [ref.$blob, ref] as const)));
  const gone = await missing(store, [...refs.values()]);
  if (gone.loose.length > 0) await leaves.put(gone.loose);
  if (gone.packed.length > 0) await packsIn(store).write(leaves.read(gone.packed));
  if (checkedAt.size > MAX_REMEMBERED) checkedAt.clear();
  for (const tree of open) checkedAt.set(hashOf(tree), now);
}

/** The text of a node's list, also while a collector has set it aside. */
export async function readList(store: BlobStore, hash: string): Promise<string | undefined> {
  let source = await store.read(listName(hash));
  for await (const { name } of source ? [] : store.list(ASIDE))
    if (isList(name) && hashIn(name) === hash) source ??= await store.read(name);
  // A collector may have put it back between the two reads.
  source ??= await store.read(listName(hash));
  return source && text(source);
}
