import { formatFault, TakebackError, type Fault } from '../errors.js';
import { isObject, type Json, type JsonObject } from '../common/json.js';
import { LIMITS } from '../limits.js';
import { didYouMean } from '../common/suggest.js';
import { excerpt, oneLine } from '../common/text.js';
import { readArgumentText } from './read/argument-text.js';
import { expected, faultAt, formatPath, type Path } from './faults.js';
import { parseJson } from './read/json.js';

export interface Findings {
  faults: Fault[];
  warnings: Fault[];
}

/** A step in the one form that every accepted shape comes to. `tool` or `args` is absent where it has a fault. */
export interface Draft {
  id?: string;
  /** A provider's call id, which becomes the step's id if it is fit to be one. */
  callId?: string;
  tool?: string;
  args?: Json;
  group?: number;
  /** Where each part was written. */
  at: { step: Path; tool: Path; args: Path };
}

const NOTES = ['description', 'comment', '$comment', 'note', 'notes', 'reason', 'rationale', 'name', 'title'];
const LABELS = ['reversibility', 'reversible', 'irreversible', 'compensable', 'tier', 'risk', 'safe'];
/** In lower case, and without "_" or "-". */
const CONDITIONS = [
  ...['if', 'then', 'else', 'elif', 'elseif', 'when', 'unless', 'otherwise', 'switch', 'case', 'cases', 'branch'],
  ...['condition', 'conditions', 'conditional', 'precondition', 'onlyif', 'runif', 'skipif', 'runwhen', 'onlywhen'],
  ...['onsuccess', 'onfailure', 'onerror', 'fallback', 'foreach', 'loop', 'while', 'until'],
  ...[
    'dependson',
    'depends',
    'dependencies',
    'deps',
    'needs',
    'requires',
    'prerequisites',
    'after',
    'runafter',
    'waitfor',
  ],
];
const NO_CONDITIONS =
  'plans have no conditions or dependencies: every step runs, in the order written, and the first failure stops the plan. ' +
  'To decide from a result, use saga() in code, or make the calls one at a time';
export const ARGUMENT_KEYS = ['args', 'arguments', 'input', 'parameters', 'params'];
const CALL_TYPES = ['function', 'function_call', 'tool_use', 'tool_call'];
const CALL_KEYS = ['type', 'function', 'index', 'call_id', 'status', 'caller', 'cache_control'];

export function nameFault(name: unknown): string | undefined {
  if (typeof name !== 'string') return expected('a string', name);
  if (name.trim() === '') return 'cannot be empty';
  if (name.length > LIMITS.nameLength) return `is longer than ${LIMITS.nameLength} characters`;
  if (oneLine(name) !== name) return 'cannot hold line breaks or control characters';
  return name.trim() === name ? undefined : 'cannot start or end with a space';
}

function stepIdFault(id: unknown): string | undefined {
  if (id === '__proto__') return 'cannot be "__proto__"';
  const unfit = typeof id === 'string' && /^-|[.[\]]/.test(id);
  return nameFault(id) ?? (unfit ? 'cannot start with "-", or hold ".", "[" or "]", which references use' : undefined);
}

