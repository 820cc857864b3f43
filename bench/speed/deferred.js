// Many more deferred steps than a worker has slots. That worker is killed, and its successor finishes them all.
import { strict as assert } from 'node:assert';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { figure, inPool, timed } from './measure.js';
import { Rig, stepsOf } from './rig.js';

const SLOTS = 8;

/** It keeps each request, and outlives the workers. */
async function startBank() {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push(await json(request));
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { requests, url: `http://127.0.0.1:${server.unref().address().port}` };
}

async function untilDeferred(saga) {
  // On a busy machine, the first attempt may find no worker in time.
  for await (const { steps } of saga.watch({ until: 'end' })) if (steps[0]?.attempts.at(-1)?.deferred) return;
  assert.fail(`${saga.id} ended, and was never deferred`);
}

/** Does `count` tasks, and gives the seconds that took and the most memory that the workers held, in MB. */
async function measured({ report }, count, task) {
  const time = await timed(() => inPool(count, 16, task));
  return { seconds: time / 1000, megabytes: (await report()).peak / 1e6 };
}

export const deferred = ({ directory, sized }) =>
  Rig.use(directory, async (rig) => {
    const [count, bank, ids] = [sized(2000), await startBank(), []];
    const options = { slots: SLOTS, provider: bank.url };
    const old = await rig.takeback(options);
    const parked = await measured(old, count, async (index) => {
      const saga = await old.client.start({ steps: stepsOf(1, 'pay', { amount: index }) }, { agent: 'bench' });
      ids[index] = saga.id;
      await untilDeferred(saga);
    });
    await old.run(stepsOf(5));
    await old.stop();
    const sent = bank.requests.length;
    const tokens = new Map(bank.requests.map(({ amount, completionToken }) => [amount, completionToken]));

    const next = await rig.takeback({ ...options, taskQueue: old.taskQueue });
    const finished = await measured(next, count, async (amount) => {
      await next.client.complete(tokens.get(amount), { result: { amount } });
      const { status, steps } = await next.client.get(ids[amount]).wait();
      assert.deepEqual([status, steps[0].result], ['completed', { amount }]);
    });
    assert.equal(bank.requests.length, sent, 'a deferred call was sent again');

    const name = `${figure(count)} deferred steps on ${SLOTS} slots`;
    const memory = (whose, { megabytes, seconds }, done) => ({
      name: `${name}: ${whose} peak memory`,
      measured: `${figure(megabytes)} MB; all ${done} in ${figure(seconds)} s`,
      target: 'under 600 MB',
      met: megabytes < 600,
    });
    return [memory("the worker's", parked, 'deferred'), memory("its successor's", finished, 'completed')];
  });
