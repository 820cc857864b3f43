// The Vercel AI SDK: a confirmed delete, its undo, and a call whose outcome comes after an operator's approval.
import { randomUUID } from 'node:crypto';
import { generateText, stepCountIs } from 'ai';
import { aiTools, instructions, repairToolCall } from 'takeback/ai';
import { embed } from 'takeback/embedded';
import { operator } from 'takeback/operator';
import { askUser, config, showFiles } from '../agent-project.js';
import { model } from './model.js';

const takeback = await embed(config);
try {
  const live = await takeback.open(`chat-${randomUUID()}`);
  const questions = new Map();
  let onUpdate;
  const lateOutcome = new Promise((resolve) => (onUpdate = resolve));
  const tools = aiTools(live, config, {
    onQuestion: ({ callId, summary }) => questions.set(callId, summary),
    onUpdate,
  });
  const messages = [];

  async function send(message) {
    messages.push(message);
    const result = await generateText({
      model,
      tools,
      system: instructions,
      messages,
      stopWhen: stepCountIs(5),
      experimental_repairToolCall: repairToolCall,
    });
    // Version 7 has the first, and version 6 the second.
    messages.push(...(result.responseMessages ?? result.response.messages));
    const answers = result.content
      .filter(({ type }) => type === 'tool-approval-request')
      .map(({ approvalId, toolCall }) => ({
        type: 'tool-approval-response',
        approvalId,
        approved: askUser(questions.get(toolCall.toolCallId)),
      }));
    if (answers.length > 0) await send({ role: 'tool', content: answers });
    else console.log(`Agent: ${result.text}`);
  }

  for (const content of ['Delete the project.', 'Undo that.', 'Tell the team that Apollo stays.']) {
    console.log(`User: ${content}`);
    await send({ role: 'user', content });
    showFiles();
  }

  // An operator would run `takeback approve`, perhaps hours later.
  const { gates } = await live.ledger();
  await operator(takeback).approve(live.id, { gate: gates[0].code, by: 'operator' });
  await send({
    role: 'user',
    content: `Update from takeback, not from the user: ${JSON.stringify(await lateOutcome)}`,
  });
  await live.close();
} finally {
  await takeback.disconnect();
}
