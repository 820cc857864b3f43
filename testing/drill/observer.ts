// What really happened to one step in one scenario, whatever the saga was told, and what that shows about its tool.
import { formatDuration } from '../../contract/common/duration.js';
import { isObject, type Json, sameJson } from '../../contract/common/json.js';
import type { Step } from '../../contract/ledger/ledger.js';
import type { CheckReport, Effect, Outcome, Work } from '../../contract/protocol/messages.js';
import { Probe, type Reading, type DrillContext } from './probe.js';
import type { Change, Difference, Leftover } from './report.js';
import { changesBetween } from './world.js';

export class StepObserver {
  readonly probe: Probe;
  /** One for each delivery of the call that was acknowledged. */
  readonly effects: Effect[] = [];
  /** Each delivery of the undo that was acknowledged. */
  readonly undos: Work[] = [];
  /** Why the engine gave the step up. */
  abandoned: string | undefined;
  difference: Pick<Difference, 'what' | 'changes' | 'cause'> | undefined;
  unobserved: string | undefined;
  left: Pick<Leftover, 'certain' | 'reason'> | undefined;

  #before: Reading = {};
  #latest: Reading = {};
  #callChanged: Change[] = [];
  /** Whether `verifyUndo` tells a call that is still in effect from one that is undone. */
  #verifies = false;
  #callRepeated = false;
  /** A second delivery of the call was seen to change the world. */
  #callDoubled = false;
  #undoRepeated = false;

  private constructor(
    private readonly context: DrillContext,
    private readonly step: Step,
    work: Work,
  ) {
    this.probe = new Probe(context, step.terms, work);
  }

  static async before(context: DrillContext, step: Step, work: Work): Promise<StepObserver> {
    const observer = new StepObserver(context, step, work);
    observer.#before = { world: await observer.probe.world() };
    return observer;
  }

  /** Whether it has left the world changed, so that the undos of earlier steps cannot be assessed. */
  get taintsWorld(): boolean {
    return this.left !== undefined && (this.difference !== undefined || !this.left.certain);
  }

