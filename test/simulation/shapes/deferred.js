// A provider that takes a request as a job, and says later how it ended. Its completions go through the real client.
import { complete } from '../../../dist/client/complete.js';
import { deferred } from '../../../dist/contract/deferred.js';
import { memoryBackend } from '../../../dist/testing/client/backend.js';
import { hold } from '../judge/violation.js';
import { MOST_OVERDUE } from './scenario.js';

const PLAIN_JOB = { time: 'prompt', delay: 50, news: 'once' };
const NEVER_ABORTED = new AbortController().signal;
/** The simulation moves its clock by itself. */
const TIME = { catchUp() {} };

function linkTo({ runtime }) {
  const backend = memoryBackend(runtime, TIME, [], NEVER_ABORTED);
  return { backend, keys() {}, blobs: async () => ({ store: runtime.store }) };
}

export const deferring = (Provider) =>
  class extends Provider {
    /** The oldest first. Each is `running`, `done`, `halted`, `refused` or `dropped`. */
    jobs = [];
    /** The completions that the client has stored. */
    completions = [];
    #fates = [...this.spec.jobs];
    #tokens = new Map();
    /** Until when a worker has locked its resources for a job, by the key. */
    #lockedUntil = new Map();
    /** When a worker first did so. */
    #lockedSince = new Map();

    sending(request, context) {
      const { kind, providerKey: key } = request;
      super.sending(request, context);
      if (!this.spec.defers.includes(kind)) return;
      const token = context.completionToken;
      const isShared = [...this.#tokens].some(([other, each]) => other !== key && each === token);
      hold('token', token && !isShared, `${this.name} has one token for two keys`);
      this.#tokens.set(key, token);
    }

    locked({ key: callKey, restKey: key = callKey, notAfter }, { until }) {
      const { now } = this.saga.sim;
      if (now > Date.parse(notAfter)) return;
      this.#lockedUntil.set(key, Date.parse(until));
      if (!this.#lockedSince.has(key)) this.#lockedSince.set(key, now);
    }

    /** The job's deferral was lost, so its lock lapsed, and only a later resend locked it again. */
    wasUnlockedAt({ queued, deadline, providerKey: key }, time) {
      return queued && time > deadline + (this.spec.settleWithin ?? 0) && time < this.#lockedSince.get(key);
    }

    isStray(request) {
      if (!request.queued) return super.isStray(request);
      const { at, deadline, providerKey: key } = request;
      return at > deadline + (this.spec.settleWithin ?? 0) && !(at < this.#lockedUntil.get(key));
    }

    take(request) {
      const { kind, providerKey: key } = request;
      const { sim } = this.saga;
      const { within, defers } = this.spec;
      super.take(request);
      if (!defers.includes(kind)) return;
      const fate = this.#fates.shift() ?? PLAIN_JOB;
      const job = (request.job = {
        ...fate,
        kind,
        key,
        halts: request.halts && !fate.refused,
        state: 'running',
        token: this.#tokens.get(key),
      });
      this.jobs.push(job);
      if (fate !== PLAIN_JOB) sim.fault(`job ${job.refused ? 'refused' : job.time}`, this.name);
      const [from, to] = {
        early: [0, 0],
        prompt: [1, 200],
        slow: [1, within],
        overdue: [within, MOST_OVERDUE * within],
      }[job.time];
      request.takes = from + Math.floor(((to - from) * job.delay) / 100);
      request.hollow ||= job.refused;
      if (request.hollow) sim.clock.setTimeout(() => this.#end(job), request.takes, 'deadline');
    }

    applied(request) {
      super.applied(request);
      if (request.job) this.#end(request.job);
    }

    #end(job) {
      if (job.state !== 'running') return;
      const { sim } = this.saga;
      Object.assign(job, {
        state: job.refused ? 'refused' : job.halts ? 'halted' : 'done',
        endedAt: sim.now,
        result: this.receipt,
      });
      sim.note?.(`the job of ${this.name} is ${job.state}`);
      if (this.spec.silent && job.kind === 'undo' && !this.spec.verifyUndo) sim.fault('completion lost', this.name);
      // A refusal may stand for a batch that stopped only where the tool can read what was done.
      const canRead = this.spec.resumable && (job.kind === 'run' ? this.spec.lookup : this.spec.verifyUndo);
      if (this.spec.silent || (job.halts && !canRead)) return;
      if (job.news !== 'once') sim.fault(`completion ${job.news}`, this.name);
      const delays = { once: [0], twice: [0, job.delay * 300], late: [(job.delay * this.spec.within) / 50], lost: [] };
      for (const delay of delays[job.news])
        sim
          .sleep(delay)
          .then(() => this.#complete(job))
          .catch((error) => sim.fail(error));
    }

    async #complete(job) {
      const { sim } = this.saga;
      const residue = this.spec.residue ? { residue: 'a fee stays' } : null;
      const answer =
        job.state !== 'done' ? { refused: 'the job failed' } : { result: job.kind === 'run' ? job.result : residue };
      const status = await complete((sim.link ??= linkTo(sim)), job.token, answer).then(
        (receipt) => receipt.status,
        (error) => (['refused', 'not-found'].includes(error.code) ? error.code : Promise.reject(error)),
      );
      this.completions.push({ job, status });
      sim.count(`completion: ${status}`);
      sim.note?.(`the completion of the ${job.kind} of ${this.name} is ${status}`);
      sim.judged(() => this.saga.judge.completed(this, job, status));
    }

    async answer(request, context) {
      const job = request.job ?? this.jobs.findLast(({ key }) => key === request.providerKey);
      if (!job) return super.answer(request, context);
      // The completion overtakes the answer.
      if (job.time === 'early') await this.saga.sim.sleep(job.delay, 'work');
      return this.#deferral();
    }

    #deferral() {
      return deferred({ within: this.spec.within });
    }

    /** What a read of the effect gives, with what the provider says of its jobs under the key. */
    #withJobs({ restKey }, read) {
      const states = this.jobs
        .filter(({ key, state }) => key === restKey && state !== 'dropped')
        .map(({ state }) => state);
      if (!this.spec.knowsJobs || states.length === 0 || states.includes('done')) return read();
      if (states.includes('running')) return this.#deferral();
      const found = this.spec.halts && read();
      return found?.result || found === true ? found : { ...found, refused: 'the job failed' };
    }

    lookup(context) {
      return this.#withJobs(context, () => super.lookup(context));
    }

    verifyUndo(context) {
      return this.#withJobs(context, () => super.verifyUndo());
    }

    recalled(kind) {
      super.recalled(kind);
      for (const job of this.jobs)
        if (job.state === 'running' && job.kind === (kind ?? job.kind)) job.state = 'dropped';
    }
  };
