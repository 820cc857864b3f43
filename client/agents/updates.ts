import { setTimeout as sleep } from 'node:timers/promises';
import { TakebackError } from '../../contract/errors.js';
import type { AgentResult } from './results.js';

const RETRY_AFTER = 3000;

/** Yields what becomes of one action, until it has ended. */
export type News = (signal: AbortSignal) => AsyncIterable<AgentResult>;

/** Watches the actions that were waiting when the model last heard of them, and keeps their outcomes until it is told. */
export class Updates {
  readonly #watched = new Map<string, AbortController>();
  #untold: AgentResult[] = [];

  constructor(readonly onUpdate: ((update: AgentResult) => void) | undefined) {}

  watch(action: string, news: News): void {
    if (this.#watched.has(action)) return;
    const controller = new AbortController();
    this.#watched.set(action, controller);
    // The outcome is in the ledger whatever happens here, and `action_status` reads it from there.
    this.#follow(action, news, controller.signal).catch(() => this.#watched.delete(action));
  }

  async #follow(action: string, news: News, signal: AbortSignal): Promise<void> {
    for (let told = ''; ;) {
      try {
        for await (const update of news(signal)) {
          signal.throwIfAborted();
          // After a lost connection, the same news comes again.
          if (update.message === told) continue;
          told = update.message;
          this.#untold = [...this.#untold.filter((older) => older.action !== action), update];
          this.onUpdate?.(update);
        }
        return void this.#watched.delete(action);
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
