// Anthropic's Messages API with no framework: a confirmed delete, and its undo.
import { randomUUID } from 'node:crypto';
import { anthropicTools, instructions } from 'takeback/anthropic';
import { embed } from 'takeback/embedded';
import { askUser, config, sentenceOf, showFiles } from '../agent-project.js';

/** A script in the place of `anthropic.messages.create`. */
async function create({ messages }) {
  const { content } = messages.at(-1);
  if (Array.isArray(content)) return { content: [{ type: 'text', text: sentenceOf(content[0].content) }] };
  const [name, input] =
    content === 'Undo that.' ? ['undo_last_action', {}] : ['workspace_delete_tree', { path: 'apollo' }];
  return { content: [{ type: 'tool_use', id: `call-${messages.length}`, name, input }] };
}

const takeback = await embed(config);
try {
  const live = await takeback.open(`chat-${randomUUID()}`);
  const { tools, dispatch } = anthropicTools(live, config, { confirm: (gate) => askUser(gate.summary) });
  const messages = [];

  for (const text of ['Delete the project.', 'Undo that.']) {
    console.log(`User: ${text}`);
    messages.push({ role: 'user', content: text });
    while (messages.at(-1).role === 'user') {
      const { content, stop_reason: stopReason } = await create({ system: instructions, messages, tools });
      messages.push({ role: 'assistant', content });
      const results = [];
      for (const block of content) if (block.type === 'tool_use') results.push(await dispatch(block, { stopReason }));
      if (results.length > 0) messages.push({ role: 'user', content: results });
    }
    console.log(`Agent: ${messages.at(-1).content[0].text}`);
    showFiles();
  }
  await live.close();
} finally {
  await takeback.disconnect();
}
