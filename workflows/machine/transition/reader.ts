// Reads the ledger back from what one run wrote to history.
import { checkedPlanIn } from '../../../contract/check-result.js';
import { applyChanges, type Change, type Page } from '../../../contract/protocol/journal.js';
import { isObject } from '../../../contract/common/json.js';
import type { Ledger } from '../../../contract/ledger/ledger.js';
import type { CheckResult, Effect, Outcome, Work } from '../../../contract/protocol/messages.js';
import { isWorkersOutcome } from '../../../contract/protocol/open-activity.js';
import type { Declinable } from '../../../contract/protocol/routing.js';
import { applyOutcome } from '../core.js';
import { applyWithCopies, type Planned, plannedIn } from './copies.js';

/** The ledger in a run's result, if it was small enough to be there. */
export function ledgerIn(result: unknown): Ledger | undefined {
  return isObject(result) && 'steps' in result ? applyChanges(undefined, [['', result]]) : undefined;
}

export class LedgerReader {
  /** Whether the run has written a page of its own. */
  hasWritten = false;
  #ledger: Ledger | undefined;
  #planned: Planned | undefined;
  #partial: Change[] = [];
  readonly #waiting: { page: Page; work?: Work }[] = [];
  readonly #effects = new Map<string, Effect>();
  readonly #scheduled = new Map<unknown, Work>();
  /** For each step, an outcome that history has and the journal may not have yet. */
  readonly #outcomes = new Map<string, { work: Work; outcome: Outcome; at: number }>();

  /** Absent until the run has loaded or persisted one. */
  get ledger(): Ledger | undefined {
    let ledger = this.#ledger;
    for (const { work, outcome, at } of this.#outcomes.values()) {
      if (ledger?.steps.find(({ id }) => id === work.step)?.engine.busy === work.kind)
        ledger = applyOutcome(ledger, work, outcome, at);
      else this.#outcomes.delete(work.step);
    }
    return ledger;
  }

  /** The activity that checks a first run's plan has ended. */
  checked(result: CheckResult): void {
    // Only format 2 has copies. That also leaves out the result of a worker that declined.
    if ('checked' in result) this.#planned = plannedIn(checkedPlanIn(result));
  }

  /** A run that carries on from another has loaded its ledger, or one page of it. */
  loaded(given: Ledger | Page): void {
    this.#apply('changes' in given ? given : { changes: [['', given]] });
  }

  /** A regular activity was scheduled for a step. */
  scheduled(id: unknown, args: unknown[]): void {
    const [work, page] = args as [Work, Page?];
    // The check of a plan in a live saga is no step's work.
    if (work.step === undefined) return;
    this.#outcomes.delete(work.step);
    if (work.kind !== 'prepare') this.#scheduled.set(id, work);
    if (page) this.persisted(page, work);
  }

  completed(id: unknown, result: unknown, at: number): void {
    const work = this.#scheduled.get(id);
    this.#scheduled.delete(id);
    const outcome = result as Declinable<Outcome>;
    // The workflow offers declined work again, within the same attempt.
    if (!work || !isObject(result) || outcome.declined) return;
    // A write that was left open ends with the provider's value, which the journal gets in another way.
    if ((work.kind !== 'run' && work.kind !== 'undo') || isWorkersOutcome(result))
      this.#outcomes.set(work.step, { work, outcome, at });
    if ('effect' in outcome && outcome.effect) this.#effects.set(work.step, outcome.effect);
  }

  /** Within one workflow task, a reply can come after an activity that carries a later page. So revisions decide the order. */
  persisted(page: Page, work?: Work): void {
    this.hasWritten = true;
    this.#waiting.push({ page, work });
    for (let index; (index = this.#waiting.findIndex(({ page }) => this.#isNext(page))) >= 0;)
      for (const next of this.#waiting.splice(index, 1)) this.#apply(next.page, next.work);
  }

  replied(value: unknown): void {
    if (isObject(value) && value.journal) this.persisted(value.journal as unknown as Page);
  }

  finished(result: unknown): void {
    const ledger = ledgerIn(result);
    if (ledger) this.persisted({ changes: [['', ledger]] });
  }

  #isNext({ changes }: Page): boolean {
    const revision = changes.find(([path]) => path === 'revision')?.[1] as number | undefined;
    return revision === undefined || revision <= (this.#ledger?.revision ?? 0) + 1;
  }

  #apply({ changes, more }: Page, work?: Work): void {
    this.#partial = this.#partial.concat(changes);
    if (more) return;
    this.#ledger = applyWithCopies(this.#ledger, this.#partial, {
      planned: this.#planned,
      work,
      effects: this.#effects,
    });
    this.#partial = [];
  }
}
