import type { Fault } from '../../errors.js';
import { isObject } from '../../common/json.js';
import { nearest } from '../../common/suggest.js';
import { ENOUGH_FAULTS, faultAt } from '../faults.js';
import { unknownField } from './issues.js';
import { typeOf, type SchemaView } from './view.js';
import { parseJson } from '../read/json.js';
import { eachMember, hasMembers, mapMembers, memberOf } from '../values.js';

/** The value that `text` spells in JSON, when the schema wants that and no string. */
function unquote(text: string, view: SchemaView): unknown {
  if (view.allows('string')) return text;
  const trimmed = text.trim();
  if (/^(true|false)$/i.test(trimmed) && view.allows('boolean')) return trimmed.toLowerCase() === 'true';
  // "1.000" is one in some countries and a thousand in others.
  if (!/^(-?\d+(\.\d+)?$|[{[])/.test(trimmed) || /^-?[1-9]\d{0,2}\.\d{3}$/.test(trimmed)) return text;
  try {
    const value = parseJson(trimmed);
    return view.allows(typeOf(value)) ? value : text;
  } catch {
    return text;
  }
}

/** Fixes mistakes that have one meaning under the schema, such as "42" for 42. A place that takes a string is never touched. */
export function repair(given: unknown, view: SchemaView): unknown {
  if (view.absent) return given;
  const value = typeof given === 'string' ? unquote(given, view) : given;
  if (!hasMembers(value) || view.opaque) return value;
  const narrowed = view.narrow(value);
  return mapMembers(value, (member, key) => {
    const inner = narrowed.member(key);
    const meansAbsent = member === null && typeof key === 'string' && !inner.allows('null') && !narrowed.requires(key);
    return meansAbsent ? undefined : repair(member, inner);
  });
}

/** The alternatives that zod may have chosen, going by the keys that it kept. */
function chosenFor(parsed: unknown, view: SchemaView): SchemaView[] {
  if (!isObject(parsed)) return [];
  const kept = Object.keys(parsed);
  return view.alternatives.filter((other) => kept.every((key) => other.keys.includes(key)));
}

/** The keys of `value` that the tool would never see, or would not know. `parsed` is what the schema made of it. */
export function ignoredKeys(value: unknown, parsed: unknown, root: SchemaView, strips: boolean): Fault[] {
  const faults: Fault[] = [];
  const path: (string | number)[] = [];
  const refuse = (message: string): unknown => faults.push(faultAt(path, message));
  // Rows repeat their keys, and most keys that a schema does not list are near none that it does.
  const typos = new Map<SchemaView, Map<string, boolean>>();
  function isTypo(key: string, node: unknown, view: SchemaView): boolean {
    const known = typos.get(view) ?? new Map<string, boolean>();
    typos.set(view, known);
    if (!known.has(key)) known.set(key, nearest(key, view.keys) !== undefined);
    const isUnused = (name: string): boolean => memberOf(node, name) === undefined;
    return known.get(key) === true && nearest(key, view.keys.filter(isUnused)) !== undefined;
  }

  function visit(node: unknown, made: unknown, view: SchemaView): void {
    const narrowed = view.narrow(node);
    const checksKeys = !narrowed.absent && narrowed.allows('object');
    let chosen: SchemaView[] | undefined;
    eachMember(node, (member, key) => {
      if (faults.length >= ENOUGH_FAULTS) return;
      const inner = narrowed.member(key);
      path.push(key);
      if (key === '__proto__') refuse('a key cannot be named "__proto__", because JavaScript would lose it; rename it');
      else if (typeof key === 'string' && checksKeys) {
        // A JSON Schema allows keys that it does not list, so there only a near miss counts as a typo.
        if (inner.absent && (strips || isTypo(key, node, narrowed))) refuse(unknownField(key, narrowed));
        else if (strips && isObject(made) && !Object.hasOwn(made, key)) {
          chosen ??= chosenFor(made, narrowed);
          if (chosen.some((other) => other.member(key).absent))
            refuse("the tool's schema would drop this field, given the other fields beside it");
        }
      }
      if (hasMembers(member)) visit(member, memberOf(made, key), inner);
      path.pop();
    });
  }
  visit(value, parsed, root);
  return faults;
}
