// A call that is made again may give what it makes a new id. This finds the old ids in another call's arguments.
// It replaces only what it is sure of. An old id, or another thing's, would send that call to the wrong place.
import { isStored } from '../../../contract/blobs.js';
import { isObject, type Json, sameJson } from '../../../contract/common/json.js';

type Value = string | number;
/** `field` is the name of the field that holds the value, or of the list that does. */
type Leaf = { path: (string | number)[]; field: string; value: Value };

/** A value of a call's first result that its latest result does not have in that place. */
export interface Change {
  /** Absent if the result is too large for the ledger, so that any value may have changed. */
  old?: Value;
  /** Set only if `old` surely named the thing that the call made, which now has this id. */
  fresh?: string;
}

/** The last word of a field that names a thing: `id`, `customerId`, `file_url`. A result that is only a value has no field. */
const ID_WORDS = /^(|(id|uuid|key|ref|url|uri|sha|etag|number|handle|arn)s?)$/i;
/** The last word of a field that holds no id, whatever its value. */
const AMOUNT_WORDS = /^(amount|cents|price|total|quantity|qty|count|size|limit|age|days|hours|minutes|seconds)$/i;

const wordsOf = (field: string): string[] => field.split(/[_\s-]|(?<=[a-z])(?=[A-Z])/);
const endsIn = (words: RegExp, { field }: Leaf): boolean => words.test(wordsOf(field).at(-1) ?? '');
const escaped = (value: Value): string => String(value).replace(/[^\w]/g, '\\$&');
/** A reference names a step of the plan, and nothing in the world. */
const isOpaque = (value: Json): boolean => isStored(value) || (isObject(value) && '$from' in value);

/** Such as `cus_41`. A `7` or an `open` in another call's arguments may be there by chance. */
const isUnmistakable = (value: Value | undefined): value is string =>
  typeof value === 'string' &&
  !/\s/.test(value) &&
  (value.length >= 12 || (value.length >= 4 && /\d/.test(value) && /[a-z]/i.test(value)));

function leavesOf(value: Json | undefined, { withKeys = false } = {}, path: Leaf['path'] = [], field = ''): Leaf[] {
  if (typeof value === 'string' || typeof value === 'number') return [{ path, field, value }];
  if (Array.isArray(value))
    return value.flatMap((item, index) => leavesOf(item, { withKeys }, [...path, index], field));
  if (!isObject(value) || isOpaque(value)) return [];
  return Object.entries(value).flatMap(([key, item]) => [
    ...(withKeys ? [{ path, field: '', value: key }] : []),
    ...leavesOf(item, { withKeys }, [...path, key], key),
  ]);
}

/** The same for `id` and `url` in one object, and for `fileId` and `fileUrl`. Each item of a list is a thing of its own. */
function thingOf({ path, field }: Leaf): string {
  return JSON.stringify(path.at(-1) === field ? [...path.slice(0, -1), wordsOf(field).slice(0, -1)] : path);
}

/** The one thing that a result is about, if that is clear. In `{ id, cardId }`, the card is only mentioned. */
function mainThing(ids: Leaf[], given: Leaf[]): string | undefined {
  const depth = ids.reduce((least, { path }) => Math.min(least, path.length), Infinity);
  const plain = ids.filter(({ path, field }) => path.length === depth && wordsOf(field).length === 1);
  const notGiven = ids.filter(({ value }) => !given.some((leaf) => leaf.value === value));
  const [thing, ...others] = new Set((plain.length > 0 ? plain : notGiven).map(thingOf));
  return others.length === 0 ? thing : undefined;
}

/** `latest` is absent while the call has not been made again. */
export function changesOf(args: Json, result: Json | undefined, latest: Json | undefined): Change[] {
  if (isStored(result)) return latest !== undefined && sameJson(result, latest) ? [] : [{}];
  const [given, then, now] = [leavesOf(args), leavesOf(result), leavesOf(latest)];
  const isId = (leaf: Leaf): boolean => endsIn(ID_WORDS, leaf);
  const [main, mainNow] = [then, now].map((leaves) => mainThing(leaves.filter(isId), given));
  const values = new Map(now.map(({ path, value }) => [JSON.stringify(path), value]));

  return then.flatMap((leaf): Change[] => {
    const [old, fresh] = [leaf.value, values.get(JSON.stringify(leaf.path))];
    const mayBeId = isId(leaf) || (isUnmistakable(old) && /\d/.test(old));
    const wasGiven = given.some(
      ({ value, field }) => value === old && (isUnmistakable(old) || (fresh === undefined && field === leaf.field)),
    );
    if (!mayBeId || fresh === old || wasGiven) return [];
    const isMain = isId(leaf) && thingOf(leaf) === main && main === mainNow;
    return [isMain && isUnmistakable(old) && typeof fresh === 'string' ? { old, fresh } : { old }];
  });
}

/** Whether these arguments may hold this value as an id. */
export function mayUse(args: Json): (old: Value | undefined) => boolean {
  const leaves = leavesOf(args, { withKeys: true });
  return (old) => {
    if (isStored(args)) return true;
    if (old === undefined) return leaves.length > 0;
    // A number or a short word counts as a whole value, and as in `/orders/7`, `#7` or `id = 7`.
    const before = isUnmistakable(old) ? '(?<![a-z0-9])' : '(?:[/#]|= ?)';
    const inText = new RegExp(`${before}${escaped(old)}(?![a-z0-9])`, 'i');
    return leaves.some((leaf) =>
      String(leaf.value) === String(old)
        ? isUnmistakable(old) || !endsIn(AMOUNT_WORDS, leaf)
        : old !== '' && inText.test(String(leaf.value)),
    );
  };
}

/** Replaces each of these ids where it is a whole word, in texts and in the keys of objects. */
export function withIds(args: Json, ids: Map<string, string>): Json {
  if (ids.size === 0) return args;
  const olds = [...ids.keys()].sort((a, b) => b.length - a.length).map(escaped);
  const pattern = new RegExp(`(?<![\\w-])(?:${olds.join('|')})(?![\\w-]|\\.\\d)`, 'g');
  const inText = (text: string): string => text.replace(pattern, (id) => ids.get(id) ?? id);
  function replace(value: Json): Json {
    if (typeof value === 'string') return inText(value);
    if (Array.isArray(value)) return value.map(replace);
    if (!isObject(value) || isOpaque(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [inText(key), replace(item)]));
  }
  return replace(args);
}
