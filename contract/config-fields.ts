import { checkApprovers, checkRoles } from './approvers.js';
import { namesStore } from './blobs.js';
import { TARGET_LENGTH } from './caller.js';
import {
  type Check,
  duration,
  fields,
  hook,
  is,
  isFunction,
  isLine,
  isStrings,
  line,
  named,
  oneOf,
  schema,
  upTo,
  wait,
} from './checks.js';
import type { Config } from './config.js';
import { TIERS } from './ledger.js';
import { isObject } from './json.js';
import { LIMITS } from './limits.js';
import { checkNotify } from './notify.js';
import { checkPermissions, checkScopes } from './scopes.js';
import { checkKeys, checkSecrets } from './secret-checks.js';
import type { Tool } from './tool.js';

export const isToolName = (value: unknown): value is string => isLine(value) && /^\w[\w.-]*$/.test(value);

const rule = is("a tool's name, a list of names or a function", (it) => isLine(it) || isStrings(it) || isFunction(it));
const tier = oneOf(...Object.keys(TIERS));

const text = is('a string', (value) => typeof value === 'string');

const localServer = fields(
  {
    command: is('a list: the program, then its arguments', (it) => isStrings(it) && Boolean((it as string[])[0])),
    cwd: is("a folder's path", (value) => typeof value === 'string'),
    env: named(text),
    contract: hook,
  },
  ['command'],
);
const remoteServer = fields({ url: text, headers: named(text), contract: hook });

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
    describeResult: hook,
    describeUndo: hook,
    noUndo: hook,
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
    onBroken: oneOf('undo', 'keep'),
    changedNothing: hook,
    unchecked: line,
    resources: is(
      `a function, or a list of at most ${LIMITS.resources} strings`,
      (value) => isFunction(value) || (isStrings(value) && (value as string[]).length <= LIMITS.resources),
    ),
    target: is(
      `text of 1 to ${TARGET_LENGTH} characters, such as "postgres://db:5432/shop"`,
      (value) => typeof value === 'string' && value !== '' && value.length <= TARGET_LENGTH,
    ),
    owner: line,
    queue: line,
    approvers: checkRoles,
    permissions: checkPermissions,
    secrets: checkSecrets,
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
    approvers: checkApprovers,
    scopes: checkScopes,
    notify: checkNotify,
    blobs: is("a folder's path, or a store such as s3({ bucket })", namesStore),
    encryptionKeys: checkKeys,
    allowUnencryptedSecrets: is('true or false', (value) => typeof value === 'boolean'),
    mcp: named((value, path) => (isObject(value) && value.url !== undefined ? remoteServer : localServer)(value, path)),
  } satisfies Record<keyof Config, Check>,
  ['tools'],
);
