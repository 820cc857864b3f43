// Tool definitions and a dispatcher for Anthropic's Messages API. They need no SDK.
import type { Config } from '../../contract/config.js';
import type { LiveSaga } from '../live.js';
import { adapter, type AdapterOptions, type DispatchOptions } from './adapter.js';

export type { AdapterOptions, DispatchOptions } from './adapter.js';
export { INSTRUCTIONS as instructions } from './definitions.js';

export interface AnthropicTools {
  tools: { name: string; description: string; input_schema: { type: 'object'; [keyword: string]: unknown } }[];
  /** Runs a `tool_use` block, and gives the block that answers it. */
  dispatch: (
    block: {
      id: string;
      name: string;
      input: unknown;
    },
    options?: DispatchOptions,
  ) => Promise<{ type: 'tool_result'; tool_use_id: string; content: string; is_error: boolean }>;
}

/** The stream helper of Anthropic's SDK completes an `input` that was cut off, and keeps the real text in this property. */
function streamedText(block: object): string | undefined {
  const text: unknown = Reflect.get(block, '__json_buf');
  return typeof text === 'string' ? text : undefined;
}

export function anthropicTools(live: LiveSaga, config: Config, options?: AdapterOptions): AnthropicTools {
  const takeback = adapter(live, config, options);
  return {
    tools: takeback.tools.map(({ name, description, inputSchema }) => ({
      name,
      description,
      input_schema: { ...inputSchema, type: 'object' },
    })),
    async dispatch(block, { turn, stopReason } = {}) {
      const { id, name, input } = block;
      const result = await takeback.call(name, input, {
        toolCallId: id,
        turn,
        stopReason,
        written: streamedText(block),
      });
      // A model tends to repeat a call that is marked as an error, so only one that left no effect is marked.
      const is_error = result.status === 'stopped';
      return { type: 'tool_result', tool_use_id: id, content: JSON.stringify(result), is_error };
    },
  };
}
