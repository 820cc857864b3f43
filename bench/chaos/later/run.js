// The section's run: its own server, takeback workers, plain workers and provider.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from 'takeback/client';
import { end } from '../../processes.js';
import { Cluster } from '../cluster.js';
import * as interventions from '../interventions.js';
import { inLanes } from '../run.js';
import { TASK_QUEUE } from '../terms.js';
import { FREEZE_PLAIN, KILL_ALL, laterScenariosOf } from './cases.js';
import { drive } from './drive.js';
import { isAtLimit } from './judge.js';
import { Provider } from './provider.js';
import { strikesDuring } from './tally.js';
import { FREEZE } from './terms.js';

const [OWN, PLAIN] = ['later/worker.js', 'later/plain-worker.js'];
/** The sagas that begin on the first worker continue as new every few activities. */
const WORKERS = [
  { script: OWN, env: { TAKEBACK_HISTORY_EVENTS: '40' } },
  { script: OWN },
  { script: PLAIN },
  { script: PLAIN },
];
const MOST_AT_ONCE = 50;
/** Another saga's fault can keep a saga from meeting its own. Its case then gets a new saga. */
const TRIES = 3;

export async function runLater({ seed, sagas, directory }) {
  mkdirSync(directory);
  const cluster = new Cluster({ directory });
  const stories = new Map();
  const startedAt = Date.now();
  let takeback;

  const provider = new Provider({
    async complete({ saga, op, token, taskToken }, answer) {
      const story = stories.get(saga);
      story.completions++;
      if (taskToken) {
        // Temporal refuses this if the activity has timed out, which is then one more lost answer.
        const sent = takeback.temporal.activity.complete(Buffer.from(taskToken, 'base64'), answer.result);
        const isTaken = await sent.then(() => true).catch(() => false);
        story.tokenAnswers.push({ op, isTaken });
        if (!isTaken) return;
      } else await takeback.complete(token, answer).catch((error) => story.rejected.push(error.message));
      story.completedAt = Date.now();
    },
    strike(fault, { saga, worker }) {
      const how = fault === FREEZE_PLAIN ? { signal: 'SIGSTOP', duration: FREEZE } : { signal: 'SIGKILL' };
      const names = fault === KILL_ALL ? cluster.workersOf(OWN) : [worker];
      return names.filter((name) => cluster.strike({ fault, ...how }, saga, name)).length > 0;
    },
    async intervene(saga) {
      const scenario = provider.scenarios.get(saga);
      const task = interventions[scenario.fault](takeback.temporal, scenario);
      if (!(await task().catch(() => false))) provider.spare(saga);
    },
  });

  async function play(planned) {
    for (let tries = 1; tries <= TRIES; tries++) {
      const id = tries === 1 ? planned.id : `${planned.id}-try${tries}`;
      const scenario = { ...planned, id };
      const heard = { reports: [], stops: [], rejected: [], errors: [], tokenAnswers: [] };
      const story = { id, startedAt: Date.now(), completions: 0, ...heard };
      provider.scenarios.set(id, scenario);
      stories.set(id, story);
      await drive(takeback, provider, scenario, story);
      story.atLimit = isAtLimit(scenario, story, strikesDuring(story, cluster.strikes));
      story.struck = provider.hasStruck(id) && !story.atLimit;
      if (story.struck || !story.restedAt) return;
    }
  }

  async function collect() {
    await cluster.startFor(await provider.listen(), WORKERS);
    takeback = await connect({ ...cluster.target, taskQueue: TASK_QUEUE, blobs: join(directory, '.takeback/blobs') });
    await inLanes(laterScenariosOf(seed, sagas), MOST_AT_ONCE, play);
    await cluster.endWorkers();
    await Promise.all([...stories.keys()].map((id) => provider.quiet(id)));
    return {
      scenarios: [...provider.scenarios.values()],
      stories: [...stories.values()],
      commits: provider.world.commits,
      strikes: cluster.strikes,
      seconds: Math.round((Date.now() - startedAt) / 1000),
    };
  }

  try {
    return await Promise.race([collect(), cluster.failed]);
  } finally {
    await takeback?.disconnect();
    provider.close();
    await end();
  }
}
