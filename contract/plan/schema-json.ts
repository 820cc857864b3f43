import { Ajv, type ErrorObject, type Options, type ValidateFunction } from 'ajv';
import formats from 'ajv-formats';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { isObject, type JsonObject } from '../json.js';
import { startsWith, type Path } from './faults.js';
import { isCertain, type Issue, type Validator } from './issues.js';
import { Outline, pointerKeys } from './outline.js';
import { mapMembers, memberOf } from './values.js';

const OPTIONS: Options = {
  allErrors: true,
  strict: false,
  logger: false,
  ownProperties: true,
  multipleOfPrecision: 9,
};
const UNIONS = ['anyOf', 'oneOf'];
const RULES = [...UNIONS, 'if', 'not', 'contains', 'uniqueItems'];

let drafts: Ajv[] | undefined;

/** Tries draft 2020-12 and then draft 7, whose tuples the newer draft refuses. */
function compile({ $schema, $async, $id, ...schema }: JsonObject): ValidateFunction {
  drafts ??= [new Ajv2020(OPTIONS), new Ajv(OPTIONS)].map((ajv) => formats.default(ajv));
  let failure: unknown;
  for (const ajv of drafts) {
    try {
      return ajv.compile({ ...schema });
    } catch (error) {
      failure ??= error;
    }
  }
  throw failure;
}

function placeOf(error: ErrorObject, root: unknown): Path {
  let value = root;
  return pointerKeys(error.instancePath).map((key) => {
    const step = Array.isArray(value) ? Number(key) : key;
    value = memberOf(value, key);
    return step;
  });
}

function convert(error: ErrorObject, path: Path): Issue {
  const { keyword, message = 'does not fit the schema' } = error;
  const params = error.params as Partial<Record<string, string>>;
  const extra = params.additionalProperty ?? params.unevaluatedProperty;
  if (extra !== undefined) return { path: [...path, extra], kind: 'unknown-key', message };
  if (keyword === 'required') return { path: [...path, params.missingProperty ?? ''], kind: 'type', message };
  if (['type', 'enum', 'const'].includes(keyword)) return { path, kind: 'type', message };
  return { path, kind: RULES.includes(keyword) ? 'rule' : 'limit', message };
}

function issuesOf(errors: ErrorObject[], root: unknown, holes: Path[], outline: Outline): Issue[] {
  const all = errors.map((error) => ({ keyword: error.keyword, issue: convert(error, placeOf(error, root)) }));
  // Ajv lists the errors of every alternative, and which one applies can depend on a hole.
  const undecided = all.filter(({ issue }) => issue.kind === 'rule' && !isCertain(issue, holes));
  const unions = all.filter(({ keyword }) => UNIONS.includes(keyword));
  const unionPlaces = new Set(unions.map(({ issue }) => JSON.stringify(issue.path)));
  const kept = all.filter(({ keyword, issue }) => {
    if (!isCertain(issue, holes) || undecided.some((rule) => startsWith(issue.path, rule.issue.path))) return false;
    if (keyword !== 'type' || !unionPlaces.has(JSON.stringify(issue.path))) return true;
    // One alternative wants another type, which is no fault when a second alternative takes this one.
    const found = issue.path.reduce(memberOf, root);
    return !outline.at(issue.path, root).allows(Array.isArray(found) ? 'array' : typeof found);
  });
  const specific = kept.filter(({ keyword }) => !UNIONS.includes(keyword) && keyword !== 'if');
  return (specific.length > 0 ? specific : kept).map(({ issue }) => issue);
}

function withDefaults(value: unknown, outline: Outline): unknown {
  const narrowed = outline.narrow(value);
  const filled = mapMembers(value, (member, key) => withDefaults(member, narrowed.member(key)));
  if (!isObject(filled) || narrowed.alternatives.length !== 1) return filled;
  const defaults = narrowed.keys.flatMap((key) => {
    const member = narrowed.member(key);
    // Generated schemas often give `null` as the default of a field that may not be null.
    const usable = member.default !== undefined && (member.default !== null || member.allows('null'));
    return usable && !Object.hasOwn(filled, key) ? [[key, structuredClone(member.default)] as const] : [];
  });
  return { ...filled, ...Object.fromEntries(defaults) };
}

/** Throws when `schema` is not a valid JSON Schema. */
export function jsonSchemaValidator(schema: JsonObject): Validator {
  const validate = compile(schema);
  const outline = Outline.of(schema);
  return (value, holes) => {
    const filled = withDefaults(value, outline);
    if (validate(filled)) return Promise.resolve({ value: filled, issues: [] });
    const errors = validate.errors ?? [];
    // A default that does not fit its own schema is left out.
    return Promise.resolve({ value, issues: validate(value) ? [] : issuesOf(errors, filled, holes, outline) });
  };
}
