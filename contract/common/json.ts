export type Json = null | boolean | number | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

/** What a value is after a trip through JSON: a Date comes back as a string, and nothing comes back as `null`. */
export type Jsonified<T> = 0 extends 1 & T
  ? T
  : unknown extends T
    ? unknown
    : T extends undefined | void
      ? null
      : JsonifiedField<T>;

type JsonifiedField<T> = T extends Json | undefined
  ? T
  : T extends { toJSON(): infer Text }
    ? Text
    : T extends bigint | symbol | ((...args: never[]) => unknown) | ReadonlyMap<unknown, unknown> | ReadonlySet<unknown>
      ? never
      : T extends object
        ? { [K in keyof T]: JsonifiedField<T[K]> }
        : T;

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function isStrings(value: unknown): value is string[] {
  return Array.isArray(value) && value.every((item) => typeof item === 'string');
}

/** JSON text with sorted keys, so that equal values give equal text. */
export function canonical(value: unknown): string {
  function sorted(_key: string, item: unknown): unknown {
    if (!isObject(item)) return item;
    const copy = (Object.hasOwn(item, '__proto__') ? Object.create(null) : {}) as Record<string, unknown>;
    for (const key of Object.keys(item).sort()) copy[key] = item[key];
    return copy;
  }
  return JSON.stringify(value ?? null, sorted);
}

export function sameJson(a: unknown, b: unknown): boolean {
  if (typeof a === 'string' && typeof b === 'string') return a === b;
  if (a === b) return true;
  // Sorting the keys is slow, and cannot change the length of the text.
  const [one, other] = [JSON.stringify(a ?? null) ?? '', JSON.stringify(b ?? null) ?? ''];
  return one === other || (one.length === other.length && canonical(a) === canonical(b));
}

/** The size of a value as UTF-8 JSON. */
export function jsonBytes(value: unknown): number {
  const text = JSON.stringify(value ?? null) ?? '';
  return /[\u0080-\uffff]/.test(text) ? new TextEncoder().encode(text).length : text.length;
}
