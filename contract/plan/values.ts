import { messageOf, TakebackError, type Fault } from '../errors.js';
import { isObject, jsonBytes, type Json } from '../json.js';
import { LIMITS } from '../limits.js';
import { clip, oneLine } from '../text.js';
import { faultAt, invalidPlan, TOO_BIG, TOO_DEEP, TOO_MANY_VALUES, type Path } from './faults.js';

const significant = (literal: string): string => literal.replace(/e.*|\D/gi, '').replace(/^0+/, '');

/** Why `value` is not the number that `literal` spells, if it is not. */
export function numberFault(value: number, literal = String(value)): string | undefined {
  const shown = clip(literal, 40);
  if (Number.isNaN(value) || /inf/i.test(literal)) return `${shown} is not a number that JSON can hold`;
  if (Math.abs(value) > Number.MAX_SAFE_INTEGER) {
    return `${shown} is past 2^53, where numbers lose digits; put it in quotes`;
  }
  if (/^0[xo]/.test(literal)) return undefined;
  const digits = significant(literal);
  // Some languages print all 17 digits of a double, which is as exact as the shortest form.
  const forms = [String(value), value.toPrecision(17)].map(significant);
  const exact = forms.some((form) => form.padEnd(digits.length, '0') === digits.padEnd(form.length, '0'));
  return exact ? undefined : `${shown} would lose digits and become ${value}; round it, or put it in quotes`;
}

/** A copy of a list or an object with each member replaced. A `__proto__` key stays an ordinary key. */
export function mapMembers(value: unknown, replace: (member: unknown, key: string | number) => unknown): unknown {
  if (Array.isArray(value)) return value.map(replace);
  if (!isObject(value)) return value;
  const entries = Object.entries(value).map(([key, member]) => [key, replace(member, key)] as const);
  return Object.fromEntries(entries.filter(([, member]) => member !== undefined));
}

/** An own property of an object, or an item of a list. */
export function memberOf(value: unknown, key: string | number): unknown {
  if (Array.isArray(value)) return /^\d+$/.test(String(key)) ? value[Number(key)] : undefined;
  return isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

/** A copy of `input` as plain JSON within the limits. Throws `invalid-plan` where JSON would change or lose a value. */
export function toJson(input: unknown): Json {
  const faults: Fault[] = [];
  const ancestors = new Set<unknown>();
  // Never more than the true size, so that a huge value is refused without being walked to its end.
  let size = 0;
  let count = 0;

  function refuse(path: Path, message: string): null {
    faults.push(faultAt(path, message));
    if (faults.length > 1000) throw invalidPlan(faults);
    return null;
  }

  function copy(given: unknown, path: Path): unknown {
    const { toJSON } = Object(given) as { toJSON?: unknown };
    const value: unknown = typeof toJSON === 'function' ? toJSON.call(given) : given;
    const key = path.at(-1);
    if (value === undefined && typeof key === 'string') return undefined;
    size += 1 + (typeof value === 'string' ? value.length : 0) + (typeof key === 'string' ? key.length : 0);
    if (size > LIMITS.planBytes) throw invalidPlan([faultAt([], TOO_BIG)]);
    if (++count > LIMITS.planValues) throw invalidPlan([faultAt([], TOO_MANY_VALUES)]);
    if (given instanceof Date && value === null) return refuse(path, 'the date is not valid');
    if (value === null || typeof value === 'string' || typeof value === 'boolean') return value;
    if (typeof value === 'number') {
      const fault = numberFault(value);
      return fault ? refuse(path, fault) : value + 0;
    }
    const kind = Object.prototype.toString.call(value).slice(8, -1);
    if (kind !== 'Object' && kind !== 'Array') return refuse(path, `${kind} is not JSON; use a string or plain data`);
    if (ancestors.has(value)) return refuse(path, 'the value contains itself');
    if (path.length >= LIMITS.depth) throw invalidPlan([faultAt(path.slice(0, 6), TOO_DEEP)]);
    ancestors.add(value);
    const copyMember = (member: unknown, name: string | number): unknown => copy(member, [...path, name]);
    // Array.from visits the holes of a sparse list, which `map` would pass over.
    const result = Array.isArray(value) ? Array.from(value, copyMember) : mapMembers(value, copyMember);
    ancestors.delete(value);
    return result;
  }

  let json: Json;
  try {
    json = copy(input ?? null, []) as Json;
  } catch (error) {
    throw error instanceof TakebackError ? error : invalidPlan([faultAt([], oneLine(messageOf(error)))]);
  }
  if (jsonBytes(json) > LIMITS.planBytes) faults.push(faultAt([], TOO_BIG));
  if (faults.length > 0) throw invalidPlan(faults);
  return json;
}