/** A list or an object that was sent as a string of JSON. Undefined, with a fault, when that string is broken. */
export function parseIfJsonText(value: Json, path: Path, findings: Findings): Json | undefined {
  return typeof value === 'string' && /^\s*[{[]/.test(value) ? readText(parseJson, value, path, findings) : value;
}

function readText(read: (text: string) => Json, text: string, path: Path, { faults }: Findings): Json | undefined {
  try {
    return read(text);
  } catch (error) {
    if (!(error instanceof TakebackError)) throw error;
    for (const fault of error.faults) faults.push(faultAt(path, `in this string of JSON, ${formatFault(fault)}`));
    return undefined;
  }
}

const isCondition = (key: string): boolean => CONDITIONS.includes(key.toLowerCase().replace(/[\s$_-]/g, ''));

/** An unknown key is a fault, because ignoring an `if` or a `depends_on` would run what was not meant. */
export function checkKeys(object: JsonObject, path: Path, known: string[], advice: string, findings: Findings): void {
  for (const key of Object.keys(object)) {
    if (known.includes(key) || NOTES.includes(key)) continue;
    const place = [...path, key];
    if (LABELS.includes(key)) {
      findings.warnings.push(faultAt(place, "ignored: a plan cannot label itself, and the catalog's tier holds"));
    } else if (isCondition(key)) findings.faults.push(faultAt(place, `unknown key; ${NO_CONDITIONS}`));
    else findings.faults.push(faultAt(place, `unknown key${didYouMean(key, known) || `; ${advice}`}`));
  }
}

function readArguments(call: JsonObject, path: Path, findings: Findings): { args?: Json; at: Path } {
  const [key = 'args', ...others] = ARGUMENT_KEYS.filter((name) => (call[name] ?? null) !== null);
  const at = [...path, key];
  for (const other of others)
    findings.faults.push(faultAt([...path, other], `the step already has "${key}"; keep one`));
  const given = call[key] ?? {};
  const isText = typeof given === 'string' && /^\s*([{["`~]|$)/.test(given);
  const args = isText ? readText(readArgumentText, given, at, findings) : given;
  if (args === undefined || isObject(args)) return { args, at };
  findings.faults.push(faultAt(at, expected('an object', args)));
  return { at };
}

export function readStep(step: Json, path: Path, findings: Findings): Draft {
  const refuse = (place: Path, message: string): void => void findings.faults.push(faultAt(place, message));
  const unread = { at: { step: path, tool: path, args: path } };
  if (!isObject(step)) {
    refuse(path, expected('a step such as { "tool": …, "args": … }', step));
    return unread;
  }
  if (Object.hasOwn(step, 'parallel')) {
    refuse([...path, 'parallel'], 'a group cannot hold another; list its steps in the outer one');
    return unread;
  }
  const wrapped = isObject(step.function) ? step.function : undefined;
  const fromProvider = wrapped !== undefined || CALL_TYPES.some((type) => type === step.type);
  const [call, callPath] = wrapped ? [wrapped, [...path, 'function']] : [step, path];
  const callKeys = ['tool', ...ARGUMENT_KEYS];
  const advice =
    'a step has only "id", "tool" and "args", and steps run in order unless they are in a "parallel" group';
  checkKeys(
    step,
    path,
    ['id', 'parallel', ...(wrapped ? [] : callKeys), ...(fromProvider ? CALL_KEYS : [])],
    advice,
    findings,
  );
  if (wrapped) checkKeys(wrapped, callPath, [...callKeys, 'parsed_arguments'], advice, findings);
  if (fromProvider && (step.status === 'incomplete' || step.status === 'in_progress')) {
    refuse([...path, 'status'], 'the model did not finish this call; ask for it again');
  }

  const { args, at } = readArguments(call, callPath, findings);
  const toolKey = call.tool === undefined && call.name !== undefined ? 'name' : 'tool';
  const draft: Draft = { args, at: { step: path, tool: [...callPath, toolKey], args: at } };
  const tool = call[toolKey];
  if (typeof tool === 'string') draft.tool = tool;
  else refuse(draft.at.tool, tool === undefined ? "missing; expected a tool's name" : expected('a string', tool));

  const given = (fromProvider ? step.call_id : undefined) ?? step.id ?? undefined;
  // Models number their steps, and a step's id reaches no tool.
  const id = typeof given === 'number' && Number.isInteger(given) ? String(given) : given;
  const fault = id === undefined ? undefined : stepIdFault(id);
  if (typeof id === 'string' && !fault) draft[fromProvider ? 'callId' : 'id'] = id;
  else if (fault && !fromProvider) refuse([...path, 'id'], fault);
  return draft;
}

/** Gives each step an id that depends on the plan alone. */
export function nameSteps(drafts: Draft[], { faults }: Findings): (Draft & { id: string })[] {
  const first = new Map<string, Draft>();
  const uses = new Map<string | undefined, number>();
  for (const draft of drafts) {
    const name = draft.id ?? draft.callId;
    uses.set(name, (uses.get(name) ?? 0) + 1);
    if (draft.id === undefined) continue;
    const earlier = first.get(draft.id);
    if (!earlier) first.set(draft.id, draft);
    else {
      const message = `${excerpt(draft.id)} is already the id of ${formatPath(earlier.at.step)}`;
      faults.push(faultAt([...draft.at.step, 'id'], message));
    }
  }
  return drafts.map((draft, index) => {
    let id = draft.id ?? (uses.get(draft.callId) === 1 ? draft.callId : undefined);
    for (let tries = 1; id === undefined; tries++) {
      const name = tries === 1 ? `step-${index + 1}` : `step-${index + 1}-${tries}`;
      if (!uses.has(name)) id = name;
    }
    return { ...draft, id };
  });
}
