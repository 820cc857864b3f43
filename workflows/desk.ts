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
import type { Decision, Ledger } from '../contract/ledger.js';
import type { Command } from '../contract/messages.js';
import { COMMAND_REFUSED, COMMAND_UPDATE, LEDGER_QUERY, RUN_CLOSING } from '../contract/names.js';
import { decide, ignore } from './machine/index.js';
import { env, isResetRun, wasReset } from './run.js';
import { commandOf, FIXED_SIGNALS, type OfferedSignal } from './signals.js';

/** Holds the ledger, and applies each command to it as it arrives. */
export class Desk {
  /** The ledger as history holds it. */
  stored: Ledger | undefined;
  /** Set once the run is about to end, or to continue as new. */
  closing = false;
  #ledger: Ledger | undefined;
  #changed = false;
  #offered: OfferedSignal[] = [];
  readonly #early: (() => void)[] = [];

  /** Must run before the workflow's first `await`: a signal with no handler would be kept, and could answer a later gate. */
  constructor() {
    setDefaultSignalHandler((name, data) => this.#onSignal(name, data));
    for (const signal of FIXED_SIGNALS) this.#listen(signal);
    CancellationScope.current().cancelRequested.catch(() => this.#onSignal('cancel', { reason: 'from Temporal' }));
    setHandler(defineQuery<Ledger | undefined>(LEDGER_QUERY), () => this.#ledger, { description: 'The ledger' });
    setHandler(defineUpdate<number, [unknown]>(COMMAND_UPDATE), (data) => this.#onUpdate(data), {
      description: 'Takes { action, by, reason, … }, and answers with the revision that will hold it',
      validator: (data) => {
        // Refused here, it leaves nothing in history. A validator must not draw on the workflow's random numbers.
        if (this.#ledger && !isResetRun())
          accepted(decide(this.#ledger, data, 'update', { now: Date.now(), random: () => 0 }));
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
  }

  get isLoaded(): boolean {
    return this.#ledger !== undefined;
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
    this.#changed = true;
  }

  open(ledger: Ledger, command?: Command): void {
    this.#ledger = ledger;
    if (command) this.#apply(command.action, command, command, 'update');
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
    const command = commandOf(name, data);
    if (typeof command === 'string') this.update(ignore(this.ledger, name, data, command, Date.now()));
    else this.#apply(name, data, command, 'signal');
  }

  #apply(name: string, data: unknown, command: unknown, via: Decision['via']): void {
    const decided = decide(this.ledger, command, via, env());
    this.update('ledger' in decided ? decided.ledger : ignore(this.ledger, name, data, decided.refusal, Date.now()));
  }

  async #onUpdate(data: unknown): Promise<number> {
    await this.loaded();
    if (wasReset()) {
      this.#changed = true;
      throw ApplicationFailure.nonRetryable('The run was reset, and is closing.', RUN_CLOSING);
    }
    this.update(accepted(decide(this.ledger, data, 'update', env())));
    return this.ledger.revision + 1;
  }
}

export function accepted(decided: ReturnType<typeof decide>): Ledger {
  if ('refusal' in decided) throw ApplicationFailure.nonRetryable(decided.refusal, COMMAND_REFUSED);
  return decided.ledger;
}
