// Many sagas at once.
import { availableParallelism } from 'node:os';
import { cpuDuring, figure, inPool, median, perSecond, ratioRow, turnAbout } from './measure.js';
import { Rig, stepsOf } from './rig.js';

const WIDTH = 32;

export const throughput = ({ directory, rounds, sized }) =>
  Rig.use(directory, (rig) =>
    Rig.use(
      directory,
      async (stockRig) => {
        const [ours, theirs, stock] = await Promise.all([rig.takeback(), rig.textbook(), stockRig.textbook()]);
        const count = sized(128);
        const rate = (engine) => () => perSecond(count, WIDTH, () => engine.run(stepsOf(5)));
        const against = (other) => turnAbout(rate(ours), rate(other), { rounds, pairs: 1 });
        async function cost(name, engine) {
          const { server, workers, client } = await cpuDuring(rig, engine, rate(engine));
          const [a, b, c] = [server, workers, client].map((each) => figure(each / count));
          return { name: `CPU a saga, ${name}`, measured: `server ${a} ms, worker ${b} ms, client ${c} ms` };
        }
        return [
          ratioRow('Sagas a second, 32 at a time', await against(theirs), 'a second', { atLeast: 0.9 }),
          ratioRow('The same, against the textbook on a stock dev server', await against(stock), 'a second', {
            atLeast: 1.5,
          }),
          await cost('takeback', ours),
          await cost('textbook', theirs),
        ];
      },
      { stock: true },
    ),
  );

export const workers = ({ directory, sized }) =>
  Rig.use(directory, async (rig) => {
    const rows = [];
    for (const count of [1, 2, 4]) {
      const engine = await rig.takeback({ workers: count, slots: 4 });
      const run = () => engine.run(stepsOf(5, 'add', { wait: 200 }));
      const sagas = sized(40 * count);
      await inPool(sized(8 * count), 8 * count, run);
      const samples = [];
      for (let round = 0; round < 2; round++)
        samples.push(await cpuDuring(rig, engine, () => inPool(sagas, 8 * count, run)));
      await engine.stop();
      const share = (part) =>
        `${Math.round((100 * median(samples.map((each) => each[part] / each.wall))) / availableParallelism())}%`;
      const rate = median(samples.map(({ wall }) => (1000 * sagas) / wall));
      const measured = `${figure(rate)} sagas a second, of ${4 * count} that its slots allow; CPU: server ${share('server')}, workers ${share('workers')}, client ${share('client')}`;
      rows.push({ name: `Workers with 4 slots and calls of 200 ms: ${count}`, measured });
    }
    return rows;
  });
