import { scheduleLocalActivity } from '@temporalio/workflow';
import type { Ledger, Step } from '../contract/ledger.js';
import type { Ahead, Outcome } from '../contract/messages.js';
import { ACTIVITIES } from '../contract/names.js';
import { mayGoAhead, workAhead } from './machine/index.js';

/** After a longer wait, a step is prepared again. */
const GOOD_FOR = 60_000;

/** Holds the latest batch of steps that were prepared before their turn. */
export class Batch {
  #held: { at: number; steps: Set<string>; prepared: Promise<Ahead | undefined> } | undefined;

  constructor(ledger: Ledger, first: Ahead | undefined) {
    const steps = new Set(first && workAhead(ledger, 0, Date.now()).map(({ step }) => step));
    this.#held = { at: Date.now(), steps, prepared: Promise.resolve(first) };
  }

  /** What preparing this step gives, if a batch can say. Each answer is given once. */
  async take(step: Step, ledger: Ledger): Promise<Outcome | undefined> {
    if (!mayGoAhead(step)) return undefined;
    if (!this.#held?.steps.has(step.id) || Date.now() - this.#held.at > GOOD_FOR) {
      const batch = workAhead(ledger, ledger.steps.indexOf(step), Date.now());
      if (batch.length < 2) return undefined;
      const options = {
        startToCloseTimeout: '1 minute',
        retry: { maximumAttempts: 1 },
        summary: 'Prepare the next steps',
      } as const;
      const prepared = scheduleLocalActivity<Ahead>(ACTIVITIES.ahead, [batch], options).catch(() => undefined);
      this.#held = { at: Date.now(), steps: new Set(batch.map((work) => work.step)), prepared };
    }
    this.#held.steps.delete(step.id);
    const ahead = await this.#held.prepared;
    const prepared = ahead?.steps.find(([id]) => id === step.id)?.[1];
    const terms = ahead?.terms.find(([tool]) => tool === step.tool)?.[1];
    return prepared && terms && { ...prepared, terms };
  }
}
