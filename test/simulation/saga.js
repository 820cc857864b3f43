// One saga, as a client sees it: the ledger that its history holds, and the requests that can be sent to it.
import { hasEnded } from '../../dist/contract/ledger/ledger.js';
import { COMMAND_UPDATE, LATE_ANSWER_SIGNAL, LIVE_UPDATE, WORKFLOWS } from '../../dist/contract/protocol/names.js';
import { readArchive } from '../../dist/platform/blobs/archive.js';
import { answerIn, applyCommand, emptyLedger, unarchive } from '../../dist/workflows/machine/index.js';
import { LiveJudge } from './judge/live.js';
import { PlanJudge } from './judge/plan.js';
import { checkJournal } from './judge/truth.js';
import { newTarget } from './shapes/index.js';
import { planOf } from './tools.js';

export class Saga {
  /** How many writes its history has had. */
  writes = 0;
  /** The live requests that it has taken. */
  requests = [];
  /** Told of each write. */
  onWrite;
  #waiting = [];
  #calls = 0;

  constructor(sim, id, script) {
    this.sim = sim;
    this.id = id;
    this.script = script;
    this.isLive = script.kind === 'live' || script.kind === 'tree';
    this.ledger = emptyLedger(id, sim.now);
    this.targets = script.steps.map((spec, index) => {
      const target = newTarget(spec, spec.name ?? `${id}${index}`, this);
      sim.world.targets.set(target.name, target);
      // A live step gets its id and place when the saga takes its call.
      return this.isLive ? target : Object.assign(target, { id: `s${index}`, index });
    });
    this.judge = this.newJudge();
  }

  newJudge() {
    return new (this.isLive ? LiveJudge : PlanJudge)(this);
  }

  /** The target of a step that its ledger has. */
  targetFor(step) {
    return this.sim.world.targets.get(step.tool);
  }

  get head() {
    return this.sim.runtime.head(this.id);
  }

  target(step) {
    return this.targets.find(({ id }) => id === step);
  }

  start() {
    const { sim, script } = this;
    const plan = () => (script.invalid ? { steps: [{ tool: 'unheard-of' }] } : planOf(this.targets));
    const [type, ...args] = this.isLive ? [WORKFLOWS.live, {}, script.limits ?? {}] : [WORKFLOWS.plan, plan(), {}];
    sim.count(`saga: ${script.kind}`);
    sim.runtime.start(type, { workflowId: this.id, taskQueue: sim.catalog.taskQueue, args });
  }

  scheduled(run, work) {
    if (run !== this.head) return this.judge.actedBehindItsHead(work);
    this.#see(run.ledger);
    if (work.kind === 'run' || work.kind === 'undo')
      this.sim.world.targetOf(work).attemptsAlive.set(work.scheduledAt, work.notAfter);
    this.judge.scheduled(work);
  }

  changed() {
    const { head, sim } = this;
    this.writes++;
    if (this.#see(sim.runtime.readLedger(head)) || this.#judged !== this.ledger) this.judge.persisted();
    this.#judged = this.ledger;
    if (head.caughtUp && !head.closed && sim.scenario.checksJournal) checkJournal(this.ledger, sim.runtime.query(head));
    this.onWrite?.();
    for (const wake of this.#waiting.splice(0)) wake();
  }

  #judged;

  #see(ledger) {
    const { status, stuck } = this.ledger;
    if (ledger === this.ledger) return false;
    if (ledger.status !== status || ledger.stuck?.since !== stuck?.since)
      this.sim.note?.(`${this.id} is ${ledger.status}: ${ledger.stuck?.discrepancy ?? ledger.reason ?? ''}`);
    this.ledger = ledger;
    this.judge.see(ledger);
    return true;
  }

  async judgeTheEnd() {
    this.judge.ended(await this.whole());
  }

  nextWrite() {
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  async until(isTrue) {
    while (!isTrue(this.ledger)) await this.nextWrite();
  }

  /** The ledger with its archived steps. */
  async whole() {
    const { ledger } = this;
    const index = ledger.live?.archive?.index;
    return index ? unarchive(ledger, await readArchive(this.sim.runtime.store, index)) : ledger;
  }

  /** Sends a command as the SDK does: as an Update, or to a follow-up. Resolves to whether it counted. */
  async command(data) {
    const { runtime } = this.sim;
    this.sim.note?.(`${this.id} is sent ${JSON.stringify(data)}`);
    for (;;) {
      const { head, ledger } = this;
      if (head.closed) {
        const decided = applyCommand(ledger, data, 'update', { now: this.sim.now, random: () => 0 });
        if ('refusal' in decided || !['undo', 'open', 'resolve'].includes(data.action)) return 'ledger' in decided;
        const args = [{ from: { workflowId: head.workflowId }, command: data }];
        runtime.start(WORKFLOWS.resume, { workflowId: head.nextFollowUpId, taskQueue: head.taskQueue, args });
        this.sim.count('follow-up');
        return this.#persisted(ledger.revision + 1);
      }
      const sent = await runtime.update(head.workflowId, COMMAND_UPDATE, data);
      if ('answer' in sent) return this.#persisted(sent.answer);
      if ('refused' in sent) return Boolean(this.sim.note?.(`${this.id} refuses: ${sent.refused}`) && false);
      await this.until(() => this.head !== head || head.closed);
    }
  }

  async #persisted(revision) {
    await this.until((ledger) => ledger.revision >= revision || this.isClosed || this.head.resetAt);
    return true;
  }

  get isClosed() {
    return this.head.closed !== undefined && hasEnded(this.ledger.status);
  }

  signal(name, data) {
    this.sim.note?.(`${this.id} is signalled ${name} ${JSON.stringify(data)}`);
    this.sim.runtime.signal(this.head.workflowId, name, data);
  }

  /** Sends a live request until a run takes or refuses it. Resolves to its answer, if that came with the reply. */
  async ask(request) {
    this.sim.note?.(`${this.id} is asked ${JSON.stringify(request)}`);
    for (;;) {
      const { head } = this;
      const sent = await this.sim.runtime.update(head.workflowId, LIVE_UPDATE, request);
      if ('answer' in sent) {
        if (!this.requests.includes(request)) this.requests.push(request);
        const answer = answerIn(sent.answer);
        if (answer) this.sim.judged(() => this.judge.answered(request, answer));
        return answer;
      }
      if ('refused' in sent || this.head.closed) return undefined;
      await this.until(() => this.head !== head || head.closed);
    }
  }

  /** The request for the next of its tools, if one is left. Calls with one `likeness` are identical, as far as the saga can tell. */
  nextCall(likeness) {
    const tool = this.targets[this.#calls++]?.name;
    return tool && { ask: 'call', tool, args: { on: tool }, callId: tool, digest: tool, likeness: likeness ?? tool };
  }

  /** Fills its history, and wakes it with a signal that changes nothing. */
  continueAsNew() {
    this.head.size.bytes += 9 * 1024 * 1024;
    this.signal(LATE_ANSWER_SIGNAL, 'no step');
  }

  terminate() {
    if (this.head.closed) return;
    this.sim.fault('terminate', this.id);
    if (!hasEnded(this.ledger.status)) this.judge.cutOff();
    this.sim.runtime.terminate(this.head.workflowId, 'by a person');
  }

  /** `position` is how far into its history, from 0 to 1. With `first`, it resets the first workflow, also if that has a follow-up. */
  reset(position, first) {
    const { workflowId } = this.head;
    if (!this.sim.runtime.reset(first ? this.id : workflowId, position)) return;
    this.sim.fault('reset', this.id);
    if (!first || workflowId === this.id) this.judge.cutOff();
  }
}
