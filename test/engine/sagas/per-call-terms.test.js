// `idempotency` and `settleWithin` as functions of the call.
import { Unavailable } from 'takeback';
import { expect, test } from 'vitest';
import { buildCatalog } from '../../../dist/contract/catalog/catalog.js';
import { reportTool } from '../../../dist/contract/catalog/tool-report.js';
import { states, unique } from '../../support/harness.js';
import { inMemory } from '../../support/in-memory.js';

const by = 'Ana';
const call = (method) => ({ tool: 'request', args: { method } });

function api(overrides) {
  const writes = [];
  const tool = {
    name: 'request',
    reversibility: 'compensable',
    idempotency: ({ args }) => ({ PUT: 'natural', PAY: 'key', POST: 'none' })[args.method],
    run: ({ args }) => void writes.push(args.method),
    undo: ({ args }) => void writes.push(`undo ${args.method}`),
    ...overrides,
  };
  return { tool, writes };
}

test('each step of a plan has its own settings, although its tool could otherwise be prepared ahead', async () => {
  const { tool } = api({ settleWithin: ({ args }) => (args.method === 'PUT' ? '2s' : undefined) });
  const { takeback } = await inMemory({ tools: [tool] });
  const { steps } = await (await takeback.start(['PUT', 'PAY', 'POST'].map(call))).wait();
  expect(steps.map(({ terms }) => [terms.idempotency, terms.keyLifetime, terms.settleWithin])).toEqual([
    ['natural', undefined, 2000],
    ['key', 86_400_000, undefined],
    ['none', undefined, undefined],
  ]);
});

test.each([
  ['PUT', 'confirmed', ['PUT', 'PUT']],
  ['POST', 'submitted', ['POST']],
])('a live %s whose answer is lost ends %s', async (method, state, sent) => {
  const { tool, writes } = api();
  const { takeback } = await inMemory({ tools: [tool] });
  takeback.fault('request', 'lost-answer');
  const live = await takeback.open(unique('chat'));
  await live.call('request', { method });
  expect([states(await takeback.get(live.id).ledger()), writes]).toEqual([[state], sent]);
});

test.each([
  ['PUT', 'undone', 2],
  ['POST', 'stuck', 1],
])('the undo of a %s whose answer is lost ends %s', async (method, status, undos) => {
  const { tool, writes } = api();
  const { takeback, ops } = await inMemory({ tools: [tool] });
  const saga = await takeback.start([call(method)]);
  await saga.wait();
  takeback.fault('request', 'lost-answer', { on: 'undo' });
  await ops.undo(saga.id, { by });
  expect([(await saga.wait()).status, writes.length - 1]).toEqual([status, undos]);
});

test('once anything is sent, another answer of the functions changes nothing', async () => {
  let sends = 0;
  const { tool } = api({
    idempotency: () => (sends > 0 ? 'natural' : 'none'),
    settleWithin: () => (sends > 0 ? 0 : undefined),
    lookup: () => null,
    run() {
      throw ++sends === 1 ? new Unavailable() : new Error('socket hang up');
    },
  });
  const { takeback } = await inMemory({ tools: [tool] });
  const { stuck, steps } = await (await takeback.start([call('POST')])).wait();
  const [{ terms }] = steps;
  expect([stuck.cause, sends, terms.idempotency, terms.settleWithin]).toEqual([
    'unknown-outcome',
    2,
    'none',
    undefined,
  ]);
});

test('an edit at the gate gets the settings of the new arguments', async () => {
  const { tool, writes } = api({ approval: () => 'always' });
  const { takeback, ops } = await inMemory({ tools: [tool] });
  const saga = await takeback.start([call('PUT')]);
  const [gate] = (await saga.wait()).gates;
  expect((await saga.ledger()).steps[0].terms.idempotency).toBe('natural');
  takeback.fault('request', 'lost-answer');
  await ops.approve(saga.id, { gate: gate.code, by, args: { method: 'POST' } });
  expect([(await saga.wait()).stuck?.cause, writes]).toEqual(['unknown-outcome', ['POST']]);
});

test("an unanswered call holds its lock for its own settleWithin, and the next saga's call waits", async () => {
  const { tool } = api({ resources: ['doc'], settleWithin: async ({ args }) => (args.method === 'POST' ? '2m' : 0) });
  const { takeback } = await inMemory({ tools: [tool] });
  takeback.fault('request', 'lost-answer');
  const first = await (await takeback.start([call('POST')])).wait();
  const second = await (await takeback.start([call('PUT')])).wait();
  const lost = Date.parse(first.steps[0].attempts[0].notAfter);
  expect(second.status).toBe('completed');
  expect(Date.parse(second.steps[0].attempts.at(-1).endedAt)).toBeGreaterThanOrEqual(lost + 120_000);
});

test.each([
  [{ idempotency: () => undefined }, 'its idempotency must be "key", "natural" or "none"'],
  [{ settleWithin: () => '30' }, 'its settleWithin must be milliseconds'],
])('a bad answer fails the step with nothing sent: %#', async (overrides, reason) => {
  const { tool, writes } = api(overrides);
  const { takeback } = await inMemory({ tools: [tool] });
  const { steps } = await (await takeback.start([call('PUT')])).wait();
  expect([steps[0].state, steps[0].reason, writes]).toEqual(['failed', expect.stringContaining(reason), []]);
});

test("a tool's report says which calls have each gap", () => {
  const catalog = buildCatalog({ tools: [api({ settleWithin: () => '1s' }).tool] });
  const { terms, cannotGuarantee } = reportTool(catalog.tools.get('request'), catalog);
  expect(terms.perCall).toEqual(['idempotency', 'settleWithin']);
  expect(cannotGuarantee.join('\n')).toMatch(
    /For a "key" call: A call is not sent again.*For a "none" call: If a response is lost/s,
  );
  expect(cannotGuarantee.join('\n')).not.toContain('Declare settleWithin');
});
