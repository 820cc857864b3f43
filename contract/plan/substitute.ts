import type { Fault } from '../errors.js';
import { isObject, type Json } from '../common/json.js';
import { nearest } from '../common/suggest.js';
import { excerpt } from '../common/text.js';
import { expected, faultAt, type Path } from './faults.js';
import { operatorOf, OPERATORS, parseReference, type Reference } from './references.js';
import { Cursor, hasMembers, mapMembers } from './values.js';

/** A value that is not known yet. `types` are the JSON Schema types that it may have, where those are known. */
interface Pending {
  types?: string[];
}

export type Lookup = (reference: Reference) => { value: Json } | { fault: string } | Pending;

/** Stands in the arguments for each value that is not known. No schema's type accepts it. */
const HOLE = Symbol('not known yet');

export interface Hole extends Pending {
  path: Path;
  /** The reference as it was written. */
  source: Json;
}

const JOINABLE = ['string', 'number', 'integer', 'boolean'];

/** Replaces each reference once: what `lookup` returns is data, whatever it looks like. A faulty one leaves a hole. */
export function substitute(args: Json, lookup: Lookup): { value: unknown; holes: Hole[]; faults: Fault[] } {
  const holes: Hole[] = [];
  const faults: Fault[] = [];

  function refuse(path: Path, message: string): Pending {
    faults.push(faultAt(path, message));
    return {};
  }

  function join(parts: unknown, path: Path): { value: Json } | Pending {
    if (!Array.isArray(parts)) return refuse(path, expected('a list of strings and references', parts));
    const texts = parts.map((part: unknown, index) => {
      if (typeof part === 'string') return part;
      const place = [...path, index];
      const found = operatorOf(part) ? evaluate(part, place) : refuse(place, expected('a string or a reference', part));
      if ('value' in found) {
        if (typeof found.value !== 'object') return String(found.value);
        refuse(place, `only text, numbers and booleans can be joined, and this is ${excerpt(found.value, 80)}`);
      } else if (found.types?.every((type) => !JOINABLE.includes(type))) {
        refuse(place, `only text, numbers and booleans can be joined, and this is of type ${found.types.join(' or ')}`);
      }
      return undefined;
    });
    return texts.includes(undefined) ? { types: ['string'] } : { value: texts.join('') };
  }

  function evaluate(node: unknown, path: Path): { value: Json } | Pending {
    const [[operator, operand] = [], ...others] = Object.entries(node as Record<string, Json>);
    if (others.length > 0) {
      return refuse(path, `"${operatorOf(node)}" must be the only key of its object; wrap data in { "$literal": … }`);
    }
    if (operator === '$literal') return { value: operand ?? null };
    if (operator === '$join') return join(operand, [...path, '$join']);
    const reference = parseReference(operand);
    if (!reference) return refuse([...path, '$from'], expected('a string such as "pay.items[0].id"', operand));
    const found = lookup(reference);
    return 'fault' in found ? refuse(path, found.fault) : found;
  }

  const cursor = new Cursor();
  const visitMember = cursor.entering(visit);
  function visit(node: unknown): unknown {
    if (!hasMembers(node)) return node;
    const meant = misspeltOperator(node);
    if (!meant && !operatorOf(node)) return mapMembers(node, visitMember);
    const path = [...cursor.path];
    const found = meant
      ? refuse(path, `this is not a reference; did you mean "${meant}"? If it is data, wrap it in { "$literal": … }`)
      : evaluate(node, path);
    if ('value' in found) return found.value;
    holes.push({ ...found, path, source: node as Json });
    return HOLE;
  }

  return { value: visit(args), holes, faults };
}

function misspeltOperator(value: unknown): string | undefined {
  const keys = isObject(value) ? Object.keys(value) : [];
  const key = keys.length === 1 && !operatorOf(value) ? keys[0] : undefined;
  return key?.startsWith('$') ? nearest(key, OPERATORS) : undefined;
}

/** The reverse of `substitute`: puts the references back in their holes, and escapes data that looks like one. */
export function restore(value: unknown, holes: Hole[]): Json {
  const sources = new Map(holes.map(({ path, source }) => [JSON.stringify(path), source]));
  const cursor = new Cursor();
  const visitMember = cursor.entering(visit);
  function visit(node: unknown): unknown {
    if (node === HOLE) return sources.get(JSON.stringify(cursor.path));
    if (!hasMembers(node)) return node;
    if (operatorOf(node) ?? misspeltOperator(node)) return { $literal: node };
    return mapMembers(node, visitMember);
  }
  return visit(value) as Json;
}
