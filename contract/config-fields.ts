import { namesStore } from './blobs.js';
import type { Config } from './config.js';
import { parseDuration } from './duration.js';
import type { Fault } from './errors.js';
import { isObject } from './json.js';
import { TIERS } from './ledger.js';
import { LIMITS } from './limits.js';
import { faultAt, type Path } from './plan/faults.js';
import { choices, didYouMean } from './suggest.js';
import { excerpt, oneLine } from './text.js';
import type { Tool } from './tool.js';

/** The faults of one field, taken alone. */
type Check = (value: unknown, path: Path) => Fault[];

function shown(value: unknown): string {
  if (typeof value === 'string') return excerpt(value, 80);
  if (typeof value === 'function') return 'a function';
  if (value instanceof Promise) return 'a promise';
  return isObject(value) ? 'an object' : Array.isArray(value) ? 'a list' : String(value);
}

function is(what: string, test: (value: unknown) => boolean, names: string[] = []): Check {
  return (value, path) => {
    if (test(value)) return [];
    if (value === undefined) return [faultAt(path, `missing; expected ${what}`)];
    return [
      faultAt(
        path,
        `expected ${what}, got ${shown(value)}${typeof value === 'string' ? didYouMean(value, names) : ''}`,
      ),
    ];
  };
}

const isFunction = (value: unknown): boolean => typeof value === 'function';
const isStrings = (value: unknown): boolean => Array.isArray(value) && value.every((item) => typeof item === 'string');
const isLine = (value: unknown): value is string =>
  typeof value === 'string' && value.trim() !== '' && value.length <= LIMITS.nameLength && oneLine(value) === value;

export const isToolName = (value: unknown): value is string => isLine(value) && /^\w[\w.-]*$/.test(value);

const anObject = is('an object', (value) => isObject(value) && !(value instanceof Promise || value instanceof Map));
const hook = is('a function', isFunction);
const line = is(`one line of at most ${LIMITS.nameLength} characters`, isLine);
const schema = is('a zod schema or a JSON Schema', isObject);
const duration = is(`milliseconds, or a duration such as "30s"`, (value) => parseDuration(value) !== undefined);
const wait = is(`a duration above zero, in milliseconds or such as "30s"`, (value) => Boolean(parseDuration(value)));
const upTo = (most: number): Check =>
  is(`an integer from 1 to ${most}`, (value) => Number.isInteger(value) && Number(value) >= 1 && Number(value) <= most);
const oneOf = (...names: string[]): Check => is(choices(names), (value) => names.includes(value as string), names);
const rule = is("a tool's name, a list of names or a function", (it) => isLine(it) || isStrings(it) || isFunction(it));

function named(check: Check): Check {
  return (value, path) => {
    const faults = anObject(value, path);
    if (faults.length > 0) return faults;
    return Object.entries(value as object).flatMap(([key, member]) => check(member, [...path, key]));
  };
}

function fields(checks: Record<string, Check>, required: string[] = []): Check {
  const known = Object.keys(checks);
  return (value, path) => {
    const faults = anObject(value, path);
    if (faults.length > 0 || !isObject(value)) return faults;
    const unknown = Object.keys(value).filter((key) => !known.includes(key) && value[key] !== undefined);
    const given = Object.entries(checks).filter(([key]) => value[key] !== undefined || required.includes(key));
    return [
      ...unknown.map((key) => faultAt([...path, key], `unknown field${didYouMean(key, known)}`)),
      ...given.flatMap(([key, check]) => check(value[key], [...path, key])),
    ];
  };
}

const tier = oneOf(...Object.keys(TIERS));

export const checkToolFields = fields(
  {
    name: is(
      `a name such as "billing.charge": up to ${LIMITS.nameLength} letters, digits, "_", "-" and dots`,
      isToolName,
    ),
    description: is('a string', (value) => typeof value === 'string'),
    input: schema,
    output: schema,
    reversibility: (value, path) => (isFunction(value) ? [] : tier(value, path)),
    run: hook,
    undo: hook,
    snapshot: hook,
    same: hook,
    idempotency: oneOf('key', 'natural', 'none'),
    keyLifetime: wait,
    lookup: hook,
    settleWithin: duration,
    verifyUndo: hook,
    guards: named(hook),
    postconditions: named(hook),
    confirm: is('true, false or a function', (value) => typeof value === 'boolean' || isFunction(value)),
    preview: hook,
    describe: hook,
    describeUndo: hook,
    alternative: line,
    correction: line,
    undoWindow: wait,
    undoNeedsApproval: is('true or false', (value) => typeof value === 'boolean'),
    timeout: wait,
    retry: fields({
      attempts: upTo(LIMITS.retryAttempts),
      initial: duration,
      max: duration,
    }),
    onError: hook,
    onUnknown: oneOf('ask', 'undo'),
    resources: is(
      `a function, or a list of at most ${LIMITS.resources} strings`,
      (value) => isFunction(value) || (isStrings(value) && (value as string[]).length <= LIMITS.resources),
    ),
    owner: line,
    queue: line,
  } satisfies Record<keyof Tool, Check>,
  ['name', 'reversibility', 'run'],
);

export const checkConfigFields = fields(
  {
    tools: is('a list of tools', Array.isArray),
    gates: named(rule),
    waivers: named(rule),
    gateTimeout: wait,
    queueTimeout: wait,
    keepUndoFor: wait,
    undoDepth: upTo(LIMITS.undoDepth),
    onUnknown: oneOf('ask', 'undo'),
    taskQueue: line,
    blobs: is("a folder's path, or a store such as s3({ bucket })", namesStore),
    mcp: named(
      fields(
        {
          command: is('a list: the program, then its arguments', (it) => isStrings(it) && Boolean((it as string[])[0])),
          cwd: is("a folder's path", (value) => typeof value === 'string'),
          env: named(is('a string', (value) => typeof value === 'string')),
          contract: hook,
        },
        ['command'],
      ),
    ),
  } satisfies Record<keyof Config, Check>,
  ['tools'],
);
