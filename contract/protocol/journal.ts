// The ledger is stored in the workflow's history as a series of changes, so it can be read without a worker.
import { TakebackError } from '../errors.js';
import { jsonBytes } from '../common/json.js';
import { FORMATS, type Ledger } from '../ledger/ledger.js';

/**
 * Sets the value at a dotted path, or removes it when there is no value. The empty path is the whole ledger.
 * `copies` are the paths within the value that are left out because history holds them: see workflows/machine/transition/copies.ts.
 */
export type Change = [path: string, value?: unknown, copies?: string[]];

export interface Page {
  changes: Change[];
  /** The changes count only once a page without `more` has followed. */
  more?: true;
}

type Node = Record<string, unknown>;

/** The parts that are compared field by field. No user's value is among them, so no user's key is ever in a path. */
const BRANCH =
  /^(steps(\.\d+(\.live|(\.undo)?(\.(attempts|checks)(\.\d+)?)?))?|live(\.(undos|branches|turns|redos)(\.\d+)?)?|decisions|ignored|remaining|faults)?$/;

/** What turns `old` into `next`. Unchanged parts must be the same objects. */
export function changesBetween(old: Ledger | undefined, next: Ledger): Change[] {
  if (old) return compare('', old, next, []);
  const empty = {
    ...next,
    steps: [],
    decisions: [],
    remaining: [],
    ...(next.live && { live: { ...next.live, undos: [], ...(next.live.branches && { branches: [] }) } }),
  };
  return compare('', empty, next, [['', empty]]);
}

/** Adds to `changes`, and returns it. */
function compare(path: string, old: unknown, next: unknown, changes: Change[]): Change[] {
  if (old === next) return changes;
  if (next === undefined) changes.push([path]);
  else if (Array.isArray(old) && Array.isArray(next) && next.length < old.length) {
    changes.push([path, []]);
    compare(path, [], next, changes);
  } else if (old === undefined || !BRANCH.test(path)) changes.push([path, next]);
  else {
    const [a, b] = [old as Node, next as Node];
    const prefix = path && `${path}.`;
    for (const key in a) if (a[key] !== b[key]) compare(prefix + key, a[key], b[key], changes);
    for (const key in b) if (!(key in a)) compare(prefix + key, undefined, b[key], changes);
  }
  return changes;
}

/** Splits changes into pages of about `bytes` each. */
export function paginate(changes: Change[], bytes: number): Page[] {
  const pages: Page[] = [];
  let page: Change[] = [];
  let size = 0;
  for (const change of changes) {
    const added = jsonBytes(change);
    if (page.length > 0 && size + added > bytes) {
      pages.push({ changes: page, more: true });
      [page, size] = [[], 0];
    }
    page.push(change);
    size += added;
  }
  return [...pages, { changes: page }];
}

/** Returns the changed ledger, and leaves `ledger` as it was. */
export function applyChanges(
  ledger: Ledger | undefined,
  changes: Change[],
  valueOf: (change: Change, ledger: Ledger) => unknown = ([, value]) => value,
): Ledger {
  const copies = new Set<unknown>();
  const change = (node: unknown, keys: string[], value: unknown, depth = 0): unknown => {
    const key = keys[depth];
    if (key === undefined) return value;
    const copy = (
      copies.has(node) ? node : Array.isArray(node) ? [...(node as unknown[])] : { ...(node as Node) }
    ) as Node;
    copies.add(copy);
    const child = change(copy[key], keys, value, depth + 1);
    if (child === undefined) delete copy[key];
    else copy[key] = child;
    return copy;
  };
  const changed = changes.reduce<unknown>(
    (root, each) => change(root, each[0] ? each[0].split('.') : [], valueOf(each, root as Ledger)),
    ledger,
  );
  const { format, id } = changed as { format: unknown; id: string };
  if (!FORMATS.some((known) => known === format)) {
    throw new TakebackError(
      'unknown-format',
      `Saga ${id} has ledger format ${String(format)}. Upgrade takeback to read it.`,
    );
  }
  return changed as Ledger;
}
