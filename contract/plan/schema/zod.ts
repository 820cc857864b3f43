import { z } from 'zod';
import { messageOf } from '../../errors.js';
import type { JsonObject } from '../../common/json.js';
import type { Path, Places } from '../faults.js';
import { capErrors, isCertain, type Issue, type Validator } from './issues.js';
import { mapMembers } from '../values.js';

/** The JSON that the schema takes. What JSON Schema cannot express allows anything. */
export function describeZod(schema: z.ZodType): JsonObject {
  const options: Parameters<z.ZodType['toJSONSchema']>[0] = {
    io: 'input',
    unrepresentable: 'any',
    override({ zodSchema, jsonSchema }) {
      if (zodSchema._zod.def.type === 'date') Object.assign(jsonSchema, { type: 'string', format: 'date-time' });
    },
  };
  // A schema from another copy of zod is best described by that copy.
  const described =
    typeof schema.toJSONSchema === 'function' ? schema.toJSONSchema(options) : z.toJSONSchema(schema, options);
  const { $schema, ...jsonSchema } = JSON.parse(JSON.stringify(described)) as JsonObject;
  return jsonSchema;
}

function convertUnion(branches: Issue[][], path: Path, message: string): Issue[] {
  if (branches.some((issues) => issues.length === 0)) return [];
  const fitting = branches.filter(
    (issues) => !issues.some((it) => it.kind === 'type' && it.path.length === path.length),
  );
  const [closest] = fitting.sort((a, b) => a.length - b.length);
  return closest ?? [{ path, kind: 'type', message }];
}

function convert(issues: z.core.$ZodIssue[], parent: Path, holes: Places): Issue[] {
  const converted = capErrors(issues, holes).flatMap((issue): Issue[] => {
    const path = [...parent, ...issue.path.map((key) => (typeof key === 'number' ? key : String(key)))];
    const { message } = issue;
    switch (issue.code) {
      case 'invalid_type':
        // No JSON value is a Date, so the usual wording would ask for what was given.
        return [{ path, kind: issue.expected === 'date' ? 'limit' : 'type', message }];
      case 'invalid_value':
        return [{ path, kind: 'type', message }];
      case 'unrecognized_keys':
        return issue.keys.map((key) => ({ path: [...path, key], kind: 'unknown-key', message }));
      case 'invalid_union': {
        if ('inclusive' in issue && issue.inclusive === false) return [{ path, kind: 'rule', message }];
        const branches = issue.errors.map((branch) => convert(branch, path, holes));
        return convertUnion(branches, path, message);
      }
      case 'custom':
        return [{ path, kind: 'rule', message }];
      default:
        return [{ path, kind: 'limit', message }];
    }
  });
  return converted.filter((issue) => isCertain(issue, holes));
}

function withListsCut(value: unknown, length: number): unknown {
  return mapMembers(Array.isArray(value) ? value.slice(0, length) : value, (member) => withListsCut(member, length));
}

/** zod overflows the stack on about 100,000 issues. The start of each list still shows the wrong types in it. */
async function firstTypeIssues(schema: z.ZodType, value: unknown, holes: Places): Promise<Issue[]> {
  for (const length of [10_000, 1000, 100]) {
    const parsed = await z.safeParseAsync(schema, withListsCut(value, length)).catch(() => undefined);
    if (parsed) return convert(parsed.error?.issues ?? [], [], holes).filter(({ kind }) => kind === 'type');
  }
  return [];
}

export function zodValidator(schema: z.ZodType): Validator {
  return async (value, holes) => {
    try {
      const parsed = await z.safeParseAsync(schema, value);
      return { value: parsed.data, issues: parsed.success ? [] : convert(parsed.error.issues, [], holes) };
    } catch (error) {
      const issues = error instanceof RangeError ? await firstTypeIssues(schema, value, holes).catch(() => []) : [];
      if (issues.length > 0) return { value: undefined, issues };
      const issue: Issue = { path: [], kind: 'rule', message: `the tool's schema threw: ${messageOf(error)}` };
      return { value: undefined, issues: holes.within([]) ? [] : [issue] };
    }
  };
}
