// The schema of a tool whose arguments go on to an MCP server. It checks them, and adds nothing: the server applies its
// own defaults, and a default in a partial update would overwrite a field that the client left out.
import type { Validator } from '../../contract/plan/schema/issues.js';
import type { SchemaView } from '../../contract/plan/schema/view.js';
import { WRAP_VALIDATOR } from '../../contract/plan/schema/index.js';
import { hasMembers, mapMembers } from '../../contract/plan/values.js';
import { held, withRoundedNumbers } from './exact-numbers.js';

export const forwarded = (schema: object): Record<string, unknown> => ({
  ...withRoundedNumbers(schema),
  [WRAP_VALIDATOR]: forwarding,
});

export const isForwarded = (schema: object): boolean => WRAP_VALIDATOR in schema;

/** A client that is written in JavaScript can only send a 19-digit id in quotes. */
function withQuotedNumbersHeld(value: unknown, view: SchemaView): unknown {
  if (typeof value === 'string') return view.absent || view.allows('string') ? value : (held(value) ?? value);
  if (!hasMembers(value) || view.opaque) return value;
  const narrowed = view.narrow(value);
  return mapMembers(value, (member, key) => withQuotedNumbersHeld(member, narrowed.member(key)));
}

function forwarding(validate: Validator, view: SchemaView): Validator {
  return async (given, holes) => {
    const value = withQuotedNumbersHeld(given, view);
    return { value, issues: (await validate(withRoundedNumbers(value), holes)).issues };
  };
}
