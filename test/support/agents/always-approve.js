// Approves a tool for good, and prints what becomes of a call that needs the user's yes.
import { randomUUID } from 'node:crypto';
import { Agent, run, setTracingDisabled } from '@openai/agents';
import { assistantMessage, functionCall, ScriptedModel } from '@openai/agents/testing';
import { openaiAgentsTools } from 'takeback/openai-agents';
import { testClient } from 'takeback/testing';
import { config, showFiles } from '../../../examples/agent-project.js';

setTracingDisabled(true);
const takeback = await testClient(config);
const live = await takeback.open(randomUUID());
const model = new ScriptedModel([
  [functionCall('workspace_delete_tree', { path: 'apollo' }, { callId: 'c1' })],
  [assistantMessage('ok')],
]);
const agent = new Agent({ name: 'Assistant', model, tools: openaiAgentsTools(live, config) });
const { state, interruptions } = await run(agent, 'Delete the project.');
state.approve(interruptions[0], { alwaysApprove: true });
await run(agent, state);
console.log(JSON.parse(model.lastCall.request.input.at(-1).output.text).status);
showFiles();
await live.close();
await takeback.disconnect();
