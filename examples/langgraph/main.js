// LangChain's agent, on LangGraph: a delete that interrupts the graph, and its undo.
import { randomUUID } from 'node:crypto';
import { fakeModel } from '@langchain/core/testing';
import { Command, MemorySaver } from '@langchain/langgraph';
import { AIMessage, createAgent } from 'langchain';
import { embed } from 'takeback/embedded';
import { instructions, langchainTools } from 'takeback/langchain';
import { askUser, config, sentenceOf, showFiles } from '../agent-project.js';

for (const name of Object.keys(process.env)) if (/^LANG(SMITH|CHAIN)_TRACING/.test(name)) delete process.env[name];

// Any chat model can take its place.
const passOn = (messages) => new AIMessage(sentenceOf(messages.at(-1).content));
const model = fakeModel()
  .respondWithTools([{ id: 'call-1', name: 'workspace_delete_tree', args: { path: 'apollo' } }])
  .respond(passOn)
  .respondWithTools([{ id: 'call-2', name: 'undo_last_action', args: {} }])
  .respond(passOn);

const takeback = await embed(config);
try {
  const live = await takeback.open(`chat-${randomUUID()}`);
  const tools = langchainTools(live, config);
  const agent = createAgent({ model, tools, systemPrompt: instructions, checkpointer: new MemorySaver() });
  const thread = { configurable: { thread_id: live.id } };

  for (const content of ['Delete the project.', 'Undo that.']) {
    console.log(`User: ${content}`);
    let state = await agent.invoke({ messages: [{ role: 'user', content }] }, thread);
    while (state.__interrupt__?.length > 0) {
      const [{ id, value }] = state.__interrupt__;
      state = await agent.invoke(new Command({ resume: { [id]: { [value.code]: askUser(value.summary) } } }), thread);
    }
    console.log(`Agent: ${state.messages.at(-1).content}`);
    showFiles();
  }
  await live.close();
} finally {
  await takeback.disconnect();
}
