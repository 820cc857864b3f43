import { messageOf, TakebackError, type Fault } from '../errors.js';
import { isObject, jsonBytes, type Json } from '../common/json.js';
import { LIMITS } from '../limits.js';
import { clip, oneLine } from '../common/text.js';
import { faultAt, invalidPlan, TOO_BIG, TOO_DEEP, TOO_MANY_VALUES, type Path } from './faults.js';

const PAST_SAFE = 'is past 2^53, where numbers lose digits; put it in quotes';

const significant = (literal: string): string => literal.replace(/e.*|\D/gi, '').replace(/^0+/, '');

/** Why `value` is not the number that `literal` spells, if it is not. */
export function numberFault(value: number, literal = String(value)): string | undefined {
  if (Math.abs(value) <= Number.MAX_SAFE_INTEGER && literal === String(value)) return undefined;
  const shown = clip(literal, 40);
  if (Number.isNaN(value) || /inf/i.test(literal)) return `${shown} is not a number that JSON can hold`;
  if (Math.abs(value) > Number.MAX_SAFE_INTEGER) {
    return `${shown} ${PAST_SAFE}`;
  }
  if (/^0[xo]/.test(literal)) return undefined;
  const digits = significant(literal);
  // Some languages print all 17 digits of a double, which is as exact as the shortest form.
  const forms = [String(value), value.toPrecision(17)].map(significant);
  const exact = forms.some((form) => form.padEnd(digits.length, '0') === digits.padEnd(form.length, '0'));
  return exact ? undefined : `${shown} would lose digits and become ${value}; round it, or put it in quotes`;
}

/** Assigning to `__proto__` would set the prototype. */
export function setMember(object: Record<string, unknown>, key: string, value: unknown): void {
  if (key !== '__proto__') object[key] = value;
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}

export const hasMembers = (value: unknown): value is object => typeof value === 'object' && value !== null;

/** Visits each member of a list or an object. */
export function eachMember(value: unknown, visit: (member: unknown, key: string | number) => unknown): void {
  if (Array.isArray(value)) value.forEach(visit);
  else if (isObject(value)) for (const key of Object.keys(value)) visit(value[key], key);
}

/** A copy of a list or an object with each member replaced. A `__proto__` key stays an ordinary key. */
export function mapMembers(value: unknown, replace: (member: unknown, key: string | number) => unknown): unknown {
  if (Array.isArray(value)) return value.map(replace);
  if (!isObject(value)) return value;
  const copy = {};
  for (const key of Object.keys(value)) {
    const member = replace(value[key], key);
    if (member !== undefined) setMember(copy, key, member);
  }
  return copy;
}

export function copyOf(value: unknown): unknown {
  return hasMembers(value) ? mapMembers(value, copyOf) : value;
}

/** The place that a walk through a value has reached. Making a path for each member would cost more than the walk. */
export class Cursor {
  /** Changes as the walk goes on: copy it to keep it. */
  readonly path: (string | number)[];

  constructor(start: Path = []) {
    this.path = [...start];
  }

  /** Makes a function that runs `visit` on a member, with the path leading to that member. */
  entering<T>(visit: (member: unknown) => T): (member: unknown, key: string | number) => T {
    return (member, key) => {
      this.path.push(key);
      const result = visit(member);
      this.path.pop();
      return result;
    };
  }
}

/** An own property of an object, or an item of a list. */
export function memberOf(value: unknown, key: string | number): unknown {
  if (Array.isArray(value)) return typeof key === 'number' || /^\d+$/.test(key) ? value[Number(key)] : undefined;
  return isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

/** A copy of `input` as plain JSON within the limits. Throws `invalid-plan` where JSON would change or lose a value. */
export function toJson(input: unknown): Json {
  const faults: Fault[] = [];
  const ancestors = new Set<unknown>();
  // Never more than the true size, so that a huge value is refused without being walked to its end.
  let size = 0;
  let count = 0;
  const cursor = new Cursor();
  const { path } = cursor;
  const copyMember = cursor.entering(copy);

  function refuse(message: string): null {
    faults.push(faultAt(path, message));
    if (faults.length > 1000) throw invalidPlan(faults);
    return null;
  }

  function copy(given: unknown): unknown {
    const toJSON = (given as { toJSON?: unknown } | null | undefined)?.toJSON;
    const value: unknown = typeof toJSON === 'function' ? toJSON.call(given) : given;
    const key = path[path.length - 1];
    if (value === undefined && typeof key === 'string') return undefined;
    size += 1 + (typeof value === 'string' ? value.length : 0) + (typeof key === 'string' ? key.length : 0);
    if (size > LIMITS.planBytes) throw invalidPlan([faultAt([], TOO_BIG)]);
    if (++count > LIMITS.planValues) throw invalidPlan([faultAt([], TOO_MANY_VALUES)]);
    if (given instanceof Date && value === null) return refuse('the date is not valid');
    if (value === null || typeof value === 'string' || typeof value === 'boolean') return value;
    if (typeof value === 'number') {
      // Its digits are already rounded, and a model would copy them from the message.
      if (Number.isFinite(value) && Math.abs(value) > Number.MAX_SAFE_INTEGER)
        return refuse(`this number ${PAST_SAFE}`);
      const fault = numberFault(value);
      return fault ? refuse(fault) : value + 0;
    }
    const kind = Object.prototype.toString.call(value).slice(8, -1);
    if (kind !== 'Object' && kind !== 'Array') return refuse(`${kind} is not JSON; use a string or plain data`);
    if (ancestors.has(value)) return refuse('the value contains itself');
    if (path.length >= LIMITS.depth) throw invalidPlan([faultAt(path.slice(0, 6), TOO_DEEP)]);
    ancestors.add(value);
    // Array.from visits the holes of a sparse list, which `map` would skip.
    const result = Array.isArray(value) ? Array.from(value, copyMember) : mapMembers(value, copyMember);
    ancestors.delete(value);
    return result;
  }

  let json: Json;
  try {
    json = copy(input ?? null) as Json;
  } catch (error) {
    throw error instanceof TakebackError ? error : invalidPlan([faultAt([], oneLine(messageOf(error)))]);
  }
  // Nothing takes more than 30 bytes for each unit of `size`, so most values need no measuring.
  if (size * 30 > LIMITS.planBytes && jsonBytes(json) > LIMITS.planBytes) faults.push(faultAt([], TOO_BIG));
  if (faults.length > 0) throw invalidPlan(faults);
  return json;
}
