// A call's outcome as an MCP result.
import { type CallToolResult, isCallToolResult } from '@modelcontextprotocol/server';
import { isObject } from '../../contract/common/json.js';
import { releaseNumbers } from '../../platform/mcp/exact-numbers.js';
import type { AgentResult, AgentStatus } from '../../client/agents/results.js';

/** A call that waits is not an error, which would invite a retry. */
const FAILURES: AgentStatus[] = ['stopped', 'unknown', 'needs-attention', 'not-undone'];

const NOTES: Partial<Record<AgentStatus, string>> = {
  'awaiting-approval': 'An operator finds it with `takeback inbox`.',
  'awaiting-confirmation':
    'The user has not answered, or this client cannot ask them (it takes MCP elicitation). The question stays open.',
  unknown: 'An operator finds it with `takeback stuck`.',
};

const block = (value: object): CallToolResult['content'][number] => ({
  type: 'text',
  text: releaseNumbers(JSON.stringify(value)),
});

/** Some clients show a model only the `structuredContent`, if there is any. Adding one would hide the server's text. */
function structured({ structuredContent: own }: CallToolResult, takeback: object): Partial<CallToolResult> {
  return own === undefined ? {} : { structuredContent: { ...(isObject(own) ? own : { result: own }), takeback } };
}

export function isServerAnswer(value: unknown): value is CallToolResult {
  return isObject(value) && Array.isArray(value.content) && isCallToolResult(value);
}

/** `answer` is a wrapped server's own, and stays as it is: takeback's part follows it. */
export function mcpResult(outcome: AgentResult, answer?: CallToolResult): CallToolResult {
  const { status, message, action } = outcome;
  const told = { ...outcome, note: NOTES[status], ...(answer && { result: undefined }) };
  return {
    ...answer,
    content: [...(answer?.content ?? []), block(told)],
    ...(answer && structured(answer, told)),
    ...(FAILURES.includes(status) && { isError: true }),
    _meta: { ...answer?._meta, takeback: { status, message, action } },
  };
}

export function withUpdates(answer: CallToolResult, updates: AgentResult[]): CallToolResult {
  if (updates.length === 0) return answer;
  return { ...answer, content: [...answer.content, block({ updates })], ...structured(answer, { updates }) };
}
