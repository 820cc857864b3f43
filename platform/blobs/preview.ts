import { isObject, type Json, jsonBytes } from '../../contract/common/json.js';
import { clip } from '../../contract/common/text.js';

/** From the most detail to the least: the characters of a string, the members of a list or object, and the depth. */
const CUTS = [
  [400, 20, 3],
  [160, 12, 3],
  [80, 12, 2],
  [40, 8, 2],
  [40, 12, 1],
  [16, 4, 1],
] as const;

function cut(value: Json, length: number, members: number, depth: number): Json {
  if (typeof value === 'string') return clip(value, length);
  if (typeof value !== 'object' || value === null) return value;
  const keys = isObject(value) ? Object.keys(value) : value;
  const shown = depth === 0 ? 0 : Math.min(keys.length, Array.isArray(value) ? members / 4 : members);
  const more = keys.length > shown ? [`${keys.length - shown} more`] : [];
  const inner = (member: Json): Json => cut(member, length, members, depth - 1);
  if (Array.isArray(value)) return [...value.slice(0, shown).map(inner), ...more.map((text) => `… ${text}`)];
  return Object.fromEntries([
    ...(keys as string[]).slice(0, shown).map((key): [string, Json] => [clip(key, length), inner(value[key] ?? null)]),
    ...more.map((text): [string, Json] => ['…', text]),
  ]);
}

/** The value's shape, with long strings and lists clipped to fit `bytes`. */
export function previewOf(value: Json, bytes: number): Json {
  for (const [length, members, depth] of CUTS) {
    const preview = cut(value, length, members, depth);
    if (jsonBytes(preview) <= bytes) return preview;
  }
  return '…';
}
