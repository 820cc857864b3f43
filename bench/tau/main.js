// npm run bench:tau -- PATH. Exits 1 on any miss, and 2 if the file cannot be used.
import { resolve } from 'node:path';
import pLimit from 'p-limit';
import { embed } from 'takeback/embedded';
import { createLogger } from 'takeback/worker';
import { withScratchServer } from '../../dist/apps/cli/demo/server.js';
import { Airline } from './airline.js';
import { judge } from './judge.js';
import { readRuns } from './recording.js';
import { replay } from './replay.js';
import { airlineTools } from './tools.js';

const AT_ONCE = 4;
const brief = (text) => JSON.stringify(JSON.parse(text)).replace(/^(.{79}).{2,}$/u, '$1…');

async function replayAll(runs, directory, { address, namespace }) {
  const airlines = new Map();
  const logger = createLogger({ level: 'error' });
  const takeback = await embed({ tools: airlineTools(airlines) }, { directory, address, namespace, logger });
  const play = async (run, index) => {
    const [id, name] = [`tau-${index + 1}`, `task ${run.task}, trial ${run.trial}`];
    try {
      airlines.set(id, new Airline(run));
      return { name, ...judge(await replay(takeback, id, run, airlines.get(id))) };
    } catch (error) {
      return { name, misses: [`could not be replayed: ${error.message}`], counts: {}, kept: [] };
    }
  };
  return pLimit(AT_ONCE)
    .map(runs, play)
    .finally(() => takeback.disconnect());
}

function report(verdicts) {
  const sum = (count) => verdicts.reduce((total, { counts }) => total + (counts[count] ?? 0), 0);
  const kept = verdicts.flatMap(({ name, kept }) =>
    kept.map((call) => `${name}: ${call.tool} ${brief(call.arguments)}`),
  );
  const misses = verdicts.flatMap(({ name, misses }) => misses.map((miss) => `${name}: ${miss}`));
  const list = (title, items) => [`\n${title}: ${items.length}`, ...items].join('\n  ');
  console.log(`Runs: ${verdicts.length}
Recorded calls: ${sum('calls')}
Repeats of an earlier call's id, tool and arguments: ${sum('calls') - sum('distinct')}
Writes sent a second time: ${sum('resent')}
Calls made exactly once: ${sum('madeOnce')} of ${sum('distinct')}
Refusals reported as such: ${sum('reported')} of ${sum('refusals')}
Reversible writes undone and verified: ${sum('undone')} of ${sum('writes')}
Stores back at their start, but for the irreversible calls: ${sum('restored')} of ${verdicts.length}
${list('Irreversible calls, which stay', kept)}
${list('Misses', misses)}`);
  return misses.length === 0 ? 0 : 1;
}

async function main(paths) {
  let runs;
  try {
    if (paths.length !== 1) throw new Error('Usage: npm run bench:tau -- PATH');
    // npm runs a script in the package's root, wherever it was called.
    const from = process.env.npm_lifecycle_event === 'bench:tau' ? process.env.INIT_CWD : '.';
    runs = readRuns(resolve(from, paths[0]));
  } catch (error) {
    console.error(`${error.message}\nNothing was run. docs/measurements/tau.md describes the file.`);
    return 2;
  }
  return report(await withScratchServer((directory, target) => replayAll(runs, directory, target)));
}

process.exitCode = await main(process.argv.slice(2));
