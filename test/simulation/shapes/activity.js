// A worker that is not takeback's. It checks no deadline, goes on when takeback's workers die, and can be away.
import { activityTool } from '../../../dist/contract/activity-tool.js';
import { AlreadyDone, Conflict, Refused, Unavailable } from '../../../dist/contract/errors.js';
import { ACTIVITY_TIMES } from '../../../dist/contract/protocol/other-workers.js';

const ERRORS = { AlreadyDone, Refused, Unavailable, Conflict };
const FIELDS = { run: 'activity', undo: 'undoActivity', lookup: 'lookupActivity', snapshot: 'snapshotActivity' };

export const onOtherWorker = (Provider) =>
  class extends Provider {
    /** The requests that wait for the other worker, each with the latest time that it can start. */
    waiting = new Map();

    /** The writes that the other worker answered with success, within their time. */
    answered = [];

    get mayStillStart() {
      return [...this.waiting.values()].some((startBy) => this.saga.sim.now <= startBy);
    }

    /** An error can end the activity at any time, and `settleWithin` counts from there. */
    take(request) {
      const { settleWithin = Infinity, travel = settleWithin } = this.spec;
      request.landsBy = Math.min(request.landsBy, request.sentAt + travel);
      super.take(request);
    }

    shape(plain, hook) {
      const tool = super.shape(plain, hook);
      const { sim } = this.saga;
      const { timeout, readsThere } = this.spec;
      const absences = [...this.spec.absences];
      /** Only JSON reaches an activity, so it gets the place of its hook's context in this list. */
      const sent = [];
      let awayUntil = 0;

      const activityFor = (name) => {
        const isWrite = name === 'run' || name === 'undo';
        const activity = async (place) => {
          const [target, context, sentAt] = sent[place];
          if (!isWrite) return tool[name](context);
          target.waiting.delete(place);
          // `settleWithin` counts from the activity's end, which comes at once if a gateway gives up.
          const notAfter = new Date(sim.now + (target.faults[name][0]?.kind === 'late' ? 0 : timeout));
          const result = await tool[name]({ ...context, notAfter });
          if (sim.now < notAfter - timeout / 2) target.answered.push({ key: context.key, sentAt, at: sim.now });
          return result;
        };
        const get = () => (sim.now >= awayUntil ? activity : undefined);
        Object.defineProperty(sim.activities, `${tool.name} ${name}`, { get });
        const args = hook((target, context) => {
          const away = absences.shift();
          if (away) sim.fault('the other worker is away', target.name);
          if (away) awayUntil = Math.max(awayUntil, sim.now + away);
          if (isWrite) target.waiting.set(sent.length, sim.now + ACTIVITY_TIMES.toStart);
          return [sent.push([target, context, sim.now]) - 1];
        });
        return { name: `${tool.name} ${name}`, args };
      };

      const options = {
        ...tool,
        taskQueue: 'other',
        onError: ({ type, message }) => ERRORS[type] && new ERRORS[type](message),
      };
      const reads = readsThere ? ['lookup', ...(this.snapshot === 'plain' ? ['snapshot'] : [])] : [];
      for (const name of ['run', 'undo', ...reads].filter((each) => tool[each])) {
        delete options[name];
        options[FIELDS[name]] = activityFor(name);
      }
      return activityTool(options);
    }
  };
