// A tree of hashes. Each node is a blob that lists named rows, so two trees share every node that has not changed.
import type { BlobRef, Blobs, BlobTree } from '../../../contract/blobs.js';
import { groupBy } from '../../../contract/common/group-by.js';
import { sha256 } from '../../../contract/common/hash.js';
import { unreadable } from './checkpoint.js';
import { inParallel } from './parallel.js';

export interface Row<Value = unknown> {
  name: string;
  value: Value;
  /** The part of the row that counts for the digest. With none, the row does not count. */
  identity?: string;
  content?: BlobRef;
  child?: Node;
}

export interface Node extends BlobTree {
  /** Equal for two nodes that differ only in what does not count, such as times. */
  digest: string;
}

/** `ref` is the row's content or its child. */
export type StoredRow<Value> = [name: string, value: Value, ref?: BlobRef];
type Stored<Value> = { rows: StoredRow<Value>[] } | { parts: (BlobRef | null)[] };

/** A node with more rows is split by a hash of their names, so one change in a huge folder stores little. */
const MAX_ROWS = 64;
const PARTS = [0, 1, 2, 3];
const MAX_SPLITS = 12;

/** FNV-1a. Its high bits are the well-mixed ones. */
function partOf(name: string, depth: number): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < name.length; index++) hash = Math.imul(hash ^ name.charCodeAt(index), 0x01000193);
  return (Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d) >>> (30 - 2 * depth)) & 3;
}

function build(rows: Row[], depth: number): BlobTree {
  const tree = (stored: Stored<unknown>, leaves: BlobRef[], branches: BlobTree[]): BlobTree => {
    const text = JSON.stringify(stored);
    return { ref: { $blob: sha256(text), bytes: Buffer.byteLength(text) }, text, leaves, branches };
  };
  if (rows.length > MAX_ROWS && depth < MAX_SPLITS) {
    const groups = groupBy(rows, ({ name }) => partOf(name, depth));
    const parts = PARTS.map((part) => groups.get(part)).map((group) => group && build(group, depth + 1));
    return tree(
      { parts: parts.map((part) => part?.ref ?? null) },
      [],
      parts.filter((part) => part !== undefined),
    );
  }
  const stored = rows.map(({ name, value, content, child }): StoredRow<unknown> => {
    const ref = content ?? child?.ref;
    return ref ? [name, value, ref] : [name, value];
  });
  return tree(
    { rows: stored },
    rows.flatMap(({ content }) => content ?? []),
    rows.flatMap(({ child }) => child ?? []),
  );
}

/** The same rows, in any order, give the same node. */
export function nodeOf(rows: Row[]): Node {
  const sorted = rows.toSorted((a, b) => (a.name < b.name ? -1 : 1));
  const counted = sorted.map(({ name, identity, child }) =>
    identity === undefined ? '' : `${name}\0${identity}\0${child?.digest ?? ''}\0`,
  );
  return { ...build(sorted, 0), digest: sha256(counted.join('')) };
}

/** The hooks of one attempt compare the same two checkpoints several times. */
const readBefore = new WeakMap<Blobs, Map<string, Stored<unknown>>>();
const MAX_REMEMBERED = 256;

async function read<Value>(ref: BlobRef | null | undefined, blobs: Blobs): Promise<Stored<Value>> {
  if (!ref) return { rows: [] };
  const nodes = readBefore.get(blobs) ?? new Map<string, Stored<unknown>>();
  readBefore.set(blobs, nodes);
  try {
    const node = nodes.get(ref.$blob) ?? (JSON.parse((await blobs.read(ref)).toString()) as Stored<unknown>);
    if (nodes.size < MAX_REMEMBERED) nodes.set(ref.$blob, node);
    return node as Stored<Value>;
  } catch (error) {
    throw unreadable('the checkpoint', error);
  }
}

async function rowsIn<Value>(node: Stored<Value>, blobs: Blobs): Promise<StoredRow<Value>[]> {
  if ('rows' in node) return node.rows;
  return (await Promise.all(node.parts.map(async (part) => rowsIn(await read<Value>(part, blobs), blobs)))).flat();
}

type RowChange<Value> = { name: string; before?: StoredRow<Value>; after?: StoredRow<Value> };

/** The rows that differ between two nodes. It reads no part that they share. */
export async function changedRows<Value>(
  before: BlobRef | null | undefined,
  after: BlobRef | null | undefined,
  blobs: Blobs,
): Promise<RowChange<Value>[]> {
  if (before?.$blob === after?.$blob) return [];
  const [a, b] = await Promise.all([read<Value>(before, blobs), read<Value>(after, blobs)]);
  if ('parts' in a && 'parts' in b) {
    const parts: RowChange<Value>[][] = [];
    await inParallel(PARTS, async (part) => (parts[part] = await changedRows(a.parts[part], b.parts[part], blobs)));
    return parts.flat();
  }
  const changes = new Map<string, RowChange<Value>>();
  for (const row of await rowsIn(a, blobs)) changes.set(row[0], { name: row[0], before: row });
  for (const row of await rowsIn(b, blobs)) changes.set(row[0], { ...changes.get(row[0]), name: row[0], after: row });
  return [...changes.values()].filter((change) => JSON.stringify(change.before) !== JSON.stringify(change.after));
}
