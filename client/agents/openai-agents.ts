// Tools for the OpenAI Agents SDK, for an `Agent` and a `RealtimeAgent` alike.
import { randomUUID } from 'node:crypto';
import { type FunctionTool, type RunContext, tool as functionTool } from '@openai/agents';
import type { Config } from '../../contract/config.js';
import { isObject } from '../../contract/common/json.js';
import { checkPeers } from '../../platform/environment/peers.js';
import type { LiveSaga } from '../live.js';
import { adapter, type ApprovalOptions } from './adapter.js';
import type { Spelling } from './names.js';
import type { Message } from './turns.js';

export type { ApprovalOptions, Question } from './adapter.js';
export { INSTRUCTIONS as instructions } from './definitions.js';

/** The SDK renames any other name, and records approvals under the new one. */
const spell: Spelling = (name) => name.replace(/\W/g, '_');

/** `alwaysApprove` approves every id, also one that no call has, so it is not a yes to this call. */
function isApproved(context: RunContext | undefined, toolName: string, callId: string | undefined): boolean {
  const approves = (id: string): boolean => context?.isToolApproved({ toolName, callId: id }) === true;
  return callId !== undefined && approves(callId) && !approves(randomUUID());
}

/** Only a realtime session shows a tool the conversation. What the user said after the call `itemId` did not cause it. */
function conversationOf(context: RunContext | undefined, itemId: string | undefined): Message[] {
  const history: unknown = Reflect.get(Object(context?.context) as object, 'history');
  const items = Array.isArray(history) ? history.filter(isObject) : [];
  const own = items.findIndex((item) => itemId !== undefined && item.itemId === itemId);
  return (own < 0 ? items : items.slice(0, own)).flatMap(({ role, itemId: id }) =>
    role === 'user' && typeof id === 'string' ? { fromUser: true, text: '', id } : [],
  );
}

/** An agent's `tools`. A call that the end user must confirm interrupts the run for approval. */
export function openaiAgentsTools<Context = unknown>(
  live: LiveSaga,
  config: Config,
  options?: ApprovalOptions,
): FunctionTool<Context>[] {
  checkPeers('@openai/agents');
  const takeback = adapter(live, config, { ...options, spell });
  return takeback.tools.map(
    (tool) =>
      functionTool({
        name: tool.name,
        description: tool.description,
        parameters: tool.inputSchema as never,
        // A strict schema has no optional fields. takeback checks the arguments itself.
        strict: false,
        // The SDK can ask again after the user's yes, which must stay bound to the first question.
        needsApproval:
          tool.mayConfirm &&
          (async (context, input, callId) =>
            isApproved(context, tool.name, callId) || takeback.needsApproval(tool, input, callId)),
        async execute(input, context, details) {
          // The item's own id is that of the model's response, or is new in each.
          const { callId, id: turn, arguments: written, status } = details?.toolCall ?? {};
          const ask = isApproved(context, tool.name, callId) ? takeback.approvalOf(tool, input, callId) : undefined;
          const call = { toolCallId: callId, turn, written, stopReason: status === 'incomplete' ? status : undefined };
          const messages = conversationOf(context, turn);
          return JSON.stringify(await takeback.call(tool.name, input, { ...call, messages }, ask));
        },
      }) as unknown as FunctionTool<Context>,
  );
}
