// Persists the ledger's changes: in the input of the next activity, in the reply to an Update, or else as a marker.
import { changesBetween, type Page, paginate } from '../../../contract/protocol/journal.js';
import { jsonBytes } from '../../../contract/common/json.js';
import type { Ledger } from '../../../contract/ledger/ledger.js';
import type { Work } from '../../../contract/protocol/messages.js';
import { withCopies } from './copies.js';
import { addTask, ledgerOf, type SagaState, type Turn } from './state.js';
import type { SagaAction } from './types.js';

const PAGE_BYTES = 600_000;

/** A run that has loaded its ledger writes a page even if nothing has changed. That tells readers that it has begun. */
function hasChanges(state: SagaState): boolean {
  return !state.hasJournaled || state.journaled !== state.ledger;
}

export function isBehind(state: SagaState): boolean {
  return hasChanges(state) || state.writes.length > 0;
}

export function nextRevision(ledger: Ledger): Ledger {
  return { ...ledger, revision: ledger.revision + 1 };
}

/** The pages of the next revision. Only a page that an activity will carry can copy from its `work`. */
function takePages(state: SagaState, work?: Work): { pages: Page[]; canCarry: boolean } {
  const isNext = state.writes.length === 0;
  if (!hasChanges(state)) return { pages: [], canCarry: isNext };
  const ledger = nextRevision(ledgerOf(state));
  const changes = changesBetween(state.journaled, ledger);
  const fits = jsonBytes([{ changes }]) <= PAGE_BYTES;
  const pages = fits ? [{ changes }] : paginate(changes, PAGE_BYTES);
  const canCarry = isNext && fits;
  const inHistory = { planned: state.planned, work: canCarry ? work : undefined, effects: state.effects };
  state.ledger = state.journaled = ledger;
  state.hasJournaled = true;
  if (state.effects.size > 0) state.effects = new Map();
  return { pages: ledger.format === 1 ? pages : pages.map((page) => withCopies(page, ledger, inHistory)), canCarry };
}

function queuePages(state: SagaState, pages: Page[]): void {
  state.writes = [...state.writes, ...pages.map((page) => ({ page, ledger: state.journaled }))];
}

export function persist(state: SagaState): void {
  queuePages(state, takePages(state).pages);
}

/**
 * Takes an action that carries the ledger's changes, so that history has both or neither.
 * Changes that it cannot carry are written first, and the action waits for them.
 */
export function carry({ state, actions }: Turn, actionWith: (page?: Page) => SagaAction, work?: Work): void {
  const { pages, canCarry } = takePages(state, work);
  if (canCarry) {
    state.persisted = state.journaled;
    actions.push(actionWith(pages[0]));
  } else {
    queuePages(state, pages);
    state.writes = [...state.writes, actionWith()];
  }
}

/** Each page builds on the last, so they are written one at a time. */
export function writeNext({ state, actions }: Turn): void {
  for (let next; !state.writing && (next = state.writes[0]);) {
    if ('type' in next) {
      state.writes = state.writes.slice(1);
      actions.push(next);
    } else {
      state.writing = true;
      actions.push({ type: 'persist', id: addTask(state, { kind: 'persist' }), page: next.page });
    }
  }
}

export function onPersisted(state: SagaState): void {
  const [written, ...rest] = state.writes;
  if (written && !('type' in written) && !written.page.more) state.persisted = written.ledger;
  state.writes = rest;
  state.writing = false;
}
