// Whether a step costs the same in a long saga as in a short one, and what waiting sagas cost.
import { strict as assert } from 'node:assert';
import { figure, inPool, median, ratioRow, timed } from './measure.js';
import { historyOf, Rig, stepsOf } from './rig.js';

/** Runs a short saga before and after each long one, and compares them step for step. */
async function tenfold(name, short, run, client, rounds) {
  async function perStep(count) {
    let id;
    const time = await timed(async () => (id = await run(count)));
    const { events, bytes } = await historyOf(client, id);
    return { time: time / count, events: events / count, bytes: bytes / count };
  }
  await run(Math.min(short, 100));
  const [shorts, longs] = [[await perStep(short)], []];
  for (let round = 0; round < rounds; round++) {
    longs.push(await perStep(10 * short));
    shorts.push(await perStep(short));
  }
  const compared = (field) => {
    const [ours, theirs] = [longs, shorts].map((all) => all.map((each) => each[field]));
    const ratios = ours.map((value, round) => value / median(theirs.slice(round, round + 2)));
    return { ours: median(ours), theirs: median(theirs), ratios };
  };
  const label = `${name} of ${figure(10 * short)} against ${figure(short)}`;
  return [
    ratioRow(`${label}: time a step`, compared('time'), 'ms', { atMost: 1.3 }),
    ratioRow(`${label}: history a step`, compared('bytes'), 'bytes', { atMost: 1.3 }),
  ];
}

export const plans = ({ directory, sized }) =>
  Rig.use(directory, async (rig) => {
    const { client, run } = await rig.takeback();
    return tenfold('A plan', sized(100), async (count) => (await run(stepsOf(count))).id, client, 2);
  });

export const chats = ({ directory, sized }) =>
  Rig.use(directory, async (rig) => {
    const { client } = await rig.takeback();
    let opened = 0;
    async function run(count) {
      const saga = await client.open(`chat-${opened++}`, { agent: 'bench' });
      for (const { tool, args } of stepsOf(count)) assert.equal((await saga.call(tool, args)).state, 'confirmed');
      return saga.id;
    }
    return tenfold('A live saga', sized(500), run, client, 1);
  });

export const gates = ({ directory, sized }) =>
  Rig.use(directory, async (rig) => {
    const { ops, run, report } = await rig.takeback();
    const few = sized(200);
    const limit = Math.min(50, few);
    async function parkAndList(count) {
      await inPool(count, 16, async () => {
        await run([...stepsOf(2), ...stepsOf(1, 'send')], 'awaiting-approval');
      });
      while ((await ops.inbox({ limit })).length < limit);
      async function timeOf(filter) {
        const times = [];
        for (let n = 0; n < 11; n++) times.push(await timed(() => ops.inbox(filter)));
        return median(times);
      }
      return { page: await timeOf({ limit }), all: await timeOf({}) };
    }
    const before = await parkAndList(few);
    const after = await parkAndList(9 * few);
    const grown = (field) => ({ ours: after[field], theirs: before[field], ratios: [after[field] / before[field]] });
    const megabytes = (await report()).peak / 1e6;
    const waiting = `${figure(10 * few)} sagas at gates`;
    return [
      {
        name: `${waiting}: the worker's peak memory`,
        measured: `${figure(megabytes)} MB`,
        target: 'under 600 MB',
        met: megabytes < 600,
      },
      ratioRow(`${waiting}, against ${few}: the inbox's first page`, grown('page'), 'ms', { atMost: 2 }),
      ratioRow(`${waiting}, against ${few}: the whole inbox`, grown('all'), 'ms'),
    ];
  });
