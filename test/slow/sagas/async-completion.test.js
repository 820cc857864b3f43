// A hook hands out its activity's task token and throws CompleteAsyncError, as a Temporal activity would.
import { setTimeout as sleep } from 'node:timers/promises';
import { ApplicationFailure, CompleteAsyncError, Context } from '@temporalio/activity';
import { Client, Connection } from '@temporalio/client';
import { Refused } from 'takeback';
import { expect, inject, onTestFinished, test, vi } from 'vitest';
import { embedIn, newProject } from '../../support/embedded/private.js';
import { open, reaches, serve, unique, until } from '../../support/harness.js';

const by = { by: 'Ana' };

/** `requests` has each hook that ran, with its token. `meanwhile` runs before the hook throws. */
function bank(fields, meanwhile) {
  const requests = [];
  const handOut = (op) => async (context) => {
    const token = Context.current().info.taskToken;
    requests.push({ op, token, result: context.result });
    await meanwhile?.(token);
    throw new CompleteAsyncError();
  };
  const pay = { name: 'pay', reversibility: 'compensable', idempotency: 'key', retry: { initial: 10 }, ...fields };
  const note = { name: 'note', reversibility: 'read', run: () => null };
  return { requests, tools: [{ ...pay, run: handOut('pay'), undo: handOut('refund') }, note] };
}

function plainClient() {
  const { address, namespace } = inject('temporal');
  const connection = Connection.lazy({ address });
  onTestFinished(() => connection.close());
  return new Client({ connection, namespace });
}

const isDeferred = (track) => track?.attempts.at(-1)?.deferred;
const reachesStatus = (saga, wanted) => reaches(saga, ({ status }) => status === wanted);

async function startDeferred(takeback) {
  const saga = await takeback.start([{ tool: 'pay' }]);
  await reaches(saga, ({ steps }) => isDeferred(steps[0]));
  return saga;
}

test('a call and its undo each run once, and are completed past the heartbeat timeout, on another worker', async () => {
  const { requests, tools } = bank({ timeout: 200, resources: [unique('account')] });
  const { activity } = plainClient();
  const first = await open({ tools });
  const { id } = await startDeferred(first.takeback);
  await first.takeback.disconnect();
  // Only time can show that the activity's timeout of 5 s is gone.
  await sleep(6500);
  await activity.complete(requests[0].token, { id: 'p1' });

  const { takeback, ops } = await serve({ tools, taskQueue: first.taskQueue });
  const saga = takeback.get(id);
  expect((await reachesStatus(saga, 'completed')).steps).toMatchObject([{ state: 'confirmed', result: { id: 'p1' } }]);
  await ops.undo(id, by);
  await reaches(saga, ({ steps }) => isDeferred(steps[0].undo));
  await activity.complete(requests[1].token, undefined);
  expect((await reachesStatus(saga, 'undone')).remaining).toEqual([]);
  expect(requests).toMatchObject([{ op: 'pay' }, { op: 'refund', result: { id: 'p1' } }]);
});

const notAfter = '2030-01-01T00:00:00.000Z';
test.each([
  ['late', { kind: 'attempted', attempt: { outcome: 'refused', notAfter } }],
  ['early', { kind: 'attempted', attempt: { outcome: 'refused' } }],
  ['early', { declined: 'no' }],
  ['early', null],
])('a result that comes %s is only a result: %j', async (when, result) => {
  const { activity } = plainClient();
  const { requests, tools } = bank({}, (token) => when === 'early' && activity.complete(token, result));
  const { takeback } = await serve({ tools });
  const saga = await startDeferred(takeback);
  if (when === 'late') await activity.complete(requests[0].token, result);
  expect((await reachesStatus(saga, 'completed')).steps[0].result).toEqual(result);
  expect(requests).toHaveLength(1);
});

