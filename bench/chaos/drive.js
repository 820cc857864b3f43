// Takes one saga from its start to rest, as its application and its operator, and notes what they were told.
import { setTimeout as sleep } from 'node:timers/promises';
import * as interventions from './interventions.js';

/** A saga that is still at work after this long never came to rest. */
const PATIENCE = 300_000;
const LONGEST_WAIT = 30_000;

export class Drive {
  #deadline;
  #intervention;

  constructor(engine, scenario) {
    this.engine = engine;
    this.scenario = scenario;
    /** `reports` holds each ledger seen at rest, with when it was read. */
    this.story = { id: scenario.id, startedAt: Date.now(), reports: [], undoAskedAt: [], errors: [] };
  }

  run() {
    const { engine, scenario, story } = this;
    return this.#toRest(async () => {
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
      return ledger;
    });
  }

  /** The ledger that it last came to rest with, if it did. */
  get ledger() {
    return this.story.restedAt && this.story.reports.at(-1).ledger;
  }

  /** Asks for what an operator would: `retry` if the undo met a conflict, else `undo`. It never forces. */
  async undo() {
    const { engine, scenario, ledger } = this;
    if (!ledger || ledger.status === 'undone') return;
    if (ledger.stuck && ledger.stuck.cause !== 'conflict') return;
    this.story.undoAskedAt.push(Date.now());
    await this.#toRest(async () => {
      await this.#persist(() => engine[ledger.stuck ? 'retry' : 'undo'](scenario.id));
      return this.#rest();
    });
  }

  /** A late answer can free a stuck saga with no person, so its final ledger may be a newer one. */
  async readAgain() {
    if (this.ledger?.status !== 'stuck') return;
    this.story.reports.pop();
    await this.#toRest(() => this.#rest());
  }

  async #toRest(task) {
    const { story } = this;
    this.#deadline = Date.now() + PATIENCE;
    delete story.restedAt;
    try {
      const ledger = await task();
      story.restedAt = Date.now();
      story.reports.push({ at: story.restedAt, ledger });
    } catch (error) {
      story.errors.push(error.message);
      story.gaveUp = true;
    }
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
