// Tool definitions and a dispatcher for OpenAI's two APIs. They need no SDK.
import type { Config } from '../../contract/config.js';
import type { JsonObject } from '../../contract/common/json.js';
import type { LiveSaga } from '../live.js';
import { adapter, type AdapterOptions, type DispatchOptions } from './adapter.js';
import type { AgentTool } from './definitions.js';

export type { AdapterOptions, DispatchOptions } from './adapter.js';
export { INSTRUCTIONS as instructions } from './definitions.js';

interface FunctionDefinition {
  name: string;
  description: string;
  parameters: JsonObject;
  /** A strict schema has no optional fields. takeback checks the arguments itself. */
  strict: false;
}

export interface ChatTools {
  tools: { type: 'function'; function: FunctionDefinition }[];
  /** Runs one of a message's `tool_calls`, and gives the message that answers it. */
  dispatch: (
    call: {
      id: string;
      function: { name: string; arguments: string };
    },
    options?: DispatchOptions,
  ) => Promise<{ role: 'tool'; tool_call_id: string; content: string }>;
}

export interface ResponsesTools {
  tools: ({ type: 'function' } & FunctionDefinition)[];
  /** Runs a `function_call` item, and gives the item that answers it. */
  dispatch: (
    call: {
      /** The item's own id, which stands for `turn` if that is not given. */
      id?: string;
      call_id: string;
      name: string;
      arguments: string;
      /** An item that the model has not finished does not run. */
      status?: string;
    },
    options?: DispatchOptions,
  ) => Promise<{ type: 'function_call_output'; call_id: string; output: string }>;
}

function define({ name, description, inputSchema }: AgentTool): FunctionDefinition {
  return { name, description, parameters: inputSchema, strict: false };
}

export function chatTools(live: LiveSaga, config: Config, options?: AdapterOptions): ChatTools {
  const takeback = adapter(live, config, options);
  return {
    tools: takeback.tools.map((tool) => ({ type: 'function', function: define(tool) })),
    dispatch: async ({ id, function: { name, arguments: args } }, { turn, stopReason } = {}) => ({
      role: 'tool',
      tool_call_id: id,
      content: JSON.stringify(await takeback.call(name, args, { toolCallId: id, turn, stopReason })),
    }),
  };
}

export function responsesTools(live: LiveSaga, config: Config, options?: AdapterOptions): ResponsesTools {
  const takeback = adapter(live, config, options);
  return {
    tools: takeback.tools.map((tool) => ({ type: 'function', ...define(tool) })),
    dispatch: async ({ id, call_id, name, arguments: args, status }, { turn = id, stopReason = status } = {}) => ({
      type: 'function_call_output',
      call_id,
      output: JSON.stringify(await takeback.call(name, args, { toolCallId: call_id, turn, stopReason })),
    }),
  };
}
