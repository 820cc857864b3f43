import { sleep } from '@temporalio/workflow';

const MOST_BYTES = 1.5 * 1024 * 1024;
/** How much a local activity will add is known only once it has ended. */
const MOST_LOCAL = 16;

/**
 * All that a workflow task schedules or records goes to Temporal in one message, and the server terminates a workflow
 * whose message is over 4 MiB. Work that would overfill this task waits for the next.
 */
export class Outbox {
  readonly #wake: () => void;
  #bytes = 0;
  #waiting = false;

  constructor(wake: () => void) {
    this.#wake = wake;
  }

  add(bytes = 0): void {
    this.#bytes += bytes;
  }

  /** Call this on anything that only a new workflow task can bring. */
  sent(): void {
    this.#bytes = 0;
  }

  hasRoom(localActivities: number): boolean {
    if (this.#bytes <= MOST_BYTES) return localActivities < MOST_LOCAL;
    if (!this.#waiting) void this.#nextTask();
    return false;
  }

  async #nextTask(): Promise<void> {
    this.#waiting = true;
    await sleep(1);
    this.#waiting = false;
    this.sent();
    this.#wake();
  }
}
