// A provider that takes a request as a job, and says later how it ended. Its completions go through the real client.
import { complete } from '../../../dist/client/complete.js';
import { deferred } from '../../../dist/contract/deferred.js';
import { memoryBackend } from '../../../dist/testing/client/backend.js';
import { hold } from '../judge/violation.js';
import { Target } from '../target.js';
import { MOST_OVERDUE } from './scenario.js';

const PLAIN_JOB = { time: 'prompt', delay: 50, news: 'once' };
const NEVER_ABORTED = new AbortController().signal;
/** The simulation moves its clock by itself. */
const TIME = { catchUp() {} };

function linkTo({ runtime }) {
  const backend = memoryBackend(runtime, TIME, [], NEVER_ABORTED);
  return { backend, keys() {}, blobs: async () => ({ store: runtime.store }) };
}

export class Deferring extends Target {
  /** The oldest first. Each is `running`, `done`, `refused` or `dropped`. */
  jobs = [];
  /** The completions that the client has stored. */
  completions = [];
  #fates = [...this.spec.jobs];
  #tokens = new Map();
  /** Until when a worker has locked its resources for a job, by the key. */
  #lockedUntil = new Map();

  sending({ kind, key }, context) {
    if (!this.spec.defers.includes(kind)) return;
    const token = context.completionToken;
    const isShared = [...this.#tokens].some(([other, each]) => other !== key && each === token);
    hold('token', token && !isShared, `${this.name} has one token for two keys`);
    this.#tokens.set(key, token);
  }

  locked({ key, notAfter }, { until }) {
    if (this.saga.sim.now <= Date.parse(notAfter)) this.#lockedUntil.set(key, Date.parse(until));
  }

  isStray(request) {
    if (!request.queued) return super.isStray(request);
    const { at, deadline, key } = request;
    return at > deadline + (this.spec.settleWithin ?? 0) && !(at < this.#lockedUntil.get(key));
  }

  take(request) {
    const { kind, key } = request;
    const { sim } = this.saga;
    const { within, defers } = this.spec;
    if (!defers.includes(kind)) return;
    const fate = this.#fates.shift() ?? PLAIN_JOB;
    const job = (request.job = { ...fate, kind, key, state: 'running', token: this.#tokens.get(key) });
    this.jobs.push(job);
    if (fate !== PLAIN_JOB) sim.fault(`job ${job.refused ? 'refused' : job.time}`, this.name);
    const [from, to] = { early: [0, 0], prompt: [1, 200], slow: [1, within], overdue: [within, MOST_OVERDUE * within] }[
      job.time
    ];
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
    Object.assign(job, { state: job.refused ? 'refused' : 'done', endedAt: sim.now });
    sim.note?.(`the job of ${this.name} is ${job.state}`);
    if (this.spec.silent && job.kind === 'undo' && !this.spec.verifyUndo) sim.fault('completion lost', this.name);
    if (this.spec.silent) return;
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
    const answer = job.refused
      ? { refused: 'the job failed' }
      : { result: job.kind === 'run' ? this.receipt : residue };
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
    const job = request.job ?? this.jobs.findLast(({ key }) => key === request.key);
    if (!job) return super.answer(request, context);
    // The completion overtakes the answer.
    if (job.time === 'early') await this.saga.sim.sleep(job.delay, 'work');
    return this.#deferral();
  }

  #deferral() {
    return deferred({ within: this.spec.within });
  }

  /** What a read says of the jobs under a key, if none has been carried out. */
  #standing(key) {
    const jobs = this.jobs.filter((job) => job.key === key && job.state !== 'dropped');
    if (!this.spec.knowsJobs || jobs.length === 0 || jobs.some(({ state }) => state === 'done')) return undefined;
    return jobs.some(({ state }) => state === 'running') ? this.#deferral() : { refused: 'the job failed' };
  }

  lookup(context) {
    return this.#standing(context.key) ?? super.lookup(context);
  }

  verifyUndo(context) {
    return this.#standing(context.key) ?? super.verifyUndo();
  }

  recalled(kind) {
    for (const job of this.jobs) if (job.state === 'running' && job.kind === (kind ?? job.kind)) job.state = 'dropped';
  }
}
