// Tools for LangChain and LangGraph.
import { randomUUID } from 'node:crypto';
import { AIMessage, type AIMessageChunk, HumanMessage, ToolMessage } from '@langchain/core/messages';
import { DynamicStructuredTool, tool as langchainTool, type ToolRunnableConfig } from '@langchain/core/tools';
import { interrupt, isGraphBubbleUp } from '@langchain/langgraph';
import type { Config } from '../../contract/config.js';
import { checkPeers } from '../../platform/environment/peers.js';
import type { Gate } from '../../contract/ledger/ledger.js';
import type { LiveSaga } from '../live.js';
import { adapter, type AdapterOptions } from './adapter.js';
import { isCutOff, type Writing } from './arguments.js';
import type { CallIds } from './call-ids.js';
import type { Message } from './turns.js';

export type { AdapterOptions } from './adapter.js';
export { INSTRUCTIONS as instructions } from './definitions.js';

/** The value of an interrupt. Resume with `{ [code]: true }` or `{ [code]: false }`: anything else asks again. */
export interface Confirmation extends Pick<Gate, 'code' | 'tool' | 'summary' | 'args' | 'preview'> {
  type: 'takeback-confirm';
}

type RunConfig = ToolRunnableConfig & { state?: unknown };

/** A `ToolNode` or an agent passes its state, which is the messages or holds them. */
function messagesOf({ state }: RunConfig): unknown[] {
  const messages: unknown = Array.isArray(state) ? state : Reflect.get(Object(state) as object, 'messages');
  return Array.isArray(messages) ? messages : [];
}

/** Where LangChain's providers say why the model stopped. */
const STOP_FIELDS = ['finish_reason', 'finishReason', 'stop_reason', 'stopReason', 'done_reason'];

/** A call's arguments as the model wrote them. A graph's state drops the chunks, and keeps the provider's own form. */
function textOfCall(message: AIMessageChunk, id: string): string | undefined {
  const { tool_call_chunks: chunks = [], additional_kwargs: extra, content } = message;
  const first = chunks.find((chunk) => chunk.id === id);
  if (first) {
    // Only a call's first chunk has its id.
    const parts = chunks.filter((chunk) => (chunk.id ? chunk.id === id : chunk.index === (first.index ?? -1)));
    return parts.map(({ args }) => args ?? '').join('');
  }
  const ofOpenAI = extra.tool_calls?.find((call) => call.id === id)?.function?.arguments;
  const ofAnthropic = typeof content === 'string' ? undefined : content.find((block) => block.id === id)?.input;
  return [ofOpenAI, ofAnthropic].find((text) => typeof text === 'string');
}

/** LangChain completes streamed arguments that were cut off, so only the model's message shows that they were. */
function outputOf(runConfig: RunConfig): Writing {
  const id = runConfig.toolCall?.id;
  const message = messagesOf(runConfig).findLast(
    (each) => AIMessage.isInstance(each) && each.tool_calls?.some((call) => call.id === id),
  ) as AIMessageChunk | undefined;
  if (!id || !message) return {};
  const fields: Record<string, unknown> = { ...message.additional_kwargs, ...message.response_metadata };
  const reasons = [...STOP_FIELDS.map((field) => fields[field]), fields.status === 'incomplete' && fields.status];
  return { stopReason: reasons.find(isCutOff), written: textOfCall(message, id) };
}

/** The state already holds the message with this call, which must not count as an earlier answer to the user. */
function conversationOf(runConfig: RunConfig): Message[] {
  const messages = messagesOf(runConfig).flatMap((message): Message[] => {
    if (HumanMessage.isInstance(message)) return [{ fromUser: true, text: message.text, id: message.id }];
    return AIMessage.isInstance(message) ? [{ fromUser: false, text: message.text, calls: message.tool_calls }] : [];
  });
  const own = messages.findLastIndex(({ calls }) => calls?.some(({ id }) => id === runConfig.toolCall?.id));
  return own === messages.length - 1 ? messages.slice(0, own) : messages;
}

function idsOf(runConfig: RunConfig): CallIds & { toolCallId: string } {
  const { toolCall, configurable } = runConfig;
  const toolCallId = toolCall?.id || randomUUID();
  const earlierUses = messagesOf(runConfig).filter(
    (message) => ToolMessage.isInstance(message) && message.tool_call_id === toolCallId,
  ).length;
  // This names the node's task, which is the same when the node runs again after an interrupt or an error.
  const task = (configurable?.checkpoint_ns as string | undefined) || undefined;
  return { toolCallId, turn: earlierUses, task, messages: conversationOf(runConfig) };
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
    const start = (): Promise<unknown> => takeback.call(name, args, { ...ids, ...outputOf(runConfig) }, ask);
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
    const unchecked = langchainTool(run, { name, description, schema: {} });
    const shown: DynamicStructuredTool = new DynamicStructuredTool({
      name,
      description,
      schema: inputSchema,
      func: (args, _manager, runConfig) => run(args, runConfig),
    });
    return Object.assign(shown, { call: unchecked.call.bind(unchecked) });
  });
}
