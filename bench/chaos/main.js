// `npm run chaos`. Exits 0 if takeback met every target, 1 if not or if the run broke, and 2 for bad usage.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { machine, scratch } from '../scratch.js';
import { runLater } from './later/run.js';
import { laterMissesOf, tallyLater } from './later/tally.js';
import { markdown } from './report.js';
import { run } from './run.js';
import { FEWEST_SAGAS } from './scenarios.js';
import { missesOf, tally } from './tally.js';
import { tallyTrees, treeMissesOf } from './trees/tally.js';

const MOST_SAGAS = 20_000;
const MISSES_SHOWN = 20;

function sagaCount(text) {
  if (/^\d+$/.test(text) && Number(text) >= FEWEST_SAGAS && Number(text) <= MOST_SAGAS) return Number(text);
  throw new InvalidArgumentError(
    `Give a whole number from ${FEWEST_SAGAS}, which every fault needs, to ${MOST_SAGAS}.`,
  );
}

const { sagas, seed, engine, section, json, keep } = new Command('npm run chaos --')
  .description("Runs sagas under faults, and judges what they report against the provider's own record.")
  .option('--sagas <count>', 'how many sagas each engine runs', sagaCount, 1200)
  .option('--seed <seed>', 'chooses the plans and faults', '1')
  .addOption(new Option('--engine <name>', 'what to run').choices(['takeback', 'textbook', 'both']).default('both'))
  .addOption(
    new Option('--section <name>', 'the comparison of the engines, or the effects that run elsewhere or later')
      .choices(['comparison', 'later', 'both'])
      .default('both'),
  )
  .option('--json', 'print one JSON document, with every finding, in place of Markdown')
  .option('--keep', 'keep the evidence of a run that passes, too')
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2))
  .parse()
  .opts();

if (section === 'later' && engine === 'textbook') {
  console.error('Only takeback runs the section "later". Leave out --engine.');
  process.exit(2);
}

const folder = Object.assign(scratch('chaos'), { keep });
const { directory } = folder;

async function runEngine(name) {
  const progress = (done) => done % Math.ceil(sagas / 10) === 0 && console.error(`${name}: ${done} of ${sagas} sagas`);
  const evidence = await run({ engine: name, seed, sagas, directory: join(directory, name), progress });
  writeFileSync(join(directory, name, 'evidence.json'), JSON.stringify(evidence));
  return { ...tally(evidence), trees: evidence.trees && tallyTrees(evidence.trees) };
}

async function runLaterSection() {
  const evidence = await runLater({ seed, sagas, directory: join(directory, 'later') });
  writeFileSync(join(directory, 'later', 'evidence.json'), JSON.stringify(evidence));
  return tallyLater(evidence);
}

try {
  const names = engine === 'both' ? ['takeback', 'textbook'] : [engine];
  const engines = {};
  for (const name of section === 'later' ? [] : names) engines[name] = await runEngine(name);
  const later = section !== 'comparison' && names.includes('takeback') ? await runLaterSection() : undefined;
  const misses = [
    ...(engines.takeback ? [...missesOf(engines.takeback), ...treeMissesOf(engines.takeback.trees)] : []),
    ...(later ? laterMissesOf(later) : []),
  ];
  const result = { seed, sagas, machine: machine(), engines, later, misses };
  await new Promise((done) => process.stdout.write(`${json ? JSON.stringify(result) : markdown(result)}\n`, done));
  for (const miss of misses.slice(0, MISSES_SHOWN)) console.error(`Missed: ${miss}`);
  if (misses.length > MISSES_SHOWN) console.error(`And ${misses.length - MISSES_SHOWN} more; --json lists them all.`);
  folder.keep ||= misses.length > 0;
  process.exit(misses.length > 0 ? 1 : 0);
} catch (error) {
  console.error(`The run broke: ${error.message}`);
  folder.keep = true;
  process.exit(1);
}
