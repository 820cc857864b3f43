// Fills in a zod schema's defaults without applying its transforms, so that the result can be stored.
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { isObject } from '../../common/json.js';
import { setMember } from '../values.js';

type Schema = z.core.$ZodType;

/** `value` with each default that parsing would pass through unchanged. A default that is a function is called once. */
export async function withZodDefaults(schema: Schema, value: unknown): Promise<unknown> {
  const { def } = (schema as z.core.$ZodTypes)._zod;
  if (value === undefined && (def.type === 'default' || def.type === 'prefault')) {
    const filled: unknown = def.defaultValue;
    if (def.type === 'prefault') return withZodDefaults(def.innerType, filled);
    // zod does not parse a default, but it will parse a stored one.
    const parsed = await z.safeParseAsync(def.innerType, structuredClone(filled));
    return parsed.success && isDeepStrictEqual(parsed.data, filled) ? filled : undefined;
  }
  if ('innerType' in def) return withZodDefaults(def.innerType, value);
  if (def.type === 'pipe') return withZodDefaults(def.in, value);
  if (def.type === 'lazy') return withZodDefaults(def.getter(), value);
  if (def.type === 'intersection') return withZodDefaults(def.right, await withZodDefaults(def.left, value));
  if (def.type === 'union') {
    for (const option of def.options)
      if ((await z.safeParseAsync(option, structuredClone(value))).success) return withZodDefaults(option, value);
  }
  if (Array.isArray(value) && (def.type === 'array' || def.type === 'tuple')) {
    const items: unknown[] = [];
    for (const [index, item] of value.entries()) {
      const inner = def.type === 'array' ? def.element : (def.items[index] ?? def.rest);
      items.push(inner ? await withZodDefaults(inner, item) : item);
    }
    return items;
  }
  if (!isObject(value) || (def.type !== 'object' && def.type !== 'record')) return value;
  const fields: [string, Schema][] =
    def.type === 'object' ? Object.entries(def.shape) : Object.keys(value).map((key) => [key, def.valueType]);
  const filled = { ...value };
  for (const [key, field] of fields) {
    const member = await withZodDefaults(field, Object.hasOwn(value, key) ? value[key] : undefined);
    if (member !== undefined) setMember(filled, key, member);
  }
  return filled;
}
