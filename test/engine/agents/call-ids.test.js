// A provider that uses the same call id in each turn.
import { setMaxListeners } from 'node:events';
import { AIMessage } from '@langchain/core/messages';
import { Command, interrupt, MemorySaver, MessagesAnnotation, StateGraph } from '@langchain/langgraph';
import { ToolNode } from '@langchain/langgraph/prebuilt';
import { generateText } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import { defineTool, z } from 'takeback';
import { aiTools } from 'takeback/ai';
import { anthropicTools } from 'takeback/anthropic';
import { langchainTools } from 'takeback/langchain';
import { chatTools, responsesTools } from 'takeback/openai';
import { testClient } from 'takeback/testing';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { unique } from '../../support/harness.js';

for (const name of Object.keys(process.env)) if (/^LANG(SMITH|CHAIN)_TRACING/.test(name)) delete process.env[name];

let value, writes, takeback, live, options;
const set = {
  input: z.object({ to: z.string() }),
  reversibility: 'compensable',
  resources: () => ['value'],
  snapshot: () => value,
  run: ({ args }) => void writes.push((value = args.to)),
  undo: ({ before }) => void (value = before),
};
const config = {
  tools: [
    defineTool({ name: 'get', reversibility: 'read', run: () => value }),
    defineTool({ name: 'query', reversibility: () => 'read', run: () => value }),
    defineTool({ name: 'set', ...set }),
    defineTool({ name: 'replace', ...set, confirm: true, preview: () => `replaces ${value}` }),
  ],
};

beforeAll(async () => void (takeback = await testClient(config)));
afterAll(() => takeback.disconnect());
beforeEach(async () => {
  const controller = new AbortController();
  // The tools are made anew for each call, as a server without state would make them.
  setMaxListeners(0, controller.signal);
  [value, writes, options] = ['v0', [], { signal: controller.signal }];
  live = await takeback.open(unique('chat'));
  return () => controller.abort();
});

const id = 'call_0';
const chat = (turn) => async (name, args) => {
  const call = { id, function: { name, arguments: JSON.stringify(args) } };
  return JSON.parse((await chatTools(live, config, options).dispatch(call, { turn: turn?.() })).content);
};
const responses = (turn) => async (name, args) => {
  const call = { id: turn?.(), call_id: id, name, arguments: JSON.stringify(args) };
  return JSON.parse((await responsesTools(live, config, options).dispatch(call)).output);
};
const anthropic = (turn) => async (name, input) =>
  JSON.parse((await anthropicTools(live, config, options).dispatch({ id, name, input }, { turn: turn?.() })).content);

/** One step of the AI SDK. It adds what the step produced to `messages`. */
async function generate(messages, toolName, args) {
  const content = toolName ? [{ type: 'tool-call', toolCallId: id, toolName, input: JSON.stringify(args) }] : [];
  const usage = { inputTokens: {}, outputTokens: {} };
  const doGenerate = async () => ({ content, finishReason: { unified: 'stop' }, usage, warnings: [] });
  const model = new MockLanguageModelV3({ doGenerate });
  const result = await generateText({ model, messages, tools: aiTools(live, config, options) });
  messages.push(...(result.responseMessages ?? result.response.messages));
  return result;
}
function ai(turn) {
  const kept = [{ role: 'user', content: 'Go.' }];
  return async (name, args) => (await generate(turn ? kept : kept.slice(), name, args)).toolResults[0].output;
}

/** As a graph that sends each call to its node does. Given a whole message, `ToolNode` itself skips an id that has a result. */
function langgraph(turn) {
  const node = new ToolNode(langchainTools(live, config, options));
  const kept = [];
  return async (name, args) => {
    const { messages } = await node.invoke({ messages: turn ? kept : [], lg_tool_call: { id, name, args } });
    kept.push(...messages);
    return JSON.parse(messages[0].content);
  };
}

const adapters = Object.entries({ chat, responses, anthropic, ai, langgraph });

