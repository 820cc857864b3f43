import { isObject, type Json, type JsonObject } from '../common/json.js';
import { LIMITS } from '../limits.js';
import { FOLLOW_UP_MARK } from '../protocol/names.js';
import { expected, faultAt, TOO_MANY_STEPS, type Path } from './faults.js';
import {
  ARGUMENT_KEYS,
  checkKeys,
  nameFault,
  nameSteps,
  readStep,
  parseIfJsonText,
  type Draft,
  type Findings,
} from './steps.js';

export interface Heading {
  id?: string;
  agent?: string;
  goal?: string;
}

/** A plan of any accepted shape in one form, with the faults that need no catalog to find. */
export interface Normalized extends Findings {
  heading: Heading;
  steps: (Draft & { id: string })[];
  /** Those of `faults` that keep a workflow from being started at all. */
  fatal: Findings['faults'];
}

interface Listing {
  list: Json | undefined;
  path: Path;
}

const LIST_KEYS = ['steps', 'tool_calls', 'content', 'output'];
const NOT_CALLS = ['text', 'thinking', 'redacted_thinking', 'reasoning', 'message'];
/** The providers' words for a reply that the model did not finish. */
export const CUT_OFF = [
  'length',
  'content_filter',
  'max_tokens',
  'model_context_window_exceeded',
  'refusal',
  'pause_turn',
  'incomplete',
  'in_progress',
  'failed',
  'cancelled',
];

/** An option of the CLI, or the id of one of takeback's own workflows. */
const RESERVED_PREFIXES = [
  '-',
  'takeback-lock',
  'takeback-switch',
  'takeback-notify',
  'takeback-marker/',
  'takeback-pointer/',
  'takeback-plan/',
];

function planIdFault(id: Json): string | undefined {
  if (typeof id !== 'string') return nameFault(id);
  if (id.includes(FOLLOW_UP_MARK)) return `cannot hold "${FOLLOW_UP_MARK}", which marks a saga's later undo`;
  const prefix = RESERVED_PREFIXES.find((start) => id.startsWith(start));
  return prefix ? `cannot start with "${prefix}"` : nameFault(id);
}

function goalFault(goal: Json): string | undefined {
  if (typeof goal !== 'string') return expected('a string', goal);
  return goal.length > LIMITS.textLength ? `is longer than ${LIMITS.textLength} characters` : undefined;
}

function readHeading(plan: JsonObject, result: Normalized): void {
  const checks = { id: planIdFault, agent: nameFault, goal: goalFault };
  for (const key of ['id', 'agent', 'goal'] as const) {
    const value = plan[key] ?? null;
    if (value === null) continue;
    const message = checks[key](value);
    if (message === undefined) result.heading[key] = value as string;
    else (key === 'id' ? result.fatal : result.faults).push(faultAt([key], message));
  }
}

/** A provider's reply. Its other keys are the provider's own, and its `id` does not name a saga. */
function listInReply(reply: JsonObject, path: Path, findings: Findings): Listing {
  for (const key of ['finish_reason', 'stop_reason', 'status']) {
    const why = CUT_OFF.find((reason) => reason === reply[key]);
    if (why) findings.faults.push(faultAt([...path, key], `the reply was cut off ("${why}"), so steps may be missing`));
  }
  if (Array.isArray(reply.choices)) {
    const [choice, ...others] = reply.choices;
    if (others.length > 0) findings.faults.push(faultAt([...path, 'choices'], 'there are several choices; pass one'));
    if (isObject(choice)) return listInReply(choice, [...path, 'choices', 0], findings);
  }
  if (isObject(reply.message)) return listInReply(reply.message, [...path, 'message'], findings);
  const key = LIST_KEYS.find((name) => Array.isArray(reply[name]));
  return key ? { list: reply[key], path: [...path, key] } : { list: [], path };
}

function findList(plan: Json, result: Normalized): Listing {
  if (Array.isArray(plan)) return { list: plan, path: ['steps'] };
  if (!isObject(plan)) {
    result.faults.push(faultAt([], expected('a plan such as { "steps": [ … ] }', plan)));
    return { list: undefined, path: [] };
  }
  const has = (key: string): boolean => Object.hasOwn(plan, key);
  if (!has('steps')) {
    const isStep = ['tool', 'function', 'parallel'].some(has) || (has('name') && [...ARGUMENT_KEYS, 'type'].some(has));
    if (isStep) {
      return { list: [plan], path: ['steps'] };
    }
    if (['role', 'choices', 'object', 'finish_reason', 'stop_reason'].some(has)) return listInReply(plan, [], result);
  }
  const key = LIST_KEYS.find(has) ?? 'steps';
  // Beside `tool_calls`, `content` is what the model said.
  const known = ['id', 'agent', 'goal', '$schema', key, ...(key === 'tool_calls' ? ['content'] : [])];
  readHeading(plan, result);
  checkKeys(plan, [], known, 'a plan has only "id", "agent", "goal" and "steps"', result);
  const list = plan[key];
  if (list === undefined) result.faults.push(faultAt([key], 'missing; expected a list of steps'));
  return { list: list === undefined ? undefined : parseIfJsonText(list ?? [], [key], result), path: [key] };
}

function isCall(item: Json): boolean {
  if (!isObject(item) || !NOT_CALLS.some((type) => type === item.type)) return true;
  // A message among the steps may hold calls, which must not be skipped.
  const holdsCalls = Array.isArray(item.content) && item.content.some((part) => isObject(part) && 'name' in part);
  return holdsCalls || ['tool', 'name', 'tool_calls'].some((key) => key in item);
}

interface Listed {
  item: Json;
  path: Path;
  group?: number;
}

/** The steps of a `parallel` group, or else the item itself. */
function stepsIn(item: Json, path: Path, group: number, findings: Findings): Listed[] {
  if (!isObject(item) || !Object.hasOwn(item, 'parallel')) return [{ item, path }];
  checkKeys(
    item,
    path,
    ['parallel'],
    'a group has only "parallel"; a plan\'s own keys go beside "steps", and the group in it',
    findings,
  );
  const place = [...path, 'parallel'];
  const list = parseIfJsonText(item.parallel ?? null, place, findings);
  const refuse = (message: string): [] => (findings.faults.push(faultAt(place, message)), []);
  if (list === undefined) return [];
  if (!Array.isArray(list)) return refuse(expected('a list of steps', list));
  if (list.length === 0) return refuse('the group has no steps');
  if (list.length > LIMITS.groupSteps) return refuse(`a group holds at most ${LIMITS.groupSteps} steps; split it`);
  return list.map((member, index) => ({ item: member, path: [...place, index], group }));
}

export function normalize(plan: Json): Normalized {
  const result: Normalized = { heading: {}, steps: [], faults: [], warnings: [], fatal: [] };
  const { list, path } = findList(plan, result);
  if (Array.isArray(list)) {
    const items = [...list.entries()].filter(([, item]) => isCall(item));
    if (items.length === 0) result.faults.push(faultAt(path, 'the plan has no steps'));
    const calls = items.flatMap(([index, item], place) => stepsIn(item, [...path, index], place + 1, result));
    if (calls.length > LIMITS.steps) result.fatal.push(faultAt(path, `${TOO_MANY_STEPS} (it has ${calls.length})`));
    else {
      const drafts = calls.map(({ item, path: at, group }) => ({ ...readStep(item, at, result), group }));
      result.steps = nameSteps(drafts, result);
    }
  } else if (list !== undefined) result.faults.push(faultAt(path, expected('a list of steps', list)));
  return { ...result, faults: [...result.fatal, ...result.faults] };
}
