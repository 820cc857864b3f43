import type { Fault } from '../../errors.js';
import { choices, didYouMean, suggest } from '../../common/suggest.js';
import { clip, excerpt, oneLine } from '../../common/text.js';
import { ENOUGH_FAULTS, expected, faultAt, type Path, type Places } from '../faults.js';
import { describeTypes, type SchemaView } from './view.js';
import { memberOf } from '../values.js';

/** One validation error, from zod or from Ajv. */
export interface Issue {
  path: Path;
  /** `limit` is about this value alone; `rule` may depend on any value inside it. */
  kind: 'type' | 'unknown-key' | 'limit' | 'rule';
  message: string;
}

/** `holes` are the places whose values are not known yet. With any, `value` means nothing. */
export type Validator = (value: unknown, holes: Places) => Promise<{ value: unknown; issues: Issue[] }>;

/** Caps a validator's errors. With holes there is no cap, since the first errors may all be about those. */
export function capErrors<T>(findings: T[], holes: Places): T[] {
  return holes.within([]) ? findings : findings.slice(0, 4 * ENOUGH_FAULTS);
}

/** Whether the issue holds whatever values the holes get. */
export function isCertain({ path, kind }: Issue, holes: Places): boolean {
  if (kind === 'unknown-key') return true;
  return !holes.covers(path) && !(kind === 'rule' && holes.within(path));
}

export function unknownField(key: string, parent: SchemaView): string {
  return `unknown field${suggest(key, parent.keys) || '; none is expected here'}`;
}

/** A value that may have holes in it, fit to print. */
function printable(value: unknown): unknown {
  try {
    return JSON.parse(JSON.stringify(value, (_key, item: unknown) => (typeof item === 'symbol' ? '…' : item)));
  } catch {
    return `a value of type ${typeof value}`;
  }
}

/** Formats an issue the same way for both kinds of schema. */
export function explain({ path, kind, message }: Issue, root: unknown, view: SchemaView): Fault {
  if (kind === 'unknown-key') {
    const parent = path.slice(0, -1);
    const known = view.at(parent, root).narrow(parent.reduce(memberOf, root));
    return faultAt(path, unknownField(String(path.at(-1)), known));
  }
  const found = path.reduce(memberOf, root);
  const { values, types } = view.at(path, root);
  const wanted = values ? choices(values) : types && describeTypes(types);
  if (kind === 'type' && found === undefined) return faultAt(path, wanted ? `missing; expected ${wanted}` : 'missing');
  if (kind === 'type' && wanted) {
    const names = (values ?? []).filter((value) => typeof value === 'string');
    return faultAt(
      path,
      expected(wanted, printable(found)) + (typeof found === 'string' ? didYouMean(found, names) : ''),
    );
  }
  const plain = ['string', 'number', 'boolean'].includes(typeof found);
  return faultAt(path, clip(oneLine(message), 500) + (plain ? `, got ${excerpt(found, 80)}` : ''));
}
