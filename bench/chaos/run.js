// One engine's run: start the cluster, drive every saga, and collect the evidence.
import { mkdirSync } from 'node:fs';
import { Cluster } from './cluster.js';
import { Drive } from './drive.js';
import { end } from '../processes.js';
import { scenariosOf } from './scenarios.js';

const MOST_AT_ONCE = 40;
/** With this many sagas that never came to rest, the run has failed, and starts no more. */
const MOST_RESTLESS = 20;

async function driveAll(engine, cluster, scenarios, progress) {
  const drives = new Map();
  const stories = [];
  // The saga's own drive hears of a failure, from the same promise.
  cluster.intervene = (id) =>
    drives
      .get(id)
      .intervene()
      .catch(() => undefined);
  const drive = async (scenario) => {
    drives.set(scenario.id, new Drive(engine, scenario));
    stories.push(await drives.get(scenario.id).run());
    progress(stories.length);
  };
  for (const scenario of scenarios.filter(({ alone }) => alone)) {
    await drive(scenario);
    await cluster.recovered();
  }
  const queue = scenarios.filter(({ alone }) => !alone).values();
  const lane = async () => {
    for (const scenario of queue) {
      if (stories.filter(({ restedAt }) => !restedAt).length >= MOST_RESTLESS) return;
      await drive(scenario);
    }
  };
  await Promise.all(Array.from({ length: Math.min(MOST_AT_ONCE, Math.ceil(scenarios.length / 2)) }, lane));
  return stories;
}

/** A reset makes takeback continue as new too, so those sagas are left out. */
async function countContinued(temporal, stories) {
  const ids = new Set();
  for await (const { workflowId } of temporal.workflow.list({ query: "ExecutionStatus = 'ContinuedAsNew'" }))
    ids.add(workflowId);
  return stories.filter(({ id, intervention }) => ids.has(id) && intervention?.action !== 'reset').length;
}

export async function run({ engine: name, seed, sagas, directory, progress }) {
  mkdirSync(directory);
  const { prepare, open } = await import(`./${name}/engine.js`);
  const scenarios = scenariosOf(seed, sagas);
  const cluster = new Cluster({ engine: name, seed, sagas, directory });
  const startedAt = Date.now();
  let engine;

  async function collect() {
    await prepare?.(directory);
    await cluster.start();
    engine = await open(cluster);
    const stories = await driveAll(engine, cluster, scenarios, progress);
    const record = await cluster.record();
    const continued = await countContinued(engine.temporal, stories);
    return { scenarios, stories, ...record, continued, seconds: Math.round((Date.now() - startedAt) / 1000) };
  }

  try {
    return await Promise.race([collect(), cluster.failed]);
  } finally {
    await engine?.close();
    await end();
  }
}
