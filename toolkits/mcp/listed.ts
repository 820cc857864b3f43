// The SDK refuses a whole list of tools if one of them breaks the protocol's rules. This fixes that one first.
import { isSpecType, type JSONRPCMessage } from '@modelcontextprotocol/client';
import { isObject } from '../../contract/common/json.js';

const ANY_OBJECT = { type: 'object' };

/** Leaves out each field that a client would refuse. The server still checks the arguments. */
function conforming({ name, inputSchema, outputSchema, annotations, ...rest }: Record<string, unknown>): object {
  const fits = (field: string, value: unknown): boolean =>
    isSpecType.Tool({ name, inputSchema: ANY_OBJECT, [field]: value });
  const fitting = (field: string, given: unknown, base = {}): object => ({
    ...Object.fromEntries(
      Object.entries(isObject(given) ? given : {}).filter(([key, value]) => fits(field, { ...base, [key]: value })),
    ),
    ...base,
  });
  return {
    name,
    ...Object.fromEntries(Object.entries(rest).filter(([field, value]) => fits(field, value))),
    inputSchema: fitting('inputSchema', inputSchema, ANY_OBJECT),
    // Before July 2026 an output schema had to describe an object, by the same rules as an input schema.
    ...(fits('inputSchema', outputSchema) && { outputSchema }),
    ...(isObject(annotations) && { annotations: fitting('annotations', annotations) }),
  };
}

/** Changes an answer to `tools/list` in place, and leaves any other message alone. */
export function fixToolList(message: JSONRPCMessage): void {
  if (!('result' in message) || !Array.isArray(message.result.tools)) return;
  const { result } = message;
  result.tools = (result.tools as unknown[])
    .filter(isObject)
    .filter(({ name }) => typeof name === 'string' && name !== '')
    .map(conforming);
  if (result.nextCursor === null) delete result.nextCursor;
}
