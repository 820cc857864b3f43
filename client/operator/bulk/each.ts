// One decision for each of many sagas, and an outcome for each.
import pLimit from 'p-limit';
import type { Duration } from '../../../contract/common/duration.js';
import { type ErrorCode, messageOf, TakebackError } from '../../../contract/errors.js';
import type { Ledger, Status } from '../../../contract/ledger/ledger.js';
import type { Signed } from '../decisions.js';
import type { Link } from '../../link.js';
import { readMillis } from '../../watch.js';
import { failFastWithoutWorker } from './no-worker.js';
import { untilIdle } from './wait.js';

export interface BulkOutcome {
  id: string;
  gate?: string;
  step?: string;
  /** The ledger holds the decision, and a retried step was not found stuck again. */
  ok: boolean;
  /** The saga's, when it was last seen. Absent when the decision was refused or got no answer. */
  status?: Status;
  message: string;
  /** The code of the error that it met, such as `refused` or `no-worker`. */
  code?: ErrorCode;
}

export interface BulkOptions extends Signed {
  /** Called as each outcome is known. What it throws is ignored. */
  onOutcome?: (outcome: BulkOutcome) => void;
  /** How long to follow each saga to its next stop, once it holds the decision. */
  wait?: Duration;
  /** Nothing more is sent once it fires, and each that is left gets an outcome which says so. */
  signal?: AbortSignal;
}

type Target = Pick<BulkOutcome, 'id' | 'gate' | 'step'>;

export interface Action<Item> {
  /** What the item names. It throws if that does not identify one gate or step. */
  target: (item: Item) => Target;
  send: (item: Item) => Promise<Ledger>;
  /** `held` is the first ledger with the decision, and `latest` the last that was seen. */
  outcome: (item: Item, held: Ledger, latest: Ledger) => Pick<BulkOutcome, 'ok' | 'message'>;
}

/** Under Temporal's limit of 10 Updates in flight for one workflow, since all may be for one live saga. */
const SENT_AT_ONCE = 8;
const FOLLOWED_AT_ONCE = 32;

/** Resolves to the outcomes in the order of `items`. It throws only for bad input, before anything is sent. */
export async function decideEach<Item>(
  link: Link,
  items: readonly Item[],
  { onOutcome, wait = 0, signal }: BulkOptions,
  { target, send, outcome }: Action<Item>,
): Promise<BulkOutcome[]> {
  const within = readMillis('wait', wait);
  const targets = items.map((item) => ({ item, target: target(item) }));
  const [sending, following] = [pLimit(SENT_AT_ONCE), pLimit(FOLLOWED_AT_ONCE)];
  const failFast = failFastWithoutWorker(link);

  async function deliver(item: Item, id: string): Promise<Ledger> {
    if (signal?.aborted) throw new Error('Interrupted: nothing was sent.');
    return failFast(id, () => send(item));
  }

  async function outcomeOf(item: Item, at: Target): Promise<BulkOutcome> {
    try {
      const held = await sending(deliver, item, at.id);
      const deadline = Date.now() + within;
      // The decision stands, whatever becomes of the waiting.
      const latest = await following(() => untilIdle(link, held, deadline - Date.now(), signal)).catch(() => held);
      return { ...at, ...outcome(item, held, latest), status: latest.status };
    } catch (error) {
      return {
        ...at,
        ok: false,
        message: messageOf(error),
        code: error instanceof TakebackError ? error.code : undefined,
      };
    }
  }

  return Promise.all(
    targets.map(async (each) => {
      const result = await outcomeOf(each.item, each.target);
      notify(onOutcome, result);
      return result;
    }),
  );
}

/** A listener that fails must neither stop the work nor hide what was done. */
export function notify<Event>(listener: ((event: Event) => unknown) | undefined, event: Event): void {
  void new Promise((resolve) => resolve(listener?.(event))).catch(() => undefined);
}
