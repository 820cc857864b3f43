// Deletes the blobs that no saga can need. It takes no lock: it is safe beside any put, keep or other collector.
import { text } from 'node:stream/consumers';
import pLimit from 'p-limit';
import type { BlobStore, StoreEntry } from '../../contract/blobs.js';
import { messageOf } from '../../contract/errors.js';
import { groupBy } from '../../contract/common/group-by.js';
import { CollectedPacks } from './collect-packs.js';
import {
  ASIDE,
  ANSWERS,
  asideName,
  CONTENT,
  contentName,
  hashIn,
  indexName,
  isOwnName,
  isList,
  LATE,
  listName,
  LISTS,
  PACKS,
  PARTIAL,
  type Pin,
  PINS,
  SAVED,
  setAsideAt,
} from './layout.js';
import { hasLoose } from './loose.js';
import type { Needs } from './needs.js';
import { type List, readList } from './trees.js';

export interface Amount {
  blobs: number;
  bytes: number;
}

interface Collection {
  location: string;
  /** What the store held at the start. */
  held: Amount;
  /** What no saga needs. It has been deleted, unless this was a dry run. */
  expired: Amount;
  /** How many sagas of other clusters or namespaces hold blobs. Only their own workers can release those. */
  sagasElsewhere: number;
  /** What could not be found out. Every blob that it affects was kept. */
  doubts: string[];
}

interface CollectOptions {
  dryRun?: boolean;
  /** Nothing younger is touched, in milliseconds. */
  grace?: number;
  signal?: AbortSignal;
}

/** Longer than an upload, the wait between a client's put and its saga's start, and any clock skew. */
const GRACE = 24 * 3_600_000;

/** What an undo replaced stays for at least this long, however soon its saga is forgotten. */
const SAVED_FOR = 30 * 24 * 3_600_000;

type StoredPin = Pin & List & StoreEntry;

class DamagedPin extends Error {}

async function entriesOf(store: BlobStore, folder: string, signal?: AbortSignal): Promise<StoreEntry[]> {
  const entries: StoreEntry[] = [];
  for await (const entry of store.list(folder)) {
    signal?.throwIfAborted();
    if (isOwnName(entry.name)) entries.push(entry);
  }
  return entries;
}

/** Reads a pin or a list. */
function parse<T extends List>(name: string, source: string, isComplete = (_: Partial<T>): boolean => true): T {
  try {
    const parsed = JSON.parse(source) as Partial<T>;
    if (Array.isArray(parsed.blobs ?? parsed.trees) && isComplete(parsed))
      return { blobs: [], trees: [], ...parsed } as List as T;
  } catch {
    // It is not JSON.
  }
  throw new DamagedPin(
    `${name} is damaged and may name any blob, so none is deleted; restore it${isList(name) ? '' : ' or remove it'}`,
  );
}

const amountOf = (entries: { bytes: number }[]): Amount => ({
  blobs: entries.length,
  bytes: entries.reduce((sum, { bytes }) => sum + bytes, 0),
});

class Collector {
  readonly #cutoff: number;
  readonly #limit = pLimit(8);
  readonly #seen = new Set<string>();
  readonly #doubts = new Set<string>();
  /** The hashes that pins hold, directly or through lists. */
  readonly #held = new Set<string>();
  readonly #listsRead = new Set<string>();
  /** Lists that a pin leads to, and that have not been written yet. */
  readonly #listsAwaited = new Set<string>();
  readonly #packs: CollectedPacks;
  /** Whether another namespace has checkpoints here. It may lack our keys, so no pack that is held may change its key. */
  #isShared = false;

  constructor(
    private readonly store: BlobStore,
    private readonly needs: Needs,
    private readonly options: CollectOptions,
  ) {
    this.#cutoff = Date.now() - (options.grace ?? GRACE);
    this.#packs = new CollectedPacks(store, this.#held);
  }

  async run(): Promise<Collection> {
    const content = await this.#entries(CONTENT);
    const report = { location: this.store.location, held: amountOf(content), expired: amountOf([]), sagasElsewhere: 0 };
    try {
      await this.#readIndexes();
      report.held = amountOf(content.flatMap((entry) => this.#packs.blobsIn(entry)));
      const pins = await this.#newPins();
      const foreign = pins.filter((pin) => !this.#isOurs(pin));
      report.sagasElsewhere = new Set(foreign.map(({ namespaceId, saga }) => `${namespaceId} ${saga}`)).size;
      await this.#hold(await this.#release(pins));
      const stale = this.#isShared ? new Set() : await this.#packs.stale();
      const unpinned = [...content, ...(await this.#entries(LISTS))].filter(
        (entry) => entry.writtenAt < this.#cutoff && (this.#packs.unheldIn(entry).length > 0 || stale.has(entry.name)),
      );
      const expired = this.options.dryRun ? unpinned : await this.#sweep(unpinned);
      report.expired = amountOf(
        expired.filter(({ name }) => !isList(name)).flatMap((entry) => this.#packs.unheldIn(entry)),
      );
    } catch (error) {
      if (!(error instanceof DamagedPin)) throw error;
      this.#doubts.add(error.message);
    }
    return { ...report, doubts: [...this.#doubts] };
  }

  #isOurs({ namespaceId }: Pin): boolean {
    return namespaceId !== '' && namespaceId === this.needs.namespaceId;
  }

  #entries(folder: string): Promise<StoreEntry[]> {
    return entriesOf(this.store, folder, this.options.signal);
  }

  async #each<T>(items: Iterable<T>, task: (item: T) => Promise<unknown>): Promise<void> {
    await this.#limit.map(items, (item) => {
      this.options.signal?.throwIfAborted();
      return task(item);
    });
  }

  /** Call it after the content is listed: an index is written before its pack. */
  async #readIndexes(): Promise<void> {
    await this.#each(await this.#entries(PACKS), async (entry) => {
      const source = await this.store.read(entry.name);
      if (source && !this.#packs.add(entry, await text(source)))
        throw new DamagedPin(`${entry.name} is damaged and may name any blob, so none is deleted; restore it`);
    });
  }

