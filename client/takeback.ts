import type { Client } from '@temporalio/client';
import type { Json } from '../contract/common/json.js';
import type { Completion, CompletionReceipt } from '../contract/deferred.js';
import type { Identity, SagaSummary } from '../contract/ledger/ledger.js';
import type { Plan } from '../contract/plan/plan.js';
import { wholeValue } from './blobs.js';
import { complete } from './complete.js';
import { hasWorker } from './health.js';
import type { Link } from './link.js';
import { type ListFilter, listSagas, type SagaPage, type SearchFilter, searchSagas } from './list.js';
import type { LiveSaga } from './live.js';
import { type LiveOptions, openLive } from './open.js';
import { type Saga, sagaHandle } from './saga.js';
import { startPlan } from './start.js';
import { type Traced, traced } from './trace.js';

export interface Takeback {
  /**
   * Starts a plan, given as a value or as the text that a model wrote. The same plan under the same `id` attaches to
   * its saga, running or finished, and runs nothing again.
   */
  start(plan: Plan | string | Uint8Array | object, options?: Identity & Traced): Promise<Saga>;
  /** Opens a live saga, which takes one call at a time, or attaches to the one that has this id, agent and user. */
  open(id: string, options?: LiveOptions): Promise<LiveSaga>;
  get(id: string): Saga;
  /**
   * Gives a deferred call or undo its answer. It resolves once the answer is durable, and needs no worker. It is safe to
   * repeat. It throws `refused` if the answer contradicts the ledger or an earlier one.
   */
  complete(token: string, completion: Completion): Promise<CompletionReceipt>;
  /** Open sagas first, then the latest to end. It needs no worker, and can lag a moment behind the ledgers. */
  list(filter?: ListFilter): Promise<SagaSummary[]>;
  /** The same list, a page at a time. */
  search(filter?: SearchFilter): Promise<SagaPage>;
  /** Whether a worker has polled the queue in about the last minute. */
  hasWorker(queue?: string): Promise<boolean>;
  /** A value from a ledger, whole: a large one is read from the blob store, and any other comes back as it is. */
  value(value: Json | undefined): Promise<Json | undefined>;
  /** Runs `task` under a request's `traceparent` header: each start, open and call inside it belongs to that trace. */
  traced<T>(traceparent: string | null | undefined, task: () => T): T;
  readonly temporal: Client;
  disconnect(): Promise<void>;
}

const LINK = Symbol.for('takeback.link');

export function linkOf(takeback: Takeback): Link {
  return Reflect.get(takeback, LINK) as Link;
}

/** The part of a client that is the same on every back end. */
export function createTakeback(link: Link): Omit<Takeback, 'temporal' | 'disconnect'> {
  const takeback: Omit<Takeback, 'temporal' | 'disconnect'> = {
    async start(plan, identity = {}) {
      await link.requireKeys?.();
      const { id, runId } = await startPlan(link, plan, identity);
      return sagaHandle(link, id, runId);
    },
    async open(id, given = {}) {
      await link.requireKeys?.();
      return openLive(link, id, given);
    },
    get: (id) => sagaHandle(link, id),
    complete: (token, completion) => complete(link, token, completion),
    list: (filter = {}) => listSagas(link, filter),
    search: (filter = {}) => searchSagas(link, filter),
    hasWorker: (queue = link.taskQueue) => hasWorker(link, queue),
    value: async (value) => value && wholeValue(link, value),
    traced,
  };
  return Object.defineProperty(takeback, LINK, { value: link });
}
