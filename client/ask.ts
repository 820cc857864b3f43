// Sends a live saga's requests. Each carries its digest, so it can be sent again until it is known to be taken.
import { setTimeout as sleep } from 'node:timers/promises';
import { GRPC, grpcCode } from '../contract/connect.js';
import { TakebackError } from '../contract/errors.js';
import type { LiveRequest } from '../contract/live.js';
import { LIVE_UPDATE } from '../contract/names.js';
import { readLedger } from '../history/ledger.js';
import { locate } from '../history/locate.js';
import { answerTo, CLOSED_IDLE, isKnown, take } from '../workflows/machine/index.js';
import { followUp, refusal } from './command.js';
import { noWorker } from './health.js';
import { type Link, reach } from './link.js';
import { requireWorker, sendUpdate } from './update.js';
import { watch } from './watch.js';

/** As many as the saga keeps open. The rest would have to read their answers from history. */
const AT_ONCE = 6;
/** A slow call gives up its place after this, so that it holds up no other. */
const PLACE_HELD = 2000;
const WORKER_SEEN_FOR = 10_000;

export class Asker {
  #head: { workflowId: string; taskQueue: string };
  #workerSeenAt = 0;
  #free = AT_ONCE;
  readonly #waiting: (() => void)[] = [];

  constructor(
    readonly link: Link,
    readonly id: string,
    head: { workflowId: string; taskQueue: string },
  ) {
    this.#head = head;
  }

  async ask<Reply>(request: LiveRequest): Promise<Reply> {
    const answer = (await this.#inTurn(() => this.#deliver(request))) ?? (await this.#fromHistory(request));
    if ('retired' in answer) throw refusal(this.id, request.ask, String(answer.retired));
    return answer as Reply;
  }

  async #inTurn<T>(task: () => Promise<T>): Promise<T> {
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
    let held = true;
    const release = (): void => {
      const next = held && this.#waiting.shift();
      if (next) next();
      else if (held) this.#free++;
      held = false;
    };
    const timer = setTimeout(release, PLACE_HELD);
    return task().finally(() => {
      clearTimeout(timer);
      release();
    });
  }

  /** The answer, or `null` once the saga is known to have taken the request. */
  async #deliver(request: LiveRequest): Promise<object | null> {
    const { link, id } = this;
    for (let pause = 20; ; pause = Math.min(pause * 2, 1000)) {
      if (Date.now() - this.#workerSeenAt > WORKER_SEEN_FOR) await requireWorker(link, this.#head.taskQueue);
      const sent = await sendUpdate<object | null>(link, this.#head.workflowId, LIVE_UPDATE, request).catch(
        (error: unknown) => {
          if (grpcCode(error) === GRPC.resourceExhausted) return { missed: 'closing' } as const;
          throw error;
        },
      );
      if (!('missed' in sent)) this.#workerSeenAt = Date.now();
      if ('answer' in sent) return sent.answer;
      if ('refused' in sent && sent.refused !== CLOSED_IDLE) throw refusal(id, request.ask, sent.refused);
      const missed = 'missed' in sent ? sent.missed : 'closed';
      if (missed !== 'closing' && (await this.#catchUp(request, missed === 'timeout'))) return null;
      await sleep(pause * (0.5 + Math.random()));
    }
  }

  /** Finds where the saga is now, and opens it again if it closed for being idle. True if it has the request. */
  async #catchUp(request: LiveRequest, timedOut: boolean): Promise<boolean> {
    const { link, id } = this;
    const head = await reach(link, () => locate(link.client, id));
    this.#head = head;
    if (!timedOut && (head.status.name === 'RUNNING' || head.status.name === 'CONTINUED_AS_NEW')) return false;

    const ledger = await reach(link, () => readLedger(link.client, head));
    const taken = take(ledger, request, Date.now());
    if ('refusal' in taken && taken.refusal !== CLOSED_IDLE) throw refusal(id, request.ask, taken.refusal);
    if ('ledger' in taken && isKnown(ledger, request.digest)) return true;
    if (timedOut) {
      const advice =
        request.ask === 'check' ? '' : ', and may still be carried out: send it again with the same callId to find out';
      throw noWorker(head.taskQueue, `The ${request.ask} got no answer${advice}.`);
    }
    await followUp(link, id, head, { action: 'open' });
    return false;
  }

  async #fromHistory({ digest, ask }: LiveRequest): Promise<object> {
    for await (const ledger of watch(this.link, this.id, { until: 'end' })) {
      const answer = answerTo(ledger, digest, Date.now());
      if (answer) return answer;
    }
    throw new TakebackError('refused', `Saga ${this.id} ended without the ${ask}. Nothing was run.`);
  }
}
