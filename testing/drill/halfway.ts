// The drill cannot stop a provider in the middle of a batch. It sends half of the batch, and hides the answer.
import type { BlobStore } from '../../contract/blobs.js';
import { isObject, type Json } from '../../contract/common/json.js';
import { unpackValue } from '../../platform/blobs/values.js';
import { changesBetween } from './world.js';

function longestList(value: Json | undefined): Json[] {
  if (Array.isArray(value)) return value;
  const lists = isObject(value) ? Object.values(value).map(longestList) : [];
  return lists.reduce((longest, list) => (list.length > longest.length ? list : longest), []);
}

/** A copy with the first half of its longest list. Nothing if it has no list of two or more. */
export async function halfOf(store: BlobStore, stored: Json | undefined): Promise<Json | undefined> {
  const value = stored === undefined ? undefined : structuredClone(await unpackValue(store, stored));
  const list = longestList(value);
  if (list.length < 2) return undefined;
  list.length = Math.floor(list.length / 2);
  return value;
}

const countValues = (value: Json | undefined): number =>
  typeof value === 'object' && value !== null
    ? Object.values(value).reduce<number>((sum, each) => sum + countValues(each), 0)
    : 1;

/**
 * How much the world has changed: how many values it has gained, and how far each number outside a list has moved.
 * Two deliveries of one call have the same size, although their ids differ.
 */
export function sizeOfChange(before: Json | undefined, after: Json | undefined): Json {
  const moved = changesBetween('', before, after).flatMap(({ path, before: from, after: to }) =>
    typeof from === 'number' && typeof to === 'number' && !/\[\d+\]/.test(path) ? [(to - from).toPrecision(10)] : [],
  );
  return [countValues(after) - countValues(before), ...moved.sort()];
}
