// Waits in real time for the answer to a deferred call or undo, and holds that answer against the world.
import { setTimeout as sleep } from 'node:timers/promises';
import { formatDuration } from '../../contract/common/duration.js';
import type { Deferral } from '../../contract/ledger/ledger.js';
import type { Attempted, CheckReport, Outcome, Work } from '../../contract/protocol/messages.js';
import type { StepObserver } from './observer.js';
import type { DrillContext } from './probe.js';
import type { Change } from './report.js';
import { readUntil } from './wait.js';
import { changesBetween } from './world.js';

const NEVER = '9000-01-01T00:00:00.000Z';
const UNSEEN_JOB = 'Return deferred() from it for a job that is still working, and find that job by `key`.';
const NO_WEBHOOKS = 'it answers by a completion, which cannot reach the drill; give webhooks';

export function deferralIn(outcome: Outcome): Deferral | undefined {
  return outcome.kind === 'attempted' ? outcome.attempt.deferred : undefined;
}

export class DeferredRequests {
  /** The longest that the provider has taken to answer. */
  #took = 0;

  constructor(private readonly context: DrillContext) {}

  /** The outcome that the request would have had if its provider had answered at once. */
  async answerTo(work: Work, outcome: Outcome, observer: StepObserver): Promise<Outcome> {
    const deferral = deferralIn(outcome);
    if (!deferral) return outcome;
    const { attempt, effect: wrote } = outcome as Attempted;
    const isRepeat = work.kind === 'undo' ? observer.undos.length > 0 : observer.effects.length > 0;
    // The first delivery's answer is already there, and says nothing about a second job.
    if (isRepeat) await sleep(this.#took * 1.5);
    const { check, effect } = await this.#wait(work, { ...deferral, after: wrote?.after }, observer, isRepeat);
    const answered = (more: Partial<Attempted['attempt']>): Attempted => ({
      kind: 'attempted',
      attempt: { ...attempt, accepted: undefined, deferred: undefined, ...more },
    });
    if (!isRepeat) await this.#judge(work, check, observer);
    if (!isAnswer(check)) return outcome;
    return check.refused
      ? { ...answered({ outcome: 'refused' }), check }
      : { ...answered({ outcome: 'ok' }), effect, check };
  }

  /** Notes a request of this step that was answered in two ways. */
  noteContradictions(observer: StepObserver): void {
    const keys = [observer.probe.work, ...observer.undos].map(({ key }) => key);
    if (!keys.some((key) => this.context.completions.contradicted.has(key))) return;
    const cause =
      "The handler completes on an event that is not the job's last, or its result holds a time or an id of the event.";
    observer.noteDifference('One request got two completions that differ.', [], cause);
  }

  async #wait(
    work: Work,
    { after, ...deferral }: Deferral & Pick<Work, 'after'>,
    observer: StepObserver,
    isRepeat: boolean,
  ): Promise<{ check: CheckReport; effect?: Attempted['effect'] }> {
    const { host, longLag, hasWebhooks } = this.context;
    const { probe } = observer;
    const began = Date.now();
    const within = Date.parse(deferral.until) - Date.parse(work.scheduledAt);
    // The drill listens past the deadline too, so that it can undo a job that was only slow.
    const deferred = { ...deferral, startedAt: work.scheduledAt, until: NEVER };
    const kind = work.kind === 'undo' ? 'verify' : 'lookup';
    const poll = {
      ...work,
      again: undefined,
      kind,
      deferred,
      ...(kind === 'lookup' && { accepted: true, after }),
    } as Work;
    let workedFor = 0;
    probe[kind === 'lookup' ? 'deferred' : 'undoDeferred'] = deferred;
    const read = async (): Promise<{ check: CheckReport; effect?: Attempted['effect'] }> => {
      const age = Date.now() - began;
      const unseen = isRepeat ? undefined : await this.#lookWithoutHandle(work, observer, age);
      const found = await probe.ask(poll, host);
      if (isAnswer(found.check)) return found;
      workedFor = age;
      if (unseen) observer.noteDifference(unseen, [], UNSEEN_JOB);
      return found;
    };
    const isDone = ({ check }: { check: CheckReport }): boolean =>
      isAnswer(check) || check.gaveUp !== undefined || (check.answer === 'blind' && !hasWebhooks);
    const found = await readUntil(read, isDone, longLag);
    if (!isRepeat) this.#took = Math.max(this.#took, Date.now() - began);
    if (!isRepeat && isAnswer(found.check) && workedFor > within) {
      const what = `The answer came after ${formatDuration(Date.now() - began)}, which is past its deadline.`;
      observer.noteDifference(what, [], 'The `within` of deferred() is shorter than the provider takes.');
    }
    return found;
  }

  /** If the provider's first answer is lost, a read has no handle. "Nothing happened" would then send the job again. */
  async #lookWithoutHandle(work: Work, { probe }: StepObserver, age: number): Promise<string | undefined> {
    const { settleWithin = Infinity, hooks, idempotency } = probe.terms;
    const [kind, hook] = work.kind === 'undo' ? (['verify', 'verifyUndo'] as const) : (['lookup', 'lookup'] as const);
    if (age < settleWithin || !hooks.includes(hook) || idempotency !== 'none') return undefined;
    const check = await probe.askUnanswered({ ...work, again: undefined, kind } as Work);
    return check.answer === 'absent' && !check.refused
      ? `${hook} said that nothing had happened, while the provider was still working and settleWithin had passed.`
      : undefined;
  }

  async #judge(work: Work, check: CheckReport, observer: StepObserver): Promise<void> {
    const { hasWebhooks, completions, longLag, unseen, wrong } = this.context;
    const what = work.kind === 'undo' ? 'undo' : 'call';
    const before = observer.world;
    const changed = async (): Promise<Change[]> => changesBetween('observe()', before, await observer.probe.world());
    const changes = await changed();
    if (!isAnswer(check)) {
      const isDeaf = check.answer === 'blind' && !hasWebhooks;
      const why = check.gaveUp ?? completions.turnedAway ?? check.message;
      const silence = `got no answer within ${formatDuration(longLag)}${why ? `: ${why}` : ''}`;
      observer.unanswered = isDeaf
        ? NO_WEBHOOKS
        : `its ${what} ${silence}; for a slower provider, raise the drill's lag`;
      const cause = `The ${what} does not pass \`completionToken\` on, the handler does not complete it, or the tool's read never finds it.`;
      if (changes.length > 0 && !isDeaf)
        observer.noteDifference(`The ${what} took effect, but ${silence}`.replace(/\.?$/, '.'), changes, cause);
    } else if (check.refused) {
      const cause = 'Say `refused` only for a job that did nothing.';
      if (changes.length > 0)
        observer.noteDifference(`The ${what} was refused, but changed the world.`, changes, cause);
    } else if (changes.length === 0 && before !== undefined && !unseen.has(work.step) && !wrong.has(work.step)) {
      const late = await readUntil(changed, (found) => found.length > 0, longLag);
      if (late.length === 0) unseen.add(work.step);
      const cause = `${check.completed ? 'The handler' : "The tool's read"} takes a job that is only accepted for one that is done.`;
      if (late.length > 0) observer.noteDifference(`The ${what} was answered before it took effect.`, late, cause);
    }
  }
}

function isAnswer({ answer, refused, completed }: CheckReport): boolean {
  return answer === 'found' || refused === true || completed === true;
}
