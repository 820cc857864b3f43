// Serves the world over loopback HTTP, with each saga's fault in the way. It runs in the harness's process.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { EDIT, FREEZE_PLAIN, KILL, KILL_ALL, KILL_PLAIN } from './cases.js';
import { SLOW_SETTLE_WITHIN } from './terms.js';
import { World } from './world.js';

const JOB_TIME = 1500;
/** Long enough for takeback to stop waiting for an activity, and to defer its step. */
const SLOW_ANSWER = 6500;
const SILENCE = { status: undefined };
const ok = (body) => ({ status: 200, body });

const JOB_TOOLS = ['webhook', 'polled', 'taskToken', 'restJob'];
const KEYED_TOOLS = ['webhook', 'taskToken', 'restJob', 'activityKeys'];
const deduplicates = ({ tool, mode }) => KEYED_TOOLS.includes(tool) || mode === 'keyed';

function accepted({ tool, saga, key }) {
  const location = `/jobs?${new URLSearchParams({ request: JSON.stringify({ op: 'status', saga, key }) })}`;
  return tool === 'restJob' ? { status: 202, headers: { location } } : { status: 202, body: { queued: true } };
}

export class Provider {
  world = new World();
  scenarios = new Map();
  /** For each saga whose fault was due, whether it struck. */
  #struck = new Map();
  /** By key: the jobs that it has accepted, with their `answer` once they have ended. */
  #jobs = new Map();
  #answers = new Map();
  /** For each saga: its requests and jobs that are under way, its late webhook, and what its next write meets. */
  #underWay = new Map();
  #held = new Map();
  #next = new Map();
  #server;

  /** `harness` has `complete(request, answer)`, `strike(fault, request)` and `intervene(saga)`. */
  constructor(harness) {
    this.harness = harness;
  }

