import { AIMessage } from '@langchain/core/messages';
import { Command, MemorySaver, MessagesAnnotation, StateGraph } from '@langchain/langgraph';
import { ToolNode } from '@langchain/langgraph/prebuilt';
import { generateText } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import { defineTool, TakebackError, z } from 'takeback';
import { aiTools } from 'takeback/ai';
import { anthropicTools } from 'takeback/anthropic';
import { langchainTools } from 'takeback/langchain';
import { chatTools, responsesTools } from 'takeback/openai';
import { testClient } from 'takeback/testing';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { unique } from '../../support/harness.js';

for (const name of Object.keys(process.env)) if (/^LANG(SMITH|CHAIN)_TRACING/.test(name)) delete process.env[name];

let world, version, takeback, live, options;
const tool = (name, contract) =>
  defineTool({
    name,
    input: z.object({ id: z.string(), note: z.string().optional() }),
    reversibility: 'compensable',
    run: ({ args }) => void world.push(`${name} ${args.id}`),
    undo() {},
    ...contract,
  });
const config = {
  tools: [
    tool('add'),
    tool('wipe', { confirm: true }),
    tool('send', { confirm: true, reversibility: 'irreversible', undo: undefined }),
    tool('drift', { confirm: true, preview: () => `version ${version++}` }),
  ],
};

beforeAll(async () => void (takeback = await testClient(config)));
afterAll(() => takeback.disconnect());
beforeEach(async () => {
  const controller = new AbortController();
  [world, version, options] = [[], 0, { signal: controller.signal }];
  live = await takeback.open(unique('chat'));
  return () => controller.abort();
});

/** One step of the AI SDK, in which the model makes `calls`. */
function generate(messages, calls = []) {
  const model = new MockLanguageModelV3({
    doGenerate: async () => ({
      content: calls.map(([toolName, id]) => ({
        type: 'tool-call',
        toolCallId: id,
        toolName,
        input: JSON.stringify({ id }),
      })),
      finishReason: { unified: 'stop' },
      usage: { inputTokens: {}, outputTokens: {} },
      warnings: [],
    }),
  });
  return generateText({ model, messages, tools: aiTools(live, config, options) });
}

test('AI SDK: a yes confirms its own call once, and stands for no operator and no changed call', async () => {
  const messages = [{ role: 'user', content: 'Go.' }];
  const asked = await generate(messages, [
    ['wipe', 'yes'],
    ['wipe', 'no'],
    ['send', 'mail'],
    ['drift', 'moving'],
  ]);
  expect(world).toEqual([]);
  const answers = asked.content
    .filter(({ type }) => type === 'tool-approval-request')
    .map(({ approvalId, toolCall }) => ({
      type: 'tool-approval-response',
      approvalId,
      approved: toolCall.toolCallId !== 'no',
    }));
  messages.push(...asked.response.messages, { role: 'tool', content: answers });

  // The second round is a request that was sent again.
  for (let round = 0; round < 2; round++) {
    const result = await generate(messages);
    const [{ content }] = result.responseMessages ?? result.response.messages;
    expect(
      Object.fromEntries(content.map(({ toolCallId, output }) => [toolCallId, output.value?.status ?? output.type])),
    ).toEqual({
      yes: 'done',
      no: 'execution-denied',
      mail: 'awaiting-approval',
      moving: 'awaiting-confirmation',
    });
  }

  const { wipe } = aiTools(live, config, options);
  const unasked = await wipe.execute({ id: 'unasked' }, { toolCallId: 'c1', messages: [] });
  const underOldId = await wipe.execute({ id: 'other' }, { toolCallId: 'yes', messages });
  expect([unasked.status, underOldId.status]).toEqual(['awaiting-confirmation', 'awaiting-confirmation']);
  expect(world).toEqual(['wipe yes']);
});

