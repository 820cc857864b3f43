// The least that does the same job: one activity a step, with no snapshot, ledger, memo or search attribute.
import {
  condition,
  defineUpdate,
  proxyActivities,
  proxyLocalActivities,
  setHandler,
  upsertMemo,
  upsertSearchAttributes,
} from '@temporalio/workflow';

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

const { nothing } = proxyLocalActivities({ startToCloseTimeout: '1 minute' });

function show(status) {
  upsertMemo({ status });
  upsertSearchAttributes({ TakebackStatus: [status] });
}

/** What takeback asks of Temporal, with none of its code: the floor for its design. `reads` is a snapshot a step. */
export async function floor(steps, reads) {
  await nothing();
  show('running');
  for (const { tool, args } of steps) {
    if (reads) await nothing();
    await activities[tool](args);
  }
  show('completed');
  return 'completed';
}

/** The same for a live call, which is prepared before its activity. */
export async function floorSession() {
  setHandler(defineUpdate('call'), async (args) => {
    await nothing();
    await activities.add(args);
  });
  await condition(() => false);
}
