// The sagas that a token has access to.
import type { Config } from '../../contract/config.js';
import { canonical } from '../../contract/common/json.js';
import type { Ledger } from '../../contract/ledger/ledger.js';
import { isWithin } from '../../contract/ledger/tree.js';
import { WORKFLOWS } from '../../contract/protocol/names.js';
import { excerpt } from '../../contract/common/text.js';
import type { Head } from '../../client/backend.js';
import { type Link, unlessNotFound } from '../../client/link.js';
import { liveHandle, type LiveSaga } from '../../client/live.js';
import { LiveRequests } from '../../client/live-requests.js';
import { ledgerAt, partOf } from '../../client/read.js';
import { watch } from '../../client/watch.js';
import { type AgentSession, agentSession } from '../../client/agents/session.js';
import { ApiError } from './errors.js';
import { apiSagaId, rootOf } from './ids.js';
import type { Bearer } from './token.js';

export interface Found {
  id: string;
  kind: 'plan' | 'live';
  head: Head;
  ledger: Ledger;
}

interface Attached {
  live: LiveSaga;
  session: AgentSession;
}

interface Waiting {
  /** In seconds. */
  wait: number;
  until: 'stop' | 'end';
  signal: AbortSignal;
  isReady?: (ledger: Ledger) => unknown;
}

/** An evicted session loses only its undelivered updates, which `action_status` still gives. */
const MOST_ATTACHED = 500;

export class Sagas {
  /** The least recently used first. */
  readonly #attached = new Map<string, Attached>();
  readonly #waits = new Set<AbortController>();
  #closed = false;

  constructor(
    readonly link: Link,
    readonly config: Config,
  ) {}

  idFor({ saga, identity }: Bearer, id: string): string {
    if (!isWithin(id, saga)) throw new ApiError('forbidden', `This token reaches only the saga ${excerpt(saga)}.`);
    return apiSagaId(id, identity);
  }

  async find(bearer: Bearer, id: string, wanted?: Found['kind']): Promise<Found> {
    const { link } = this;
    const sagaId = this.idFor(bearer, id);
    const missing = new ApiError('not-found', `There is no saga ${excerpt(id)} for this agent and user.`);
    const head = await unlessNotFound(link.backend.locate(rootOf(sagaId)));
    if (!head) throw missing;
    const ledger = await ledgerAt(link, head);
    // The SDK can start a saga under any id.
    if (ledger.setup && (ledger.agent !== bearer.identity.agent || ledger.user !== bearer.identity.user)) throw missing;
    // Its hooks get the context that it started with, which may be another tenant's.
    const [ours, theirs] = [bearer.identity.context, ledger.context];
    if (ours !== undefined && theirs !== undefined && canonical(ours) !== canonical(theirs))
      throw new ApiError('id-in-use', `The id ${excerpt(id)} belongs to a saga with another context. Nothing was run.`);
    const part = await unlessNotFound(partOf(link, ledger, id === rootOf(id) ? undefined : sagaId));
    if (!part) throw missing;
    const branch = part.live?.branch;
    const kind = (branch ? branch.kind === 'child' : part.live || head.type === WORKFLOWS.live) ? 'live' : 'plan';
    if (wanted && kind !== wanted) {
      const what =
        kind === 'live' ? 'a live saga, and this route is for plans' : 'a plan, and this route is for live sagas';
      throw new ApiError('usage', `${excerpt(id)} is ${what}. Nothing was run.`);
    }
    return { id, kind, head, ledger: part };
  }

  /** Until a worker has begun the saga, `find` cannot tell whose it is. */
  async findBegun(bearer: Bearer, id: string, wanted?: Found['kind']): Promise<Found> {
    const found = await this.find(bearer, id, wanted);
    if (found.ledger.setup) return found;
    for await (const { setup } of watch(this.link, found.ledger.id, { until: 'end', timeout: '30s' })) if (setup) break;
    return this.find(bearer, id, wanted);
  }

  /** It opens nothing: a saga that its host has closed stays closed. */
  async attach(bearer: Bearer, id: string): Promise<Attached> {
    const sagaId = this.idFor(bearer, id);
    const key = canonical([sagaId, bearer.identity.context ?? null]);
    let attached = this.#attached.get(key);
    if (!attached) {
      const { head, ledger } = await this.findBegun(bearer, id, 'live');
      const { identity } = bearer;
      const child = ledger.live?.branch;
      if (child?.actor && (child.actor.agent !== identity.agent || child.actor.context))
        throw new ApiError(
          'forbidden',
          `The host gave ${excerpt(id)} its own agent or context, so no token acts in it.`,
        );
      const requests = new LiveRequests(this.link, rootOf(sagaId), head);
      const live = liveHandle(requests, identity, child && { id: child.id, identity });
      attached = this.#attached.get(key) ?? { live, session: agentSession(live, this.config) };
    }
    this.#attached.delete(key);
    this.#attached.set(key, attached);
    for (const [oldest, { session }] of this.#attached) {
      if (this.#attached.size <= MOST_ATTACHED) break;
      session.stop();
      this.#attached.delete(oldest);
    }
    return attached;
  }

  /** Aborts `stop` when the caller hangs up, or the API closes. */
  track(stop: AbortController, hungUp: AbortSignal): void {
    this.#waits.add(stop);
    stop.signal.addEventListener('abort', () => this.#waits.delete(stop));
    hungUp.addEventListener('abort', () => stop.abort());
    if (this.#closed || hungUp.aborted) stop.abort();
  }

  /** The saga once it is ready, or as it is when the time is up. */
  async poll(bearer: Bearer, found: Found, { wait, until, signal, isReady }: Waiting): Promise<Found> {
    if (wait === 0 || this.#closed) return found;
    const over = new AbortController();
    const timer = setTimeout(() => over.abort(), wait * 1000);
    const stopped = AbortSignal.any([signal, over.signal]);
    this.#waits.add(over);
    try {
      let { ledger } = found;
      for await (ledger of watch(this.link, ledger.id, { until, signal: stopped })) if (isReady?.(ledger)) break;
      return { ...found, ledger };
    } catch (error) {
      if (stopped.aborted) return await this.find(bearer, found.id);
      throw error;
    } finally {
      clearTimeout(timer);
      this.#waits.delete(over);
    }
  }

  close(): void {
    this.#closed = true;
    for (const wait of this.#waits) wait.abort();
    for (const { session } of this.#attached.values()) session.stop();
    this.#attached.clear();
  }
}
