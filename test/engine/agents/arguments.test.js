// Arguments and tool names as models and frameworks really send them.
import { setMaxListeners } from 'node:events';
import { AIMessageChunk } from '@langchain/core/messages';
import { FakeStreamingChatModel } from '@langchain/core/utils/testing';
import { Command, MemorySaver, MessagesAnnotation, StateGraph } from '@langchain/langgraph';
import { ToolNode } from '@langchain/langgraph/prebuilt';
import { generateText } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import { createAgent } from 'langchain';
import { defineTool, z } from 'takeback';
import { aiTools, repairToolCall } from 'takeback/ai';
import { anthropicTools } from 'takeback/anthropic';
import { createApi, mintToken } from 'takeback/api';
import { langchainTools } from 'takeback/langchain';
import { chatTools, responsesTools } from 'takeback/openai';
import { testClient } from 'takeback/testing';
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { unique } from '../../support/harness.js';

for (const name of Object.keys(process.env)) if (/^LANG(SMITH|CHAIN)_TRACING/.test(name)) delete process.env[name];
vi.setConfig({ testTimeout: 120_000 });

let world, takeback, live, options;
const tool = (name, contract) =>
  defineTool({
    name,
    input: z.object({ text: z.string().default('nothing'), count: z.number().optional() }),
    reversibility: 'compensable',
    run: ({ args }) => void world.push(name === 'write' ? args.text : name),
    undo: () => void world.pop(),
    ...contract,
  });
const LONG = `crm.${'very_long_'.repeat(7)}`;
const RENAMED = [`${LONG}a`, `${LONG}b`, 'list_actions', 'run.plan', 'close-account'];
const config = {
  tools: [tool('write', { alternative: RENAMED[0] }), ...RENAMED.map((name) => tool(name, { confirm: true }))],
};

beforeAll(async () => void (takeback = await testClient(config)));
afterAll(() => takeback.disconnect());
beforeEach(async () => {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  [world, options] = [[], { signal: controller.signal }];
  live = await takeback.open(unique('chat'));
  return () => controller.abort();
});

const CUT = '{"text":"the first half';
/** Each text, and what `write` gets from it. */
const REPAIRED = [
  ['', 'nothing'],
  [' \n', 'nothing'],
  ['```json\n{"text":"fenced ```"}\n```', 'fenced ```'],
  ['```{"text":"tight"}```', 'tight'],
  [JSON.stringify('{"text":"twice"}'), 'twice'],
  ['{"text":"loose","count":"2",}', 'loose'],
];
const REFUSED = [
  ['{"text":"one\ntwo"}', /line 1, column 9: .*line break/],
  [CUT, /line 1, column 24: .*cut off/],
  ['{"text":"whole","count":1', /cut off/],
  ['```json\n{"text":"whole"}', /line 2, column 17: .*cut off/],
  [JSON.stringify(CUT), /cut off/],
  ['{"text":"a"}{"text":"b"}', /line 1, column 13: .*second object/],
  ['```json\n{"text":"a"}\n```\n```json\n{"text":"b"}\n```', /line 3, column 1/],
  ['{"text":"a","text":"b"}', /line 1, column 13: duplicate key/],
  ['{"count":9007199254740993}', /line 1, column 10: .*put it in quotes/],
  ['[{"text":"a"}]', /expected an object/],
];
const stopped = (message) => ({ status: 'stopped', message: expect.stringMatching(message) });

async function chat(name, text, more) {
  const call = { id: unique('call'), function: { name, arguments: text } };
  return JSON.parse((await chatTools(live, config, options).dispatch(call, more)).content);
}

async function responses(name, text, status) {
  const item = { call_id: unique('call'), name, arguments: text, status };
  return JSON.parse((await responsesTools(live, config, options).dispatch(item)).output);
}

async function anthropic(block, more) {
  const whole = Object.assign(block, { id: unique('call') });
  return JSON.parse((await anthropicTools(live, config, options).dispatch(whole, more)).content);
}

async function overHttp() {
  const secret = 'a secret of more than thirty-two characters';
  const api = createApi(takeback, config, { secret });
  onTestFinished(() => api.close());
  const headers = { Authorization: `Bearer ${await mintToken({ agent: unique('bot') }, { secret })}` };
  const send = (method, path, body) =>
    api.fetch(new Request(`http://127.0.0.1/sagas/chat${path}`, { method, headers, body: JSON.stringify(body) }));
  await send('PUT', '', {});
  return async (name, args, more) => (await send('POST', '/tool-calls', { name, args, ...more })).json();
}

function generate(messages, calls, more) {
  const content = calls.map(([toolName, input]) => ({
    type: 'tool-call',
    toolCallId: unique('call'),
    toolName,
    input,
  }));
  const usage = { inputTokens: {}, outputTokens: {} };
  const model = new MockLanguageModelV3({
    doGenerate: async () => ({ content, finishReason: { unified: 'stop' }, usage, warnings: [] }),
  });
  return generateText({ model, messages, tools: aiTools(live, config, options), ...more });
}

