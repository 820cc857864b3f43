// The invariants of a tree: the order and reach of its undos, the ledger of each branch, redo, and a limit on a total.
import { mayReadAlongside } from '../reads.js';
import { hasEnded } from '../../../dist/contract/ledger/ledger.js';
import { answerTo, narrow } from '../../../dist/workflows/machine/index.js';
import { MOST_UNAPPROVED } from '../tools.js';
import { hasNoEffect, mayBeThere } from './facts.js';
import { LiveJudge } from './live.js';
import { cameAfter, isInside, Reach } from './reach.js';
import { checkTruth } from './truth.js';
import { hold } from './violation.js';

const wentWrong = ({ step }) => Boolean(step.broken ?? step.inDoubt);
const wasCorrected = ({ correctedAt }) => correctedAt !== undefined;

export class TreeJudge extends LiveJudge {
  #reach = new Reach();
  /** For each undo, the steps that it names and that had been sent when it chose. `remaining` has any doubt about one that was undone before. */
  #owed = new Map();
  /** For each request to redo, when its steps were added. */
  #redos = new Map();

  see(ledger) {
    if (ledger.live) this.#reach.see(ledger.live);
    for (const step of ledger.steps) {
      const target = this.saga.targetFor(step);
      if (target.step) continue;
      Object.assign(target, { id: step.id, step });
      if (step.live.redoes) this.#redone(target);
      hold('in-reach', step.live.branch === target.branch, `${target.name} is not in the branch that it was sent to`);
      this.reach('tree', step.live.redoes ? 'redo' : this.#reach.branches.get(target.branch)?.kind);
    }
    super.see(ledger);
    for (const { live } of ledger.steps)
      this.reach('tree', (live.setAside && 'set aside') || (live.keptBy && 'kept by its user'));
    for (const { archived, stuckAt, unwind } of ledger.live?.branches ?? [])
      this.reach(
        'tree',
        (archived && 'archived branch') || (stuckAt && 'parked branch') || (unwind && 'unwound branch'),
      );
  }

  #redone(target) {
    const { digest, askedAt, branch, redoes } = target.step.live;
    const request = this.saga.sent.get(digest.split(' ')[0]);
    const isInReach = isInside(branch, request.branch) && isInside(this.saga.target(redoes).branch, request.branch);
    hold('in-reach', isInReach, `${target.name} is redone from outside its branch`);
    hold('once', (this.#redos.get(request) ?? askedAt) === askedAt, `${request.digest} was taken twice`);
    this.#redos.set(request, askedAt);
    target.branch = branch;
  }

  #stands(target) {
    return target.stands && !target.overrun && !hasNoEffect(target) && !wasCorrected(target);
  }

  mayReach(target, { to, branch }) {
    const from = this.saga.target(to);
    const isBefore = !super.mayReach(target, { to });
    const isWith = (other) => other.index >= from.index && this.#reach.goTogether(target, other);
    return isInside(target.branch, branch) && (!isBefore || this.taken.some(isWith));
  }

  /** A plan's step holds up nothing until its plan gets to it, and a group has its own rules. */
  runsFirst(one, other) {
    return one.index < other.index && one.step.live.name === undefined;
  }

  /** A branch that unwinds does not wait for what came later outside it. Its tools find any conflict. */
  isUndoneFirst(one, other) {
    // An operator's repair compares the state again, or is forced over the state that they were shown.
    const isRepair = this.#undosOf(other).some(({ digest }) => digest.startsWith('repair'));
    if (isRepair && (other.snapshot || other.step.undo.forced)) return false;
    const unwind = this.#undosOf(other).find(({ asker }) => asker === 'unwind');
    return cameAfter(one, other) && isInside(one.branch, unwind?.branch);
  }

  #undosOf({ id }) {
    return this.saga.ledger.live.undos.filter(({ done, choice }) => !done && choice?.steps.includes(id));
  }

