import { isObject, type Json, type JsonObject } from '../../common/json.js';
import { either } from '../../common/suggest.js';
import type { Path } from '../faults.js';
import { memberOf } from '../values.js';

/** The keywords that a view reads. */
interface Branch {
  type?: string | string[];
  nullable?: boolean;
  const?: Json;
  enum?: Json[];
  default?: Json;
  properties?: Record<string, unknown>;
  required?: string[];
  additionalProperties?: unknown;
  patternProperties?: unknown;
  items?: unknown;
  prefixItems?: unknown[];
  $ref?: string;
  anyOf?: unknown[];
  oneOf?: unknown[];
  allOf?: unknown[];
}

const MAX_BRANCHES = 500;
const NOUNS: Record<string, string> = { integer: 'an integer', object: 'an object', array: 'a list', null: 'null' };

export function typeOf(value: unknown): string {
  return value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value;
}

export function describeTypes(types: string[]): string {
  return either(types.map((type) => NOUNS[type] ?? `a ${type}`));
}

function merge(a: Branch, b: Branch): Branch {
  const merged = { ...a, ...b, required: [...(a.required ?? []), ...(b.required ?? [])] };
  if (!a.properties || !b.properties) return merged;
  const shared = Object.keys(a.properties).filter((key) => memberOf(b.properties, key) !== undefined);
  const both = shared.map((key) => [key, { allOf: [a.properties?.[key], b.properties?.[key]] }] as const);
  return { ...merged, properties: { ...a.properties, ...b.properties, ...Object.fromEntries(both) } };
}

/** A schema as a flat list of alternatives. What cannot be followed becomes `{}`, which allows anything. */
function branchesOf(schema: unknown, root: JsonObject, ancestors: unknown[] = []): Branch[] {
  if (schema === false) return [];
  if (!isObject(schema) || ancestors.includes(schema)) return [{}];
  const { $ref, anyOf, oneOf, allOf = [], ...own } = schema as Branch;
  const expand = (part: unknown): Branch[] => branchesOf(part, root, [...ancestors, schema]);
  const factors = allOf.map(expand);
  for (const union of [anyOf, oneOf]) if (union) factors.push(union.flatMap(expand));
  if ($ref === '#' || $ref?.startsWith('#/')) {
    factors.push(expand(pointerKeys($ref).reduce<unknown>(memberOf, root)));
  }
  let branches: Branch[] = [own];
  for (const factor of factors) {
    if (branches.length * factor.length > MAX_BRANCHES) return [{}];
    branches = branches.flatMap((a) => factor.map((b) => merge(a, b)));
  }
  return branches;
}

export function pointerKeys(pointer: string): string[] {
  const [, ...keys] = pointer.split('/');
  return keys.map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
}

function valuesOf(branch: Branch): Json[] | undefined {
  return branch.const === undefined ? branch.enum : [branch.const];
}

function typesOf(branch: Branch): string[] | undefined {
  const types = branch.type === undefined ? valuesOf(branch)?.map(typeOf) : [branch.type].flat();
  return types && branch.nullable ? [...types, 'null'] : types;
}

/** Whether the branch names its keys, and says nothing of others or forbids them. */
function listsKeys(branch: Branch): boolean {
  return branch.properties !== undefined && !branch.additionalProperties && !branch.patternProperties;
}

/** The views of one schema. Each is made once, however many values are checked against it. */
interface ViewCache {
  root: JsonObject;
  branches: Map<unknown, Branch[]>;
  numbers: Map<Branch, number>;
  views: Map<string, SchemaView>;
}

const ANYTHING: Branch = {};
const INDEX = /^\d+$/;

const sameType = (type: string): string => (type === 'integer' ? 'number' : type);
const tupleOf = (branch: Branch): unknown[] | undefined =>
  Array.isArray(branch.items) ? (branch.items as unknown[]) : branch.prefixItems;

/** Undefined unless there are lists, and each is known. */
function unionOf<T>(lists: (T[] | undefined)[]): T[] | undefined {
  return lists.length === 0 || lists.includes(undefined)
    ? undefined
    : [...new Set(lists.flatMap((list) => list ?? []))];
}

function remembered<Key, Value>(cache: Map<Key, Value>, key: Key, make: () => Value): Value {
  if (!cache.has(key)) cache.set(key, make());
  return cache.get(key) as Value;
}

/** What a JSON Schema says about one place in a value. It guides repairs and messages; it does not validate. */
export class SchemaView {
  /** Undefined when any type will do. */
  readonly types: string[] | undefined;
  /** The allowed values, when the schema lists them all. */
  readonly values: Json[] | undefined;
  readonly keys: string[];
  /** True when the schema says nothing about what is inside this place, so that a walk need not go in. */
  readonly opaque: boolean;
  readonly #allowed: Set<string> | undefined;
  readonly #declared: Set<string>;
  readonly #tupleLength: number;
  readonly #members = new Map<string | number, SchemaView>();
  #alternatives?: SchemaView[];