  /** Whether what was set aside can be deleted. For a pack, that is once its held members have another copy. */
  async #letGo({ name }: StoreEntry): Promise<boolean> {
    const hash = hashIn(name);
    if (this.#held.has(hash)) return false;
    if (!this.#packs.has(hash)) return true;
    try {
      if (this.#isShared && (await this.#packs.wouldChangeKey(name))) return false;
      await this.#packs.repack(hash);
      return true;
    } catch (error) {
      this.#doubts.add(`a pack was kept whole, since it could not be rewritten: ${messageOf(error)}`);
      return false;
    }
  }

  /** The pins that this collector has not read before. */
  async #newPins(): Promise<StoredPin[]> {
    const pins: StoredPin[] = [];
    const unread = [
      ...(await this.#entries(PINS)),
      ...(await this.#entries(SAVED)),
      ...(await this.#entries(ANSWERS)),
    ].filter(({ name }) => !this.#seen.has(name));
    await this.#each(unread, async (entry) => {
      this.#seen.add(entry.name);
      const source = await this.store.read(entry.name);
      if (!source) return;
      const pin = parse<Pin & List>(entry.name, await text(source), ({ saga }) => typeof saga === 'string');
      pins.push({ ...pin, ...entry });
      this.#isShared ||= pin.trees.length > 0 && !this.#isOurs(pin);
    });
    return pins;
  }

  /** Marks all that these pins hold. Lists that were missing at the last call are looked for again. */
  async #hold(pins: List[]): Promise<void> {
    const awaited: List = { blobs: [], trees: [...this.#listsAwaited] };
    this.#listsAwaited.clear();
    for (let level = [...pins, awaited]; level.length > 0;) {
      for (const { blobs, trees } of level) for (const hash of [...blobs, ...trees]) this.#held.add(hash);
      const unread = new Set(level.flatMap(({ trees }) => trees).filter((hash) => !this.#listsRead.has(hash)));
      level = [];
      await this.#each(unread, async (hash) => {
        const source = await readList(this.store, hash);
        if (source === undefined) return this.#listsAwaited.add(hash);
        this.#listsRead.add(hash);
        return level.push(parse(listName(hash), source));
      });
    }
  }

  /** Drops the pins that are known not to be needed, and returns the rest. */
  async #release(pins: StoredPin[]): Promise<StoredPin[]> {
    const isOld = ({ name, writtenAt }: StoredPin): boolean =>
      writtenAt < (name.startsWith(`${SAVED}/`) ? Date.now() - SAVED_FOR : this.#cutoff);
    const old = pins.filter((pin) => this.#isOurs(pin) && isOld(pin));
    const bySaga = groupBy(old, (pin) => pin.saga);
    const dropped = new Set<StoredPin>();
    await this.#each(bySaga, async ([saga, own]) => {
      const isNeeded = await this.needs.of(saga).catch((error: unknown) => {
        this.#doubts.add(`the server could not say what a saga needs: ${messageOf(error)}`);
        return () => true;
      });
      for (const pin of own.filter((each) => !isNeeded(each))) {
        if (!this.options.dryRun) await this.store.remove(pin.name);
        dropped.add(pin);
      }
    });
    return pins.filter((pin) => !dropped.has(pin));
  }

  /** Sets the blobs aside, and only then reads the pins again: whoever pins later finds the blob gone, and puts it. */
  async #sweep(unpinned: StoreEntry[]): Promise<StoreEntry[]> {
    const { store } = this;
    // What a collector that died had set aside. Younger entries may belong to one that is still at work.
    const aside = (await this.#entries(ASIDE)).filter(({ name }) => setAsideAt(name) < this.#cutoff);
    await this.#each(unpinned, async (entry) => {
      const name = asideName(hashIn(entry.name), isList(entry.name));
      if (await store.move(entry.name, name)) aside.push({ ...entry, name });
    });

    if (aside.length > 0) await this.#hold(await this.#newPins());
    const deleted: StoreEntry[] = [];
    await this.#each(aside, async (entry) => {
      const hash = hashIn(entry.name);
      if (!(await this.#letGo(entry)))
        return store.move(entry.name, (isList(entry.name) ? listName : contentName)(hash));
      await store.remove(entry.name);
      // A move on S3 that stopped halfway leaves two copies of a pack, and the other one still needs the index.
      if (this.#packs.has(hash) && !(await hasLoose(store, hash))) await store.remove(indexName(hash));
      return deleted.push(entry);
    });

    await this.#packs.removeOrphans(this.#cutoff);
    const shortLived = [...(await this.#entries(PARTIAL)), ...(await this.#entries(LATE))];
    const stale = shortLived.filter(({ writtenAt }) => writtenAt < this.#cutoff);
    await this.#each(stale, ({ name }) => store.remove(name));
    await store.abandonWrites?.(this.#cutoff);
    return deleted;
  }
}

export function collect(store: BlobStore, needs: Needs, options: CollectOptions = {}): Promise<Collection> {
  return new Collector(store, needs, options).run();
}
