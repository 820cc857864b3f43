// Tools for LangChain and LangGraph.
import { randomUUID } from 'node:crypto';
import { ToolMessage } from '@langchain/core/messages';
import { DynamicStructuredTool, tool as langchainTool, type ToolRunnableConfig } from '@langchain/core/tools';
import { interrupt, isGraphBubbleUp } from '@langchain/langgraph';
import type { Config } from '../../contract/config.js';
import { checkPeers } from '../../contract/peers.js';
import type { Gate } from '../../contract/ledger.js';
import type { LiveSaga } from '../live.js';
import { adapter, type AdapterOptions } from './adapter.js';
import type { CallIds } from './call-ids.js';

export type { AdapterOptions } from './adapter.js';
export { INSTRUCTIONS as instructions } from './definitions.js';

/** The value of an interrupt. Resume with `{ [code]: true }` or `{ [code]: false }`: anything else asks again. */
export interface Confirmation extends Pick<Gate, 'code' | 'tool' | 'summary' | 'args' | 'preview'> {
  type: 'takeback-confirm';
}

/** A `ToolNode` or an agent passes its state, which is the messages or holds them. */
function idsOf({
  toolCall,
  configurable,
  state,
}: ToolRunnableConfig & { state?: unknown }): CallIds & { toolCallId: string } {
  const toolCallId = toolCall?.id || randomUUID();
  const messages: unknown = Array.isArray(state) ? state : Reflect.get(Object(state) as object, 'messages');
  const earlierUses = (Array.isArray(messages) ? messages : []).filter(
    (message) => ToolMessage.isInstance(message) && message.tool_call_id === toolCallId,
  ).length;
  // This names the node's task, which is the same when the node runs again after an interrupt or an error.
  const task = (configurable?.checkpoint_ns as string | undefined) || undefined;
  return { toolCallId, turn: earlierUses, task };
}

/** The tools of `createAgent`, a `ToolNode` or `bindTools`. A call that the end user must confirm interrupts the graph. */
export function langchainTools(live: LiveSaga, config: Config, options: AdapterOptions = {}): DynamicStructuredTool[] {
  checkPeers('@langchain/core', '@langchain/langgraph');
  const takeback = adapter(live, config, options);
  // LangGraph hands out answers by position, and a node's calls reach their gates in any order. So an answer names its
  // gate, and whichever call receives it keeps it for the one that it belongs to.
  const answers = new Map<string, boolean>();

  function ask({ code, tool, summary, args, preview }: Gate): boolean | undefined {
    const question: Confirmation = { type: 'takeback-confirm', code, tool, summary, args, preview };
    try {
      while (!answers.has(code)) {
        for (const [key, answer] of Object.entries(Object(interrupt(question)) as object))
          if (typeof answer === 'boolean') answers.set(key, answer);
      }
      return answers.get(code);
    } catch (error) {
      if (isGraphBubbleUp(error)) throw error;
      // There is no graph, or it has no checkpointer.
      if (!options.confirm) takeback.report(error);
      return undefined;
    }
  }

  // An interrupt ends a node while its other calls are still on their way. Their reruns wait for them.
  const running = new Map<string, Promise<unknown>>();

  async function call(name: string, args: unknown, runConfig: ToolRunnableConfig): Promise<string> {
    const ids = idsOf(runConfig);
    const callId = ids.toolCallId;
    const start = (): Promise<unknown> => takeback.call(name, args, ids, ask);
    const result = running.get(callId)?.then(start, start) ?? start();
    running.set(callId, result);
    try {
      return JSON.stringify(await result);
    } finally {
      if (running.get(callId) === result) running.delete(callId);
    }
  }

  return takeback.tools.map(({ name, description, inputSchema }) => {
    const run = (args: unknown, runConfig: ToolRunnableConfig = {}): Promise<string> => call(name, args, runConfig);
    // The model is shown the schema, but takeback checks the arguments: LangChain would refuse the null that a model
    // in strict mode writes for an optional field.
    const unchecked = langchainTool(run, { name, description, schema: { type: 'object' } });
    const shown: DynamicStructuredTool = new DynamicStructuredTool({
      name,
      description,
      schema: inputSchema,
      func: (args, _manager, runConfig) => run(args, runConfig),
    });
    return Object.assign(shown, { call: unchecked.call.bind(unchecked) });
  });
}
