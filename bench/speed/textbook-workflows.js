// The least that does the same job: one activity a step, with no snapshot, ledger, memo or search attribute.
import { condition, defineUpdate, proxyActivities, setHandler } from '@temporalio/workflow';

const activities = proxyActivities({ startToCloseTimeout: '1 minute' });

export async function saga(steps) {
  const done = [];
  try {
    for (const { tool, args } of steps) {
      await activities[tool](args);
      done.unshift(args);
    }
    return 'completed';
  } catch {
    for (const args of done) await activities.remove(args);
    return 'undone';
  }
}

export async function session() {
  setHandler(defineUpdate('call'), (args) => activities.add(args));
  await condition(() => false);
}
