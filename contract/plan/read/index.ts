import { sameJson, type Json } from '../../common/json.js';
import { decode } from './decode.js';
import { expected, faultInText, invalidPlan } from '../faults.js';
import { planFences, type Fence } from './fences.js';
import { parseJsonValues } from './json.js';
import { parseYaml } from './yaml.js';
import { toJson } from '../values.js';

const MAX_FENCES = 20;

/** A bracket opens JSON, unless the first key is bare as in YAML's flow style, or it opens a Markdown link. */
function isJson(text: string): boolean {
  return /^\s*([{[]|\/[/*])/.test(text) && !/^[\s[]*\{\s*[a-z_$][\w$]*: |^\s*\[[a-z][^\n"{]*\]\(/i.test(text);
}

function parse(text: string): Json {
  if (!isJson(text)) return parseYaml(text);
  const values = parseJsonValues(text, true);
  return values.length === 1 ? (values[0] ?? null) : values;
}

/** Blanks what comes before the fence, so that a fault's line and column are those of the whole text. */
function parseFence(text: string, { start, end }: Fence): Json {
  const before = text.slice(0, start);
  const column = start - before.lastIndexOf('\n') - 1;
  return parse(before.replace(/[^\n]+/g, '') + ' '.repeat(column) + text.slice(start, end));
}

function parseText(text: string): Json {
  const [first, ...others] = isJson(text) ? [] : planFences(text);
  if (!first) return parse(text);
  const plan = toJson(parseFence(text, first));
  const different = others.find(
    (fence, index) => index >= MAX_FENCES || !sameJson(plan, toJson(parseFence(text, fence))),
  );
  if (!different) return plan;
  throw invalidPlan([faultInText(text, different.start + 1, 'a second code fence holds another plan; keep only one')]);
}

/**
 * Reads JSON, JSON Lines or YAML, bare or in a Markdown fence. Throws `invalid-plan` rather than guess: broken JSON is
 * never read again as YAML.
 */
export function readPlan(source: string | Uint8Array): Json {
  const text = decode(source);
  const plan = parseText(text);
  if (typeof plan === 'object' && plan !== null) return toJson(plan);
  const message = plan === null ? 'the plan is empty' : expected('a plan in JSON, JSON Lines or YAML', plan);
  throw invalidPlan([faultInText(text, 0, message)]);
}

/** A plan given as text, bytes or a value, as JSON within the limits. */
export function loadPlan(input: unknown): Json {
  return typeof input === 'string' || input instanceof Uint8Array ? readPlan(input) : toJson(input);
}
