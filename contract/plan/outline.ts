import { isObject, type Json, type JsonObject } from '../json.js';
import { either } from '../suggest.js';
import type { Path } from './faults.js';
import { memberOf } from './values.js';

/** The keywords that an outline reads. */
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

/** What a JSON Schema says about one place in a value. It guides repairs and messages; it does not validate. */
export class Outline {
  private constructor(
    private readonly branches: Branch[],
    private readonly root: JsonObject,
  ) {}

  static of(schema: JsonObject): Outline {
    return new Outline(branchesOf(schema, schema), schema);
  }

  /** True when the schema has no such place. */
  get absent(): boolean {
    return this.branches.length === 0;
  }

  /** Undefined when any type will do. */
  get types(): string[] | undefined {
    const types = this.branches.map(typesOf);
    return this.absent || types.includes(undefined) ? undefined : [...new Set(types.flatMap((list) => list ?? []))];
  }

  /** The allowed values, when the schema lists them all. */
  get values(): Json[] | undefined {
    const values = this.branches.map((branch) => (branch.type === 'null' ? [null] : valuesOf(branch)));
    return this.absent || values.includes(undefined) ? undefined : [...new Set(values.flatMap((list) => list ?? []))];
  }

  get keys(): string[] {
    return [...new Set(this.branches.flatMap((branch) => Object.keys(branch.properties ?? {})))];
  }

  get default(): Json | undefined {
    return this.branches.map((branch) => branch.default).find((value) => value !== undefined);
  }

  get alternatives(): Outline[] {
    return this.branches.map((branch) => new Outline([branch], this.root));
  }

  allows(type: string): boolean {
    const same = (other: string): string => (other === 'integer' ? 'number' : other);
    return this.types?.map(same).includes(same(type)) ?? true;
  }

  requires(key: string): boolean {
    return !this.absent && this.branches.every((branch) => branch.required?.includes(key));
  }

  /** Leaves out the alternatives that `value` cannot be, going by its type and its discriminating keys. */
  narrow(value: unknown): Outline {
    if (this.branches.length < 2) return this;
    const typed = this.alternatives.filter((outline) => outline.allows(typeOf(value)));
    const tagged = typed.filter((outline) =>
      outline.keys.every((key) => {
        const member = memberOf(value, key);
        return typeof member !== 'string' || (outline.member(key).values?.includes(member) ?? true);
      }),
    );
    const left = tagged.length > 0 ? tagged : typed;
    return new Outline(left.length > 0 ? left.flatMap((outline) => outline.branches) : [{}], this.root);
  }

  /** A key is `absent` when the schema lists its keys and this is not one of them. */
  member(key: string | number): Outline {
    const schemas = this.branches.flatMap((branch): unknown[] => {
      const types = typesOf(branch);
      if (typeof key === 'number' || (types?.includes('array') && /^\d+$/.test(key))) {
        if (types && !types.includes('array')) return [];
        const tuple = Array.isArray(branch.items) ? (branch.items as unknown[]) : branch.prefixItems;
        return [tuple?.[Number(key)] ?? branch.items];
      }
      if (types && !types.includes('object')) return [];
      const declared = memberOf(branch.properties, key);
      if (declared !== undefined) return [declared];
      return listsKeys(branch) ? [] : [branch.patternProperties ? true : branch.additionalProperties];
    });
    const branches = [...new Set(schemas)].flatMap((schema) => branchesOf(schema, this.root));
    return new Outline(branches, this.root);
  }

  /** The outline of the place that `path` leads to in `value`. */
  at(path: Path, value: unknown): Outline {
    const [key, ...rest] = path;
    return key === undefined ? this : this.narrow(value).member(key).at(rest, memberOf(value, key));
  }
}