/** A message as LangChain joins it from a stream. */
function streamed(name, text, response_metadata = {}) {
  const chunk = (part) => new AIMessageChunk({ content: '', tool_call_chunks: [{ index: 0, ...part }] });
  return chunk({ id: unique('call'), name, args: text.slice(0, 5) })
    .concat(chunk({ args: text.slice(5) }))
    .concat(new AIMessageChunk({ content: '', response_metadata }));
}

describe('malformed arguments', () => {
  test.each([
    ['Chat Completions', () => chat],
    ['Responses', () => responses],
    ['Anthropic', () => (name, input) => anthropic({ name, input })],
    ['the HTTP API', overHttp],
  ])('%s: what has one meaning is repaired, and the rest is refused with its place', async (_, connect) => {
    const call = await connect();
    for (const name of ['write', 'undo_last_action', 'undo_action', 'list_actions', 'action_status', 'run_plan'])
      for (const [text, message] of REFUSED) expect(await call(name, text), text).toMatchObject(stopped(message));
    expect([world, (await live.ledger()).steps]).toEqual([[], []]);
    for (const [text] of REPAIRED) await call('write', text);
    expect(world).toEqual(REPAIRED.map(([, text]) => text));
  });

  test("a live call and a plan's step read text in the same way, and the ledger quotes no value of it", async () => {
    for (const [text, message] of REFUSED) {
      const reply = await live.call('write', text);
      expect(reply, text).toMatchObject({ state: 'failed', reason: expect.stringMatching(message) });
      expect(reply.reason).not.toMatch(/"one|9007/);
    }
    const { faults } = await (await takeback.start(REFUSED.map(([args]) => ({ tool: 'write', args })))).wait();
    expect(faults.map(({ message }) => message)).toEqual(REFUSED.map(([, message]) => expect.stringMatching(message)));
    expect(world).toEqual([]);

    for (const [text] of REPAIRED) await live.call('write', text);
    await (await takeback.start(REPAIRED.map(([args]) => ({ tool: 'write', args })))).wait();
    expect(world).toEqual([...REPAIRED, ...REPAIRED].map(([, text]) => text));
  });

  test("takeback's own tools get the repairs and messages of any other", async () => {
    const { action } = await chat('write', '{"text":"a"}');
    expect(await chat('undo_action', `{"idd":"${action}"}`)).toMatchObject(stopped(/args\.idd: .*did you mean "id"/));
    expect(await chat('action_status', '')).toMatchObject(stopped(/args\.id: missing/));
    expect(await chat('undo_action', `\`\`\`json\n{"id":"${action}"}\n\`\`\``)).toMatchObject({ status: 'undone' });
    expect(await chat('writ', '{}')).toMatchObject(stopped(/did you mean "write"/));

    const steps = JSON.stringify([{ id: 1, name: 'write', arguments: '{"text":"b"}' }]);
    const plan = (text) => chat('run_plan', JSON.stringify({ goal: null, steps: text }));
    expect(await plan(steps.slice(0, -1))).toMatchObject(stopped(/args\.steps: .*cut off/));
    expect(await plan(steps)).toMatchObject({ status: 'done' });
    expect(world).toEqual(['b']);
  });

  test('a call that only looks whole does not run, if its response or its streamed text was cut off', async () => {
    const completed = Object.defineProperty({ name: 'write', input: {} }, '__json_buf', { value: CUT });
    const results = [
      await chat('write', '', { stopReason: 'length' }),
      await responses('write', '', 'incomplete'),
      await anthropic({ name: 'write', input: {} }, { stopReason: 'max_tokens' }),
      await anthropic(completed),
      await (await overHttp())('write', {}, { stopReason: 'max_tokens' }),
    ];
    expect([results, world]).toMatchObject([Array(5).fill(stopped(/cut off/)), []]);
    await chat('write', '', { stopReason: 'tool_calls' });
    await responses('write', '', 'completed');
    expect(world).toEqual(['nothing', 'nothing']);
  });

  test('AI SDK: repairToolCall gives the same repairs and messages, and a rounded number is not quoted', async () => {
    const call = async (text) => {
      const more = { experimental_repairToolCall: repairToolCall };
      const { response } = await generate([{ role: 'user', content: 'Go.' }], [['write', text]], more);
      return JSON.stringify(response.messages.at(-1).content[0].output.value);
    };
    for (const [text, message] of REFUSED.slice(0, 7)) expect(await call(text), text).toMatch(message);
    expect(await call('{"count":9007199254740993}')).toMatch(/args\.count: this number is past 2\^53/);
    expect(world).toEqual([]);
    for (const [text] of REPAIRED) await call(text);
    expect(world).toEqual(REPAIRED.map(([, text]) => text));
  });

  test('LangChain: a streamed call that it has completed does not run', async () => {
    const tools = langchainTools(live, config, options);
    const inNode = async (message) => JSON.parse((await new ToolNode(tools).invoke([message]))[0].content);
    expect(streamed('write', CUT).tool_calls[0].args).toEqual({ text: 'the first half' });
    expect(await inNode(streamed('write', CUT))).toMatchObject(stopped(/line 1, column 24: .*cut off/));
    expect(await inNode(streamed('write', '', { finish_reason: 'length' }))).toMatchObject(stopped(/cut off/));
    expect(await inNode(streamed('write', '{"text":"a","text":"b"}'))).toMatchObject(stopped(/duplicate key/));

    // A graph's state drops the chunks. These are what the providers' own packages leave on a message.
    for (const evidence of [
      () => ({ response_metadata: { finish_reason: 'length' } }),
      () => ({ response_metadata: { status: 'incomplete' } }),
      () => ({ additional_kwargs: { stop_reason: 'max_tokens' } }),
      (id) => ({ additional_kwargs: { tool_calls: [{ id, function: { name: 'write', arguments: CUT } }] } }),
      (id) => ({ content: [{ type: 'tool_use', id, name: 'write', input: CUT }] }),
    ]) {
      const id = unique('call');
      const tool_call_chunks = [{ index: 0, id, name: 'write', args: CUT }];
      const replies = [
        new AIMessageChunk({ content: '', tool_call_chunks, ...evidence(id) }),
        new AIMessageChunk('Sorry.'),
      ];
      const model = new FakeStreamingChatModel({});
      model.bindTools = () => model;
      model._generate = async () => ({ generations: [{ text: '', message: replies.shift() }] });
      const { messages } = await createAgent({ model, tools }).invoke({ messages: 'Go.' });
      expect(JSON.parse(messages.at(-2).content)).toMatchObject(stopped(/cut off/));
    }
    expect(world).toEqual([]);

    await inNode(streamed('write', '{"text":"whole"}', { finish_reason: 'tool_calls' }));
    await tools[0].invoke({ type: 'tool_call', id: 'c1', name: 'write', args: '{"text":"twice"}' });
    expect(world).toEqual(['whole', 'twice']);
  });
});

describe('tool names', () => {
  const offered = (tools = config) => chatTools(live, tools, options).tools.map((each) => each.function);
  const renamed = () =>
    offered()
      .slice(1, 1 + RENAMED.length)
      .map(({ name }) => name);

  test('every tool has its own name that providers take, whatever its place in the config', () => {
    const names = offered().map(({ name }) => name);
    expect(new Set(names).size).toBe(config.tools.length + 8);
    for (const name of names) expect(name).toMatch(/^[\w-]{1,64}$/);
    expect(offered()[0].description).toContain(`alternative is ${names[1]}:`);
    const reversed = offered({ tools: config.tools.toReversed() }).map(({ name }) => name);
    expect(reversed.slice(0, config.tools.length).toReversed()).toEqual(names.slice(0, config.tools.length));
  });

  test('a renamed tool runs alone and in a plan', async () => {
    options.confirm = () => true;
    for (const name of renamed()) await chat(name, '{}');
    const [first, ...others] = renamed().map((tool) => ({ tool }));
    await chat('run_plan', JSON.stringify({ steps: [{ parallel: [first] }, ...others] }));
    expect(world).toEqual([...RENAMED, ...RENAMED]);
  });

  test("AI SDK: the user's yes counts", async () => {
    const messages = [{ role: 'user', content: 'Go.' }];
    const asked = await generate(
      messages,
      renamed().map((name) => [name, '{}']),
    );
    const content = asked.content
      .filter(({ type }) => type === 'tool-approval-request')
      .map(({ approvalId }) => ({ type: 'tool-approval-response', approvalId, approved: true }));
    expect(world).toEqual([]);
    await generate([...messages, ...asked.response.messages, { role: 'tool', content }], []);
    expect(world.toSorted()).toEqual(RENAMED.toSorted());
  });

  test("LangGraph: the user's yes counts", async () => {
    const graph = new StateGraph(MessagesAnnotation)
      .addNode('tools', new ToolNode(langchainTools(live, config, options)))
      .addEdge('__start__', 'tools')
      .compile({ checkpointer: new MemorySaver() });
    for (const name of renamed()) {
      const thread = { configurable: { thread_id: unique('thread') } };
      const [{ value }] = (await graph.invoke({ messages: [streamed(name, '{}')] }, thread)).__interrupt__;
      await graph.invoke(new Command({ resume: { [value.code]: true } }), thread);
    }
    expect(world).toEqual(RENAMED);
  });
});
