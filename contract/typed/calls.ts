// What the compiler knows of a call. `T` is always the union of a config's tools. Nothing here exists at run time.
import type { z } from 'zod';
import type { Json, Jsonified } from '../common/json.js';
import type { Tool } from '../tool.js';

/** True for `string`, and for a pattern such as `notes.${string}`: the name is known only at run time. */
export type IsOpen<Name extends string> = Record<never, never> extends Record<Name, true> ? true : false;

/**
 * `Name` if it may be right. If not, `Names`, so that the compiler's error lists them. `Also` is allowed, and not
 * listed.
 */
export type Known<Name extends string, Names extends string, Also = never> = string extends Names
  ? Name
  : Name extends Names | Also
    ? Name
    : IsOpen<Name> extends true
      ? Name
      : Names;

/** A model's provider writes `billing.charge` as `billing_charge`, and a call may do so too. */
type Flat<Name> = Name extends `${infer Head}.${infer Tail}` ? `${Head}_${Flat<Tail>}` : Name;

export type ToolName<T extends Tool, Name extends string> = Known<Name, T['name'], Flat<T['name']>>;

/** The tool with this name, or `never` if only the running program can tell. */
type Find<T extends Tool, Name> = T extends unknown
  ? IsOpen<T['name']> extends true
    ? never
    : Name extends T['name'] | Flat<T['name']>
      ? T
      : never
  : never;

/** `Value` as a caller may write it: read-only, and with `Or` in place of any part. */
type Written<Value, Or> = unknown extends Value
  ? unknown
  : Value extends readonly (infer Item)[]
    ? Item[] extends Value
      ? readonly (Written<Item, Or> | Or)[]
      : { readonly [Index in keyof Value]: Written<Value[Index], Or> | Or }
    : Value extends string | number | boolean | null | undefined
      ? Value
      : { readonly [Key in keyof Value]: Written<Value[Key], Or> | Or };

type InputOf<T, Or> = T extends { input: infer Input extends z.ZodType }
  ? unknown extends z.input<Input>
    ? object
    : Written<z.input<Input>, Or>
  : object;

/** What a call of `Name` takes: its schema's input, or any object if no zod schema is known. */
type Args<T extends Tool, Name, Or = never> = [Find<T, Name>] extends [never] ? object : InputOf<Find<T, Name>, Or>;

/** A call's parameters after the name. The arguments may be a model's JSON text, or be left out if none is required. */
export type ArgsThen<T extends Tool, Name, Rest extends unknown[] = []> =
  Record<never, never> extends Args<T, Name>
    ? [args?: Args<T, Name> | string, ...Partial<Rest>]
    : [args: Args<T, Name> | string, ...Partial<Rest>];

/** What is `unknown` in a result has still come through JSON. */
type AtLeastJson<Value> = Value extends Json | undefined
  ? Value
  : unknown extends Value
    ? Json
    : { [Key in keyof Value]: AtLeastJson<Value[Key]> };

/** What a call of `Name` gives, after its trip through JSON. */
export type ResultOf<T extends Tool, Name> = [Find<T, Name>] extends [never]
  ? Json
  : AtLeastJson<Jsonified<Awaited<ReturnType<Find<T, Name>['run']>>>>;

/** A value that a plan fills in when it reaches the step. */
type Reference = { $from: string } | { $join: readonly unknown[] } | { $literal: unknown };

type PlanArgs<T extends Tool, Name> = Args<T, Name, Reference> | Reference | string;

/** The keys under which a plan's step may give its arguments. */
type ArgsKey = 'args' | 'arguments' | 'input' | 'parameters' | 'params';

type CheckedStep<T extends Tool, Step, Name extends string> = {
  [Key in keyof Step]: Key extends 'tool'
    ? ToolName<T, Name>
    : Key extends ArgsKey
      ? [Find<T, Name>] extends [never]
        ? Step[Key]
        : PlanArgs<T, Name> | Extract<Step[Key], undefined>
      : Step[Key];
} & ([keyof Step & ArgsKey] extends [never]
  ? Record<never, never> extends Args<T, Name>
    ? unknown
    : { args: PlanArgs<T, Name> }
  : unknown);

/** Only a step whose tool is written out is checked, so text and plans from a file or a model pass. */
type CheckedPart<T extends Tool, Plan> = Plan extends string | Uint8Array
  ? Plan
  : Plan extends readonly unknown[]
    ? { [Index in keyof Plan]: CheckedPart<T, Plan[Index]> }
    : Plan extends { tool: infer Name extends string }
      ? CheckedStep<T, Plan, Name>
      : Plan extends { steps: unknown } | { parallel: unknown }
        ? { [Key in keyof Plan]: Key extends 'steps' | 'parallel' ? CheckedPart<T, Plan[Key]> : Plan[Key] }
        : Plan;

/** `Plan` as it should be. The first branch is never taken: it makes the compiler infer `Plan` with its literal names. */
export type CheckedPlan<T extends Tool, Plan> = [Plan] extends [never] ? Plan : CheckedPart<T, Plan>;
