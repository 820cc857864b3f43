// OpenAI's Chat Completions API with no framework: a confirmed delete, and its undo.
import { randomUUID } from 'node:crypto';
import { embed } from 'takeback/embedded';
import { chatTools, instructions } from 'takeback/openai';
import { askUser, config, sentenceOf, showFiles } from '../agent-project.js';

/** A script in the place of `openai.chat.completions.create`. */
async function create({ messages }) {
  const { role, content } = messages.at(-1);
  if (role === 'tool') return { choices: [{ message: { role: 'assistant', content: sentenceOf(content) } }] };
  const [name, args] =
    content === 'Undo that.' ? ['undo_last_action', '{}'] : ['workspace_delete_tree', '{"path":"apollo"}'];
  const call = { id: `call-${messages.length}`, type: 'function', function: { name, arguments: args } };
  return { choices: [{ message: { role: 'assistant', content: null, tool_calls: [call] } }] };
}

const takeback = await embed(config);
try {
  const live = await takeback.open(`chat-${randomUUID()}`);
  const { tools, dispatch } = chatTools(live, config, { confirm: (gate) => askUser(gate.summary) });
  const messages = [{ role: 'system', content: instructions }];

  for (const content of ['Delete the project.', 'Undo that.']) {
    console.log(`User: ${content}`);
    messages.push({ role: 'user', content });
    do {
      const [{ message, finish_reason: stopReason }] = (await create({ messages, tools })).choices;
      messages.push(message);
      for (const call of message.tool_calls ?? []) messages.push(await dispatch(call, { stopReason }));
    } while (messages.at(-1).role === 'tool');
    console.log(`Agent: ${messages.at(-1).content}`);
    showFiles();
  }
  await live.close();
} finally {
  await takeback.disconnect();
}
