// The names in a store.
import { randomBytes } from 'node:crypto';
import { sha256 } from '../../contract/common/hash.js';

export const CONTENT = 'content';
/** Each pin says that some blobs are needed, and by whom. A pin is written once and never changed. */
export const PINS = 'pins';
/** For each node of a tree of blobs, what it refers to. A pin on the top node holds them all. */
export const LISTS = 'lists';
/** For each pack, the hashes and sizes of the blobs in it. The pack itself is content. */
export const PACKS = 'packs';
/** Pins of what undos have replaced, in a folder for each saga and step. */
export const SAVED = 'saved';
/** Content whose hash is not known yet. */
export const PARTIAL = 'partial';
/** Content that a collector is about to delete or put back. It can still be read. */
export const ASIDE = 'aside';
/** Answers of calls and undos that came after their saga had stopped waiting. */
export const LATE = 'late';
/** Pins of completions, in a folder for each key. */
export const ANSWERS = 'answers';
/** The secrets that sign completion tokens. They are never collected. */
export const TOKENS = 'tokens';
/** When each namespace last collected. */
export const COLLECTED = 'collected';

export interface Owner {
  /** The id that a Temporal cluster gave the namespace, which no other cluster or namespace has. */
  namespaceId: string;
  saga: string;
  /** Absent on what a client stored before there was a step. */
  step?: string;
}

export interface Pin extends Owner {
  blobs: string[];
}

/** It has no `blobs`, so an older collector reads it as damaged, and deletes nothing. */
export interface TreePin extends Owner {
  trees: string[];
}

export const isHash = (value: unknown): value is string => typeof value === 'string' && /^[0-9a-f]{64}$/.test(value);

export const contentName = (hash: string): string => `${CONTENT}/${hash.slice(0, 2)}/${hash}`;

export const listName = (hash: string): string => `${LISTS}/${hash.slice(0, 2)}/list-${hash}`;

export const indexName = (pack: string): string => `${PACKS}/${pack}`;

/** Whether or not it has been set aside. */
export const isList = (name: string): boolean => name.slice(0, -64).endsWith('list-');

export const freshName = (folder: string): string => `${folder}/${randomBytes(16).toString('hex')}`;

export const savedFolder = (saga: string, step?: string): string =>
  [SAVED, ...(step === undefined ? [saga] : [saga, step]).map((id) => sha256(id).slice(0, 32))].join('/');

export const asideName = (hash: string, list = false): string =>
  `${freshName(ASIDE)}-${Date.now()}-${list ? 'list-' : ''}${hash}`;

/** A file that someone else left in the store is never touched. */
export const isOwnName = (name: string): boolean =>
  /^((pins|partial|late|answers\/[0-9a-f]{32}|saved(\/[0-9a-f]{32}){2})\/[0-9a-f]{32}|(content\/[0-9a-f]{2}\/|packs\/|lists\/[0-9a-f]{2}\/list-|aside\/[0-9a-f]{32}-\d+-(list-)?)[0-9a-f]{64})$/.test(
    name,
  );

/** The hash in the name of content, whether or not it has been set aside. */
export const hashIn = (name: string): string => name.slice(-64);

export const setAsideAt = (name: string): number => Number(name.split('-')[1]);
