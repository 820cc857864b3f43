// The schemas of a config and of a tool. Each field is checked alone here; catalog.ts checks how fields fit together.
import { z } from 'zod';
import { PUBLIC_KEY, PUBLIC_KEY_PREFIX } from './approvers.js';
import { namesStore } from '../blobs.js';
import { TARGET_LENGTH } from '../protocol/caller.js';
import type { Config } from '../config.js';
import { parseDuration } from '../common/duration.js';
import type { Fault } from '../errors.js';
import { isObject, isStrings } from '../common/json.js';
import { TIERS } from '../ledger/ledger.js';
import { LIMITS } from '../limits.js';
import { NOTICE_TYPES } from '../protocol/notice.js';
import { hasDotSegment } from './patterns.js';
import { faultAt, type Path } from '../plan/faults.js';
import type { Grant } from './scopes.js';
import { parseKeys } from '../secrets/keys.js';
import { choices, didYouMean } from '../common/suggest.js';
import { excerpt, isLine } from '../common/text.js';
import type { Tool } from '../tool.js';

type Field = z.ZodType;

export const isToolName = (value: unknown): value is string => isLine(value) && /^\w[\w.-]*$/.test(value);
const isFunction = (value: unknown): boolean => typeof value === 'function';
const isLines = (value: unknown): value is string[] => Array.isArray(value) && Array.from(value).every(isLine);

function shown(value: unknown): string {
  if (typeof value === 'string') return excerpt(value, 80);
  if (typeof value === 'function') return 'a function';
  if (value instanceof Promise) return 'a promise';
  return isObject(value) ? 'an object' : Array.isArray(value) ? 'a list' : String(value);
}

const expecting = (what: string, names: readonly string[] = []): { error(issue: { input?: unknown }): string } => ({
  error: ({ input }) =>
    input === undefined
      ? `missing; expected ${what}`
      : `expected ${what}, got ${shown(input)}${typeof input === 'string' ? didYouMean(input, names) : ''}`,
});

const is = (what: string, test: (value: unknown) => boolean): Field => z.custom(test, expecting(what));
const oneOf = (...names: string[]): Field => z.enum(names, expecting(choices(names), names));
const refused = (message: string): Field => z.never(message);

/** For a value that may be a credential, which no message may quote. */
const unquoted = (what: string, test: (text: string) => boolean): Field =>
  z.custom((value) => typeof value === 'string' && test(value), {
    error: ({ input }) => (input ? `expected ${what}` : `missing; expected ${what}. Is its variable set?`),
  });

/** Picks a schema by the value. A `z.union` would report the faults of every alternative. */
const byValue = (pick: (value: unknown) => Field): Field =>
  z.custom().superRefine((value, context) => {
    for (const { path, message } of pick(value).safeParse(value).error?.issues ?? [])
      context.addIssue({ code: 'custom', path, message });
  });

const anObject = is('an object', (value) => isObject(value) && !(value instanceof Promise || value instanceof Map));
const oneOrMany = (item: Field): Field => byValue((value) => (Array.isArray(value) ? z.array(item) : item));
/** `z.record` would refuse `process.env` and instances of classes. */
const named = (member: Field): Field => anObject.pipe(z.object({}).catchall(member));

function object(shape: Record<string, Field>, ...required: string[]): Field {
  const fields = Object.entries(shape).map(([key, field]) => [key, required.includes(key) ? field : field.optional()]);
  const unknown = z.undefined({
    error: ({ path }) => `unknown field${didYouMean(String(path?.at(-1)), Object.keys(shape))}`,
  });
  return anObject.pipe(z.object(Object.fromEntries(fields)).catchall(unknown));
}

const text = z.string(expecting('a string'));
const flag = z.boolean(expecting('true or false'));
const hook = is('a function', isFunction);
const orHook = (field: Field): Field => byValue((value) => (isFunction(value) ? hook : field));
const line = is(`one line of at most ${LIMITS.nameLength} characters`, isLine);
const schema = is('a zod schema or a JSON Schema', isObject);
const duration = is('milliseconds, or a duration such as "30s"', (value) => parseDuration(value) !== undefined);
const wait = is('a duration above zero, in milliseconds or such as "30s"', (value) => Boolean(parseDuration(value)));
const upTo = (most: number): Field => is(`an integer from 1 to ${most}`, fits(z.int().min(1).max(most)));
const permissions = is('a list of names, such as ["billing:write"]', isLines);
const rule = is("a tool's name, a list of names or a function", (it) => isLine(it) || isStrings(it) || isFunction(it));
const tier = oneOf(...Object.keys(TIERS));

/** For a schema with several checks, which together give one fault. */
function fits(inner: Field): (value: unknown) => boolean {
  return (value) => inner.safeParse(value).success;
}

const secretName = is(
  'a name such as "password" or "card.number", with no index or "*": a name holds in each item of a list',
  (name) => isLine(name) && name.split('.').every((part) => /^[^*[\]]+$/.test(part) && part.trim() === part),
);

