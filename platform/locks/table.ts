// Who holds which resources, and who waits. Every worker applies the same changes in the same order, so they all agree.
import { z } from 'zod';
import { overlap } from '../../contract/ledger/resources.js';

/** How long a call keeps its place in line between two of its attempts. */
const PLACE_KEPT = 5000;

/** One attempt of a call or an undo. Names are hashed, and times are the server's, in milliseconds. */
const entry = z.object({
  saga: z.string(),
  /** The same on each attempt of one call. */
  call: z.string(),
  /** When this attempt was scheduled. */
  attempt: z.number(),
  /** When the call first asked. The oldest goes first. */
  since: z.number(),
  paths: z.array(z.string()),
  giveUpAt: z.number(),
  /** The end of its lease. */
  until: z.number(),
  /** Its tool has no idempotency. */
  once: z.boolean().optional(),
  holds: z.boolean(),
});

export const tableSchema = z.array(entry);
export const changeSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('ask'), entry }),
  /** Ends the call's attempts that were scheduled from `from` to `to`. */
  z.object({ kind: z.literal('release'), call: z.string(), from: z.number(), to: z.number() }),
  /** Ends one attempt, and keeps its place for the next. */
  z.object({ kind: z.literal('step-back'), call: z.string(), attempt: z.number() }),
  /** Clears one attempt's `once`. */
  z.object({ kind: z.literal('share'), call: z.string(), attempt: z.number() }),
  /** Only moves the time on, so that what has run out is dropped. */
  z.object({ kind: z.literal('tick') }),
]);

export type Entry = z.infer<typeof entry>;
export type Change = z.infer<typeof changeSchema>;
export type Table = readonly Entry[];

export function isSame(one: Pick<Entry, 'call' | 'attempt'>, other: Entry): boolean {
  return one.call === other.call && one.attempt === other.attempt;
}

export function endOf({ holds, until, giveUpAt }: Entry): number {
  return holds ? until : giveUpAt + PLACE_KEPT;
}

/** A saga orders its own steps. But with no idempotency, a write waits for one on the same resource that may still land. */
function waitsForOwn(waiter: Entry, other: Entry): boolean {
  return Boolean(waiter.once && other.once) && other.holds && other.paths.some((path) => waiter.paths.includes(path));
}

/** The entries that `waiter` must wait for. */
export function blockersOf(table: Table, waiter: Entry): Entry[] {
  const overlapping = table.filter((other) => other !== waiter && overlap(other.paths, waiter.paths));
  // Others may be waiting for this saga's unanswered attempt. Only its retry can end that early, so the retry goes first.
  const skipsLine = overlapping.some(({ saga, holds }) => holds && saga === waiter.saga);
  const place = table.indexOf(waiter);
  const isAhead = (other: Entry): boolean => !skipsLine && table.indexOf(other) < place;
  return overlapping.filter((other) =>
    other.saga === waiter.saga ? waitsForOwn(waiter, other) : other.holds || isAhead(other),
  );
}

export function applyChange(table: Table, change: Change, now: number): Table {
  const arrived = change.kind === 'ask' ? change.entry : undefined;
  // A new entry gets what is free even past its `giveUpAt`, because a worker that finds the table empty does not read it back.
  const next = edit(table, change, now).filter((each) => each === arrived || now < endOf(each));
  for (const [index, waiter] of next.entries()) {
    const wantsIt = !waiter.holds && (now < waiter.giveUpAt || waiter === arrived);
    if (wantsIt && blockersOf(next, waiter).length === 0) next[index] = { ...waiter, holds: true };
  }
  return next;
}

function edit(table: Table, change: Change, now: number): Table {
  switch (change.kind) {
    case 'ask': {
      const { entry: asked } = change;
      if (table.some((each) => isSame(asked, each))) return table;
      const isItsPlace = ({ call, attempt, holds }: Entry): boolean =>
        call === asked.call && attempt < asked.attempt && !holds;
      return [...table.filter((each) => !isItsPlace(each)), asked].sort((one, other) => one.since - other.since);
    }
    case 'release':
      return table.filter(({ call, attempt }) => call !== change.call || attempt < change.from || attempt > change.to);
    case 'step-back':
      return table.map((each) => (isSame(change, each) ? { ...each, holds: false, giveUpAt: now } : each));
    case 'share':
      return table.map((each) => (isSame(change, each) ? { ...each, once: false } : each));
    case 'tick':
      return table;
  }
}
