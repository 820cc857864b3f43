// Many small blobs in one, so that they share one wait for the disk. A pack is a loose blob, and is encrypted and set
// aside like any other. Its index names its members.
import { randomBytes } from 'node:crypto';
import { text } from 'node:stream/consumers';
import pLimit from 'p-limit';
import { z } from 'zod';
import type { BlobRef, BlobStore } from '../../contract/blobs.js';
import { sha256 } from '../../contract/common/hash.js';
import { isSealed, joined, readHeader } from '../codec/cipher.js';
import { batched } from './batch.js';
import { contentName, hashIn, indexName, isHash, isOwnName, PACKS } from './layout.js';
import { findLoose } from './loose.js';

/** Fewer blobs than this are not worth a pack, nor a look at which packs there are. */
export const MIN_MEMBERS = 64;
export const MAX_MEMBER_BYTES = 128 * 1024;
/** A pack is read whole, so it ends soon after this size. */
const PACK_BYTES = 2 * 1024 * 1024;
/** An undo reads many members of one pack, so the last few packs stay in memory for a moment. */
const RECENT = { packs: 16, ms: 5000 };

/** Every pack starts with new random bytes, so a collector never deletes the index of a pack that was written again. */
const newStart = (): Buffer => Buffer.concat([Buffer.from('pack'), randomBytes(16)]);
const START_BYTES = 20;

const indexSchema = z.array(z.tuple([z.string().refine(isHash), z.int().nonnegative()]));

export interface Pack {
  ref: BlobRef;
  indexBytes: number;
  /** Where each member starts and ends, by its hash. */
  members: Map<string, [start: number, end: number]>;
}

export type Member = { ref: BlobRef; content: Buffer };

function packOf(hash: string, index: z.output<typeof indexSchema>, indexBytes: number): Pack {
  const members: Pack['members'] = new Map();
  let end = START_BYTES;
  for (const [member, bytes] of index) members.set(member, [end, (end += bytes)]);
  return { ref: { $blob: hash, bytes: end }, indexBytes, members };
}

/** Nothing if the index is damaged. */
export function parseIndex(hash: string, source: string): Pack | undefined {
  try {
    return packOf(hash, indexSchema.parse(JSON.parse(source)), source.length);
  } catch {
    return undefined;
  }
}

export const membersOf = ({ members }: Pack): BlobRef[] =>
  [...members].map(([$blob, [start, end]]) => ({ $blob, bytes: end - start }));

/** What this process knows of one store's packs. It is only a hint: each answer is checked against the store. */
class Packs {
  readonly #known = new Map<string, Pack>();
  readonly #recent = new Map<string, Promise<Buffer | undefined>>();
  readonly #refresh = batched<void>(() => this.#readIndexes());

  constructor(private readonly store: BlobStore) {}