test.each(adapters)('%s: where the turn is known, each call acts', async (_name, adapter) => {
  const call = adapter(() => unique('response'));
  for (const to of ['v1', 'v2', 'v1']) {
    expect(await call('set', { to })).toMatchObject({ status: 'done' });
    expect((await call('get', {})).result).toBe(to);
  }
  for (const left of ['v2', 'v1', 'v0'])
    expect([(await call('undo_last_action', {})).status, value]).toEqual(['undone', left]);
});

test.each(adapters)(
  '%s: where it is not, reads run again, and the rest say that nothing ran',
  async (_name, adapter) => {
    const call = adapter();
    for (const to of ['v1', 'v2']) {
      await call('set', { to });
      expect([(await call('get', {})).result, (await call('query', {})).result]).toEqual([to, to]);
    }
    const notRun = { resent: true, message: expect.stringMatching(/^Nothing was run now/) };
    expect(await call('set', { to: 'v2' })).toMatchObject({ ...notRun, status: 'done' });
    expect(await call('set', { to: 'v1' })).toMatchObject({ ...notRun, status: 'needs-attention' });
    expect(writes).toEqual(['v1', 'v2']);

    expect([(await call('undo_last_action', {})).status, value]).toEqual(['undone', 'v1']);
    expect(await call('undo_last_action', {})).toMatchObject({ status: 'not-undone', resent: true });
    expect(value).toBe('v1');
    const { actions } = await call('list_actions', {});
    expect([(await call('undo_action', { id: actions[0].step })).status, value]).toEqual(['undone', 'v0']);
  },
);

test('a plan and its undo run once for an id, and a new goal runs it again', async () => {
  const call = chat();
  const steps = [{ tool: 'set', args: { to: 'v1' } }];
  await call('set', { to: 'first' });
  expect((await call('run_plan', { steps })).resent).toBeUndefined();
  expect(await call('run_plan', { steps })).toMatchObject({ resent: true });
  expect([(await call('undo_last_action', {})).status, value]).toEqual(['undone', 'first']);
  expect([(await call('undo_last_action', {})).status, value]).toEqual(['not-undone', 'first']);
  expect((await call('run_plan', { steps, goal: 'Once more' })).status).toBe('done');
  expect(writes).toEqual(['first', 'v1', 'v1']);
});

test('LangGraph: a node that runs again after an interrupt gives its first results as they were', async () => {
  const thread = { configurable: { thread_id: live.id } };
  await live.call('set', { to: 'v1' });
  const tool_calls = [
    { id: 'a', name: 'undo_last_action', args: {} },
    { id: 'b', name: 'run_plan', args: { steps: [{ tool: 'get' }] } },
  ];
  const ask = new AIMessage({ content: '', tool_calls });
  const node = new ToolNode(langchainTools(live, config, options));
  const rerun = new StateGraph(MessagesAnnotation)
    .addNode('tools', async (state, runConfig) => {
      const results = await node.invoke(state, runConfig);
      interrupt('Go on?');
      return results;
    })
    .addEdge('__start__', 'tools')
    .compile({ checkpointer: new MemorySaver() });
  await rerun.invoke({ messages: [ask] }, thread);
  const { messages } = await rerun.invoke(new Command({ resume: true }), thread);
  const told = messages.slice(1).map(({ content }) => JSON.parse(content));
  expect(told.map(({ status, resent }) => [status, resent])).toEqual([
    ['undone', undefined],
    ['done', undefined],
  ]);
});

test('AI SDK: a yes counts only for the preview that the user was shown', async () => {
  const shown = [];
  options.onQuestion = ({ preview }) => shown.push(preview);
  const messages = [{ role: 'user', content: 'Go.' }];
  async function approve(to, meanwhile) {
    const { content } = await generate(messages, 'replace', { to });
    const { approvalId } = content.find(({ type }) => type === 'tool-approval-request');
    meanwhile?.();
    messages.push({ role: 'tool', content: [{ type: 'tool-approval-response', approvalId, approved: true }] });
    await generate(messages);
    return messages.findLast(({ role }) => role === 'tool').content[0].output.value.status;
  }
  expect([await approve('v1'), value]).toEqual(['done', 'v1']);
  expect([await approve('v2', () => (value = 'edited')), value]).toEqual(['awaiting-confirmation', 'edited']);
  expect(shown).toEqual(['replaces v0', 'replaces v1']);
});