  checkChoice(undo) {
    const { digest, choice, afterCalls } = undo;
    const request = this.saga.sent.get(digest) ?? undo;
    const { select, branch } = request;
    const chosen = [...choice.steps, ...choice.withdrawn].map((id) => this.saga.target(id));
    const before = this.taken.filter(({ index }) => index < afterCalls);
    const picks = select.turn === true || !(select.all ?? select.to ?? select.step ?? select.turn);
    const fits = (isNamed) =>
      chosen.every(
        (target) =>
          isNamed(target) || before.some((other) => isNamed(other) && this.#reach.goTogether(target, other, branch)),
      );
    const readings = (picks ? before.toReversed() : [undefined]).map((first) => this.#reach.named(request, first));
    const isNamed = readings.find((each) => chosen.some(each) && fits(each)) ?? readings.find(fits);
    hold(
      'in-reach',
      isNamed || chosen.length === 0,
      () => `${digest} reaches too far: ${chosen.map(({ name }) => name)}`,
    );
    if (chosen.length > 0)
      this.reach('tree', select.turn ? 'undo of a turn' : this.#reach.branches.has(select.step) && 'undo of a branch');

    const sent = before.filter(({ sentAt }) => sentAt !== undefined);
    const isRefused = picks ? chosen.length === 0 : choice.refusal && !/nothing to undo/i.test(choice.refusal);
    // Nobody is told the answer to an unwind. Its branch's ledger says what stays.
    if (!isRefused && !select.to && undo.asker !== 'unwind')
      this.#owed.set(
        digest,
        sent.filter((target) => isNamed(target) && target.step.state !== 'undone'),
      );
    if (!picks || choice.withdrawn.length > 0 || chosen.length === 0) return;
    const named = sent.filter(isNamed);
    const isLater = (other) =>
      select.turn
        ? this.#reach.turnOf(other, branch) &&
          !named.includes(other) &&
          !other.first &&
          named.every((each) => !each.first && other.index > each.index)
        : named.every((each) => cameAfter(other, each));
    const missed = sent.find(
      (other) =>
        isInside(other.branch, branch) &&
        other.step.state === 'confirmed' &&
        this.#stands(other) &&
        !chosen.includes(other) &&
        isLater(other),
    );
    hold('latest', !missed, `${digest} chose ${chosen[0].name}, though ${missed?.name} came later`);
  }

  #readsInOrder(target) {
    const plan = this.taken.filter(({ step, index }) => step.live.branch === target.branch && index <= target.index);
    for (const [at, { step, name }] of plan.slice(0, -1).entries()) {
      if (step.passedOver || !['pending', 'awaiting-approval', 'submitted', 'failed'].includes(step.state)) continue;
      hold('in-order', mayReadAlongside(plan.slice(at), this.saga.ledger), `${target.name} went before ${name}`);
      this.reach('reached', 'consecutive reads side by side');
    }
  }

  scheduled(work) {
    super.scheduled(work);
    const target = this.world.targetOf(work);
    if (work.kind === 'undo' && !wentWrong(target)) this.#lastInFirstOut(target);
    if (work.kind !== 'run') return;
    if (target.step.readGroup) this.#readsInOrder(target);
    target.firstSentAt ??= target.sentAt;
    if (work.again) return;
    if (target.spec.counted) this.#withinTotal(target);
    for (const other of target.first ? this.taken : []) {
      const isSameCall = other !== target && (other.first ?? other) === target.first;
      hold('once', !isSameCall || !this.#stands(other), `${target.name} is sent while ${other.name} stands`);
    }
  }

  #lastInFirstOut(target) {
    const { stop } = this.saga.ledger;
    const undos = this.#undosOf(target);
    hold('in-reach', stop || undos.length > 0, `nobody asked for the undo of ${target.name}`);
    // A step can expire and leave the ledger between two runs, and its last state is then never seen.
    const hasExpired = ({ id, step }) =>
      this.sim.now > Date.parse(step.undoableUntil) && !this.saga.ledger.steps.some((each) => each.id === id);
    const isOwed = (other) =>
      other.undoable && ['confirmed', 'undoing'].includes(other.step.state) && this.#stands(other);
    const later = this.taken.filter(
      (other) => cameAfter(other, target) && isOwed(other) && !wentWrong(other) && !hasExpired(other),
    );
    const from = this.saga.target(stop?.to)?.index ?? 0;
    const skipped = stop
      ? [later.find(({ index }) => index >= from)]
      : undos.map(({ choice }) => later.find(({ id }) => choice.steps.includes(id)));
    hold('last-in-first-out', !skipped.every(Boolean), `${target.name} is being undone before ${skipped[0]?.name}`);
  }

  #withinTotal(target) {
    const isUnapproved = (each) => !this.gatesOf('call', each).some(({ people, edit }) => edit || people.size > 0);
    if (!isUnapproved(target)) return this.reach('tree', 'approval over a total');
    const others = this.taken.filter(
      (other) => other !== target && other.spec.counted && this.#stands(other) && isUnapproved(other),
    );
    hold('total', others.length < MOST_UNAPPROVED, `${target.name} passes the limit on the total with no approval`);
  }

