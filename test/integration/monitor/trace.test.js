import { pino } from 'pino';
import { z } from 'takeback';
import { mintToken } from 'takeback/api';
import { http } from 'takeback/http';
import { expect, inject, onTestFinished, test } from 'vitest';
import { readTraceparent } from '../../../dist/contract/protocol/trace.js';
import { choosePorts } from '../../../dist/platform/server/ports.js';
import { Project } from '../../support/cli/project.js';
import { startReceiver } from '../../support/notify/receiver.js';
import { unique, until } from '../../support/harness.js';
import { inMemory } from '../../support/in-memory.js';

const idOf = (digit) => digit.repeat(32);
const trace = (digit) => `00-${idOf(digit)}-00f067aa0ba902b7-01`;

test('a traceparent is read as W3C Trace Context has it', () => {
  expect(readTraceparent(` ${trace('a')} `)).toBe(trace('a'));
  expect(readTraceparent(`cc${trace('a').slice(2)}-more`)).toBe(trace('a'));
  const zeroSpan = `00-${idOf('a')}-${'0'.repeat(16)}-01`;
  for (const bad of [
    trace('0'),
    trace('A'),
    `ff${trace('a').slice(2)}`,
    `${trace('a')}-more`,
    zeroSpan,
    `${trace('a')}\r\nx: y`,
    7,
  ])
    expect(readTraceparent(bad)).toBeUndefined();
});

test("the host's trace reaches hooks, logs and HTTP requests, for a plan, each live call, and their undos", async () => {
  const receiver = await startReceiver();
  const body = ({ args, traceId }) => ({ name: args.name, traceId });
  const undo = { method: 'POST', path: '/remove', body };
  const add = { input: z.object({ name: z.string() }), method: 'POST', path: '/add', body, undo };
  const tools = http({ name: 'api', origin: receiver.url(''), calls: { add } });
  const lines = [];
  const logger = pino({}, { write: (line) => lines.push(JSON.parse(line)) });
  const { takeback, ops } = await inMemory({ tools }, { logger });

  const steps = [{ tool: 'api.add', args: { name: 'plan' } }];
  const saga = await takeback.start({ steps }, { traceparent: trace('a'), context: { tenant: 'acme' } });
  expect((await saga.wait()).context).toEqual({ tenant: 'acme', traceparent: trace('a') });
  await ops.undo(saga.id, { by: 'ana' });
  await saga.wait({ until: 'end' });
  const live = await takeback.open(unique('chat'), { traceparent: trace('b') });
  await live.call('api.add', { name: 'opened' });
  await live.call('api.add', { name: 'own' }, { traceparent: trace('c') });
  await takeback.traced(trace('d'), () => live.call('api.add', { name: 'around' }));
  await takeback.traced('nonsense', () => live.call('api.add', { name: 'malformed' }));
  await live.undo({ all: true });

  const digits = { plan: 'a', opened: 'b', own: 'c', around: 'd', malformed: 'b' };
  expect(receiver.requests).toHaveLength(10);
  for (const { headers, body } of receiver.requests)
    expect([headers.traceparent, body.traceId]).toEqual([trace(digits[body.name]), idOf(digits[body.name])]);
  const logged = (msg) => lines.filter((line) => line.msg === msg).map(({ traceId }) => traceId);
  expect(logged('run ok')).toEqual([...'abcdb'].map(idOf));
  expect(logged('undo ok')).toEqual([...'abdcb'].map(idOf));

  await expect(takeback.start({ steps }, { traceparent: idOf('a') })).rejects.toThrow(/^traceparent: expected/);
  expect(receiver.requests).toHaveLength(10);
});

test("the HTTP API takes the trace from each request's header", async () => {
  const project = new Project({ address: inject('temporal').address });
  onTestFinished(() => project.remove());
  project.write(
    'takeback.config.mjs',
    "export default { tools: [{ name: 'tell', reversibility: 'read', run: ({ traceId }) => ({ traceId }) }] };",
  );
  const secret = 'a secret of more than thirty-two characters';
  const { port } = await choosePorts({ port: 0, uiPort: 0 }, {});
  const server = project.start(['serve', '--port', String(port)], { env: { TAKEBACK_API_SECRET: secret } });
  const [url] = await until(() => /(?<=API +)http:\S+/.exec(server.stdout));
  const authorization = `Bearer ${await mintToken({ agent: unique('bot') }, { secret })}`;
  const ask = async (method, path, traceparent, body = {}) =>
    (await fetch(url + path, { method, body: JSON.stringify(body), headers: { authorization, traceparent } })).json();

  const { steps } = await ask('POST', '/plans?wait=30', trace('a'), { steps: [{ tool: 'tell' }] });
  await ask('PUT', '/sagas/chat', trace('b'));
  const call = (traceparent) => ask('POST', '/sagas/chat/calls', traceparent, { tool: 'tell' });
  const results = [steps[0], await call(trace('c')), await call('nonsense')].map(({ result }) => result.traceId);
  expect(results).toEqual([...'acb'].map(idOf));
});
