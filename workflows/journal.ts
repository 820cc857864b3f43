import { scheduleLocalActivity } from '@temporalio/workflow';
import { changesBetween, type Page, paginate } from '../contract/journal.js';
import { jsonBytes } from '../contract/json.js';
import type { Ledger } from '../contract/ledger.js';
import { ACTIVITIES } from '../contract/names.js';
import type { Desk } from './desk.js';

const PAGE_BYTES = 600_000;

/** Writes the ledger's changes into history: with the next activity's input where there is one, else as a marker. */
export class Journal {
  readonly #desk: Desk;
  #taken: Ledger | undefined;
  /** A run that has loaded its ledger says so, even if nothing has changed. */
  #hasWritten = false;
  #queue: Promise<unknown> = Promise.resolve();
  #queued = 0;

  constructor(desk: Desk, loaded: Ledger | undefined) {
    this.#desk = desk;
    this.#taken = loaded;
  }

  get isBehind(): boolean {
    return !this.#hasWritten || this.#taken !== this.#desk.ledger || this.#queued > 0;
  }

  store(): Promise<unknown> {
    return this.#write(this.#take());
  }

  /** The ledger as the next write would hold it, unless a write is still under way. */
  last(): Ledger | undefined {
    const { ledger } = this.#desk;
    return this.#queued === 0 ? { ...ledger, revision: ledger.revision + 1 } : undefined;
  }

  /** Calls `schedule` with the changes that it must carry. Those that cannot be carried are stored first. */
  readonly carry = <T>(schedule: (page: Page | undefined) => Promise<T>): Promise<T> => {
    const pages = this.#take();
    if (this.#queued === 0 && pages.length <= 1 && jsonBytes(pages) <= PAGE_BYTES) {
      this.#desk.stored = this.#taken;
      return schedule(pages[0]);
    }
    return this.#write(pages).then(() => schedule(undefined));
  };

  #take(): Page[] {
    const desk = this.#desk;
    if (this.#hasWritten && this.#taken === desk.ledger) return [];
    desk.ledger = { ...desk.ledger, revision: desk.ledger.revision + 1 };
    const changes = changesBetween(this.#taken, desk.ledger);
    this.#taken = desk.ledger;
    this.#hasWritten = true;
    return paginate(changes, PAGE_BYTES);
  }

  /** Each page builds on the last, so pages are written one at a time, whoever asks. */
  #write(pages: Page[]): Promise<unknown> {
    const ledger = this.#taken;
    for (const page of pages) {
      this.#queued++;
      this.#queue = this.#queue.then(async () => {
        await scheduleLocalActivity(ACTIVITIES.record, [page], {
          startToCloseTimeout: '1 minute',
          summary: 'Store the ledger',
        });
        this.#queued--;
        if (!page.more) this.#desk.stored = ledger;
      });
    }
    return this.#queue;
  }
}
