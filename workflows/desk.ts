// Where the outside world reaches a saga: signals, the command Update, a cancel, and the ledger query.
import {
  ApplicationFailure,
  CancellationScope,
  condition,
  defineQuery,
  defineSignal,
  defineUpdate,
  setDefaultSignalHandler,
  setHandler,
} from '@temporalio/workflow';
import { jsonBytes } from '../contract/json.js';
import type { Decision, Ledger } from '../contract/ledger.js';
import type { Command } from '../contract/messages.js';
import { COMMAND_REFUSED, COMMAND_UPDATE, LATE_ANSWER_SIGNAL, LEDGER_QUERY, RUN_CLOSING } from '../contract/names.js';
import { clip } from '../contract/text.js';
import { decide, ignore, noteLateAnswer } from './machine/index.js';
import { env, isResetRun, wasReset } from './run.js';
import { commandOf, FIXED_SIGNALS, type OfferedSignal } from './signals.js';
import { rehearse, thisRun, vet, type Vetted } from './vetting.js';

type Decided = ReturnType<typeof decide>;

const REFUSAL_LENGTH = 4000;
/** Temporal takes a payload of at most 2 MiB. */
const QUERY_BYTES = 2_000_000;

/** Holds the ledger, and applies commands to it in the order that they arrive. */
export class Desk {
  /** The ledger as history holds it. */
  stored: Ledger | undefined;
  /** Set once the run is about to end, or to continue as new. */
  closing = false;
  #ledger: Ledger | undefined;
  #changed = false;
  #onChange: (() => void) | undefined;
  #offered: OfferedSignal[] = [];
  readonly #early: (() => void)[] = [];
  /** The commands not yet applied or refused. The first is being vetted. */
  readonly #inHand: (() => Promise<void>)[] = [];

  /** Must run before the workflow's first `await`: a signal with no handler would be kept, and could answer a later gate. */
  constructor() {
    setDefaultSignalHandler((name, data) => this.#onSignal(name, data));
    for (const signal of FIXED_SIGNALS) this.#listen(signal);
    CancellationScope.current().cancelRequested.catch(() => this.#onSignal('cancel', { reason: 'from Temporal' }));
    setHandler(defineQuery<Ledger | undefined>(LEDGER_QUERY), () => fitted(this.#ledger), {
      description: 'The ledger',
    });
    setHandler(defineUpdate<number, [unknown]>(COMMAND_UPDATE), (data) => this.#onUpdate(data), {
      description: 'Takes { action, by, reason, … }, and answers with the revision that will hold it',
      validator: (data) => {
        // Refused here, it leaves nothing in history.
        if (this.#ledger && !isResetRun()) accepted(rehearse(this.#ledger, data));
      },
    });
  }

  get ledger(): Ledger {
    if (!this.#ledger) throw new Error('The ledger has not been loaded.');
    return this.#ledger;
  }

  set ledger(ledger: Ledger) {
    this.#ledger = ledger;
  }

  /** Whether an answer or a command has come in since `seen`. */
  get changed(): boolean {
    return this.#changed;
  }

  seen(): void {
    this.#changed = false;
  }

  wake(): void {
    this.#changed = true;
    this.#onChange?.();
  }

  /** Resolves once `changed` is true. A `condition` would do, but costs two more trips into the sandbox. */
  nextChange(): Promise<void> {
    return new Promise((resolve) => (this.#changed ? resolve() : (this.#onChange = resolve)));
  }

  get isLoaded(): boolean {
    return this.#ledger !== undefined;
  }

  get isClear(): boolean {
    return this.#inHand.length === 0;
  }

  whenLoaded(handle: () => void): void {
    if (this.#ledger) handle();
    else this.#early.push(handle);
  }

  async loaded(): Promise<void> {
    if (!this.#ledger) await CancellationScope.nonCancellable(() => condition(() => this.isLoaded));
  }

  update(ledger: Ledger): void {
    this.#ledger = ledger;
    this.wake();
  }

  /** Opens with a follow-up's first command applied, before any other is heard. */
  async openWith(ledger: Ledger, command: Command): Promise<void> {
    await vet(
      command,
      () => ledger,
      { ...thisRun(), firstRunId: '' },
      (vetted) => {
        this.#ledger = ledger;
        this.#apply(command.action, command, vetted, 'update');
        this.open(this.ledger);
      },
    );
  }

  open(ledger: Ledger): void {
    this.#ledger = ledger;
    for (const handle of this.#early.splice(0)) handle();
  }

  /** Makes these, beside the fixed ones, the signals that the Temporal UI lists. */
  offer(signals: OfferedSignal[]): void {
    for (const { name } of this.#offered) setHandler(defineSignal(name), undefined);
    for (const signal of signals) this.#listen(signal);
    this.#offered = signals;
  }

  #listen({ name, description }: OfferedSignal): void {
    setHandler(defineSignal<[unknown]>(name), (data) => this.#onSignal(name, data), { description });
  }

  #onSignal(name: string, data: unknown): void {
    if (!this.#ledger) return this.whenLoaded(() => this.#onSignal(name, data));
    if (name === LATE_ANSWER_SIGNAL) return this.update(noteLateAnswer(this.#ledger, data));
    const command = commandOf(name, data);
    const apply = (vetted: Vetted): void => void this.#apply(name, data, vetted, 'signal');
    this.#inTurn(async () => (typeof command === 'string' ? apply({ refusal: command }) : this.#vet(command, apply)));
  }

  #vet(command: unknown, then: (vetted: Vetted) => void): Promise<void> {
    return vet(command, () => this.ledger, thisRun(), then);
  }

  #inTurn(task: () => Promise<void>): void {
    if (this.#inHand.push(task) > 1) return;
    void CancellationScope.nonCancellable(async () => {
      for (; this.#inHand[0]; this.#inHand.shift()) await this.#inHand[0]();
    });
  }

  /** One that does not count is noted as ignored. */
  #apply(name: string, data: unknown, vetted: Vetted, via: Decision['via']): Decided {
    const decided = 'refusal' in vetted ? vetted : decide(this.ledger, vetted.command, via, env());
    this.update('ledger' in decided ? decided.ledger : ignore(this.ledger, name, data, decided.refusal, Date.now()));
    return decided;
  }

  async #onUpdate(data: unknown): Promise<number> {
    const decided = await new Promise<Decided>((resolve, reject) =>
      // Not `loaded`, which resolves only after the saga has made its first move.
      this.whenLoaded(() => {
        if (wasReset()) {
          this.wake();
          return reject(ApplicationFailure.nonRetryable('The run was reset, and is closing.', RUN_CLOSING));
        }
        this.#inTurn(() => this.#vet(data, (vetted) => resolve(this.#apply(COMMAND_UPDATE, data, vetted, 'update'))));
      }),
    );
    return accepted(decided).revision + 1;
  }
}

function fitted(ledger: Ledger | undefined): Ledger | undefined {
  if (jsonBytes(ledger) <= QUERY_BYTES) return ledger;
  throw new Error('The ledger is too large for a query. Read it with `takeback show`.');
}

export function accepted(decided: Decided): Ledger {
  if ('refusal' in decided)
    throw ApplicationFailure.nonRetryable(clip(decided.refusal, REFUSAL_LENGTH), COMMAND_REFUSED);
  return decided.ledger;
}
