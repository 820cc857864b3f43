import { z } from 'zod';
import type { HookContext, ResultContext, Tool } from '../../contract/tool.js';
import { type Awaitable, hook, supplied, type TypedHooks } from '../shared/options.js';

type Fields<Schema> = Schema extends z.ZodObject ? z.output<Schema> : unknown;

/** A hook's context, with the id of the state that the call is about. */
export type StateContext<Args> = HookContext<Args> & { id: string };

export interface Written<State> {
  value: State;
  /** False when the state was already so, and nothing was written. */
  changed: boolean;
}

type Before<Args, State> = HookContext<Args> & { before: State };
type After<Args, State> = ResultContext<Args, Written<State>, State>;
type Own = 'name' | 'input' | 'output' | 'run' | 'undo' | 'snapshot' | 'same';

/** The fields of a tool that the options can set. */
export type Overlay<Args, State> = Partial<Omit<Tool, Own | keyof TypedHooks<never, never>>> &
  TypedHooks<Before<Args, State>, After<Args, State>>;

export interface Change<State, Selected, Input> extends Overlay<Selected & Fields<Input>, State> {
  input?: Input;
  /** Returns the new state, and must be pure. It may alter `state`, which is a copy. A throw refuses the call. */
  apply: (state: State, args: Selected & Fields<Input>, call: Pick<HookContext, 'key' | 'startedAt'>) => State;
}

export interface StateOptions<State, Select, Inputs> {
  /** The prefix of the tools' names, such as `cart`. */
  name: string;
  /** The arguments that say which state is meant. Every tool takes them. */
  select?: Select;
  /** Which state a call is about. The default is made from the `select` arguments. */
  id?: (context: HookContext<Fields<Select>>) => string | undefined;
  /** What sentences call the state, such as "your cart". */
  label?: string | ((context: StateContext<Fields<Select>>) => string);
  /** No state is written that does not fit it, except to restore one. */
  schema?: z.ZodType;
  get: (context: StateContext<Fields<Select>>) => Awaitable<State>;
  /** Stores `value`. A store that can should write only while it holds `expected`, and else throw `Conflict`. */
  set: (context: StateContext<Fields<Select>> & { value: NoInfer<State>; expected: NoInfer<State> }) => unknown;
  /** Compares two states. The default is equality as JSON. */
  same?: (a: NoInfer<State>, b: NoInfer<State>) => boolean;
  changes?: { [Name in keyof Inputs]: Change<NoInfer<State>, Fields<Select>, Inputs[Name]> };
  /** The ready-made tools. With `changes`, `set` is left out unless it is named here: it would bypass their rules. */
  tools?: {
    get?: boolean | Overlay<Fields<Select>, undefined>;
    set?: boolean | Overlay<Fields<Select> & { value: NoInfer<State> }, NoInfer<State>>;
  };
  /** Laid over every tool that writes. */
  defaults?: Overlay<Fields<Select>, NoInfer<State>>;
}

export type AnyChange = Change<unknown, Record<string, unknown>, z.ZodObject>;
export type AnyOptions = StateOptions<unknown, z.ZodObject, Record<string, z.ZodObject>>;

const fields = z.instanceof(z.ZodObject, { error: 'expected z.object({ … })' });
const overlay = z.looseObject({
  name: supplied,
  output: supplied,
  run: supplied,
  undo: supplied,
  snapshot: supplied,
  same: supplied,
});
const readyMade = z.union([z.boolean(), overlay.extend({ input: supplied })]).optional();

export const optionsSchema = z.strictObject({
  name: z.string().min(1),
  select: fields.optional(),
  id: hook.optional(),
  label: z.union([z.string(), hook]).optional(),
  schema: z.instanceof(z.ZodType, { error: 'expected a zod schema' }).optional(),
  get: hook,
  set: hook,
  same: hook.optional(),
  changes: z.record(z.string(), overlay.extend({ input: fields.optional(), apply: hook })).optional(),
  tools: z.strictObject({ get: readyMade, set: readyMade }).optional(),
  defaults: overlay.extend({ input: supplied }).optional(),
});
