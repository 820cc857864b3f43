import type { z } from 'zod';
import { formatFault, type Fault } from '../../errors.js';
import { isObject, type JsonObject } from '../../common/json.js';
import type { Schema } from '../../tool.js';
import { ENOUGH_FAULTS, Places, type Path } from '../faults.js';
import { explain, type Validator } from './issues.js';
import { SchemaView } from './view.js';
import { jsonSchemaValidator } from './json-schema.js';
import { describeZod, zodValidator } from './zod.js';
import { withZodDefaults } from './zod-defaults.js';

/** A tool's zod schema or JSON Schema, in the one form that the rest of the code uses. */
export interface ToolSchema {
  jsonSchema: JsonObject;
  view: SchemaView;
  /** zod drops the keys that an object does not declare; a JSON Schema passes them on. */
  strips: boolean;
  /** The value with the defaults that a transform would hide in what `parse` gives. */
  withHiddenDefaults(value: unknown): Promise<unknown>;
  /**
   * Validates, with no repairs; `value` has defaults and transforms applied. A fault's path starts inside the value.
   * The places in `holes` are not validated.
   */
  parse(value: unknown, holes?: Path[]): Promise<{ value: unknown } | { faults: Fault[] }>;
}

/** Under this key, a schema may hold a function that changes how values are validated against it. */
export const WRAP_VALIDATOR = Symbol.for('takeback.wrapValidator');
type Wrappable = { [WRAP_VALIDATOR]?: (validate: Validator, view: SchemaView) => Validator };

const KEYWORDS = ['type', 'properties', '$ref', 'anyOf', 'oneOf', 'allOf', 'enum', 'const', 'items', 'required'];

function isZod(value: unknown): value is z.ZodType {
  return isObject(value) && '_zod' in value;
}

function plainSchema(schema: Record<string, unknown>): JsonObject {
  if ('_def' in schema) throw new Error("this is a zod 3 schema; use zod 4, such as the z that 'takeback' exports");
  const members = [...Object.values(schema), ...Object.values(isObject(schema.properties) ? schema.properties : {})];
  if (members.some(isZod)) throw new Error('this is a plain object of zod schemas; wrap the fields in z.object()');
  const keys = Object.keys(schema).filter((key) => !['$schema', 'title', 'description'].includes(key));
  if (keys.length > 0 && !keys.some((key) => KEYWORDS.includes(key))) {
    throw new Error('expected a zod schema, or a JSON Schema such as { type: "object", properties: { … } }');
  }
  return JSON.parse(JSON.stringify(schema)) as JsonObject;
}

/** With no schema, any object fits. Throws a plain Error, with the reason, for a schema that cannot be used. */
export function toolSchema(schema: Schema = { type: 'object' }): ToolSchema {
  const strips = isZod(schema);
  const jsonSchema = strips ? describeZod(schema) : plainSchema(schema);
  const own = strips ? zodValidator(schema) : jsonSchemaValidator(jsonSchema);
  const view = SchemaView.of(jsonSchema);
  const validate = (schema as Wrappable)[WRAP_VALIDATOR]?.(own, view) ?? own;
  return {
    jsonSchema,
    view,
    strips,
    withHiddenDefaults: (value) => (strips ? withZodDefaults(schema, value) : Promise.resolve(value)),
    async parse(input, holes = []) {
      const { value, issues } = await validate(input, new Places(holes));
      if (issues.length === 0) return { value };
      const faults = new Map<string, Fault>();
      for (const issue of issues) {
        const fault = explain(issue, input, view);
        if (faults.set(formatFault(fault), fault).size >= ENOUGH_FAULTS) break;
      }
      return { faults: [...faults.values()] };
    },
  };
}
