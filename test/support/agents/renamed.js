// Calls tools that the Agents SDK renames, and gives it odd arguments. Prints each status, and the tool that ran.
import { randomUUID } from 'node:crypto';
import { Agent, run, setTracingDisabled } from '@openai/agents';
import { assistantMessage, functionCall, ScriptedModel } from '@openai/agents/testing';
import { openaiAgentsTools } from 'takeback/openai-agents';
import { testClient } from 'takeback/testing';

setTracingDisabled(true);
const ran = [];
const tool = (name, confirm) => ({
  name,
  confirm,
  reversibility: 'compensable',
  run: () => void ran.push(name),
  undo() {},
});
const config = {
  tools: [tool('close-account', true), tool('close_account', false), tool('close.account-now', true)],
};
const takeback = await testClient(config);
const live = await takeback.open(randomUUID());
// Only the gate of a plan's step goes to `confirm`.
const tools = openaiAgentsTools(live, config, { confirm: ({ args }) => args.inPlan });

async function turn(name, text) {
  const call = { ...functionCall(name, {}, { callId: randomUUID() }), arguments: text };
  const model = new ScriptedModel([[call], [assistantMessage('ok')]]);
  const agent = new Agent({ name: 'Assistant', model, tools });
  const { state, interruptions } = await run(agent, 'Go.');
  if (interruptions[0]) {
    state.approve(interruptions[0]);
    await run(agent, state);
  }
  const answer = model.lastCall.request.input.at(-1).output.text;
  console.log([answer.startsWith('{') ? JSON.parse(answer).status : 'unparsed', ...ran.splice(0)].join(' '));
}

for (const { name } of tools.slice(0, 3)) await turn(name, '{}');
await turn('run_plan', JSON.stringify({ steps: [{ tool: tools[0].name, args: { inPlan: true } }] }));
for (const text of [JSON.stringify('{"id":1}'), '{"id":1,"id":2}', '{"id":9007199254740993}', '{"id":"a'])
  await turn('close_account', text);
await live.close();
await takeback.disconnect();
