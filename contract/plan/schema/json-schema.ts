import { Ajv, type ErrorObject, type Options, type SchemaValidateFunction, type ValidateFunction } from 'ajv';
import formats from 'ajv-formats';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { canonical, isObject, type Json, type JsonObject } from '../../common/json.js';
import { Places, type Path } from '../faults.js';
import { capErrors, isCertain, type Issue, type Validator } from './issues.js';
import { SchemaView, pointerKeys, typeOf } from './view.js';
import { copyOf, hasMembers, mapMembers, memberOf, setMember } from '../values.js';

const OPTIONS: Options = {
  allErrors: true,
  strict: false,
  logger: false,
  ownProperties: true,
  multipleOfPrecision: 9,
};
/** The keywords whose error only sums up the errors of their parts. */
const SUMMARIES = ['anyOf', 'oneOf', 'if'];
const RULES = [...SUMMARIES, 'not', 'contains', 'uniqueItems'];

const hasNoDuplicates: SchemaValidateFunction = (wanted: boolean, items: unknown[]): boolean => {
  const seen = new Map<string, number>();
  for (const [i, item] of wanted ? items.entries() : []) {
    const text = canonical(item);
    const j = seen.get(text);
    seen.set(text, i);
    if (j === undefined) continue;
    const message = `must NOT have duplicate items (items ## ${j} and ${i} are identical)`;
    hasNoDuplicates.errors = [{ keyword: 'uniqueItems', params: { i, j }, message }];
    return false;
  }
  return true;
};

function configured(ajv: Ajv): Ajv {
  // Ajv's own `uniqueItems` compares each object with every other.
  ajv.removeKeyword('uniqueItems');
  ajv.addKeyword({ keyword: 'uniqueItems', type: 'array', schemaType: 'boolean', validate: hasNoDuplicates });
  return formats.default(ajv);
}

let drafts: Ajv[] | undefined;

/** Tries draft 2020-12 and then draft 7, whose tuples the newer draft refuses. */
function compile({ $schema, $async, $id, ...schema }: JsonObject): ValidateFunction {
  drafts ??= [new Ajv2020(OPTIONS), new Ajv(OPTIONS)].map(configured);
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

/** Whether the issue comes only from an alternative that the value was not meant to be. */
function isFromOtherBranch({ path, kind }: Issue, root: unknown, view: SchemaView): boolean {
  const place = view.at(path, root);
  if (kind !== 'type') return kind === 'unknown-key' && !place.absent;
  const found = path.reduce(memberOf, root);
  if (found !== undefined) return place.values?.includes(found as Json) ?? place.allows(typeOf(found));
  const parent = path.slice(0, -1);
  return !view
    .at(parent, root)
    .narrow(parent.reduce(memberOf, root))
    .requires(String(path.at(-1)));
}

function issuesOf(errors: ErrorObject[], root: unknown, holes: Places, view: SchemaView): Issue[] {
  const all = errors.map((error) => ({ ...convert(error, placeOf(error, root)), keyword: error.keyword }));
  const placesOf = (issues: Issue[]): Places => new Places(issues.map(({ path }) => path));
  // Ajv lists the errors of every alternative, and which one applies can depend on a hole.
  const undecided = placesOf(all.filter((issue) => issue.kind === 'rule' && !isCertain(issue, holes)));
  const certain = all.filter((issue) => isCertain(issue, holes) && !undecided.covers(issue.path));
  const summaries = certain.filter(({ keyword }) => SUMMARIES.includes(keyword));
  const summarised = placesOf(summaries);
  const specific = certain.filter(
    (issue) =>
      !SUMMARIES.includes(issue.keyword) && !(summarised.covers(issue.path) && isFromOtherBranch(issue, root, view)),
  );
  const explained = placesOf(specific);
  return [...specific, ...summaries.filter(({ path }) => !explained.within(path))];
}

function withDefaults(value: unknown, view: SchemaView): unknown {
  if (!hasMembers(value) || view.opaque) return copyOf(value);
  const narrowed = view.narrow(value);
  const filled = mapMembers(value, (member, key) => withDefaults(member, narrowed.member(key)));
  if (!isObject(filled) || narrowed.alternatives.length !== 1) return filled;
  for (const key of narrowed.keys) {
    if (Object.hasOwn(filled, key)) continue;
    const member = narrowed.member(key);
    // Generated schemas often give `null` as the default of a field that may not be null.
    if (member.default !== undefined && (member.default !== null || member.allows('null')))
      setMember(filled, key, copyOf(member.default));
  }
  return filled;
}

/** Throws when `schema` is not a valid JSON Schema. */
export function jsonSchemaValidator(schema: JsonObject): Validator {
  const validate = compile(schema);
  const view = SchemaView.of(schema);
  return (value, holes) => {
    const filled = withDefaults(value, view);
    if (validate(filled)) return Promise.resolve({ value: filled, issues: [] });
    // A default that does not fit its own schema is left out, and is not the plan's fault.
    const name = (error: ErrorObject): string => JSON.stringify([error.instancePath, error.schemaPath, error.params]);
    const all = validate.errors ?? [];
    const errors = capErrors(all, holes);
    if (validate(value)) return Promise.resolve({ value, issues: [] });
    const ownErrors = capErrors(validate.errors ?? [], holes);
    const own = new Set(ownErrors.map(name));
    const shared = errors.length < all.length ? ownErrors : errors.filter((error) => own.has(name(error)));
    return Promise.resolve({ value, issues: issuesOf(shared.length > 0 ? shared : errors, filled, holes, view) });
  };
}
