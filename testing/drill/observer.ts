// What really happened to one step in one scenario, whatever the saga was told, and what that shows about its tool.
import { isObject, type Json, sameJson } from '../../contract/common/json.js';
import type { Step } from '../../contract/ledger/ledger.js';
import type { CheckReport, Effect, Outcome, Work } from '../../contract/protocol/messages.js';
import { duplicate, type Seen, whyNotRestored, whyRepeated, whyUnobserved } from './diagnosis.js';
import { Probe, type Reading, type DrillContext } from './probe.js';
import type { Change, Difference, Leftover } from './report.js';
import { readUntil } from './wait.js';
import { changesBetween } from './world.js';

export class StepObserver {
  readonly probe: Probe;
  /** One for each delivery of the call that was acknowledged. */
  readonly effects: Effect[] = [];
  /** Each delivery of the undo that was acknowledged. */
  readonly undos: Work[] = [];
  /** Why the engine gave the step up. */
  abandoned: string | undefined;
  /** Why a deferred call or undo has had no answer. */
  unanswered: string | undefined;
  /** What a call or an undo that the drill stopped halfway has done. */
  part: Effect | undefined;
  undonePart: Json | undefined;
  callChanged: Change[] = [];
  difference: Pick<Difference, 'what' | 'changes' | 'cause'> | undefined;
  unobserved: string | undefined;
  left: Pick<Leftover, 'certain' | 'reason'> | undefined;

