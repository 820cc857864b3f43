// Mixed load for a long time. What the ledgers say stands must be what the worker's world holds.
import { strict as assert } from 'node:assert';
import { setTimeout as sleep } from 'node:timers/promises';
import { figure, median } from './measure.js';
import { Rig, stepsOf } from './rig.js';

const LANES = 8;
const by = 'the benchmark';

function storiesOf({ client, ops, run }) {
  async function gated(answer) {
    const { id, gates } = await run([...stepsOf(2), ...stepsOf(1, 'send')], 'awaiting-approval');
    await ops[answer](id, { gate: gates[0].code, by });
    return client.get(id).wait();
  }
  return [
    () => run(stepsOf(5, 'checked')),
    () => run([...stepsOf(4), ...stepsOf(1, 'refuse')], 'undone'),
    () => run([{ parallel: stepsOf(4, 'add', { wait: 20 }) }]),
    () => gated('approve'),
    () => gated('reject'),
    async () => {
      const { id } = await run(stepsOf(3));
      await ops.undo(id, { by });
      return client.get(id).wait();
    },
    async (number) => {
      const saga = await client.open(`chat-${number}`, { agent: 'bench' });
      for (const { tool, args } of stepsOf(4)) await saga.call(tool, args);
      await saga.undo();
      await saga.close();
      return client.get(saga.id).wait();
    },
  ];
}

export const soak = ({ directory, minutes }) =>
  Rig.use(directory, async (rig) => {
    const engine = await rig.takeback();
    const stories = storiesOf(engine);
    const span = minutes * 60_000;
    const until = Date.now() + span;
    const said = { effects: 0, sum: 0 };
    const memory = [];
    let sagas = 0;

    async function lane() {
      while (Date.now() < until) {
        const { status, steps } = await stories[sagas % stories.length](sagas++);
        assert.ok(status === 'completed' || status === 'undone', `a saga ended ${status}`);
        for (const { args } of steps.filter(({ state }) => state === 'confirmed')) {
          said.effects++;
          said.sum += args.amount;
        }
      }
    }
    async function sample() {
      while (Date.now() < until) {
        memory.push([(await engine.report()).rss, process.memoryUsage.rss()]);
        await sleep(span / 120);
      }
    }
    await Promise.all([sample(), ...Array.from({ length: LANES }, lane)]);

    const { effects, sum } = await engine.report();
    assert.deepEqual(said, { effects, sum }, 'the ledgers and the world disagree');
    const quarter = (side, n) =>
      median(memory.slice((n * memory.length) / 4, ((n + 1) * memory.length) / 4).map((each) => each[side])) / 1e6;
    const flat = (name, side) => ({
      name: `${minutes} minutes of mixed load: ${name} memory, by quarter`,
      measured: `${[0, 1, 2, 3].map((n) => figure(quarter(side, n))).join(', ')} MB`,
      target: 'the last within 1.1× of the second',
      met: quarter(side, 3) <= 1.1 * quarter(side, 1),
    });
    return [
      flat("the worker's", 0),
      flat("the client's", 1),
      {
        name: `${minutes} minutes of mixed load: effects`,
        measured: `${sagas} sagas; ${said.effects} in the ledgers, ${effects} in the world`,
        target: 'equal',
        met: effects === said.effects && sum === said.sum,
      },
    ];
  });