  get #isRead(): boolean {
    return this.step.call?.reversibility === 'read';
  }

  /** Notes a delivery of the call, or of a lookup that found it. */
  async sawCall(outcome: Outcome): Promise<void> {
    const [first] = this.effects;
    const effect = 'effect' in outcome ? outcome.effect : undefined;
    const delivered = outcome.kind === 'attempted' && outcome.attempt.outcome !== 'not-sent';
    if (!first) return effect && this.#sawFirst(effect);
    if (!delivered || this.#isRead) return;
    if (effect) this.effects.push(effect);
    this.#callRepeated = true;
    const now = await this.probe.read(first.result);
    const changes = await this.probe.changes(this.#latest, now);
    this.#latest = now;
    this.#callDoubled ||= changes.length > 0;
    if (changes.length > 0)
      this.#noteDifference('A second delivery of the call changed the world.', changes, this.#whyRepeated('run'));
  }

  async #sawFirst(effect: Effect): Promise<void> {
    this.effects.push(effect);
    this.#before.state = await this.probe.before();
    this.#latest = await this.probe.read(effect.result);
    const changes = (this.#callChanged = await this.probe.changes(this.#before, this.#latest));
    if (this.#isRead) {
      const cause = 'The tool is declared a read, but it writes. Declare its real reversibility.';
      if (changes.length > 0) this.#noteDifference('A read changed the world.', changes, cause);
    } else if (this.step.terms.hooks.includes('verifyUndo')) {
      this.#verifies = (await this.probe.verify(effect)).answer !== 'found';
      if (!this.#verifies && changes.length > 0) {
        const cause = 'verifyUndo does not read the state that the call changes.';
        this.#noteDifference('verifyUndo said that the call was undone before any undo was sent.', changes, cause);
      }
    }
  }

  /** Whether `lookup` told the truth before the call, which `early` holds, and tells it now that the call has happened. */
  async testLookup(early: CheckReport): Promise<boolean> {
    const changedNothing = this.#latest.state !== undefined && this.#callChanged.length === 0;
    // A lookup that goes by the state cannot tell a call that changes nothing from no call.
    if (changedNothing) return true;
    if (early.answer === 'found') {
      const cause = 'lookup matches something other than this call. Match on `key`, and return null otherwise.';
      this.#noteDifference('lookup found the call before it was sent.', [], cause);
      return false;
    }
    if (early.answer !== 'absent') this.unobserved = `lookup failed for a call that was never sent: ${early.message}`;
    const { answer, message, waited } = await this.probe.find();
    if (answer === 'found') return true;
    const slow = waited === this.step.terms.settleWithin ? 'settleWithin' : "the drill's lag";
    this.#noteDifference(
      `lookup had not found a call that happened after ${formatDuration(waited)}${message ? `: ${message}` : ''}.`,
      this.#callChanged,
      `lookup does not search by what run sends. If the provider is only slow to show a call, raise ${slow}.`,
    );
    return false;
  }

  /** Whether the state is still the one that the drill's own deliveries left, so that an undo overwrites no one. */
  async isUntouched(): Promise<boolean> {
    const { state } = await this.probe.read(this.effects[0]?.result);
    if (state === undefined || this.#latest.state === undefined) return false;
    return (await this.probe.changes({ state: this.#latest.state }, { state })).length === 0;
  }

  /** Compares the world with what it was before the call. `tainted`: a later step has left it changed. */
  async assess(step: Step, tainted: boolean): Promise<void> {
    const [effect] = this.effects;
    if (!effect) {
      if (this.abandoned ?? step.inDoubt) this.left = { certain: false, reason: 'its outcome is unknown' };
      return;
    }
    if (this.#isRead) {
      if (this.difference) this.left = { certain: true, reason: 'a read has no undo' };
      return;
    }
    const key = step.undo?.key;
    // The engine has already spent the tool's retry on an undo that it gave up.
    const check = await (this.abandoned ? this.probe.verify(effect, key) : this.probe.verifyWithRetries(effect, key));
    if (this.undos.length > 0 && (check.answer === 'pending' || check.answer === 'error')) {
      this.unobserved = `its undo could not be verified within the tool's retry: ${check.message}`;
      this.left = { certain: false, reason: this.unobserved };
      return;
    }

    const now = await this.probe.read(effect.result);
    const failed = [check, ...(await this.#verifyOthers(effect, key))].find(showsNotUndone);
    const inWorld = tainted ? [] : changesBetween('observe()', this.#before.world, now.world);
    if (failed || this.abandoned || inWorld.length > 0) {
      const inState = changesBetween('snapshot', this.#before.state, failed?.found ?? now.state);
      const changes = inWorld.length > 0 ? inWorld : inState;
      const reason = this.abandoned ?? failed?.message ?? 'the world is not as it was before the call';
      this.left = { certain: failed !== undefined || changes.length > 0, reason: this.#duplicate() ?? reason };
      const what = this.abandoned ?? `After the unwind, ${failed?.message ? `verifyUndo says: ${reason}` : reason}.`;
      if (!tainted) this.#noteDifference(what, changes, await this.#whyNotRestored(step, now));
    } else if (step.undo?.residue) this.left = { certain: true, reason: step.undo.residue };
    this.#latest = now;
    this.#undoRepeated = this.undos.length > 1;
    this.unobserved ??= this.#whyUnobserved(check);
  }

  /** Notes one more delivery of an undo that had taken effect. */
  async sawUndoAgain(key: string): Promise<void> {
    const [effect = {}] = this.effects as Partial<Effect>[];
    this.#undoRepeated = true;
    const check = await this.probe.verifyWithRetries(effect, key);
    const changes = await this.probe.changes(this.#latest, await this.probe.read(effect.result));
    if (changes.length > 0 || showsNotUndone(check)) {
      this.#noteDifference('A second delivery of the undo changed the world.', changes, this.#whyRepeated('undo'));
      this.left = { certain: true, reason: 'its undo took effect twice' };
    } else if (check.answer === 'pending' || check.answer === 'error') {
      this.unobserved ??= `its repeated undo could not be verified within the tool's retry: ${check.message}`;
    }
    this.unobserved ??= this.#whyUnobserved(check);
  }

  /** A duplicate may have created a second resource, which only its own result identifies. */
  async #verifyOthers(first: Effect, key: string | undefined): Promise<CheckReport[]> {
    const checks: CheckReport[] = [];
    for (const other of this.effects.slice(1)) {
      if (!sameJson(other.result, first.result) && sameJson(shapeOf(other.result), shapeOf(first.result)))
        checks.push(await this.probe.verify({ after: first.after, ...other }, key));
    }
    return checks;
  }

  /** What shows that the call took effect twice, if anything does. */
  #duplicate(): string | undefined {
    if (this.#callDoubled) return 'the call took effect twice';
    const differs = this.effects.some(({ result }) => !sameJson(result, this.effects[0]?.result));
    return differs ? 'the call seems to have taken effect twice: its second delivery had another result' : undefined;
  }

  async #whyNotRestored({ undo, inDoubt }: Step, now: Reading): Promise<string> {
    if (undo?.residue) return `The undo reported what it could not take back: ${undo.residue}`;
    if (inDoubt) return "With onUnknown: 'undo' the undo is given no result, and it seems to need one.";
    if (this.undos.length === 0) {
      return this.abandoned
        ? 'The undo cannot succeed on what the call leaves.'
        : 'No undo was sent, because snapshot does not see what the call changes.';
    }
    const looked = now.world !== undefined || now.state !== undefined;
    const didNothing = looked && (await this.probe.changes(this.#latest, now)).length === 0;
    if (this.#duplicate()) return this.#whyRepeated('run');
    if (didNothing) return 'The undo does nothing.';
    if (this.undos.length > 1) return this.#whyRepeated('undo');
    return 'The undo does not take back all that the call did.';
  }

  #whyUnobserved({ answer }: CheckReport): string | undefined {
    if (this.probe.failure) return this.probe.failure;
    const { hooks } = this.step.terms;
    const canRead = this.context.observe !== undefined || hooks.includes('snapshot');
    if (this.#callChanged.length > 0) {
      const seen = answer === 'found' || this.context.observe !== undefined;
      return seen ? undefined : 'verifyUndo gave no verdict; return true or false from it, or give observe';
    }
    const verified = this.#verifies && answer === 'found';
    if (verified && !this.#callRepeated && !this.#undoRepeated) return undefined;
    if (canRead) return 'the call changed nothing that observe or snapshot reads, so its undo shows nothing';
    return verified
      ? 'verifyUndo alone cannot show that a repeated request did nothing; declare snapshot, or give observe'
      : 'nothing reads what it changes; declare snapshot or verifyUndo, or give observe';
  }

  #whyRepeated(hook: 'run' | 'undo'): string {
    const { idempotency } = this.step.terms;
    if (idempotency === 'none')
      return `${hook} went twice, because the tool's own check said that it had done nothing.`;
    const how = idempotency === 'key' ? 'does not pass `key` on, or the provider ignores it' : 'is not safe to repeat';
    return `The tool claims idempotency '${idempotency}', but ${hook} ${how}.`;
  }

  /** The first difference is kept: those that follow are its consequences. */
  #noteDifference(what: string, changes: Change[], cause: string): void {
    this.difference ??= { what, changes, cause };
  }
}

const showsNotUndone = ({ answer }: CheckReport): boolean => answer === 'absent' || answer === 'changed';

const shapeOf = (result: Json | undefined): Json => (isObject(result) ? Object.keys(result).sort() : typeof result);
