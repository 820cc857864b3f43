import { scheduleLocalActivity } from '@temporalio/workflow';
import type { Ledger, Step } from '../contract/ledger.js';
import type { Ahead, Outcome } from '../contract/messages.js';
import { ACTIVITIES } from '../contract/names.js';
import { mayGoAhead, workAhead } from './machine/index.js';

/** After a longer wait, a step is prepared again. */
const GOOD_FOR = 60_000;
const NONE: Ahead = { tried: [], steps: [], terms: [] };
const OPTIONS = { startToCloseTimeout: 60_000, retry: { maximumAttempts: 1 }, summary: 'Prepare the next steps' };

function outcomeIn({ steps, terms: all }: Ahead, step: Step): Outcome | undefined {
  const prepared = steps.find(([id]) => id === step.id)?.[1];
  const terms = all.find(([tool]) => tool === step.tool)?.[1];
  return prepared && terms && { ...prepared, terms };
}

interface Held {
  at: number;
  steps: Set<string>;
  ahead: Ahead | Promise<Ahead>;
}

/** Holds the latest batch of steps that were prepared before their turn. */
export class Batch {
  #held: Held;

  constructor(first = NONE) {
    this.#held = { at: Date.now(), steps: new Set(first.tried), ahead: first };
  }

  /** What preparing this step gives, if a batch can say. Each answer is given once. */
  take(step: Step, ledger: Ledger): Outcome | undefined | Promise<Outcome | undefined> {
    if (!mayGoAhead(step)) return undefined;
    if (!this.#held.steps.has(step.id) || Date.now() - this.#held.at > GOOD_FOR) {
      const batch = workAhead(ledger, ledger.steps.indexOf(step), Date.now());
      if (batch.length < 2) return undefined;
      const ahead = scheduleLocalActivity<Ahead>(ACTIVITIES.ahead, [batch], OPTIONS).catch(() => NONE);
      const held: Held = { at: Date.now(), steps: new Set(batch.map((work) => work.step)), ahead };
      this.#held = held;
      void ahead.then((arrived) => (held.ahead = arrived));
    }
    const { steps, ahead } = this.#held;
    steps.delete(step.id);
    return ahead instanceof Promise ? ahead.then((arrived) => outcomeIn(arrived, step)) : outcomeIn(ahead, step);
  }
}
