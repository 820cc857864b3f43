// Which items two long lists have in common.
import { diffArrays } from 'diff';

export interface Run<T> {
  added: boolean;
  removed: boolean;
  value: T[];
}

const SEARCH_TIME = 500;

/** Where each key is, or -1 for one that comes more than once. */
function placesOf(items: { key: string }[]): Map<string, number> {
  const places = new Map<string, number>();
  for (const [at, { key }] of items.entries()) places.set(key, places.has(key) ? -1 : at);
  return places;
}

/** A true diff in one pass, though not always the shortest. After a change, it goes on from the nearest unique item. */
function quickly<T extends { key: string }>(from: T[], to: T[]): Run<T>[] {
  const [inFrom, inTo] = [placesOf(from), placesOf(to)];
  const runs: Run<T>[] = [];
  for (let [old, fresh] = [0, 0]; old < from.length || fresh < to.length;) {
    let same = 0;
    while (from[old + same] && from[old + same]?.key === to[fresh + same]?.key) same++;
    runs.push({ added: false, removed: false, value: to.slice(fresh, fresh + same) });
    [old, fresh] = [old + same, fresh + same];
    let [oldEnd, freshEnd] = [from.length, to.length];
    for (let at = old; at < from.length && at + fresh < oldEnd + freshEnd; at++) {
      const { key } = from[at] as T;
      const there = inFrom.get(key) === at ? (inTo.get(key) ?? -1) : -1;
      if (there >= fresh && at + there < oldEnd + freshEnd) [oldEnd, freshEnd] = [at, there];
    }
    runs.push({ added: false, removed: true, value: from.slice(old, oldEnd) });
    runs.push({ added: true, removed: false, value: to.slice(fresh, freshEnd) });
    [old, fresh] = [oldEnd, freshEnd];
  }
  return runs.filter(({ value }) => value.length > 0);
}

export function align<T extends { key: string }>(from: T[], to: T[]): Run<T>[] {
  return diffArrays(from, to, { comparator: (a, b) => a.key === b.key, timeout: SEARCH_TIME }) ?? quickly(from, to);
}
