// A call that is made again may answer with new values, and a later call may have used the old ones.
// Only the result's own `id` is ever replaced. Any other old value stops the redo, even if it is there by chance.
import { isStored } from '../../../contract/blobs.js';
import { isObject, type Json, sameJson } from '../../../contract/common/json.js';

/** `field` is the name of the field that holds the value, or of the list that does. */
type Leaf = { path: string; field: string; value: string };

/** A value of a call's first result that its latest result does not have in that place. */
export interface Change {
  /** Absent if the result is too large for the ledger, so that any value may have changed. */
  old?: string;
  /** What the latest result has there. */
  fresh?: string;
  /** Whether `old` was the id of the thing that the call made, so that `fresh` may replace it. */
  isId?: boolean;
}

/** A field whose number is no id: `quantity`, `totalCents`. */
const AMOUNT = /^(amount|cents|price|total|quantity|qty|count|size|limit|age|days|hours|minutes|seconds)$/i;
const TIME = /\d{4}-\d\d-\d\dT[\d:.]+Z?/g;

const isAmount = (field: string): boolean => AMOUNT.test(field.split(/[_\s-]|(?<=[a-z])(?=[A-Z])/).at(-1) ?? '');
const escaped = (value: string): string => value.replace(/[^\w]/g, '\\$&');
/** A reference names a step of the plan, and nothing in the world. */
const isOpaque = (value: Json): boolean => isStored(value) || (isObject(value) && '$from' in value);

/** Such as `cus_41`. A `7` or an `open` in another call's arguments may be there by chance. */
const isUnmistakable = (value: string): boolean =>
  !/\s/.test(value) && (value.length >= 12 || (value.length >= 4 && /\d/.test(value) && /[a-z]/i.test(value)));
const looksLikeId = (word: string): boolean => /\d/.test(word) || isUnmistakable(word);

/** The words of a text that may be ids, such as the `7` of "Created order 7". */
const idsIn = (text = ''): string[] => (text.replace(TIME, '').match(/[\w-]+/g) ?? []).filter(looksLikeId);

/** Every text and number, and each key that `withKey` picks. */
function leavesOf(value: Json | undefined, withKey: (key: string) => boolean, path = '', field = ''): Leaf[] {
  if (typeof value === 'string' || typeof value === 'number') return [{ path, field, value: String(value) }];
  if (Array.isArray(value)) return value.flatMap((item, index) => leavesOf(item, withKey, `${path}/${index}`, field));
  if (!isObject(value) || isOpaque(value)) return [];
  return Object.entries(value).flatMap(([key, item]) => [
    ...(withKey(key) ? [{ path: `${path}/${key}/`, field: '', value: key }] : []),
    ...leavesOf(item, withKey, `${path}/${key}`, key),
  ]);
}

/** `latest` is absent while the call has not been made again. */
export function changesOf(args: Json, result: Json | undefined, latest: Json | undefined): Change[] {
  if (isStored(result)) return latest !== undefined && sameJson(result, latest) ? [] : [{}];
  const given = leavesOf(args, looksLikeId);
  const now = new Map(leavesOf(latest, looksLikeId).map(({ path, value }) => [path, value]));
  const wasGiven = (old: string, field: string): boolean =>
    given.some((leaf) => leaf.value === old && (leaf.field === field || isUnmistakable(old) || !/\d/.test(old)));

  return leavesOf(result, looksLikeId).flatMap(({ path, field, value: old }): Change[] => {
    const fresh = now.get(path);
    // A result that only repeats an argument has made nothing that could be gone.
    if (old === '' || old === fresh || (fresh === undefined && wasGiven(old, field))) return [];
    const isId = path === '/id' && isUnmistakable(old) && !wasGiven(old, field) && isTextIn(result) && isTextIn(latest);
    const kept = new Set(idsIn(fresh));
    const words = idsIn(old).filter((word) => word !== old && !kept.has(word) && !wasGiven(word, field));
    return [{ old, fresh, isId }, ...[...new Set(words)].map((word) => ({ old: word }))];
  });
}

const isTextIn = (result: Json | undefined): boolean => isObject(result) && typeof result.id === 'string';

/** Whether these arguments may hold this value: whole, or inside a text, as in "order 7" and `INV-0007`. */
export function mayUse(args: Json): (old: string | undefined) => boolean {
  const leaves = leavesOf(args, () => true);
  return (old) => {
    if (isStored(args)) return true;
    if (old === undefined) return leaves.length > 0;
    const isNumber = /^\d+$/.test(old);
    const [edge, zeros] = isNumber ? ['\\d', '0*'] : ['[a-z0-9]', ''];
    // A result can hold a whole document, which is too long for a pattern.
    if (old.length > 200) return leaves.some(({ value }) => value.includes(old));
    const pattern = new RegExp(`(?<!${edge})${zeros}${escaped(old)}(?!${edge})`, 'i');
    return leaves.some(({ field, value }) => (value === old ? !(isNumber && isAmount(field)) : pattern.test(value)));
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
