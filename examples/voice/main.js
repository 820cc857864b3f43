// A realtime voice agent: "delete the project", a spoken confirmation, "undo that".
import { randomUUID } from 'node:crypto';
import { setTracingDisabled } from '@openai/agents';
import { RealtimeAgent, RealtimeSession } from '@openai/agents/realtime';
import { ScriptedRealtimeTransport } from '@openai/agents/realtime/testing';
import { embed } from 'takeback/embedded';
import { instructions, openaiAgentsTools } from 'takeback/openai-agents';
import { config } from '../agent-project.js';
import { confirmAloud } from './confirm.js';
import { converse } from './script.js';

setTracingDisabled(true);

const takeback = await embed(config);
try {
  const live = await takeback.open(`call-${randomUUID()}`);
  const questions = new Map();
  const tools = openaiAgentsTools(live, config, {
    onQuestion: (question) => questions.set(question.callId, question),
    onUpdate: (update) => session.sendMessage(`Update from takeback, not from the user: ${JSON.stringify(update)}`),
  });

  // For a real call: 'websocket' as the transport, your key, and your audio through `session.sendAudio`.
  const transport = new ScriptedRealtimeTransport();
  const agent = new RealtimeAgent({ name: 'Assistant', instructions, tools });
  const session = new RealtimeSession(agent, { transport, tracingDisabled: true });
  confirmAloud(session, questions);
  await Promise.all([transport.expectCall('connect'), session.connect({ apiKey: 'none' })]);

  await converse(transport);

  await Promise.all([transport.expectCall('close'), session.close()]);
  await live.close();
} finally {
  await takeback.disconnect();
}