  answered(request, answer) {
    // The answer to these is a record, and no sentence.
    if (!['turn', 'plan', 'branch'].includes(request.ask)) super.answered(request, answer);
    // A ledger forgets a child that has closed, and an old `keep`. Sending either again does no harm.
    if (request.kind === 'child' || request.ask === 'keep')
      this.saga.requests = this.saga.requests.filter((each) => each !== request);
  }

  persisted(whole) {
    super.persisted(whole);
    const ledger = whole ?? this.saga.ledger;
    const { branches = [], undos = [], redos = [] } = ledger.live ?? {};
    for (const { id } of branches) this.#checkBranch(narrow(ledger, id));
    for (const undo of undos) if (undo.done && this.isNew(`${undo.digest} done`)) this.#checkKept(undo, ledger);
    for (const { digest } of redos) {
      const reply = answerTo(ledger, digest, this.sim.now);
      if (reply && this.isNew(`${digest} ${reply.status}`)) this.#checkRedo(reply);
    }
  }

  /** An entry with no tool counts steps that the ledger does not hold. */
  #checkListed(targets, entries, { steps }, what) {
    for (const target of targets) {
      const isCounted = entries.some(({ tool }) => !tool) && !steps.some(({ id }) => id === target.id);
      const isListed = isCounted || entries.some(({ step }) => step === target.id);
      hold('truthful', isListed || !mayBeThere(this.world, target), `${what} leaves out ${target.name}, which stands`);
    }
  }

  #checkBranch(ledger) {
    const { id, status, remaining } = ledger;
    checkTruth(ledger, this.world);
    this.reach('branch', status);
    const own = this.taken.filter(({ branch }) => isInside(branch, id));
    if (status === 'stuck' || (hasEnded(status) && status !== 'completed'))
      this.#checkListed(own, remaining, ledger, `${id}, which is ${status},`);
  }

  #checkKept({ digest, reply, choice }, ledger) {
    const owed = (this.#owed.get(digest) ?? []).filter((target) => !wasCorrected(target));
    // A long undo only counts the steps of its later batches, also those that the ledger holds.
    const { queued, unlistedKept } = choice?.batches ?? {};
    this.#checkListed(owed, reply.kept, queued || unlistedKept ? { steps: [] } : ledger, `the answer to ${digest}`);
  }

  #checkRedo({ status, steps, message }) {
    this.reach('redo', status);
    const isTrue = { redone: (id) => this.isThere(id), 'not-redone': (id) => this.isGone(id) }[status];
    if (isTrue && !message.includes('already answered'))
      for (const { id, accepted } of steps)
        hold('truthful', accepted || isTrue(id), `${status}, which is not true of ${id}: ${message}`);
  }
}
