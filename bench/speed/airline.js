// Each recorded airline run as one plan, with tools that take 100 ms. Both engines make the same calls on the same stores.
import { strict as assert } from 'node:assert';
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { connect } from 'takeback/client';
import { end, launch, messageFrom } from '../processes.js';
import { readRuns } from '../tau/recording.js';
import { inPool, ratioRow, timed } from './measure.js';
import { Rig } from './rig.js';

const NAME = 'The recorded airline runs as plans, with 100 ms tools';
/** The tools mostly wait, so a few runs at a time shorten the benchmark and leave the machine mostly idle. */
const LANES = 3;
const WARM_UP = 3;

const stepsOf = ({ calls }) =>
  calls.map((call, index) => ({ id: `call-${index}`, tool: call.tool, args: JSON.parse(call.arguments) }));

async function compare({ target, directory }, path, runs, cleanUp) {
  const [ours, theirs] = await Promise.all(
    ['takeback', 'textbook'].map(async (engine) => {
      const settings = { engine, target, taskQueue: `airline-${engine}`, path };
      const script = new URL('airline-worker.js', import.meta.url);
      const child = launch(script, settings, { name: settings.taskQueue, directory });
      cleanUp.push(() => end([child]));
      await messageFrom(child, 'ready');
      return { ...settings, stores: () => (child.send('report'), messageFrom(child, 'report')) };
    }),
  );
  const takeback = await connect({
    ...target,
    taskQueue: ours.taskQueue,
    blobs: join(directory, '.takeback', 'blobs'),
  });
  const connection = await Connection.connect({ address: target.address });
  cleanUp.push(() => Promise.all([takeback.disconnect(), connection.close()]));
  const { workflow } = new Client({ connection, namespace: target.namespace });

  const sides = [
    async (id, steps) => {
      const { status, reason } = await (
        await takeback.start({ id: `takeback-${id}`, steps }, { agent: 'bench' })
      ).wait();
      assert.equal(status, 'completed', reason);
    },
    async (id, steps) => {
      const args = [steps.map((step) => ({ tool: step.tool, args: step }))];
      const options = { workflowId: `textbook-${id}`, taskQueue: theirs.taskQueue, args };
      assert.equal(await workflow.execute('saga', options), 'completed');
    },
  ];
  async function play(some) {
    const [ids, seconds] = [some.map(({ number }) => `${randomUUID()}_${number}`), [0, 0]];
    await inPool(some.length, LANES, async (index) => {
      for (const side of index % 2 ? [0, 1] : [1, 0]) {
        const time = await timed(() => sides[side](ids[index], stepsOf(some[index])));
        seconds[side] += time / 1000;
      }
    });
    return { ids, seconds };
  }
  await play(runs.slice(0, WARM_UP));
  const { ids, seconds } = await play(runs);

  const [{ stores: left }, { stores: right }] = [await ours.stores(), await theirs.stores()];
  let rounds = 0;
  for (const [index, id] of ids.entries()) {
    const [one, other] = [left[`takeback-${id}`], right[`textbook-${id}`]];
    assert.equal(one.requests.length, runs[index].calls.length, `${id} did not make each call once`);
    assert.deepEqual([one.requests, one.state], [other.requests, other.state], 'the two engines left different worlds');
    rounds += one.rounds;
  }
  const calls = runs.reduce((sum, run) => sum + run.calls.length, 0);
  const times = { ours: seconds[0], theirs: seconds[1], ratios: [seconds[0] / seconds[1]] };
  return [
    ratioRow(NAME, times, 's', { atMost: 0.65 }),
    { name: 'Rounds of calls that the airline saw', measured: `${rounds} for ${calls} calls` },
  ];
}

/** `runs` is the path of the recording, which is not part of this project. */
export async function airline({ directory, sized, runs: path }) {
  if (!path) return [{ name: NAME, measured: 'not run: give `--runs PATH`, as docs/measurements/tau.md describes' }];
  const all = readRuns(path).flatMap((run, number) => (run.calls.length > 0 ? [{ ...run, number }] : []));
  return Rig.use(directory, async (rig) => {
    const cleanUp = [];
    try {
      return await compare(rig, path, all.slice(0, sized(all.length)), cleanUp);
    } finally {
      for (const step of cleanUp.reverse()) await step();
    }
  });
}
