// A repository in a checkpoint, and the difference between two checkpoints of it.
import type { BlobRef } from '../../../contract/blobs.js';

/** Paths count from the root, and start with `../` outside it. */
export interface Location {
  dir: string;
  /** Holds the refs and objects. If it is not `dir`, they belong to the location of that folder. */
  common: string;
  /** Absent if the repository is bare, or if the workspace does not use its checkout. */
  workTree?: string;
}

export interface Position {
  head?: string;
  commit?: string;
  /** The files that mark a merge, a rebase or the like as in progress. */
  unfinished: string[];
}

/** Enough about git's storage to notice that something was deleted from it. */
export interface Inventory {
  packs: string[];
  loose: number;
  lfs: number;
  reflogBytes: number;
}

export interface Destroyed {
  /** Such as "the reflog". */
  parts: string[];
  /** What to bring back. Absent outside the root, where nothing can be. */
  list?: BlobRef;
}

export interface Repository extends Location, Position {
  refs: BlobRef;
  index: BlobRef;
  /** Inside the root, its `storage` files. Outside it, only those of a merge or the like. */
  files: BlobRef;
  /** It lies above the root, and tracks no file in it. */
  unrelated?: true;
  /** Only outside the root. */
  inventory?: Inventory;
  /** After a call, outside the root: a pack of the objects that the call left with nothing pointing to them. */
  dropped?: BlobRef;
  /** After a call: what it deleted from git's storage. */
  destroyed?: Destroyed;
  /** After a call, above the root: the repository is not undone, since it has work on these paths outside the root. */
  outsideWork?: string[];
}

export interface Change {
  name: string;
  before?: string;
  after?: string;
}

/** Changes of refs and of index entries. */
export interface Edits {
  refs: Change[];
  index: Change[];
}

/** A side is absent if git could read no repository there. */
export interface Changes extends Edits {
  repository: Repository;
  before?: Repository;
  after?: Repository;
}
