// Tools for the Vercel AI SDK.
import { isDeepStrictEqual } from 'node:util';
// As a namespace, so that an older version that lacks an export gets the version check's message.
import * as sdk from 'ai';
import type { ModelMessage, Tool } from 'ai';
import type { Config } from '../../contract/config.js';
import { checkPeers } from '../../platform/environment/peers.js';
import type { LiveSaga } from '../live.js';
import { adapter, type ApprovalOptions } from './adapter.js';
import { readArguments } from './arguments.js';
import type { AgentResult } from './results.js';
import type { Message } from './turns.js';

export type { ApprovalOptions, Question } from './adapter.js';
export { INSTRUCTIONS as instructions } from './definitions.js';

interface Call {
  toolCallId: string;
  messages: ModelMessage[];
}

/** Whether the last message approves this very call. Some providers use a call id again, so the id alone is not enough. */
function isApproved(name: string, input: unknown, { toolCallId, messages }: Call): boolean {
  const last = messages.at(-1);
  if (last?.role !== 'tool') return false;
  const parts = messages
    .flatMap(({ role, content }) => (role === 'assistant' && typeof content !== 'string' ? content : []))
    .filter((part) => 'toolCallId' in part && part.toolCallId === toolCallId);
  const at = parts.findLastIndex(({ type }) => type === 'tool-call');
  const call = parts[at];
  const request = parts.slice(at).findLast((part) => part.type === 'tool-approval-request');
  if (call?.type !== 'tool-call' || call.toolName !== name || !isDeepStrictEqual(call.input, input)) return false;
  // From version 7, a policy can approve in the user's place.
  if (!request || ('isAutomatic' in request && request.isAutomatic)) return false;
  const answers = last.content
    .filter((part) => part.type === 'tool-approval-response')
    .filter(({ approvalId }) => approvalId === request.approvalId);
  return answers.length > 0 && answers.every(({ approved }) => approved === true);
}

/** How many earlier calls had this id. It is 0 for a provider whose ids are unique, however the messages are trimmed. */
function earlierUses({ toolCallId, messages }: Call): number {
  return messages
    .flatMap((message) => (message.role === 'tool' ? message.content : []))
    .filter((part) => part.type === 'tool-result' && part.toolCallId === toolCallId).length;
}

function conversationOf({ messages }: Call): Message[] {
  return messages.flatMap(({ role, content }): Message[] => {
    if (role !== 'user' && role !== 'assistant') return [];
    const parts = typeof content === 'string' ? [{ type: 'text', text: content } as const] : content;
    const text = parts.map((part) => (part.type === 'text' ? part.text : '')).join('');
    const calls = parts.flatMap((part) =>
      part.type === 'tool-call' ? { id: part.toolCallId, name: part.toolName } : [],
    );
    return [{ fromUser: role === 'user', text, calls }];
  });
}

/**
 * For the SDK's `experimental_repairToolCall`, which gets the text that the SDK cannot parse. It repairs what has one
 * meaning, and rejects the rest with the place of the fault. It never completes a call.
 */
// eslint-disable-next-line @typescript-eslint/require-await -- the SDK takes a promise
export async function repairToolCall<ToolCall extends { input: string }>({
  toolCall,
  error,
}: {
  toolCall: ToolCall;
  error: unknown;
}): Promise<ToolCall | null> {
  if (!sdk.InvalidToolInputError.isInstance(error)) return null;
  return { ...toolCall, input: JSON.stringify(readArguments(toolCall.input)) };
}

/** The `tools` of `generateText`, `streamText` or an agent. A call that the end user must confirm asks for tool approval. */
export function aiTools(
  live: LiveSaga,
  config: Config,
  options?: ApprovalOptions,
): Record<string, Tool<unknown, AgentResult>> {
  checkPeers('ai');
  const takeback = adapter(live, config, options);
  return Object.fromEntries(
    takeback.tools.map((tool): [string, Tool<unknown, AgentResult>] => [
      tool.name,
      {
        description: tool.description,
        inputSchema: sdk.jsonSchema(tool.inputSchema),
        // A strict schema has no optional fields. takeback checks the arguments itself.
        strict: false,
        // The SDK asks again on resuming, and would report a no as the user's denial, even of a call that has run.
        needsApproval: (input, call) =>
          isApproved(tool.name, input, call) || takeback.needsApproval(tool, input, call.toolCallId),
        execute: (input, call) =>
          takeback.call(
            tool.name,
            input,
            { toolCallId: call.toolCallId, turn: earlierUses(call), messages: conversationOf(call) },
            isApproved(tool.name, input, call) ? takeback.approvalOf(tool, input, call.toolCallId) : undefined,
          ),
      },
    ]),
  );
}