test('LangGraph: an answer reaches the call that it names, and a node that runs again repeats nothing', async () => {
  const graph = new StateGraph(MessagesAnnotation)
    .addNode('tools', new ToolNode(langchainTools(live, config, options)))
    .addEdge('__start__', 'tools')
    .compile({ checkpointer: new MemorySaver() });
  const thread = { configurable: { thread_id: live.id } };
  const resume = (answer) => graph.invoke(new Command({ resume: answer }), thread);
  const tool_calls = [
    ['add', 'a'],
    ['wipe', 'b'],
    ['wipe', 'c'],
  ].map(([name, id]) => ({ id, name, args: { id, note: null } }));

  await graph.invoke({ messages: [new AIMessage({ content: '', tool_calls })] }, thread);
  const [{ value: first }] = (await resume(true)).__interrupt__;
  expect(world).not.toContainEqual(expect.stringContaining('wipe'));
  const [{ value: second }] = (await resume({ [first.code]: true })).__interrupt__;
  const { messages } = await resume({ [second.code]: false });

  expect(
    Object.fromEntries(messages.slice(1).map((each) => [each.tool_call_id, JSON.parse(each.content).status])),
  ).toEqual({
    a: 'done',
    [first.args.id]: 'done',
    [second.args.id]: 'stopped',
  });
  expect(world.toSorted()).toEqual(['add a', `wipe ${first.args.id}`]);
});

test('outside a graph, only a true from the host confirms a call', async () => {
  const call = async (id, confirm) => {
    const [, wipe] = langchainTools(live, config, { ...options, confirm });
    return JSON.parse(await wipe.invoke({ id })).status;
  };
  expect([await call('a', () => 'no'), await call('b', () => true)]).toEqual(['awaiting-confirmation', 'done']);
  expect(world).toEqual(['wipe b']);
});

test('the plain dispatchers keep optional fields optional, and run a call id once', async () => {
  const [chat, responses, anthropic] = [chatTools, responsesTools, anthropicTools].map((make) =>
    make(live, config, options),
  );
  const definition = { name: 'add', strict: false, parameters: { required: ['id'] } };
  expect([chat.tools[0], responses.tools[0], anthropic.tools[0]]).toMatchObject([
    { type: 'function', function: definition },
    { type: 'function', ...definition },
    { name: 'add', input_schema: { type: 'object', required: ['id'] } },
  ]);
  const call = { name: 'add', arguments: '{"id":"a","note":null}' };
  const done = expect.stringContaining('"status":"done"');
  for (let round = 0; round < 2; round++) {
    expect(await chat.dispatch({ id: 'c1', function: call })).toEqual({
      role: 'tool',
      tool_call_id: 'c1',
      content: done,
    });
    expect(await responses.dispatch({ call_id: 'c2', ...call })).toEqual({
      type: 'function_call_output',
      call_id: 'c2',
      output: done,
    });
    expect(await anthropic.dispatch({ id: 'c3', name: 'add', input: { id: 'a' } })).toEqual({
      type: 'tool_result',
      tool_use_id: 'c3',
      content: done,
      is_error: false,
    });
  }
  expect(world).toEqual(['add a', 'add a', 'add a']);
});

test("when takeback's answer is lost, the model is told not to repeat the call, and the host is told why", async () => {
  const { call } = live;
  live.call = async (...args) => {
    await call(...args);
    throw new TakebackError('no-server', 'The connection was lost.');
  };
  const errors = [];
  options.onError = (error) => errors.push(error);
  const { toolResults } = await generate([{ role: 'user', content: 'Go.' }], [['add', 'a']]);
  expect(toolResults[0].output).toMatchObject({
    status: 'unknown',
    next: expect.stringContaining('Do not call it again'),
  });
  expect([errors, world]).toMatchObject([[{ code: 'no-server' }], ['add a']]);

  live.step = () => Promise.reject(new TakebackError('no-server', 'The connection was lost.'));
  const asked = await anthropicTools(live, config, options).dispatch({
    id: 's',
    name: 'action_status',
    input: { id: 'step-1' },
  });
  expect(JSON.parse(asked.content).status).toBe('unknown');
});
