import type { Fault } from '../errors.js';
import { isObject } from '../json.js';
import { nearest } from '../suggest.js';
import { faultAt, type Path } from './faults.js';
import { unknownField } from './issues.js';
import { typeOf, type Outline } from './outline.js';
import { parseJson } from './read-json.js';
import { mapMembers, memberOf } from './values.js';

/** The value that `text` spells in JSON, when the schema wants that and no string. */
function unquote(text: string, outline: Outline): unknown {
  if (outline.allows('string')) return text;
  const trimmed = text.trim();
  if (/^(true|false)$/i.test(trimmed) && outline.allows('boolean')) return trimmed.toLowerCase() === 'true';
  // "1.000" is one in some countries and a thousand in others.
  if (!/^(-?\d+(\.\d+)?$|[{[])/.test(trimmed) || /^-?[1-9]\d{0,2}\.\d{3}$/.test(trimmed)) return text;
  try {
    const value = parseJson(trimmed);
    return outline.allows(typeOf(value)) ? value : text;
  } catch {
    return text;
  }
}

/** Mends the slips that have one meaning under the schema. A place that takes a string is never touched. */
export function repair(given: unknown, outline: Outline): unknown {
  if (outline.absent) return given;
  const value = typeof given === 'string' ? unquote(given, outline) : given;
  const narrowed = outline.narrow(value);
  return mapMembers(value, (member, key) => {
    const inner = narrowed.member(key);
    const meansAbsent = member === null && typeof key === 'string' && !inner.allows('null') && !narrowed.requires(key);
    return meansAbsent ? undefined : repair(member, inner);
  });
}

/** Whether zod chose an alternative without `key`, although another one declares it. */
function lostToUnion(key: string, parsed: unknown, outline: Outline): boolean {
  if (!isObject(parsed) || Object.hasOwn(parsed, key)) return false;
  return outline.alternatives.some(
    (other) => other.member(key).absent && Object.keys(parsed).every((kept) => other.keys.includes(kept)),
  );
}

/** The keys of `value` that the tool would never see, or would not know. `parsed` is what the schema made of it. */
export function ignoredKeys(value: unknown, parsed: unknown, root: Outline, strips: boolean): Fault[] {
  const faults: Fault[] = [];
  function visit(node: unknown, made: unknown, outline: Outline, path: Path): void {
    const narrowed = outline.narrow(node);
    mapMembers(node, (member, key) => {
      const place = [...path, key];
      const inner = narrowed.member(key);
      if (key === '__proto__') {
        faults.push(faultAt(place, 'a key cannot be named "__proto__", because JavaScript would lose it; rename it'));
      } else if (typeof key === 'string' && !narrowed.absent && narrowed.allows('object')) {
        const unused = (): string[] => narrowed.keys.filter((known) => memberOf(node, known) === undefined);
        // A JSON Schema allows keys that it does not list, so there only a near miss is taken for a slip.
        if (inner.absent && (strips || nearest(key, unused())))
          faults.push(faultAt(place, unknownField(key, narrowed)));
        else if (strips && lostToUnion(key, made, narrowed)) {
          faults.push(faultAt(place, "the tool's schema would drop this field, given the other fields beside it"));
        }
      }
      visit(member, memberOf(made, key), inner, place);
    });
  }
  visit(value, parsed, root, []);
  return faults;
}
