import { scheduleLocalActivity } from '@temporalio/workflow';
import { changesBetween, type Page, paginate } from '../contract/journal.js';
import { jsonBytes } from '../contract/json.js';
import type { Ledger } from '../contract/ledger.js';
import { ACTIVITIES } from '../contract/names.js';
import type { Desk } from './desk.js';

const PAGE_BYTES = 600_000;

/** Writes the ledger's changes into history: with the next activity's input where there is one, else as a marker. */
export class Journal {
  #stored: Ledger | undefined;
  /** A run that has loaded its ledger says so, even if nothing has changed. */
  #written = false;

  constructor(stored: Ledger | undefined) {
    this.#stored = stored;
  }

  async store(desk: Desk): Promise<void> {
    await write(this.#take(desk));
  }

  /** Calls `schedule` with the changes that it must carry. Those too large to be carried are stored first. */
  async carry<T>(desk: Desk, schedule: (page: Page | undefined) => Promise<T>): Promise<T> {
    const pages = this.#take(desk);
    if (pages.length <= 1 && jsonBytes(pages) <= PAGE_BYTES) return schedule(pages[0]);
    await write(pages);
    return schedule(undefined);
  }

  #take(desk: Desk): Page[] {
    if (this.#written && this.#stored === desk.ledger) return [];
    desk.ledger = { ...desk.ledger, revision: desk.ledger.revision + 1 };
    const changes = changesBetween(this.#stored, desk.ledger);
    this.#stored = desk.ledger;
    this.#written = true;
    return paginate(changes, PAGE_BYTES);
  }
}

// Each page builds on the last, so pages are written one at a time, whoever asks.
let writing: Promise<unknown> = Promise.resolve();

function write(pages: Page[]): Promise<unknown> {
  for (const page of pages) {
    const options = { startToCloseTimeout: '1 minute', summary: 'Store the ledger' } as const;
    writing = writing.then(() => scheduleLocalActivity(ACTIVITIES.record, [page], options));
  }
  return writing;
}
