// Answers that Temporal did not take: the worker was too slow to beat, or the hook outlasted its timeout.
import { json } from 'node:stream/consumers';
import type { Client } from '@temporalio/client';
import type { Logger } from 'pino';
import { LATE } from '../platform/blobs/layout.js';
import type { BlobStore } from '../contract/blobs.js';
import { sha256 } from '../contract/hash.js';
import type { Time } from '../contract/ledger.js';
import type { Outcome, Work } from '../contract/messages.js';
import { LATE_ANSWER_SIGNAL } from '../contract/names.js';
import { locate } from '../platform/history/locate.js';
import { explain } from './failure.js';

/** Temporal gives a worker up after 5 s without a heartbeat, and one is sent every 1 to 2 s. */
const SUSPECT_PAUSE = 2500;
const TICK = 500;
const REMEMBERED = 500;

/** A key belongs to one step of one saga, and no two of its attempts begin at the same time. */
const nameOf = (key: string, startedAt: Time): string => `${LATE}/${sha256(`${key} ${startedAt}`).slice(0, 32)}`;

function tellsSomething(outcome: Outcome | undefined): boolean {
  return outcome?.kind === 'attempted' && (outcome.attempt.outcome !== 'unknown' || outcome.attempt.accepted === true);
}

/**
 * The answer goes through the blob store, and the signal only says to look there. Anyone with a connection can send a
 * signal, and a forged "nothing happened" would make a call run twice.
 */
export class LateAnswers {
  /** This worker's latest writes, running or ended. A lost connection drops an answer with no sign of it here. */
  readonly #recent = new Map<string, Promise<Outcome | undefined>>();

  constructor(
    private readonly client: Client,
    private readonly store: BlobStore,
    private readonly logger: Logger,
  ) {}

  /** Does the work. A write's answer is kept, and a check looks for such an answer before it asks the provider. */
  async around(work: Work, perform: () => Promise<Outcome>): Promise<Outcome> {
    if (work.kind !== 'run' && work.kind !== 'undo') return (await this.#find(work)) ?? perform();
    let [tickedAt, paused] = [Date.now(), false];
    const tick = (): void => {
      paused ||= Date.now() - tickedAt > SUSPECT_PAUSE;
      tickedAt = Date.now();
    };
    const timer = setInterval(tick, TICK);
    const running = perform().finally(() => clearInterval(timer));
    this.#remember(work, running);
    const outcome = await running;
    tick();
    if (paused) void this.report(work, outcome);
    return outcome;
  }

  /** Makes the answer known to every worker, and tells its saga. It never fails: the step then settles as before. */
  async report(work: Work, outcome: Outcome): Promise<void> {
    if (!tellsSomething(outcome)) return;
    const { saga, step, key, scheduledAt } = work;
    this.#remember(work, Promise.resolve(outcome));
    this.logger.warn({ saga, step, key }, `the ${work.kind === 'undo' ? 'undo' : 'call'} was answered late`);
    try {
      await this.store.write(nameOf(key, scheduledAt), Buffer.from(JSON.stringify(outcome)));
      const { workflowId, status } = await locate(this.client, saga);
      if (status.name === 'RUNNING') await this.client.workflow.getHandle(workflowId).signal(LATE_ANSWER_SIGNAL, step);
    } catch (error) {
      this.logger.warn({ saga, step, reason: explain(error) }, 'a late answer could not be passed on');
    }
  }

  #remember({ key, scheduledAt }: Work, outcome: Promise<Outcome>): void {
    this.#recent.set(
      nameOf(key, scheduledAt),
      outcome.catch(() => undefined),
    );
    const [oldest = ''] = this.#recent.keys();
    if (this.#recent.size > REMEMBERED) this.#recent.delete(oldest);
  }

  async #find({ key, unanswered = [] }: Work): Promise<Outcome | undefined> {
    for (const startedAt of unanswered) {
      const name = nameOf(key, startedAt);
      // A write that is still running here ends within its own timeouts.
      const outcome = await (this.#recent.get(name) ?? this.#read(name));
      if (outcome?.kind !== 'attempted' || !tellsSomething(outcome)) continue;
      const { secrets, ...answer } = outcome;
      return { kind: 'late', startedAt, answer, secrets };
    }
    return undefined;
  }

  async #read(name: string): Promise<Outcome | undefined> {
    try {
      const stored = await this.store.read(name);
      return stored && ((await json(stored)) as Outcome);
    } catch (error) {
      this.logger.warn({ reason: explain(error) }, 'the blob store could not be asked for a late answer');
      return undefined;
    }
  }
}