const toolFields: Record<keyof Tool, Field> = {
  name: is(
    `a name such as "billing.charge": up to ${LIMITS.nameLength} letters, digits, "_", "-" and dots`,
    isToolName,
  ),
  description: text,
  input: schema,
  output: schema,
  reversibility: orHook(tier),
  run: hook,
  undo: hook,
  snapshot: hook,
  same: hook,
  idempotency: orHook(oneOf('key', 'natural', 'none')),
  intended: hook,
  keyLifetime: wait,
  resumable: flag,
  lookup: hook,
  settleWithin: orHook(duration),
  verifyUndo: hook,
  guards: named(hook),
  undoGuards: named(hook),
  approval: hook,
  postconditions: named(hook),
  confirm: z.union([flag, hook], expecting('true, false or a function')),
  preview: hook,
  describe: hook,
  describeResult: hook,
  describeUndo: hook,
  noUndo: hook,
  alternative: line,
  correction: line,
  undoWindow: wait,
  undoNeedsApproval: flag,
  timeout: wait,
  retry: object({ attempts: upTo(LIMITS.retryAttempts), initial: duration, max: duration }),
  onError: hook,
  onUnknown: oneOf('ask', 'undo'),
  onBroken: oneOf('undo', 'keep'),
  changedNothing: hook,
  unchecked: line,
  stateParts: hook,
  resources: is(
    `a function, or a list of at most ${LIMITS.resources} strings`,
    fits(hook.or(z.array(text).max(LIMITS.resources))),
  ),
  target: is(
    `text of 1 to ${TARGET_LENGTH} characters, such as "postgres://db:5432/shop"`,
    fits(text.min(1).max(TARGET_LENGTH)),
  ),
  owner: line,
  queue: line,
  approvers: is('a role, or a list of one or more', (value) => isLine(value) || (isLines(value) && value.length > 0)),
  permissions,
  secrets: z.array(secretName, expecting('a list of field names')),
};

const approver = object(
  {
    key: unquoted(`the public key that \`takeback approver\` prints, "${PUBLIC_KEY_PREFIX}…"`, (key) =>
      PUBLIC_KEY.test(key),
    ),
    roles: is('a list of roles', isLines),
  },
  'key',
);

const time = z.union([z.date(), z.iso.datetime({ offset: true }), z.iso.datetime({ offset: true, precision: -1 })]);
const grantFields: Record<keyof Grant, Field> = {
  tools: is(`a list of tools' names, such as ["billing.*"]`, isLines),
  resources: is(
    'a list of patterns with no "." or ".." segment, such as ["customer:*"]',
    fits(z.array(text.min(1).refine((pattern) => !hasDotSegment(pattern)))),
  ),
  permissions,
  expires: is('a time with its zone, such as "2030-01-31T18:00:00Z"', fits(time)),
};

const url = unquoted('an http or https URL with no user or password', (given) => {
  const parsed = URL.canParse(given.trim()) ? new URL(given.trim()) : undefined;
  return /^https?:$/.test(parsed?.protocol ?? '') && !parsed?.username && !parsed?.password;
});
const secret = unquoted('at least 24 bytes in base64, as from `openssl rand -base64 32`', (given) =>
  /^(whsec_)?([A-Za-z\d+/]{4}){8,}([A-Za-z\d+/]{2}==|[A-Za-z\d+/]{3}=)?$/.test(given.trim()),
);
const events = z.array(oneOf(...NOTICE_TYPES), expecting('a list such as ["saga.stuck"]'));
const CHANNELS = Object.entries({
  webhook: object({ webhook: url, secret, events }, 'webhook', 'secret'),
  slack: object({ slack: url, events }, 'slack'),
  send: object({ send: hook, events }, 'send'),
});
const channels = oneOrMany(
  byValue((value) => {
    if (isFunction(value)) return hook;
    const [kind, second] = CHANNELS.filter(([name]) => isObject(value) && name in value);
    if (kind && !second) return kind[1];
    return refused('expected { webhook, secret }, { slack }, { send } or a function, or a list of those');
  }),
);
/** A secret URL may be given where an object belongs. */
const unlessText = (example: string, field: Field): Field =>
  byValue((value) => (typeof value === 'string' ? refused(`expected an object such as ${example}`) : field));
const notify = object(
  {
    to: channels,
    owners: unlessText('{ payments: { slack: url } }', named(channels)),
    warnBefore: wait,
    every: is('a duration from "100ms" to "1h"', (value) =>
      fits(z.int().min(100).max(3_600_000))(parseDuration(value)),
    ),
  },
  'to',
);

const command = is('a list: the program, then its arguments', fits(z.tuple([text.min(1)], text)));
const localServer = object({ command, cwd: text, env: named(text), contract: hook }, 'command');
const remoteServer = object({ url: text, headers: named(text), contract: hook });

const configFields: Record<keyof Config, Field> = {
  tools: is('a list of tools', Array.isArray),
  gates: named(rule),
  waivers: named(rule),
  gateTimeout: wait,
  queueTimeout: wait,
  keepUndoFor: wait,
  undoDepth: upTo(LIMITS.undoDepth),
  onUnknown: oneOf('ask', 'undo'),
  taskQueue: line,
  approvers: named(approver),
  scopes: named(oneOrMany(object(grantFields, 'tools'))),
  notify: unlessText('{ to: { slack: url } }', notify),
  blobs: is("a folder's path, or a store such as s3({ bucket })", namesStore),
  encryptionKeys: z.custom().superRefine((value, context) => {
    const keys = parseKeys(value);
    if (typeof keys === 'string') context.addIssue(keys);
  }),
  allowUnencryptedSecrets: flag,
  mcp: named(byValue((value) => (isObject(value) && value.url !== undefined ? remoteServer : localServer))),
};

/** The parsed value is dropped: hooks keep their `this`, and tools their symbols. */
const checker =
  (field: Field) =>
  (value: unknown, at: Path): Fault[] =>
    field.safeParse(value).error?.issues.map(({ path, message }) => faultAt([...at, ...(path as Path)], message)) ?? [];

export const checkToolFields = checker(object(toolFields, 'name', 'reversibility', 'run'));
export const checkConfigFields = checker(object(configFields, 'tools'));
