// How a toolkit tells the compiler which tools it makes. The two types are conditional so that they resolve to a
// `TypedTool`, which a user's own declaration files can name.
import type { z } from 'zod';
import type { Tool, TypedTool } from '../tool.js';

/** A tool that takes `Args`, for a toolkit whose schemas are built at run time. */
export type Taking<Name extends string, Args, Result> = Name extends unknown
  ? TypedTool<Name, z.ZodType<Args, Args>, Result>
  : never;

/** A tool with these two schemas. */
export type WithSchemas<
  Name extends string,
  Schemas extends { input: z.ZodType; output: z.ZodType },
> = Name extends unknown ? TypedTool<Name, Schemas['input'], z.output<Schemas['output']>> : never;

/** Gives a toolkit's tools the types that it declares. The compiler takes this on trust: change them with the schemas. */
export const declared = <T extends Tool>(tools: Tool[]): T[] => tools as T[];
