// A model that gives every call the id call_0, in the Agents SDK. Prints each status, and the value after it.
import { randomUUID } from 'node:crypto';
import { Agent, run, setTracingDisabled } from '@openai/agents';
import { assistantMessage, functionCall, ScriptedModel } from '@openai/agents/testing';
import { openaiAgentsTools } from 'takeback/openai-agents';
import { testClient } from 'takeback/testing';

setTracingDisabled(true);
let value = 0;
const add = {
  name: 'add-one',
  reversibility: 'compensable',
  confirm: true,
  preview: () => `from ${value}`,
  run: () => void value++,
  undo: () => void value--,
};
const config = { tools: [add] };
const takeback = await testClient(config);
const live = await takeback.open(randomUUID());
const tools = openaiAgentsTools(live, config, { onQuestion() {} });

async function turn(name, meanwhile) {
  const call = { ...functionCall(name, {}, { callId: 'call_0' }), id: randomUUID() };
  const model = new ScriptedModel([[call], [assistantMessage('ok')]]);
  const agent = new Agent({ name: 'Assistant', model, tools });
  const { state, interruptions } = await run(agent, 'Go.');
  if (interruptions[0]) {
    meanwhile?.();
    state.approve(interruptions[0]);
    await run(agent, state);
  }
  console.log(JSON.parse(model.lastCall.request.input.at(-1).output.text).status, value);
}

for (const name of ['add_one', 'add_one', 'undo_last_action', 'undo_last_action']) await turn(name);
await turn('add_one', () => (value = 10));
await live.close();
await takeback.disconnect();
