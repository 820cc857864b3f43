// Takes one saga to its end, as its application and its on-call engineer, and notes what they were told.
import { setTimeout as sleep } from 'node:timers/promises';
import { operator } from 'takeback/operator';
import { EDIT } from './cases.js';

/** A saga that is still at work after this long never came to rest. */
const PATIENCE = 200_000;
/** For how long a stuck saga may take up an answer that has just come, before a person steps in. */
const GRACE = { answered: 30_000, other: 2000 };
const MOST_REPAIRS = 4;
const by = 'the harness';

/** What a person who asks the provider would say. */
function repairFor({ stuck, steps }, world) {
  if (stuck.cause === 'undo-failed') return ['retry', {}];
  if (stuck.cause !== 'unknown-outcome') return undefined;
  const step = steps.find(({ id }) => id === stuck.step);
  const result = world.find({ key: (stuck.on === 'undo' ? step.undo : step).key }, { now: true });
  if (!result) return stuck.on === 'undo' ? ['retry', {}] : ['resolve', { as: 'not-happened' }];
  if (step.tool.startsWith('batch') && result.rows.length < (stuck.on === 'undo' ? step.result.rows.length : 6))
    return ['resolve', { as: 'partly', result }];
  return ['resolve', stuck.on === 'undo' ? { as: 'undone' } : { as: 'happened', result }];
}

export async function drive(takeback, provider, scenario, story) {
  const { id, fault, ending, parallel } = scenario;
  const ops = operator(takeback);
  const saga = takeback.get(id);
  const deadline = Date.now() + PATIENCE;

  /** Any request can fail while every worker is down. */
  async function persist(task) {
    while (Date.now() < deadline) {
      try {
        return await task();
      } catch (error) {
        if (!story.errors.includes(error.message)) story.errors.push(error.message);
        if (error.code === 'refused') return undefined;
        await sleep(500);
      }
    }
    throw new Error(`it was not at rest after ${PATIENCE / 1000} s`);
  }

  async function rest() {
    const ledger = await persist(() => saga.wait({ timeout: 30_000 }));
    story.reports.push({ at: Date.now(), ledger });
    return ledger;
  }

  async function freesItself({ stuck }) {
    await provider.quiet(id);
    await provider.sendLate(id);
    const answered = story.completedAt > Date.parse(stuck.since) - 5000;
    for (const until = Date.now() + GRACE[answered ? 'answered' : 'other']; Date.now() < until; await sleep(1000))
      if ((await persist(() => saga.ledger())).stuck?.since !== stuck.since) return true;
    return false;
  }

  async function toEnd() {
    for (;;) {
      const ledger = await rest();
      if (ledger.status !== 'stuck') return ledger;
      if (await freesItself(ledger)) continue;
      const { cause, step, on, discrepancy } = ledger.stuck;
      story.stops.push({ at: Date.now(), cause, step, on, discrepancy });
      const [action, options] = (fault !== EDIT && repairFor(ledger, provider.world)) || [];
      if (!action || story.stops.length > MOST_REPAIRS) return ledger;
      const repair = () => ops[action](id, { by, reason: 'the provider says so', step, ...options });
      // While every worker is down, a saga that has its answer still reads as stuck. It then refuses the repair.
      await persist(() =>
        repair().catch((error) => (/not stuck/.test(error.message) ? story.stops.pop() : Promise.reject(error))),
      );
    }
  }

  // The plain worker gets nothing but the arguments and the key, so the arguments say whose request it is.
  const steps = scenario.steps.map((step) => ({
    ...step,
    args: { ...step.args, saga: id, step: step.id, tool: step.tool },
  }));
  try {
    await persist(() =>
      takeback.start({ id, steps: parallel ? [{ parallel: steps.slice(0, 2) }, ...steps.slice(2)] : steps }),
    );
    // A terminated saga does nothing more until someone asks for its undo.
    for (let { status } = await toEnd(); status === 'abandoned' || (status === 'completed' && ending === 'undo');) {
      await persist(() => ops.undo(id, { by }));
      ({ status } = await toEnd());
    }
    story.restedAt = Date.now();
  } catch (error) {
    story.errors.push(error.message);
  }
}
