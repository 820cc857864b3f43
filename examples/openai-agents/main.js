// The OpenAI Agents SDK: a delete that interrupts the run for approval, and its undo.
import { randomUUID } from 'node:crypto';
import { Agent, run, RunState, setTracingDisabled } from '@openai/agents';
import { assistantMessage, functionCall, modelResponder, ScriptedModel } from '@openai/agents/testing';
import { embed } from 'takeback/embedded';
import { instructions, openaiAgentsTools } from 'takeback/openai-agents';
import { askUser, config, sentenceOf, showFiles } from '../agent-project.js';

setTracingDisabled(true);

// The name of a real model can take its place.
const passOn = modelResponder(({ request }) => [assistantMessage(sentenceOf(request.input.at(-1).output.text))]);
const model = new ScriptedModel([
  [functionCall('workspace_delete_tree', { path: 'apollo' }, { callId: 'call-1' })],
  passOn,
  [functionCall('undo_last_action', {}, { callId: 'call-2' })],
  passOn,
]);

const takeback = await embed(config);
try {
  const live = await takeback.open(`chat-${randomUUID()}`);
  const questions = new Map();
  const tools = openaiAgentsTools(live, config, {
    onQuestion: ({ callId, summary }) => questions.set(callId, summary),
  });
  const agent = new Agent({ name: 'Assistant', model, instructions, tools });

  let history = [];
  for (const content of ['Delete the project.', 'Undo that.']) {
    console.log(`User: ${content}`);
    let result = await run(agent, [...history, { role: 'user', content }]);
    while (result.interruptions.length > 0) {
      // The state is text, so it can be stored until the user answers.
      const state = await RunState.fromString(agent, result.state.toString());
      for (const item of state.getInterruptions()) {
        if (askUser(questions.get(item.rawItem.callId))) state.approve(item);
        else state.reject(item);
      }
      result = await run(agent, state);
    }
    history = result.history;
    console.log(`Agent: ${result.finalOutput}`);
    showFiles();
  }
  await live.close();
} finally {
  await takeback.disconnect();
}
