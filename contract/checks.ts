// Checks of a config's fields, which give every fault with its place.
import { parseDuration } from './duration.js';
import type { Fault } from './errors.js';
import { isObject } from './json.js';
import { LIMITS } from './limits.js';
import { faultAt, type Path } from './plan/faults.js';
import { choices, didYouMean } from './suggest.js';
import { excerpt, oneLine } from './text.js';

/** The faults of one field, taken alone. */
export type Check = (value: unknown, path: Path) => Fault[];

function shown(value: unknown): string {
  if (typeof value === 'string') return excerpt(value, 80);
  if (typeof value === 'function') return 'a function';
  if (value instanceof Promise) return 'a promise';
  return isObject(value) ? 'an object' : Array.isArray(value) ? 'a list' : String(value);
}

export function is(what: string, test: (value: unknown) => boolean, names: string[] = []): Check {
  return (value, path) => {
    if (test(value)) return [];
    if (value === undefined) return [faultAt(path, `missing; expected ${what}`)];
    return [
      faultAt(
        path,
        `expected ${what}, got ${shown(value)}${typeof value === 'string' ? didYouMean(value, names) : ''}`,
      ),
    ];
  };
}

export const isFunction = (value: unknown): boolean => typeof value === 'function';
export const isStrings = (value: unknown): boolean =>
  Array.isArray(value) && value.every((item) => typeof item === 'string');
export const isLine = (value: unknown): value is string =>
  typeof value === 'string' && value.trim() !== '' && value.length <= LIMITS.nameLength && oneLine(value) === value;

const anObject = is('an object', (value) => isObject(value) && !(value instanceof Promise || value instanceof Map));
export const hook = is('a function', isFunction);
export const line = is(`one line of at most ${LIMITS.nameLength} characters`, isLine);
export const schema = is('a zod schema or a JSON Schema', isObject);
export const duration = is(`milliseconds, or a duration such as "30s"`, (value) => parseDuration(value) !== undefined);
export const wait = is(`a duration above zero, in milliseconds or such as "30s"`, (value) =>
  Boolean(parseDuration(value)),
);
export const upTo = (most: number): Check =>
  is(`an integer from 1 to ${most}`, (value) => Number.isInteger(value) && Number(value) >= 1 && Number(value) <= most);
export const oneOf = (...names: string[]): Check =>
  is(choices(names), (value) => names.includes(value as string), names);

export function named(check: Check): Check {
  return (value, path) => {
    const faults = anObject(value, path);
    if (faults.length > 0) return faults;
    return Object.entries(value as object).flatMap(([key, member]) => check(member, [...path, key]));
  };
}

export function fields(checks: Record<string, Check>, required: string[] = []): Check {
  const known = Object.keys(checks);
  return (value, path) => {
    const faults = anObject(value, path);
    if (faults.length > 0 || !isObject(value)) return faults;
    const unknown = Object.keys(value).filter((key) => !known.includes(key) && value[key] !== undefined);
    const given = Object.entries(checks).filter(([key]) => value[key] !== undefined || required.includes(key));
    return [
      ...unknown.map((key) => faultAt([...path, key], `unknown field${didYouMean(key, known)}`)),
      ...given.flatMap(([key, check]) => check(value[key], [...path, key])),
    ];
  };
}