  private constructor(
    private readonly branches: Branch[],
    private readonly made: ViewCache,
  ) {
    this.types = unionOf(branches.map(typesOf));
    this.values = unionOf(branches.map((branch) => (branch.type === 'null' ? [null] : valuesOf(branch))));
    this.#allowed = this.types && new Set(this.types.map(sameType));
    this.#declared = new Set(branches.flatMap((branch) => Object.keys(branch.properties ?? {})));
    this.keys = [...this.#declared];
    this.#tupleLength = Math.max(0, ...branches.map((branch) => tupleOf(branch)?.length ?? 0));
    this.opaque = branches.every(
      (branch) =>
        !(branch.properties ?? branch.prefixItems) &&
        [branch.items, branch.additionalProperties].every((inner) => inner === undefined || inner === true),
    );
  }

  static of(root: JsonObject): SchemaView {
    const made: ViewCache = { root, branches: new Map(), numbers: new Map(), views: new Map() };
    return new SchemaView(branchesOf(root, root), made);
  }

  #with(branches: Branch[]): SchemaView {
    const { numbers, views } = this.made;
    const name = branches.map((branch) => remembered(numbers, branch, () => numbers.size)).join();
    return remembered(views, name, () => new SchemaView(branches, this.made));
  }

  /** True when the schema has no such place. */
  get absent(): boolean {
    return this.branches.length === 0;
  }

  /** True when every object that may be here has `additionalProperties: false`. */
  get forbidsOtherKeys(): boolean {
    const objects = this.branches.filter((branch) => typesOf(branch)?.includes('object') ?? true);
    return objects.every((branch) => branch.additionalProperties === false);
  }

  get default(): Json | undefined {
    return this.branches.map((branch) => branch.default).find((value) => value !== undefined);
  }

  get alternatives(): SchemaView[] {
    return (this.#alternatives ??= this.branches.map((branch) => this.#with([branch])));
  }

  allows(type: string): boolean {
    return this.#allowed?.has(sameType(type)) ?? true;
  }

  requires(key: string): boolean {
    return !this.absent && this.branches.every((branch) => branch.required?.includes(key));
  }

  /** Leaves out the alternatives that `value` cannot be, going by its type and its discriminating keys. */
  narrow(value: unknown): SchemaView {
    if (this.branches.length < 2) return this;
    const typed = this.alternatives.filter((view) => view.allows(typeOf(value)));
    if (typed.length === 1) return typed[0] as SchemaView;
    const tagged = typed.filter((view) =>
      view.keys.every((key) => {
        const member = memberOf(value, key);
        return typeof member !== 'string' || (view.member(key).values?.includes(member) ?? true);
      }),
    );
    const left = tagged.length > 0 ? tagged : typed;
    return this.#with(left.length > 0 ? left.flatMap((view) => view.branches) : [ANYTHING]);
  }

  /** A key is `absent` when the schema lists its keys and this is not one of them. */
  member(key: string | number): SchemaView {
    const kind = this.#kindOf(key);
    let member = this.#members.get(kind);
    if (!member) this.#members.set(kind, (member = this.#findMember(key)));
    return member;
  }

  /** The same for all keys that the schema does not tell apart, so that their number bounds what is remembered. */
  #kindOf(key: string | number): string | number {
    if (typeof key === 'number') return Math.min(key, this.#tupleLength);
    if (this.#declared.has(key)) return key;
    return INDEX.test(key) ? -2 - Math.min(Number(key), this.#tupleLength) : -1;
  }

  #findMember(key: string | number): SchemaView {
    const schemas = this.branches.flatMap((branch): unknown[] => {
      const types = typesOf(branch);
      if (typeof key === 'number' || (types?.includes('array') && INDEX.test(key))) {
        if (types && !types.includes('array')) return [];
        return [tupleOf(branch)?.[Number(key)] ?? branch.items];
      }
      if (types && !types.includes('object')) return [];
      const declared = memberOf(branch.properties, key);
      if (declared !== undefined) return [declared];
      return listsKeys(branch) ? [] : [branch.patternProperties ? true : branch.additionalProperties];
    });
    const { branches, root } = this.made;
    const expanded = (schema: unknown): Branch[] => remembered(branches, schema, () => branchesOf(schema, root));
    return this.#with([...new Set(schemas)].flatMap(expanded));
  }

  /** The view of the place that `path` leads to in `value`. */
  at(path: Path, value: unknown): SchemaView {
    const [key, ...rest] = path;
    return key === undefined ? this : this.narrow(value).member(key).at(rest, memberOf(value, key));
  }
}
