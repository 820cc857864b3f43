import type { JsonObject } from '../json.js';

/** A tool's zod schema or JSON Schema, in the one form that the rest of the code uses. */
export interface ToolSchema {
  jsonSchema: JsonObject;
}
