// One engine's run: start the cluster, drive every saga, and collect the evidence.
import { mkdirSync } from 'node:fs';
import { Cluster } from './cluster.js';
import { Drive } from './drive.js';
import { end } from '../processes.js';
import { scenariosOf } from './scenarios.js';
import { conversationsOf } from './trees/scenarios.js';

const MOST_AT_ONCE = 40;
const CONVERSATIONS_AT_ONCE = 12;
/** With this many sagas that never came to rest, the run has failed, and starts no more. */
const MOST_RESTLESS = 20;

export async function inLanes(items, lanes, task) {
  const queue = items.values();
  const lane = async () => {
    for (const item of queue) await task(item);
  };
  await Promise.all(Array.from({ length: lanes }, lane));
}

/** Sagas that share a record are undone in any order. What that leaves is then undone last in, first out. */
async function undoGroup(drives) {
  const anyOrder = drives.toSorted((a, b) => a.scenario.undoTurn - b.scenario.undoTurn);
  for (const drive of [...anyOrder, ...drives.toReversed()]) await drive.undo();
}

async function driveAll(engine, cluster, scenarios, progress) {
  const drives = new Map();
  const all = () => [...drives.values()];
  let done = 0;
  // The saga's own drive hears of a failure, from the same promise.
  cluster.intervene = (id) =>
    drives
      .get(id)
      .intervene()
      .catch(() => undefined);
  const drive = async (scenario) => {
    drives.set(scenario.id, new Drive(engine, scenario));
    await drives.get(scenario.id).run();
    progress(++done);
  };
  for (const scenario of scenarios.filter(({ alone }) => alone)) {
    await drive(scenario);
    await cluster.recovered();
    await drives.get(scenario.id).readAgain();
  }

  // A saga that shares no record is a group of one.
  const groups = new Map();
  for (const scenario of scenarios.filter(({ alone }) => !alone)) {
    const name = scenario.group ?? scenario.id;
    groups.set(name, [...(groups.get(name) ?? []), scenario]);
  }
  const lanes = Math.min(MOST_AT_ONCE, Math.ceil(scenarios.length / 3));
  await inLanes([...groups.values()], lanes, async (members) => {
    if (all().filter(({ story }) => story.gaveUp).length >= MOST_RESTLESS) return;
    for (const scenario of members) await drive(scenario);
    if (members[0].group && engine.undo) await undoGroup(members.map(({ id }) => drives.get(id)));
  });

  // A saga that goes on here can meet a process fault that was still waiting for a write.
  for (let struck = -1; struck < cluster.strikes.length;) {
    struck = cluster.strikes.length;
    await cluster.recovered();
    await inLanes(all(), lanes, (each) => each.readAgain());
  }
  return all().map(({ story }) => story);
}

/** They come after the sagas, so that their faults strike none of those, and the engines can still be compared. */
async function converseAll(engine, conversations) {
  const stories = [];
  await inLanes([...conversations.entries()], CONVERSATIONS_AT_ONCE, async ([index, conversation]) => {
    stories[index] = await engine.converse(conversation);
  });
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
    const seconds = Math.round((Date.now() - startedAt) / 1000);
    const conversations = engine.converse ? conversationsOf(seed, sagas) : [];
    const talks = await converseAll(engine, conversations);
    const record = await cluster.record();
    async function evidenceOf(ofThese) {
      const ids = new Set(ofThese.map(({ id }) => id));
      const parts = Object.entries(record).map(([part, list]) => [part, list.filter(({ saga }) => ids.has(saga))]);
      return {
        stories: ofThese,
        ...Object.fromEntries(parts),
        continued: await countContinued(engine.temporal, ofThese),
      };
    }
    const trees = engine.converse && { conversations, ...(await evidenceOf(talks)) };
    return { scenarios, ...(await evidenceOf(stories)), seconds, trees };
  }

  try {
    return await Promise.race([collect(), cluster.failed]);
  } finally {
    await engine?.close();
    await end();
  }
}
