import { setTimeout as sleep } from 'node:timers/promises';
import { TakebackError } from '../../contract/errors.js';
import type { AgentResult } from './results.js';

const RETRY_AFTER = 3000;

/** Watches the actions that were waiting when the model last heard of them, and keeps their outcomes until it is told. */
export class Updates {
  readonly #watched = new Map<string, AbortController>();
  #untold: AgentResult[] = [];

  constructor(
    readonly outcomeOf: (action: string, signal: AbortSignal) => Promise<AgentResult>,
    readonly onUpdate: ((update: AgentResult) => void) | undefined,
  ) {}

  watch(action: string): void {
    if (this.#watched.has(action)) return;
    const controller = new AbortController();
    this.#watched.set(action, controller);
    // The outcome is in the ledger whatever happens here, and `action_status` reads it from there.
    this.#follow(action, controller.signal).catch(() => this.#watched.delete(action));
  }

  async #follow(action: string, signal: AbortSignal): Promise<void> {
    for (;;) {
      try {
        const update = await this.outcomeOf(action, signal);
        signal.throwIfAborted();
        this.#watched.delete(action);
        this.#untold.push(update);
        return this.onUpdate?.(update);
      } catch (error) {
        if (!(error instanceof TakebackError) || !['no-server', 'no-worker', 'stalled'].includes(error.code))
          throw error;
        await sleep(RETRY_AFTER, undefined, { signal, ref: false });
      }
    }
  }

  /** The model has heard its outcome some other way. */
  forget(action: string): void {
    this.#watched.get(action)?.abort();
    this.#watched.delete(action);
    this.#untold = this.#untold.filter((update) => update.action !== action);
  }

  take(): AgentResult[] {
    return this.#untold.splice(0);
  }

  stop(): void {
    for (const action of [...this.#watched.keys()]) this.forget(action);
  }
}
