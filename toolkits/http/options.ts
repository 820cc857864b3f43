import { z } from 'zod';
import type { Duration } from '../../contract/common/duration.js';
import type { Chosen } from '../../contract/tool-fields.js';
import type { HookContext, ResultContext, Tool, UndoContext } from '../../contract/tool.js';
import { type Awaitable, hook, supplied, type TypedHooks } from '../shared/options.js';
import { templateFault } from './path.js';

// A provider's JSON has no type that could be inferred.
// eslint-disable-next-line @typescript-eslint/no-explicit-any
type Untyped = any;
type ArgsOf<Input> = Input extends z.ZodType ? z.output<Input> : Untyped;
type Scalar = string | number | boolean | null | undefined;

const MEANINGS = ['ok', 'refused', 'unavailable', 'conflict', 'already-done', 'unknown'] as const;
export type Meaning = (typeof MEANINGS)[number];

export interface Address<Context> {
  /** Such as `/tickets/{args.id}`. What a placeholder gives is encoded, and stays within its segment. */
  path: string;
  query?: (context: Context) => Record<string, Scalar | Scalar[]>;
  headers?: (context: Context) => Record<string, Scalar>;
}

export interface Request<Context> extends Address<Context> {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** JSON, or `URLSearchParams` for a form. Use `startedAt` in place of the clock, so that a retry sends the same bytes. */
  body?: (context: Context) => unknown;
  /** What this provider means by a status, where that differs from the default. */
  statuses?: Record<number, Meaning>;
}

/** A resource as a GET showed it. */
export interface Resource {
  /** `null` when there is none. */
  body: Untyped;
  etag?: string;
  /** Someone else wrote before the state that the call left could be read. It equals no other state. */
  overtaken?: true;
  /** What an accepted write is to leave: only the fields that it sent. It equals any state that has them. */
  partial?: true;
  /** @internal With `partial`: the body before the write, which holds the fields that the write should leave alone. */
  rest?: object;
}

export interface Snapshot<Context> extends Address<Context> {
  /** The part of the body that the undo restores. Leave out versions and timestamps. */
  pick?: (body: Untyped) => unknown;
  /** The call answers with the resource as it left it, so there is no need to read it again. */
  inResponse?: boolean;
}

type Before<Args> = HookContext<Args> & { before: Resource };
type After<Args> = ResultContext<Args, Untyped, Resource>;
type Undoing<Args> = UndoContext<Args, Untyped, Resource>;
/** A hook's context with `get`, which gives the body at a path of the origin, or `null` when there is none. */
type Reading<Context> = Context & { get: (address: Address<Context>) => Promise<Untyped> };

interface Hooks<Args> extends TypedHooks<Before<Args>, After<Args>> {
  intended?: (context: Before<Args>) => Awaitable<Resource | undefined>;
  idempotency?: Chosen<Args, 'key' | 'natural' | 'none'>;
  settleWithin?: Chosen<Args, Duration | undefined>;
  lookup?: (context: Reading<Before<Args>>) => Awaitable<{ result: unknown; after?: Resource } | null>;
  verifyUndo?: (context: Reading<Undoing<Args>>) => Awaitable<boolean | string | { residue: string } | void>;
}

type Plain = Partial<Omit<Tool, 'name' | 'input' | 'run' | 'undo' | 'snapshot' | 'same' | keyof Hooks<never>>>;

export interface Call<Input> extends Request<Before<ArgsOf<Input>>>, Hooks<ArgsOf<Input>>, Plain {
  input?: Input;
  /** What to keep of the answer. The default is its whole body. */
  result?: (body: Untyped, response: { status: number; headers: Headers }) => unknown;
  snapshot?: Snapshot<HookContext<ArgsOf<Input>> & { result?: Untyped }>;
  undo?: Request<Undoing<ArgsOf<Input>>>;
}

export interface HttpOptions<Inputs> {
  /** The prefix of the tools' names, such as `desk`. */
  name?: string;
  /** Where every request goes, with any base path: `https://api.example.com/v1`. */
  origin: string;
  /** Sent with every request. Put credentials here. */
  headers?: Record<string, string> | ((context: HookContext) => Awaitable<Record<string, string>>);
  /** The default is `Idempotency-Key`. */
  keyHeader?: string;
  statuses?: Record<number, Meaning>;
  /** The default is 1 MiB. */
  maxResponseBytes?: number;
  /** Laid over every call, such as `{ idempotency: 'key' }` for a provider that honours the key. */
  defaults?: Plain & Pick<Hooks<Untyped>, 'guards' | 'postconditions' | 'confirm' | 'idempotency' | 'settleWithin'>;
  calls: { [Name in keyof Inputs]: Call<Inputs[Name]> };
}

export type AnyCall = Call<Tool['input']>;
export type AnyOptions = HttpOptions<Record<string, Tool['input']>>;

function isOrigin(text: string): boolean {
  if (!URL.canParse(text)) return false;
  const { protocol, username, password, search, hash } = new URL(text);
  return /^https?:$/.test(protocol) && !username && !password && !search && !hash;
}

const statuses = z.record(z.string().regex(/^[2-5]\d\d$/), z.enum(MEANINGS)).optional();
const method = z.enum(['GET', 'POST', 'PUT', 'PATCH', 'DELETE']);
const request = { method, body: hook.optional(), statuses };
const address = (...roots: string[]): z.ZodRawShape => ({
  path: z.string().superRefine((template, context) => {
    const fault = templateFault(template, ['args', 'key', 'agent', 'user', 'context', ...roots]);
    if (fault) context.addIssue(fault);
  }),
  query: hook.optional(),
  headers: hook.optional(),
});

const call = z.looseObject({
  ...address('before'),
  ...request,
  name: supplied,
  run: supplied,
  same: supplied,
  result: hook.optional(),
  lookup: hook.optional(),
  verifyUndo: hook.optional(),
  snapshot: z
    .strictObject({ ...address('result'), pick: hook.optional(), inResponse: z.boolean().optional() })
    .optional(),
  undo: z.strictObject({ ...address('result', 'before', 'after', 'forwardKey'), ...request }).optional(),
});

export const optionsSchema = z.strictObject({
  name: z.string().min(1).optional(),
  origin: z.string().refine(isOrigin, 'expected an http or https URL with no credentials, query or fragment'),
  headers: z.union([z.record(z.string(), z.string()), hook], 'expected strings by name, or a function').optional(),
  keyHeader: z
    .string()
    .regex(/^[\w-]+$/)
    .optional(),
  statuses,
  maxResponseBytes: z.int().positive().optional(),
  defaults: z
    .looseObject({ name: supplied, run: supplied, undo: supplied, snapshot: supplied, same: supplied })
    .optional(),
  calls: z.record(
    z.string(),
    // A failed GET is taken to have done nothing, and is repeated freely.
    call.refine(
      ({ method, undo, reversibility = 'read' }) =>
        undo?.method !== 'GET' && (method !== 'GET' || (!undo && reversibility === 'read')),
      'a GET must be a read; for one that writes, use defineTool',
    ),
  ),
});
