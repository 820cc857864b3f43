// Takes one saga from its start to rest, as its application and its operator, and notes what they were told.
import { setTimeout as sleep } from 'node:timers/promises';
import * as interventions from './interventions.js';

/** A saga that is still at work after this long never came to rest. */
const PATIENCE = 300_000;
const LONGEST_WAIT = 30_000;

export class Drive {
  #deadline = Date.now() + PATIENCE;
  #intervention;

  constructor(engine, scenario) {
    this.engine = engine;
    this.scenario = scenario;
    /** `reports` holds each ledger seen at rest, with when it was read. */
    this.story = { id: scenario.id, startedAt: Date.now(), reports: [], errors: [] };
  }

  async run() {
    const { engine, scenario, story } = this;
    try {
      await this.#persist(() => engine.start(scenario));
      let ledger = await this.#rest();
      // An intervention whose moment never came strikes the saga at rest.
      const action = await this.intervene();
      if (action) ledger = await this.#rest();
      if ((action === 'terminate' || action === 'reset') && engine.undo) {
        story.reports.push({ at: Date.now(), ledger });
        await this.#persist(() => engine.undo(scenario.id));
        ledger = await this.#rest();
      }
      story.reports.push({ at: Date.now(), ledger });
      story.restedAt = Date.now();
    } catch (error) {
      story.errors.push(error.message);
    }
    return story;
  }

  /** Happens at most once. Resolves to the action, if it struck. */
  intervene() {
    const { engine, scenario, story } = this;
    const action = scenario.intervention?.action;
    const strike = async () => {
      const at = Date.now();
      const task = interventions[action](engine.temporal, scenario);
      if (!(await this.#persist(() => engine.temporal.withDeadline(Date.now() + LONGEST_WAIT, task)))) return undefined;
      story.intervention = { action, at };
      return action;
    };
    return (this.#intervention ??= action && strike());
  }

  /** The gate is answered once: a saga that asks for a second approval never comes to rest. */
  async #rest() {
    const { engine, scenario, story } = this;
    return this.#persist(async () => {
      const wait = () => engine.wait(scenario.id, LONGEST_WAIT);
      let ledger = await wait();
      if (ledger.status === 'awaiting-approval' && !story.answered) {
        if (scenario.intervention?.op === 'gate') await this.intervene();
        // Noted first, since an approval whose reply is lost may count all the same.
        if (scenario.approve) story.approvedAt ??= Date.now();
        await engine.decide(scenario.id, ledger, scenario.approve);
        story.answered = true;
        ledger = await wait();
      }
      if (ledger.status === 'awaiting-approval') throw new Error('it waits at a gate that has been answered');
      return ledger;
    });
  }

  /** Any request can fail while the server is down or every worker is. */
  async #persist(task) {
    while (Date.now() < this.#deadline) {
      try {
        return await task();
      } catch (error) {
        if (!this.story.errors.includes(error.message)) this.story.errors.push(error.message);
        await sleep(500);
      }
    }
    throw new Error(`it was not at rest after ${PATIENCE / 1000} s`);
  }
}
