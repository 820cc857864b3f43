// A saga's events are worked out from its history when they are read. They add nothing to it, and need no worker.
import { clip, excerpt } from '../../contract/common/text.js';
import { TakebackError } from '../../contract/errors.js';
import type { EventBody, SagaEvent } from '../../contract/ledger/events.js';
import { hasEnded, type Ledger } from '../../contract/ledger/ledger.js';
import { isWithin } from '../../contract/ledger/tree.js';
import { scrubberOf } from '../../contract/secrets/redact.js';
import { eventsBetween, narrow } from '../../workflows/machine/index.js';
import { resolveId } from '../branches.js';
import { disconnected, type Link } from '../link.js';
import { ledgerAt, partOf } from '../read.js';
import { ledgersOf } from './ledgers.js';

export interface EventOptions {
  /** The `id` of the last event that you have. Without it, the events start at the saga's beginning. */
  after?: string;
  /** Stops the reading, not the saga. The loop then throws the signal's reason. */
  signal?: AbortSignal;
}

const LONGEST_TEXT = 300;

/** A ledger's revision, and the event's number within it, from 1. Number 0 is a gap before that revision. */
type Position = [revision: number, index: number];

/** `now` is the saga's present ledger. */
export function readPosition(after: unknown, now: Ledger): Position {
  if (after === undefined) return [0, 0];
  const [, revision, index] = /^(\d{1,15})-(\d{1,9})$/.exec(typeof after === 'string' ? after : '') ?? [];
  if (Number(revision) <= now.revision + (index === '0' ? 1 : 0)) return [Number(revision), Number(index)];
  throw new TakebackError(
    'usage',
    `after: expected the id of an event of this saga, got ${excerpt(after, 80)}. Leave it out to start at the beginning.`,
  );
}

/** Returns a function that makes the events of this ledger fit to leave: short, with no secrets and no empty fields. */
function finisher(ledger: Ledger): (id: string, body: EventBody) => SagaEvent {
  let scrubber: ReturnType<typeof scrubberOf> | undefined;
  return (id, body) => {
    const fields = Object.entries({ id, ...body }).flatMap(([name, value]: [string, unknown]) => {
      if (value === undefined) return [];
      if (name !== 'summary' && name !== 'title') return [[name, value]];
      return [[name, clip((scrubber ??= scrubberOf(ledger)).text(value as string), LONGEST_TEXT)]];
    });
    return Object.fromEntries(fields) as SagaEvent;
  };
}

async function* read(link: Link, id: string, after: unknown, signal: AbortSignal): AsyncGenerator<SagaEvent> {
  const { root, branch } = await resolveId(link, id);
  const present = await ledgerAt(link, await link.backend.locate(root));
  // It throws if there is no such branch.
  await partOf(link, present, branch);
  const [revision, index] = readPosition(after, present);
  const isNew = (at: Position): boolean => at[0] > revision || (at[0] === revision && at[1] > index);

  let old: Ledger | undefined;
  let count = 0;
  for await (const { ledger: next, as } of ledgersOf(link, root, revision, signal)) {
    if (next.revision !== old?.revision) count = 0;
    if (as === 'gap' && isNew([next.revision + 1, 0])) yield { id: `${next.revision + 1}-0`, type: 'gap' };
    const isTold = as === 'gap' || as === 'base' || next.revision < revision;
    const finish = finisher(next);
    // A branch's reader counts the whole tree's events, so that its ids are the root's.
    for (const body of isTold ? [] : eventsBetween({ old, next, isLoaded: as === 'loaded', reader: branch })) {
      signal.throwIfAborted();
      const isOwn = isWithin('branch' in body ? body.branch : undefined, branch);
      if (isNew([next.revision, ++count]) && isOwn) yield finish(`${next.revision}-${count}`, body);
    }
    old = next;
    if (branch !== undefined && next.revision >= present.revision) {
      const status = narrow(next, branch)?.status;
      if (status && hasEnded(status)) return;
    }
  }
}

/** Yields the events of a saga or a branch, past and future, until it has ended. */
export async function* eventsOf(
  link: Link,
  id: string,
  { after, signal }: EventOptions = {},
): AsyncGenerator<SagaEvent> {
  if (link.closed.aborted) throw disconnected();
  void link.wakeWorker?.();
  const stop = new AbortController();
  const aborted = signal ? AbortSignal.any([stop.signal, signal]) : stop.signal;
  const closed = (): void => stop.abort(disconnected());
  link.closed.addEventListener('abort', closed);
  try {
    yield* read(link, id, after, aborted);
  } catch (error) {
    throw aborted.aborted ? aborted.reason : error;
  } finally {
    link.closed.removeEventListener('abort', closed);
    stop.abort();
  }
}
