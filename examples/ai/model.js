// A scripted model. Any model of the AI SDK can take its place.
import { MockLanguageModelV3 } from 'ai/test';
import { sentenceOf } from '../agent-project.js';

const CALLS = {
  'Delete the project.': ['workspace_delete_tree', { path: 'apollo' }],
  'Undo that.': ['undo_last_action', {}],
  'Tell the team that Apollo stays.': ['team_announce', { text: 'Apollo stays' }],
};

function reply({ role, content: [part] }, toolCallId) {
  if (role === 'tool') return { type: 'text', text: sentenceOf(part.output.value) };
  if (!CALLS[part.text]) return { type: 'text', text: sentenceOf(part.text.slice(part.text.indexOf('{'))) };
  const [toolName, input] = CALLS[part.text];
  return { type: 'tool-call', toolCallId, toolName, input: JSON.stringify(input) };
}

export const model = new MockLanguageModelV3({
  async doGenerate({ prompt }) {
    const part = reply(prompt.at(-1), `call-${prompt.length}`);
    const finishReason = { unified: part.type === 'text' ? 'stop' : 'tool-calls' };
    return { content: [part], finishReason, usage: { inputTokens: {}, outputTokens: {} }, warnings: [] };
  },
});
