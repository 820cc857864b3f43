// A collector's view of the packs. A pack with a member that nothing holds is set aside, and written again without it.
import type { BlobRef, BlobStore, StoreEntry } from '../../contract/blobs.js';
import { sha256 } from '../../contract/common/hash.js';
import { contentName, hashIn, indexName } from './layout.js';
import { hasLoose } from './loose.js';
import { type Member, membersOf, type Pack, packsIn, parseIndex } from './packs.js';
import { STALE } from './sealed.js';

export class CollectedPacks {
  readonly #packs = new Map<string, Pack & Pick<StoreEntry, 'writtenAt'>>();

  /** `held` has the hashes that pins hold, and grows as the collector reads them. */
  constructor(
    private readonly store: BlobStore,
    private readonly held: ReadonlySet<string>,
  ) {}

  /** False if the index is damaged. */
  add({ name, writtenAt }: StoreEntry, index: string): boolean {
    const pack = parseIndex(hashIn(name), index);
    if (pack) this.#packs.set(hashIn(name), { ...pack, writtenAt });
    return pack !== undefined;
  }

  has(hash: string): boolean {
    return this.#packs.has(hash);
  }

  /** The members of a pack, or else the entry itself. */
  blobsIn({ name, bytes }: StoreEntry): BlobRef[] {
    const pack = this.#packs.get(hashIn(name));
    return pack ? membersOf(pack) : [{ $blob: hashIn(name), bytes }];
  }

  unheldIn(entry: StoreEntry): BlobRef[] {
    return this.blobsIn(entry).filter(({ $blob }) => !this.held.has($blob));
  }

  /** The names of the packs that the newest key did not encrypt. */
  async stale(): Promise<Set<string>> {
    const names = [...this.#packs.keys()].map(contentName);
    const sizes = names.length > 0 ? await this.store.sizes(names) : [];
    return new Set(names.filter((_, index) => sizes[index] === STALE));
  }

  /** Whether the pack under this name has held members that `repack` would write with another key than they have. */
  async wouldChangeKey(name: string): Promise<boolean> {
    const { ref, members } = this.#packs.get(hashIn(name)) as Pack;
    return [...members.keys()].some((hash) => this.held.has(hash)) && (await this.store.sizes([name]))[0] !== ref.bytes;
  }

  /** Writes a new pack of the held members that have no other copy. The old pack must have been set aside. */
  async repack(hash: string): Promise<void> {
    const { store } = this;
    const pack = this.#packs.get(hash) as Pack;
    const needed = membersOf(pack).filter(({ $blob }) => this.held.has($blob));
    const sizes = await store.sizes(needed.map(({ $blob }) => contentName($blob)));
    const notLoose = needed.filter(({ bytes }, index) => sizes[index] !== bytes);
    if (notLoose.length === 0) return;
    const members: Member[] = [];
    for (const ref of await packsIn(store).lacking(notLoose, { refresh: true })) {
      const content = await packsIn(store).readFrom(pack, ref.$blob);
      if (!content || sha256(content) !== ref.$blob) throw new Error(`${contentName(hash)} is damaged`);
      members.push({ ref, content });
    }
    await packsIn(store).write(members);
  }

  /** Removes the indexes from before that time whose packs are gone, or were never written. */
  async removeOrphans(before: number): Promise<void> {
    for (const [hash, { writtenAt, members }] of this.#packs) {
      if (writtenAt >= before || [...members.keys()].some((member) => this.held.has(member))) continue;
      if (!(await hasLoose(this.store, hash))) await this.store.remove(indexName(hash));
    }
  }
}
