// Sends a live saga's requests. Each carries its digest, so it can be sent again until it is known to be taken.
import { setTimeout as sleep } from 'node:timers/promises';
import { GRPC } from '../platform/temporal/connect.js';
import { type ErrorCode, messageOf, TakebackError } from '../contract/errors.js';
import { answerWithContext } from '../contract/ledger/gate-context.js';
import type { LiveRequest } from '../contract/ledger/live.js';
import { LIVE_UPDATE } from '../contract/protocol/names.js';
import { acceptRequest, answerIn, answerTo, hasRequest } from '../workflows/machine/index.js';
import { followUp, refusal } from './command.js';
import { NoWorker, requireWorker } from './health.js';
import type { Link } from './link.js';
import { ledgerAt } from './read.js';
import { onStatus } from './temporal/request.js';
import { withUpdateSlot } from './update-slots.js';
import { watch } from './watch.js';

const WORKER_SEEN_FOR = 10_000;
/** How often a request is sent when the saga refuses it and its stored ledger, which can lag, shows no reason to. */
const REFUSED_TRIES = 3;
/** Callers read these codes as "nothing was run". */
const NOTHING_RAN: ErrorCode[] = ['usage', 'invalid-plan', 'not-found', 'no-store', 'refused'];

/** How far one request has got. */
interface Delivery {
  request: LiveRequest;
  /** It has been sent, and not refused, so the saga may have it or may yet get it. */
  mayBeTaken: boolean;
  /** The saga was last seen closed for being idle, or about to be. */
  reopens?: boolean;
}

export class LiveRequests {
  #head: { workflowId: string; taskQueue: string };
  #workerSeenAt = 0;

  constructor(
    readonly link: Link,
    readonly id: string,
    head: { workflowId: string; taskQueue: string },
  ) {
    this.#head = head;
  }

  async send<Reply>(request: LiveRequest): Promise<Reply> {
    const answer = await this.answer<{ retired?: unknown }>(request);
    if (typeof answer.retired === 'string') throw refusal(this.id, request.ask, answer.retired);
    return answer as Reply;
  }

  /** As `send`, but a request that has left the ledger is answered with `retired`, and not refused. */
  async answer<Reply>(request: LiveRequest): Promise<Reply> {
    const delivery = { request, mayBeTaken: false };
    let answer: object;
    try {
      const direct = await withUpdateSlot(this.link, this.id, () => this.#deliver(delivery));
      answer = direct ?? (await this.#answerFromHistory(request));
    } catch (error) {
      throw delivery.mayBeTaken && ['call', 'undo', 'redo', 'plan'].includes(request.ask)
        ? this.#unanswered(request, error)
        : error;
    }
    return answer as Reply;
  }

  #unanswered({ ask }: LiveRequest, cause: unknown): TakebackError {
    const given = cause instanceof TakebackError ? cause.code : 'timeout';
    const code = NOTHING_RAN.includes(given) && !this.link.closed.aborted ? 'timeout' : given;
    const advice = 'send it again with the same callId to find out';
    return new TakebackError(
      code,
      `The ${ask} got no answer, and may still be carried out: ${advice}. ${messageOf(cause)}`,
      { cause },
    );
  }

  /** The answer, or `null` once the saga is known to have taken the request. */
  async #deliver(delivery: Delivery): Promise<object | null> {
    const { link, id } = this;
    const { request } = delivery;
    for (let [pause, refusals] = [20, 0]; ; pause = Math.min(pause * 2, 1000)) {
      if (!delivery.mayBeTaken && Date.now() - this.#workerSeenAt > WORKER_SEEN_FOR)
        await requireWorker(link, this.#head.taskQueue);
      delivery.mayBeTaken = true;
      const sent = await link.backend
        .update<object | null>(this.#head.workflowId, LIVE_UPDATE, request)
        .catch(onStatus(GRPC.resourceExhausted, { missed: 'closing' } as const));
      if (!('missed' in sent)) this.#workerSeenAt = Date.now();
      if ('answer' in sent) return answerIn(sent.answer);
      // A saga never refuses a request that it has.
      if ('refused' in sent) delivery.mayBeTaken = false;
      const outcome = 'missed' in sent ? sent.missed : 'refused';
      if (outcome !== 'closing' && (await this.#relocate(delivery, outcome))) return null;
      if ('refused' in sent && !delivery.reopens && ++refusals === REFUSED_TRIES)
        throw refusal(id, request.ask, sent.refused);
      await sleep(pause * (0.5 + Math.random()));
    }
  }

  /** Finds where the saga is now, and opens it again if it closed for being idle. True if it has the request. */
  async #relocate(delivery: Delivery, outcome: 'closed' | 'timeout' | 'refused'): Promise<boolean> {
    const { link, id } = this;
    const { request } = delivery;
    const head = await link.backend.locate(id);
    this.#head = head;
    const isRunning = head.status !== 'closed';
    if (outcome === 'closed' && isRunning) return false;

    const ledger = await ledgerAt(link, head);
    if (outcome !== 'refused' && hasRequest(ledger, request.digest)) return true;
    // Temporal still holds the request. Whatever the ledger says now, a worker may take it later.
    if (outcome === 'timeout' && isRunning) throw new NoWorker(head.taskQueue, 'None answered in time.');

    delivery.mayBeTaken = false;
    const taken = acceptRequest(ledger, request, link.backend.now());
    delivery.reopens = ledger.live?.closing === 'idle' && !ledger.stop;
    if ('refusal' in taken && !delivery.reopens) throw refusal(id, request.ask, taken.refusal);
    if (!isRunning) await followUp(link, id, head, { action: 'open' });
    return false;
  }

  async #answerFromHistory({ digest, ask, branch }: LiveRequest): Promise<object> {
    for await (const ledger of watch(this.link, this.id, { until: 'end' })) {
      const answer = answerTo(ledger, digest, this.link.backend.now());
      if (answer) return answerWithContext(ledger, answer, branch);
    }
    throw new TakebackError('refused', `Saga ${this.id} ended before it answered the ${ask}.`);
  }
}