const closed = ApplicationFailure.nonRetryable('account closed', 'Closed');
const onError = (error) => (error.type === 'Closed' ? new Refused(error.message) : undefined);
test.each([
  ['Refused', 'late', new Refused('account closed'), {}, 'failed'],
  ['Refused', 'early', new Refused('account closed'), {}, 'failed'],
  ['a type that onError knows', 'late', closed, { onError }, 'failed'],
  ['any other error', 'late', closed, {}, 'submitted'],
  ['any other error', 'early', new Error('account closed'), {}, 'submitted'],
])('failing it with %s, %s, does not send it again', async (_what, when, error, fields, state) => {
  const { activity } = plainClient();
  const { requests, tools } = bank(fields, (token) => when === 'early' && activity.fail(token, error));
  const { takeback } = await serve({ tools });
  const saga = await startDeferred(takeback);
  if (when === 'late') await activity.fail(requests[0].token, error);
  const { steps, stuck } = await reaches(saga, ({ status }) => status !== 'running');
  expect(steps).toMatchObject([{ state, attempts: [{ message: expect.stringContaining('account closed') }] }]);
  expect([stuck?.cause, requests.length]).toEqual([state === 'failed' ? undefined : 'unknown-outcome', 1]);
});

test('with no answer by its deadline, the stuck saga says when that was due', async () => {
  const { tools } = bank({ settleWithin: 200 });
  const { takeback } = await serve({ tools });
  const saga = await takeback.start([{ tool: 'pay' }]);
  const { stuck } = await reaches(saga, ({ status }) => status === 'stuck');
  expect(stuck.discrepancy).toContain('(the provider took it, and its answer was due by 20');
});

test('where the server will not keep the activity open, the step waits for its completion token', async () => {
  const tokens = [];
  const run = ({ completionToken }) => {
    tokens.push(completionToken);
    throw new CompleteAsyncError();
  };
  const { takeback } = await serve({ tools: [{ ...bank().tools[0], run }] });
  const asked = vi.fn().mockRejectedValue(Object.assign(new Error('unimplemented'), { code: 12 }));
  const service = vi.spyOn(Client.prototype, 'workflowService', 'get').mockImplementation(function () {
    return Object.create(this.connection.workflowService, { updateActivityOptions: { value: asked } });
  });
  onTestFinished(() => service.mockRestore());
  const saga = await startDeferred(takeback);
  const handle = takeback.temporal.workflow.getHandle(saga.id);
  await until(async () => (await handle.describe()).raw.pendingActivities.length === 0);
  await takeback.complete(tokens[0], { result: 'paid' });
  expect((await reachesStatus(saga, 'completed')).steps[0].result).toBe('paid');
  expect([tokens.length, asked.mock.calls.length]).toEqual([1, 1]);
});

test('a live saga that is due to continue as new keeps the token good', async () => {
  vi.stubEnv('TAKEBACK_HISTORY_EVENTS', '40');
  onTestFinished(() => vi.unstubAllEnvs());
  const { requests, tools } = bank({ resources: [unique('account')] });
  tools[1].resources = ['notes'];
  const { takeback } = await serve({ tools });
  const live = await takeback.open(unique('chat'));
  const paying = live.call('pay', {});
  await reaches(takeback.get(live.id), ({ steps }) => isDeferred(steps[0]));
  for (let count = 0; count < 8; count++) await live.call('note', {});
  await plainClient().activity.complete(requests[0].token, 'paid');
  await paying;
  const { steps } = await reaches(takeback.get(live.id), (ledger) => ledger.steps[0].state === 'confirmed');
  expect([steps[0].result, requests.length]).toEqual(['paid', 1]);
});

test("on a project's embedded server, only an answer with the project's key counts", async () => {
  const { requests, tools } = bank();
  const { takeback, keyless } = await embedIn(newProject(), { tools });
  const cases = [
    [takeback.temporal, 'complete', 'paid', 'confirmed'],
    [takeback.temporal, 'fail', new Refused('closed'), 'failed'],
    [keyless.client, 'complete', 'paid', 'submitted'],
    [keyless.client, 'fail', new Refused('closed'), 'submitted'],
  ];
  for (const [client, how, answer, state] of cases) {
    const saga = await startDeferred(takeback);
    await client.activity[how](requests.at(-1).token, answer);
    const [step] = (await reaches(saga, ({ status }) => status !== 'running')).steps;
    expect([step.state, step.result]).toEqual([state, state === 'confirmed' ? 'paid' : undefined]);
  }
  expect(requests).toHaveLength(cases.length);
});
