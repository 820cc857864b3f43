// The address holds the place: the page, its filters and the open item. So Back, a reload and a link all show the same.
import { useLayoutEffect, useState } from 'preact/hooks';
import { withQuery } from './api.js';

const PAGES = ['inbox', 'stuck', 'sagas', 'saga', 'containment'] as const;
export type PageName = (typeof PAGES)[number];

/** An empty or absent value is left out of the address. */
export type Query = Record<string, string | undefined>;

export interface Address {
  page: PageName;
  query: Query;
}

interface Entry {
  /** Names this entry of the browser's history, also after a reload. */
  key: string;
  /** The address of the entry before, if this one was opened from it. */
  from?: string;
}

/** Fires `change` for every new address. Before it, `push` for a new entry on the same page, or `arrive` for any other entry. */
export const navigation = new EventTarget();

export const hrefOf = (page: PageName, query: Query = {}): string => withQuery(`#/${page}`, query);

export function address(): Address {
  const [, name, query] = /^#\/(\w+)(?:\?(.*))?$/.exec(location.hash) ?? [];
  const page = PAGES.find((each) => each === name) ?? 'inbox';
  return { page, query: Object.fromEntries(new URLSearchParams(query)) };
}

const newKey = (): string => Math.random().toString(36).slice(2);

export function entry(): Entry {
  if (!history.state) history.replaceState({ key: newKey() }, '');
  return history.state as Entry;
}

function announce(...types: string[]): void {
  for (const type of [...types, 'change']) navigation.dispatchEvent(new Event(type));
}

function hrefWith(changes: Query): string {
  const { page, query } = address();
  return hrefOf(page, { ...query, ...changes });
}

/** Changes the address in place, as for a filter: Back does not go through each letter that was typed. */
export function replace(changes: Query): void {
  history.replaceState(entry(), '', hrefWith(changes));
  announce();
}

/** Goes to a new place on this page, as for an item or the next page of a list. Back returns. */
export function push(changes: Query): void {
  history.pushState({ key: newKey(), from: hrefWith({}) } satisfies Entry, '', hrefWith(changes));
  announce('push');
}

/** Undoes a `push`. It goes Back if that leads to the same place, so that the history does not grow. */
export function pop(changes: Query): void {
  if (entry().from === hrefWith(changes)) history.back();
  else replace(changes);
}

export function followHistory(): void {
  addEventListener('popstate', () => announce('arrive'));
}

/** The address now. The component is drawn again when it changes. */
export function useAddress(): Address {
  const [, redraw] = useState(0);
  useLayoutEffect(() => {
    const again = (): void => redraw((count) => count + 1);
    navigation.addEventListener('change', again);
    return () => navigation.removeEventListener('change', again);
  }, []);
  return address();
}

/** Binds a control to one name in the address. A change also clears `resets`, such as the number of the page. */
export function bind(name: string, resets: string[] = ['page']): { value: string; onChange: (value: string) => void } {
  const cleared = Object.fromEntries(resets.map((each) => [each, undefined]));
  return { value: address().query[name] ?? '', onChange: (value) => replace({ ...cleared, [name]: value }) };
}