  /** Resolves once all are durable. They must be pinned first. */
  async write(members: AsyncIterable<Member> | Iterable<Member>): Promise<void> {
    let [next, bytes] = [[] as Member[], 0];
    let writing = Promise.resolve();
    for await (const member of members) {
      next.push(member);
      if ((bytes += member.ref.bytes) < PACK_BYTES) continue;
      await writing;
      // It is written while the next is filled. A failure is thrown where it is awaited.
      (writing = this.#writeOne(next)).catch(() => undefined);
      [next, bytes] = [[], 0];
    }
    await Promise.all([writing, next.length > 0 && this.#writeOne(next)]);
  }

  /** Those that are in no pack. A pack that is set aside, or that an old key encrypted, does not count. */
  async lacking(refs: BlobRef[], { refresh = refs.length >= MIN_MEMBERS } = {}): Promise<BlobRef[]> {
    if (refresh) await this.#refresh();
    const wanted = new Set(refs.map(({ $blob }) => $blob));
    const holders = [...this.#known.values()]
      .map((pack) => ({ pack, hashes: shared(pack.members, wanted) }))
      .filter(({ hashes }) => hashes.length > 0);
    if (holders.length === 0) return refs;
    const sizes = await this.store.sizes(
      holders.flatMap(({ pack: { ref } }) => [contentName(ref.$blob), indexName(ref.$blob)]),
    );
    for (const [at, { pack, hashes }] of holders.entries()) {
      if (sizes[2 * at] === pack.ref.bytes && sizes[2 * at + 1] === pack.indexBytes)
        for (const hash of hashes) wanted.delete(hash);
    }
    return refs.filter(({ $blob }) => wanted.has($blob));
  }

  /** A good copy if any pack has one. Otherwise it throws why a pack could not be read, or gives a damaged copy. */
  async read(hash: string): Promise<Buffer | undefined> {
    const [tried, errors] = [new Set<Pack>(), [] as unknown[]];
    let damaged: Buffer | undefined;
    // A listing can miss both a pack that a collector is replacing and the new one. The next listing shows the new one.
    for (let round = 0; round < 3; round++) {
      if (round > 0) await this.#refresh();
      for (const pack of [...this.#known.values()].filter((each) => each.members.has(hash) && !tried.has(each))) {
        tried.add(pack);
        const content = await this.readFrom(pack, hash).catch((error: unknown) => void errors.push(error));
        if (content && sha256(content) === hash) return content;
        damaged ??= content;
        this.#recent.delete(pack.ref.$blob);
      }
    }
    if (errors.length > 0) throw errors[0];
    return damaged;
  }

  /** It is not checked against its hash. */
  async readFrom({ ref: { $blob }, members }: Pack, hash: string): Promise<Buffer | undefined> {
    let reading = this.#recent.get($blob);
    if (!reading) {
      this.#recent.set($blob, (reading = this.#readWhole($blob)));
      if (this.#recent.size > RECENT.packs) this.#recent.delete(this.#recent.keys().next().value as string);
      setTimeout(() => this.#recent.delete($blob), RECENT.ms).unref();
    }
    const whole = await reading;
    // Copied, since a reader may change its bytes.
    return whole && Buffer.from(whole.subarray(...(members.get(hash) ?? [0, 0])));
  }

  async #readWhole(hash: string): Promise<Buffer | undefined> {
    const source = await findLoose(this.store, hash);
    const whole = source && (await joined(source));
    // This throws which key it needs.
    if (whole && isSealed(whole)) readHeader(whole, undefined);
    return whole;
  }

  /** The index comes first, so a collector that sees the pack also sees what it holds. */
  async #writeOne(members: Member[]): Promise<void> {
    const whole = Buffer.concat([newStart(), ...members.map(({ content }) => content)]);
    const index = members.map(({ ref }): [string, number] => [ref.$blob, ref.bytes]);
    const [hash, source] = [sha256(whole), Buffer.from(JSON.stringify(index))];
    await this.store.write(indexName(hash), source);
    await this.store.write(contentName(hash), whole);
    this.#known.set(hash, packOf(hash, index, source.length));
  }

  async #readIndexes(): Promise<void> {
    const gone = new Set(this.#known.keys());
    const unread: string[] = [];
    for await (const { name } of this.store.list(PACKS))
      if (isOwnName(name) && !gone.delete(hashIn(name))) unread.push(hashIn(name));
    await pLimit(16).map(unread, async (hash) => {
      const source = await this.store.read(indexName(hash));
      const pack = source && parseIndex(hash, await text(source));
      if (pack) this.#known.set(hash, pack);
    });
    for (const hash of gone) this.#known.delete(hash);
  }
}

/** It goes through the smaller of the two. */
function shared(members: Pack['members'], wanted: Set<string>): string[] {
  const [few, many] = members.size < wanted.size ? [members, wanted] : [wanted, members];
  return [...few.keys()].filter((hash) => many.has(hash));
}

const byStore = new WeakMap<BlobStore, Packs>();

export function packsIn(store: BlobStore): Packs {
  const packs = byStore.get(store) ?? new Packs(store);
  byStore.set(store, packs);
  return packs;
}
