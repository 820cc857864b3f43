import type { z } from 'zod';
import type { Jsonified } from './common/json.js';
import type { HookContext, RunContext, UndoContext, Untyped } from './hook-contexts.js';
import type { Reversibility } from './ledger/ledger.js';
import type { ArgsOf, Awaitable, Chosen, ToolBase } from './tool-fields.js';

export type * from './hook-contexts.js';
export type { Objection } from './tool-fields.js';

/** A zod schema, or a JSON Schema. */
export type Schema = z.ZodType | { [keyword: string]: unknown };

type Returned<Output> = Output extends z.ZodType ? z.input<Output> : unknown;

export type ToolDefinition<Input, Output, Result, State> = ToolBase<Input, Output, Result, State> &
  // In this order, the compiler reports a missing `undo` as that, and not as a wrong `reversibility`.
  (
    | { reversibility: Chosen<ArgsOf<Input>, 'read' | 'irreversible' | 'catastrophic'>; undo?: undefined }
    | {
        reversibility: 'staged' | 'compensable' | ((context: HookContext<ArgsOf<Input>>) => Awaitable<Reversibility>);
        /**
         * The compensation. Return `{ residue }` to report what it could not take back, and `{ alreadyBack }` to name
         * the parts that someone else had taken back before it.
         */
        undo: (context: UndoContext<ArgsOf<Input>, Jsonified<Result>, Jsonified<State>>) => unknown;
      }
  );

/** A tool, with its own types erased. */
export type Tool = ToolBase<Schema, Schema, Untyped, Untyped> & {
  /** Whether the call can be undone, which sets how many approvals it needs. It may be a function of the call. */
  reversibility: Chosen<Untyped, Reversibility>;
  /** Takes the call back. It may return `{ residue }` for what it could not take back, and `{ alreadyBack }` to name
   * the parts that someone else had already taken back. */
  undo?: (context: UndoContext) => unknown;
};

/** A tool that keeps its name, its schema and its result as types, so that calls of it are checked. */
export interface TypedTool<Name extends string, Input extends Schema | undefined, Result> extends Tool {
  name: Name;
  input: Input;
  // The typed context also keeps the compiler from merging this tool into a plain `Tool` in the same array.
  run: (context: RunContext<ArgsOf<Input>>) => Awaitable<Result>;
}

/** Declares a tool. Write `snapshot` and `run` above the hooks that use their results, so that the types flow down. */
export function defineTool<
  Input extends Schema | undefined = undefined,
  Output extends Schema | undefined = undefined,
  Result extends Returned<Output> = Returned<Output>,
  State = undefined,
  Name extends string = string,
>(tool: ToolDefinition<Input, Output, Result, State> & { name: Name }): TypedTool<NoInfer<Name>, Input, Result> {
  return tool as Tool as TypedTool<Name, Input, Result>;
}
