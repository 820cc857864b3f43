// A write that is answered 202 with a Location is deferred, and that address is read until its job ends.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { Refused } from 'takeback';
import { http } from 'takeback/http';
import { describe, expect, onTestFinished, test } from 'vitest';
import { renderStuck } from '../../../dist/apps/cli/render/stuck.js';
import { inMemory } from '../../support/in-memory.js';

/** `routes` gives each request its `[status, body, headers]` in turn, and repeats the last. */
async function listen(routes) {
  const requests = [];
  const server = createServer(({ method, url, headers }, response) => {
    requests.push({ line: `${method} ${url}`, headers });
    const answers = routes[`${method} ${url}`] ?? [[404]];
    const [status, body, more] = answers.length > 1 ? answers.shift() : answers[0];
    response.writeHead(status, { 'content-type': 'application/json', ...more }).end(JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const writes = () => requests.map(({ line }) => line).filter((line) => !line.startsWith('GET'));
  return { requests, writes, origin: `http://127.0.0.1:${server.address().port}` };
}

const accepted = (location, body, headers) => [[202, body, { location, ...headers }]];
const create = {
  method: 'POST',
  path: '/vms',
  idempotency: 'key',
  undo: { method: 'DELETE', path: '/vms/{result.id}' },
};

async function run(routes, call = create) {
  const api = await listen({ 'POST /vms': accepted('/jobs/1'), ...routes });
  const headers = { authorization: 'Bearer token-for-tests' };
  const { takeback, ops } = await inMemory({ tools: http({ origin: api.origin, headers, calls: { call } }) });
  const saga = await takeback.start([{ tool: 'call' }]);
  // Only `advance` passes the deadline of a deferred step.
  const wait = async () => (call.settleWithin && (await takeback.advance('1m')), saga.wait());
  const ledger = await wait();
  const undo = async () => (await ops.undo(saga.id, { by: 'Ana' }), wait());
  return { ...api, ...ledger, step: ledger.steps[0], undo };
}

const vm = { id: 'vm1' };
const running = [[202], [200, { status: 'Running' }], [503], [404], [200, { state: 'in_progress' }]];

describe('a call', () => {
  test.each([
    ['a 303', [303, null, { location: '/vms/vm1' }], vm],
    ['a 201', [201, vm], vm],
    ['a status with a result', [200, { id: 'job1', status: 'succeeded', result: vm }], vm],
    ['a status with a link', [200, { id: 'job1', status: 'Succeeded', resourceLocation: '/vms/vm1' }], vm],
    ['`done`', [200, { done: true, response: vm }], vm],
    ['a bare status', [200, { ...vm, state: 'COMPLETED', error: null }], { ...vm, state: 'COMPLETED', error: null }],
  ])('waits while its job runs, and is confirmed by %s', async (_shape, last, result) => {
    const { step, undo, writes, requests } = await run({
      'GET /jobs/1': [...running, last],
      'GET /vms/vm1': [[200, vm]],
      'DELETE /vms/vm1': [[204]],
    });
    expect([step.state, step.accepted, step.result, step.checks.length]).toEqual(['confirmed', undefined, result, 6]);
    expect(await undo()).toMatchObject({ status: 'undone', remaining: [] });
    expect(writes()).toEqual(['POST /vms', 'DELETE /vms/vm1']);
    expect(requests[1].headers.authorization).toBe('Bearer token-for-tests');
  });

  test("keeps the id that the 202 gave, and not the job's", async () => {
    const { step } = await run({
      'POST /vms': accepted('jobs/1', { ...vm, status: 'queued' }),
      'GET /jobs/1': [[200, { id: 'job1', status: 'done', ip: '10.0.0.1' }]],
    });
    expect(step.result).toEqual({ id: 'vm1', status: 'done', ip: '10.0.0.1' });
  });

  test.each([
    ['/jobs/7', 'stuck', []],
    ['/vms/7', 'undone', ['DELETE /vms/7']],
  ])("takes the id at %s for the resource's only if it is one", async (at, status, undos) => {
    const routes = { [`GET ${at}`]: [[200, { id: 7, status: 'done' }]], 'DELETE /vms/7': [[204]] };
    const { undo, writes } = await run({ 'POST /vms': accepted(at), ...routes });
    expect([(await undo()).status, writes().slice(1)]).toEqual([status, undos]);
  });

  test.each([
    [[200, { status: 'running' }]],
    [[200, { status: 'failed' }]],
    [[200, { status: 'partially_succeeded' }]],
    [[200, { status: 'completed', conclusion: 'failure' }]],
    [[200, { status: 'completed', errors: ['row 3'] }]],
    [[200, { status: 'success', state: 'pending' }]],
    [[200, { done: true, error: { code: 9 } }]],
    [[200, { progress: 40 }]],
    [[200, 'done']],
    [[204]],
    [[404]],
    [[303, null, { location: '/login' }]],
    [[303, null, { location: '/failed' }]],
    [[302, null, { location: '/vms/vm1' }]],
  ])('is not confirmed, or sent again, after %j', async (answer) => {
    const { step, stuck, writes } = await run(
      {
        'GET /jobs/1': [answer],
        'GET /login': [[200, 'Sign in', { 'content-type': 'text/html' }]],
        'GET /failed': [[200, { status: 'failed' }]],
        'GET /vms/vm1': [[200, vm]],
      },
      { ...create, settleWithin: '10s' },
    );
    expect([step.state, stuck.cause, writes()]).toEqual(['submitted', 'unknown-outcome', ['POST /vms']]);
  });

  test('whose job failed goes to a person at once, unless `onError` says that nothing happened', async () => {
    const routes = () => ({ 'GET /jobs/1': [[200, { status: 'failed', code: 'quota' }]] });
    const { step } = await run(routes());
    expect([step.checks.length, step.attempts[0].message]).toEqual([1, expect.stringContaining('quota')]);
    const onError = ({ job }) => (job?.code === 'quota' ? new Refused('no quota') : undefined);
    expect((await run(routes(), { ...create, onError })).step.state).toBe('failed');
  });

  test('whose job failed is shown as ended, with its effect unknown', async () => {
    const ledger = await run({ 'GET /jobs/1': [[200, { status: 'failed' }]] });
    const shown = renderStuck(ledger, ledger.stuck).join('\n');
    expect(shown).toMatch(/but its job failed: .*may have done some of its work/);
    expect(shown).not.toMatch(/may still land|no way to check|settleWithin/);
    expect(ledger.remaining).toMatchObject([{ certain: false }]);
  });

  test.each([undefined, 'key', 'natural'])(
    'that PUTs the same value needs no wait, with idempotency %s',
    async (idempotency) => {
      const put = { method: 'PUT', path: '/vms/vm1', body: () => vm };
      const call = { ...put, idempotency, snapshot: { path: '/vms/vm1' }, undo: put };
      const { undo, writes } = await run({ 'GET /vms/vm1': [[200, vm]], 'PUT /vms/vm1': [[204]] }, call);
      const { status, steps } = await undo();
      expect([status, steps[0].notShown, writes()]).toEqual(['undone', undefined, ['PUT /vms/vm1']]);
    },
  );

  test('whose job failed is not confirmed by what it left behind', async () => {
    const routes = { 'GET /jobs/1': [[200, { status: 'failed' }]] };
    const { step, status } = await run(routes, { ...create, lookup: () => ({ result: vm }) });
    expect([status, step.state]).toEqual(['stuck', 'submitted']);
  });

  test('is read no sooner than Retry-After allows', async () => {
    const { step } = await run({
      'POST /vms': accepted('/jobs/1', null, { 'retry-after': '90' }),
      'GET /jobs/1': [
        [202, null, { 'retry-after': '600' }],
        [201, vm],
      ],
    });
    const [sent, first, second] = [...step.attempts, ...step.checks].map(({ startedAt }) => Date.parse(startedAt));
    expect([first - sent, second - first].map((millis) => Math.floor(millis / 10_000))).toEqual([9, 60]);
  });

  test('sends nothing to another origin', async () => {
    const other = await listen({ 'GET /jobs/1': [[200, { status: 'done' }]] });
    const elsewhere = `${other.origin}/jobs/1`;
    for (const location of [elsewhere, elsewhere.slice('http:'.length), `/.//${elsewhere.slice('http://'.length)}`])
      expect((await run({ 'POST /vms': accepted(location, vm) })).step.accepted).toBe(true);
    const redirected = { 'GET /jobs/1': [[303, null, { location: elsewhere }]] };
    expect((await run(redirected, { ...create, settleWithin: '10s' })).status).toBe('stuck');
    expect(other.requests).toEqual([]);
  });

  const path = '/vms/vm1';
  const resize = {
    method: 'PATCH',
    path,
    body: () => ({ size: 2 }),
    snapshot: { path },
    undo: { method: 'PUT', path, body: ({ before }) => before.body },
  };
  const sizes = (...all) => all.map((size) => [200, { size, status: 'done' }]);

  test('does not take the status field of its own resource for that of a job', async () => {
    const { stuck } = await run({ 'PATCH /vms/vm1': accepted(path), 'GET /vms/vm1': sizes(1) }, resize);
    expect(stuck.cause).toBe('unknown-outcome');
  });

  test.each([[{ status: 'done' }], [{ progress: 100 }]])('with a snapshot can be undone, after %j', async (job) => {
    const routes = { 'PATCH /vms/vm1': accepted('/jobs/1'), 'GET /jobs/1': [[200, job]], 'PUT /vms/vm1': [[200]] };
    const states = sizes(1, 1, 2);
    const { step, undo, writes } = await run({ ...routes, 'GET /vms/vm1': states }, resize);
    expect([step.state, step.after?.body.size]).toEqual(['confirmed', 2]);
    states.splice(0, 1, ...sizes(2, 2, 1));
    expect([(await undo()).status, writes()]).toEqual(['undone', ['PATCH /vms/vm1', 'PUT /vms/vm1']]);
  });
});

test.each([
  [[204], 'undone'],
  [[200, { status: 'succeeded' }], 'undone'],
  [[200, { status: 'failed' }], 'stuck'],
  [[200, { status: 'running' }], 'stuck'],
  [[200, {}], 'stuck'],
])('an undo whose job ends with %j is %s, and is sent once', async (last, status) => {
  const { undo, writes } = await run(
    { 'POST /vms': [[201, vm]], 'DELETE /vms/vm1': accepted('/jobs/2'), 'GET /jobs/2': [[202], last] },
    { ...create, settleWithin: '10s' },
  );
  const ledger = await undo();
  expect([ledger.status, writes()]).toEqual([status, ['POST /vms', 'DELETE /vms/vm1']]);
  if (status === 'undone') expect(ledger.remaining).toEqual([]);
});

describe('a live saga', () => {
  async function open(routes) {
    const api = await listen({ 'POST /vms': accepted('/jobs/1'), ...routes });
    const { takeback } = await inMemory({ tools: http({ origin: api.origin, calls: { create } }) });
    return takeback.open('chat');
  }

  test('answers a call and an undo with the outcome of a job that ends within half a minute', async () => {
    const live = await open({
      'GET /jobs/1': [[202], [202], [202], [202], [201, vm]],
      'DELETE /vms/vm1': accepted('/jobs/2'),
      'GET /jobs/2': [[202], [204]],
    });
    expect(await live.call('create', {})).toMatchObject({ state: 'confirmed', result: vm });
    expect(await live.undo()).toMatchObject({ undone: [{ step: 'step-1' }], kept: [] });
  });

  test.each([
    [{}, 5],
    [{ 'retry-after': '600' }, 1],
  ])('does not keep its caller waiting for a longer job: %o', async (headers, reads) => {
    const reply = await (await open({ 'GET /jobs/1': [[202, null, headers]] })).call('create', {});
    expect([reply.state, typeof reply.waitsUntil, reply.checks.length]).toEqual(['submitted', 'string', reads]);
  });
});

test('a 202 whose Location shows the new item, with no status of a job, counts as accepted', async () => {
  const item = { ...vm, size: 2 };
  const { status, step } = await run({ 'POST /vms': accepted('/vms/vm1'), 'GET /vms/vm1': [[404], [200, item]] });
  expect([status, step.accepted, step.result]).toEqual(['completed', true, item]);
});
