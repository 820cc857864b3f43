// `npm run bench`. A missed target is reported, and is no failure: it exits 1 only if a saga went wrong.
import { resolve } from 'node:path';
import { Argument, Command, InvalidArgumentError } from 'commander';
import { machine, scratch } from '../scratch.js';
import { airline } from './airline.js';
import { cost } from './cost.js';
import { deferred } from './deferred.js';
import { latency, live } from './latency.js';
import { locks } from './locks.js';
import { mcp } from './mcp.js';
import { mcpStart } from './mcp-start.js';
import { search } from './search.js';
import { chats, gates, plans } from './size.js';
import { soak } from './soak.js';
import { start } from './start.js';
import { throughput, workers } from './throughput.js';
import { workspace } from './workspace.js';

const CASES = {
  latency,
  live,
  locks,
  throughput,
  plans,
  chats,
  gates,
  deferred,
  search,
  start,
  workers,
  airline,
  cost,
  mcp,
  'mcp-start': mcpStart,
  workspace,
  soak,
};

const upTo = (most) => (text) => {
  if (Number(text) > 0 && Number(text) <= most) return Number(text);
  throw new InvalidArgumentError(`Give a number above 0, up to ${most}.`);
};

const program = new Command('npm run bench --')
  .description('Runs takeback and a textbook saga turn about on one server, and prints ratios with their spread.')
  .addArgument(new Argument('[cases...]', 'the default is all but soak').choices(Object.keys(CASES)))
  .option('--rounds <count>', 'how many rounds give a ratio its spread', upTo(100), 3)
  .option('--scale <factor>', 'shrinks or grows every case', upTo(10), 1)
  .option('--minutes <count>', 'how long soak lasts', upTo(1440), 30)
  .option('--runs <path>', 'the recorded runs that airline needs', (path) => resolve(process.env.INIT_CWD ?? '.', path))
  .option('--json', 'print one JSON document in place of Markdown')
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2))
  .parse();
const { rounds, scale, minutes, runs, json } = program.opts();
const chosen = program.args.length > 0 ? program.args : Object.keys(CASES).filter((name) => name !== 'soak');

const run = scratch('bench');
const settings = { ...run, rounds: Math.ceil(rounds), minutes, runs, sized: (count) => Math.ceil(count * scale) };
const all = [];
if (!json) console.log(`On ${machine()}.\n\n| Case | Measured | Target | Met |\n| --- | --- | --- | --- |`);
try {
  for (const name of chosen) {
    const rows = await CASES[name](settings);
    all.push(...rows);
    for (const { name, measured, target = '', met } of json ? [] : rows)
      console.log(`| ${name} | ${measured} | ${target} | ${met === undefined ? '' : met ? 'yes' : 'no'} |`);
  }
  if (json) console.log(JSON.stringify({ machine: machine(), rows: all }, null, 2));
} catch (error) {
  console.error(error);
  run.keep = true;
  process.exitCode = 1;
}
process.exit();
