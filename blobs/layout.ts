// The names in a store.
import { randomBytes } from 'node:crypto';

export const CONTENT = 'content';
/** Each pin says that some blobs are needed, and by whom. A pin is written once and never changed. */
export const PINS = 'pins';
/** Content whose hash is not known yet. */
export const PARTIAL = 'partial';
/** Content that a collector is about to delete or put back. It can still be read. */
export const ASIDE = 'aside';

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

export const isHash = (value: unknown): value is string => typeof value === 'string' && /^[0-9a-f]{64}$/.test(value);

export const contentName = (hash: string): string => `${CONTENT}/${hash.slice(0, 2)}/${hash}`;

export const freshName = (folder: string): string => `${folder}/${randomBytes(16).toString('hex')}`;

export const isFreshName = (name: string): boolean => /^\w+\/[0-9a-f]{32}$/.test(name);

export const asideName = (hash: string): string => `${freshName(ASIDE)}-${Date.now()}-${hash}`;

/** The hash in the name of content, wherever it is. A file that someone else left in the store has none. */
export function hashIn(name: string): string | undefined {
  return /^\w+\/(?:[0-9a-f]{2}\/|[0-9a-f]{32}-\d+-)([0-9a-f]{64})$/.exec(name)?.[1];
}

export const setAsideAt = (name: string): number => Number(name.split('-')[1]);
