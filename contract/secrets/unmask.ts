// An operator edits arguments as a gate shows them, with their secrets hidden. This puts the secrets back.
import { canonical, isObject, type Json, sameJson } from '../common/json.js';
import type { Fault } from '../errors.js';
import { faultAt, type Path } from '../plan/faults.js';
import { mapMembers, memberOf } from '../plan/values.js';
import { hasMask, withLiterals } from './masks.js';
import { REDACTED } from './scrub.js';

const NO_VALUE = `it holds ${REDACTED}, and it is not clear which hidden value that stands for. Leave it exactly as it was shown, or give the whole real value`;

/** `edited`, with the `real` value in each masked place that is still as it was `shown`. Any other mask is a fault. */
export function unmask(edited: Json, shown: Json, real: Json): { args: Json; faults: Fault[] } {
  const faults: Fault[] = [];
  function visit(node: Json, was: unknown, value: unknown, path: Path): unknown {
    if (!hasMask(node)) return withLiterals(node);
    if (value !== undefined && sameJson(node, was)) return value;
    if (!Array.isArray(node) && (!isObject(node) || hasMask(Object.keys(node)))) {
      faults.push(faultAt(path, NO_VALUE));
      return node;
    }
    const origins = Array.isArray(node) ? originsOf(node, Array.isArray(was) ? (was as Json[]) : []) : undefined;
    return mapMembers(node, (member, key) => {
      const from = origins ? origins[key as number] : key;
      const [itsShown, itsValue] = from === undefined ? [] : [memberOf(was, from), memberOf(value, from)];
      return visit(member as Json, itsShown, itsValue, [...path, key]);
    });
  }
  return { args: visit(edited, shown, real, []) as Json, faults };
}

/**
 * For each item of an edited list, the shown item that it was, where that is clear. Items can be moved or removed, and
 * one must never get another's secret.
 */
function originsOf(items: Json[], shown: Json[]): (number | undefined)[] {
  const sameLength = items.length === shown.length;
  const texts = shown.map(canonical);
  const exact = items.map((item, at) => {
    const text = canonical(item);
    if (sameLength && texts[at] === text) return at;
    const first = texts.indexOf(text);
    return first >= 0 && first === texts.lastIndexOf(text) ? first : undefined;
  });
  const taken = new Set(exact);
  const free = [...shown.keys()].filter((at) => !taken.has(at) && hasMask(shown[at]));
  return items.map((item, at) => {
    const origin = exact[at];
    if (origin !== undefined)
      return origin === at || exact.indexOf(origin) === exact.lastIndexOf(origin) ? origin : undefined;
    if (!sameLength || taken.has(at)) return undefined;
    // A changed item is the one in its place, unless it is as much like another.
    const own = equalFields(item, shown[at]);
    return free.every((other) => other === at || equalFields(item, shown[other]) < own) ? at : undefined;
  });
}

function equalFields(item: Json, other: unknown): number {
  return Object.entries(isObject(item) ? item : {}).filter(([key, value]) => sameJson(value, memberOf(other, key)))
    .length;
}