  async listen() {
    this.#server = createServer({ keepAliveTimeout: 600_000 }, (incoming, response) => {
      const request = JSON.parse(new URL(incoming.url, 'http://provider').searchParams.get('request'));
      this.#track(request, async () => {
        const { status, headers, body = null } = await this.#serve(request);
        if (status)
          response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
      });
    });
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    return `http://127.0.0.1:${this.#server.address().port}`;
  }

  close() {
    this.#server?.close();
    this.#server?.closeAllConnections();
  }

  hasStruck(saga) {
    return this.#struck.get(saga) === true;
  }

  /** Notes that the saga's fault could not be made. */
  spare(saga) {
    this.#struck.set(saga, false);
  }

  /** Resolves once nothing of this saga is under way. */
  async quiet(saga) {
    while (this.#underWay.get(saga)?.size > 0) await Promise.all(this.#underWay.get(saga));
  }

  /** Sends the webhook that was held back until its saga was stuck. */
  async sendLate(saga) {
    const send = this.#held.get(saga);
    this.#held.delete(saga);
    await send?.();
  }

  #track({ saga }, task) {
    const own = this.#underWay.get(saga) ?? new Set();
    const running = task().finally(() => own.delete(running));
    this.#underWay.set(saga, own.add(running));
  }

  #serve(request) {
    const { op, key } = request;
    if (op === 'read') return ok(this.world.valueOf(request));
    if (op === 'find') return ok(this.world.find(request));
    if (op === 'job') return ok(this.#jobs.has(key) ? (this.#jobs.get(key).answer ?? { working: true }) : null);
    if (op !== 'status') return this.#write(request);
    const { answer } = this.#jobs.get(key);
    return ok(answer ? { status: 'succeeded', ...answer } : { status: 'running' });
  }

  #faultOf({ saga, step, op }) {
    const scenario = this.scenarios.get(saga);
    if (step !== 'main' || op !== scenario.op) return undefined;
    const fault = this.#struck.has(saga) ? this.#next.get(saga) : scenario.fault;
    if (!this.#struck.has(saga)) this.#struck.set(saga, true);
    this.#next.delete(saga);
    return fault;
  }

  async #write(request) {
    const { tool, saga, op, deadline = Infinity } = request;
    if (Date.now() >= deadline) return { status: 408 };
    if (tool === 'declined') return { status: 402 };
    const fault = this.#faultOf(request);
    if (fault === '500 before commit') return { status: 500 };
    if (fault === 'refusal') return { status: 402 };
    if (fault === 'done by someone else') this.world.commit({ ...request, op: 'other', key: undefined });
    if (tool === 'refund409' && this.world.stands(request) === (op === 'call')) return { status: 409 };
    if (fault === 'late commit') {
      const lateAt = request.mode === 'slow' ? deadline - SLOW_SETTLE_WITHIN * 0.4 : deadline - 1000;
      await sleep(Math.max(lateAt - Date.now(), 0));
    }

    const isJob = JOB_TOOLS.includes(tool) || this.#jobs.has(request.key) || fault === 'asynchronous completion';
    if (!isJob && fault === 'job fails') return { status: 402 };
    const answer = isJob ? await this.#accept(request, fault) : this.#commitOnce(request, fault);
    if (fault === EDIT) this.world.commit({ ...request, op: 'edit', key: undefined, value: 'edited' });
    if ([KILL, KILL_PLAIN, FREEZE_PLAIN].includes(fault) || (fault === KILL_ALL && !isJob))
      this.#strike(fault, request);
    if (!isJob && (fault === 'cancel' || fault === 'terminate')) await this.harness.intervene(saga);
    if (fault === 'slow answer') await sleep(SLOW_ANSWER);
    if (fault === 'timeout after commit' || fault === 'late commit') return SILENCE;
    return fault === '500 after commit' || fault === EDIT ? { status: 500 } : answer;
  }

  #strike(fault, request) {
    if (!this.harness.strike(fault, request)) this.spare(request.saga);
  }

  /** A batch with keys gets the same answer for the same key, also if that was a failure. */
  #commitOnce(request, fault) {
    const { tool, restKey } = request;
    if (tool !== 'batchKeys') return this.#commit(request, fault);
    if (!this.#answers.has(restKey)) this.#answers.set(restKey, this.#commit(request, fault));
    return this.#answers.get(restKey);
  }

  #commit(request, fault) {
    const { saga, rows } = request;
    const earlier = deduplicates(request) && this.world.find(request);
    if (earlier) return ok(earlier);
    if (!rows || !['stops halfway', 'stops twice', 'rest refused', 'cancel', KILL].includes(fault))
      return ok(this.world.commit(request));
    if (fault === 'stops twice') this.#next.set(saga, 'stops halfway');
    if (fault === 'rest refused') this.#next.set(saga, 'refusal');
    this.world.commit(request, rows.slice(0, Math.floor(rows.length / 2)));
    return { status: 500 };
  }

  async #accept(request, fault) {
    const { saga, key } = request;
    const earlier = deduplicates(request) && this.#jobs.get(key);
    // Each attempt has a task token of its own, so the latest one gets the answer.
    if (earlier) {
      earlier.request = request;
      return request.taskToken && earlier.answer ? ok(earlier.answer.result) : accepted(request);
    }
    const job = { request };
    this.#jobs.set(key, job);
    const work = async (time) => {
      await sleep(time);
      if (fault === 'cancel' || fault === 'terminate') await this.harness.intervene(saga).then(() => sleep(JOB_TIME));
      if (fault === KILL_ALL) this.#strike(fault, request);
      job.answer = fault === 'job fails' ? { refused: 'the job failed' } : { result: this.world.commit(request) };
      const send = () => this.harness.complete(job.request, job.answer);
      if (fault === 'webhook late') this.#held.set(saga, send);
      else if (fault === 'webhook twice') await Promise.all([send(), send()]).then(() => sleep(JOB_TIME).then(send));
      else if (fault !== 'webhook lost' && request.tool !== 'restJob') await send();
    };
    if (fault === 'webhook early') await work(0);
    else this.#track(request, () => work(fault === 'asynchronous completion' ? SLOW_ANSWER : JOB_TIME));
    return accepted(request);
  }
}