  #before: Reading = {};
  #latest: Reading = {};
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
    observer.#latest = { ...observer.#before };
    return observer;
  }

  /** Whether it has left the world changed, so that the undos of earlier steps cannot be assessed. */
  get taintsWorld(): boolean {
    return this.left !== undefined && (this.difference !== undefined || !this.left.certain);
  }

  /** The world before the call, and after its latest delivery. */
  get worldBefore(): Json | undefined {
    return this.#before.world;
  }

  get world(): Json | undefined {
    return this.#latest.world;
  }

  /** Whether the snapshot shows that the call wrote what was already there. */
  get changedNothing(): boolean {
    return this.#latest.state !== undefined && this.callChanged.length === 0;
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
      this.noteDifference(
        'A second delivery of the call changed the world.',
        changes,
        whyRepeated(this.step.terms, 'run'),
      );
  }

  async sawPart(part: Effect | undefined): Promise<void> {
    this.part = part;
    this.#before.state = await this.probe.before();
    this.#latest = await this.probe.read(part?.result);
    this.callChanged = await this.probe.changes(this.#before, this.#latest);
  }

  async #sawFirst(effect: Effect): Promise<void> {
    this.effects.push(effect);
    this.#before.state = await this.probe.before();
    this.#latest = await this.probe.read(effect.result);
    const changes = (this.callChanged = await this.probe.changes(this.#before, this.#latest));
    if (this.#isRead) {
      const cause = 'The tool is declared a read, but it writes. Declare its real reversibility.';
      if (changes.length > 0) this.noteDifference('A read changed the world.', changes, cause);
    } else if (this.step.terms.hooks.includes('verifyUndo')) {
      // A read that lags does not show the call yet, which looks the same as an undone call.
      const mayLag = changes.length > 0 || (this.#latest.world ?? this.#latest.state) === undefined;
      const stands = async (): Promise<boolean> => (await this.probe.verify(effect)).answer !== 'found';
      this.#verifies = await readUntil(stands, Boolean, mayLag ? this.probe.patience : 0);
      if (!this.#verifies && changes.length > 0) {
        const cause = 'verifyUndo does not read the state that the call changes.';
        this.noteDifference('verifyUndo said that the call was undone before any undo was sent.', changes, cause);
      }
    }
    const { state } = this.#latest;
    const { intended, lookup } = this.context.host.catalog.tools.get(this.step.tool)?.tool ?? {};
    const usesIntended = intended && !lookup && this.step.terms.idempotency === 'natural' && state !== undefined;
    if (usesIntended && (await this.probe.isIntended(state)) === false) {
      const cause =
        'intended must return all that snapshot reads after the call. Let `same` ignore what the provider adds.';
      this.noteDifference('The call did not leave the state that intended names.', changes, cause);
    }
  }

  /** Waits for an acknowledged undo to show in `verifyUndo`, unless `observe` shows that there is nothing to wait for. */
  async letUndoShow({ key }: Work): Promise<void> {
    if (!this.step.terms.hooks.includes('verifyUndo')) return;
    if (changesBetween('observe()', this.#before.world, await this.probe.world()).length > 0) return;
    const verify = (): Promise<CheckReport> => this.probe.verify(this.effects[0] ?? this.part ?? {}, key);
    await readUntil(verify, ({ answer }) => answer !== 'absent', this.probe.patience);
  }

  /** Whether the state is still the one that the drill's own deliveries left, so that an undo overwrites no one. */
  async isUntouched(): Promise<boolean> {
    const { state } = await this.probe.read(this.effects[0]?.result);
    if (state === undefined || this.#latest.state === undefined) return false;
    return (await this.probe.changes({ state: this.#latest.state }, { state })).length === 0;
  }

  /** Compares the world with what it was before the call. `tainted`: a later step has left it changed. */
  async assess(step: Step, tainted: boolean): Promise<void> {
    if (this.unanswered) {
      this.unobserved ??= this.unanswered;
      this.left = { certain: false, reason: this.unanswered };
      return;
    }
    // A batch that was not finished is undone from its part.
    if (this.effects.length === 0 && this.part) this.effects.push(this.part);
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
      this.left = { certain: failed !== undefined || changes.length > 0, reason: duplicate(this.#seen) ?? reason };
      const what = this.abandoned ?? `After the unwind, ${failed?.message ? `verifyUndo says: ${reason}` : reason}.`;
      if (!tainted) this.noteDifference(what, changes, whyNotRestored(this.#seen, step, await this.#isAsLeft(now)));
    } else if (step.undo?.residue) this.left = { certain: true, reason: step.undo.residue };
    this.#latest = now;
    this.#undoRepeated = this.undos.length > 1;
    this.unobserved ??= whyUnobserved(this.#seen, check);
  }

  /** Notes one more delivery of an undo that had taken effect. */
  async sawUndoAgain(key: string): Promise<void> {
    const [effect = {}] = this.effects as Partial<Effect>[];
    this.#undoRepeated = true;
    const check = await this.probe.verifyWithRetries(effect, key);
    const changes = await this.probe.changes(this.#latest, await this.probe.read(effect.result));
    if (changes.length > 0 || showsNotUndone(check)) {
      this.noteDifference(
        'A second delivery of the undo changed the world.',
        changes,
        whyRepeated(this.step.terms, 'undo'),
      );
      this.left = { certain: true, reason: 'its undo took effect twice' };
    } else if (check.answer === 'pending' || check.answer === 'error') {
      this.unobserved ??= `its repeated undo could not be verified within the tool's retry: ${check.message}`;
    }
    this.unobserved ??= whyUnobserved(this.#seen, check);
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

  /** Whether the world is still as the call left it. */
  async #isAsLeft(now: Reading): Promise<boolean> {
    const looked = now.world !== undefined || now.state !== undefined;
    return looked && (await this.probe.changes(this.#latest, now)).length === 0;
  }

  get #seen(): Seen {
    return {
      terms: this.step.terms,
      effects: this.effects,
      undos: this.undos.length,
      abandoned: this.abandoned !== undefined,
      callStopped: this.part !== undefined,
      undoStopped: this.undonePart !== undefined,
      callChanged: this.callChanged.length > 0,
      callDoubled: this.#callDoubled,
      repeated: this.#callRepeated || this.#undoRepeated,
      verifies: this.#verifies,
      observes: this.context.observe !== undefined,
      probeFailure: this.probe.failure,
    };
  }

  /** The first difference is kept: those that follow are its consequences. */
  noteDifference(what: string, changes: Change[], cause: string): void {
    this.difference ??= { what, changes, cause };
  }
}

const showsNotUndone = ({ answer }: CheckReport): boolean => ['absent', 'changed', 'partly'].includes(answer);

const shapeOf = (result: Json | undefined): Json => (isObject(result) ? Object.keys(result).sort() : typeof result);
