// For examples: one saga, one worker and no random delays. The judge watches it as it does any other.
import { answerTo, replyFor } from '../../dist/workflows/machine/index.js';
import { act, attend, order, SIGNED } from './people.js';
import { seeded } from './random.js';
import { PLAIN_STEP } from './scenario.js';
import { Simulation } from './simulation.js';

class Story {
  #undos = 0;

  constructor(sim) {
    this.sim = sim;
    this.world = sim.world;
    this.saga = sim.sagas[0];
  }

  get ledger() {
    return this.saga.ledger;
  }

  /** The tools whose effects are in the world. */
  get standing() {
    return this.saga.targets.filter(({ stands }) => stands).map(({ name }) => name);
  }

  /** Goes on until it takes a person, a deadline or the next request. */
  async rest() {
    const { sim } = this;
    for (let next = sim.now; next !== undefined; next = sim.clock.nextWork())
      await sim.sleep(Math.max(next - sim.now, 1));
  }

  /** Waits until the history holds this state for the step at this place. */
  reaches(index, state) {
    return this.saga.until(({ steps }) => steps[index]?.state === state);
  }

  async act(event) {
    await act(this.saga, event);
    await this.rest();
  }

  /** Sends an operator's command. Resolves to whether it counted, as soon as that is known. */
  send(command) {
    return order(this.saga, { ...SIGNED, ...command });
  }

  async command(command) {
    await this.send(command);
    await this.rest();
  }

  /** Sends the next call, and does not wait for it. */
  startCall(likeness) {
    void this.saga.ask(this.saga.nextCall(likeness));
  }

  async call(count = 1, likeness = undefined) {
    for (let made = 0; made < count; made++) {
      this.startCall(likeness);
      await this.rest();
    }
  }

  /** Sends a request to undo, and returns its digest. */
  startUndo(select = {}) {
    const digest = `undo-${++this.#undos}`;
    void this.saga.ask({ ask: 'undo', select, digest });
    return digest;
  }

  async undo(select) {
    const digest = this.startUndo(select);
    await this.rest();
    return this.answer(digest);
  }

  answer(digest) {
    return answerTo(this.ledger, digest, this.sim.now);
  }

  said(step, ledger = this.ledger) {
    return replyFor(ledger, step, this.sim.now).message;
  }

  async continueAsNew() {
    this.saga.continueAsNew();
    await this.rest();
  }

  /** People take the saga's script, then answer every gate and repair all that is stuck, until it has ended. */
  async toTheEnd() {
    await attend(this.saga);
    this.saga.script = {};
  }
}

/** `steps` say how each tool differs from a plain one. An error comes out with what led to it. */
export async function tell(kind, steps, { keptInFull, oldFormat, ...script } = {}, story = undefined) {
  const nameOf = (index) => (kind === 'live' ? `step-${index + 1}` : `s${index}`);
  const specs = steps.map((step, index) => ({ ...PLAIN_STEP, name: nameOf(index), ...step }));
  const scenario = {
    workers: 1,
    keptInFull,
    oldFormat,
    checksJournal: true,
    sagas: [{ kind, steps: specs, ...script }],
  };
  const run = new Story(new Simulation(scenario, seeded(1), { transcribe: true }));
  const { violation, transcript } = await run.sim.play(async () => {
    run.saga.start();
    await story?.(run);
    await run.toTheEnd();
  });
  if (violation) throw new Error([violation.message, ...transcript.slice(-40)].join('\n'), { cause: violation });
  return run;
}
