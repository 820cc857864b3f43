// npm run simulate -- --sagas N --seed S. See docs/measurements/simulation.md.
import { readFileSync, writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { add, describeFailure, emptyTally, format, search } from './search.js';
import { SHAPES } from './shapes/scenario.js';
import { simulate } from './simulation.js';
import { TREES } from './tree/scenario.js';

const USAGE = `Usage: npm run simulate -- [options]
  --sagas N     stop after this many sagas (default 10000)
  --seed S      the first seed (default 1). Each seed is one scenario of 1 to 4 sagas
  --until E     stop before this seed, in place of --sagas
  --trees       give every scenario a conversation with a tree, and not one in eight
  --shapes      give every scenario providers that defer, lag or stop halfway, and not one in three
  --json FILE   save the counts
  --add FILE    run nothing, and add up saved counts. Repeat it for each file
  --replay S    run this seed alone, and print its whole transcript`;
const SHOWN_FAILURES = 3;

function refuse(problem) {
  console.error(`${problem}\n${USAGE}`);
  process.exit(2);
}

function readOptions() {
  const text = { type: 'string' };
  const options = {
    sagas: text,
    seed: text,
    until: text,
    replay: text,
    json: text,
    add: { ...text, multiple: true },
    trees: { type: 'boolean' },
    shapes: { type: 'boolean' },
  };
  try {
    const { values } = parseArgs({ options });
    for (const name of ['sagas', 'seed', 'until', 'replay'].filter((each) => each in values)) {
      if (!/^\d{1,15}$/.test(values[name])) refuse(`--${name}: expected a whole number, got "${values[name]}".`);
      values[name] = Number(values[name]);
    }
    return values;
  } catch (error) {
    return refuse(error.message);
  }
}

const {
  seed = 1,
  until,
  sagas = until === undefined ? 10_000 : undefined,
  replay,
  json,
  add: files,
  trees,
  shapes,
} = readOptions();
if (trees && shapes) refuse('Give either --trees or --shapes.');
const steer = trees ? TREES : shapes ? SHAPES : undefined;
if (replay !== undefined) {
  const { transcript, violation, sagas: played } = await simulate(replay, { steer, transcribe: true });
  for (const { name, spec } of played.flatMap(({ targets }) => targets))
    console.log(
      name,
      JSON.stringify(spec, (_key, value) => (value === false ? undefined : value)),
    );
  console.log([...transcript, violation?.message ?? 'The judge has no objection.'].join('\n'));
  process.exitCode = violation ? 1 : 0;
} else {
  let failures = 0;
  const onFailure = async (failed, { message }) =>
    console.log(++failures <= SHOWN_FAILURES ? await describeFailure(failed, steer) : `Seed ${failed}: ${message}`);
  const tally = files
    ? files.map((file) => JSON.parse(readFileSync(file, 'utf8'))).reduce(add, emptyTally())
    : await search({ seed, until, sagas, steer, onFailure });
  if (json) writeFileSync(json, `${JSON.stringify(tally, null, 2)}\n`);
  console.log(format(tally));
  process.exitCode = tally.failures.length > 0 ? 1 : 0;
}
