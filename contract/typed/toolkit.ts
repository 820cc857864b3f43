// How a toolkit tells the compiler which tools it makes. The two types are conditional so that they resolve to a
// `TypedTool`, which a user's own declaration files can name.
import type { z } from 'zod';
import type { Tool, TypedTool } from '../tool.js';

/** The type of a toolkit's schema. It has a name here because a user's project may have no way to name zod's types. */
// eslint-disable-next-line @typescript-eslint/no-empty-object-type -- an alias would be printed as the zod type
export interface ToolkitSchema<Parsed, Given = Parsed> extends z.ZodType<Parsed, Given> {}

/** A tool that takes `Args`, for a toolkit whose schemas are built at run time. */
export type Taking<Name extends string, Args, Result> = Name extends unknown
  ? TypedTool<Name, ToolkitSchema<Args>, Result>
  : never;

/** A tool with these two schemas. */
export type WithSchemas<
  Name extends string,
  Schemas extends { input: z.ZodType; output: z.ZodType },
> = Name extends unknown
  ? TypedTool<Name, ToolkitSchema<z.output<Schemas['input']>, z.input<Schemas['input']>>, z.output<Schemas['output']>>
  : never;

/** Gives a toolkit's tools the types that it declares. The compiler takes this on trust: change them with the schemas. */
export const declared = <T extends Tool>(tools: Tool[]): T[] => tools as T[];
