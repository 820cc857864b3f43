// Answers that Temporal did not take: the worker missed its heartbeats, or the hook outlasted its timeout.
import { json } from 'node:stream/consumers';
import { LATE } from '../platform/blobs/layout.js';
import { sha256 } from '../contract/common/hash.js';
import type { Time } from '../contract/ledger/ledger.js';
import type { Outcome, Work } from '../contract/protocol/messages.js';
import { ACTIVITY_WORKFLOW_ID } from '../contract/protocol/other-workers.js';
import { explain } from './hooks/failure.js';
import type { Ports, Task } from './ports.js';

const REMEMBERED = 500;

/** A key belongs to one step of one saga, and no two of its attempts begin at the same time. */
const attemptId = (key: string, startedAt: Time): string => `${key} ${startedAt}`;
const blobName = (attempt: string): string => `${LATE}/${sha256(attempt).slice(0, 32)}`;

function isConclusive(outcome: Outcome | undefined): boolean {
  return outcome?.kind === 'attempted' && (outcome.attempt.outcome !== 'unknown' || outcome.attempt.accepted === true);
}

/**
 * The answer goes through the blob store, and the signal only says to look there. Anyone with a connection can send a
 * signal, and a forged "nothing happened" would make a call run twice.
 */
export class LateAnswers {
  /** This worker's latest writes, running or ended. A lost connection can drop an answer without this worker noticing. */
  readonly #recent = new Map<string, Promise<Outcome | undefined>>();

  constructor(private readonly ports: Ports) {}

  /** Does the work. A write's answer is kept, and a lookup uses such an answer before it asks the provider. */
  async around(work: Work, task: Task, perform: () => Promise<Outcome>): Promise<Outcome> {
    if (work.kind !== 'run' && work.kind !== 'undo') return this.#lookUp(work, perform);
    const running = perform();
    this.#remember(work, running);
    const outcome = await running;
    if (task.missedHeartbeats()) void this.report(work, outcome);
    return outcome;
  }

  /** Makes the answer known to every worker, and tells its saga. It never fails: the step then settles as if no answer had come. */
  async report(work: Work, outcome: Outcome): Promise<void> {
    if (!isConclusive(outcome)) return;
    const { saga, step, key, scheduledAt } = work;
    const { logger, store, workflows } = this.ports;
    this.#remember(work, Promise.resolve(outcome));
    logger.warn({ saga, step, key }, `the ${work.kind === 'undo' ? 'undo' : 'call'} was answered late`);
    try {
      await store.write(blobName(attemptId(key, scheduledAt)), Buffer.from(JSON.stringify(outcome)));
      await workflows.signalLateAnswer(saga, step);
    } catch (error) {
      logger.warn({ saga, step, reason: explain(error) }, 'a late answer could not be passed on');
    }
  }

  /** A completion is the provider's last word, so it comes before what a hook returned. */
  async #lookUp(work: Work, perform: () => Promise<Outcome>): Promise<Outcome> {
    if (!work.completed) return (await this.#find(work)) ?? perform();
    const read = await perform();
    const isEmpty = read.kind === 'checked' && !read.check.completed && !['found', 'error'].includes(read.check.answer);
    return (isEmpty ? await this.#find(work) : undefined) ?? read;
  }

  #remember({ key, scheduledAt }: Work, outcome: Promise<Outcome>): void {
    this.#recent.set(
      attemptId(key, scheduledAt),
      outcome.catch(() => undefined),
    );
    const [oldest = ''] = this.#recent.keys();
    if (this.#recent.size > REMEMBERED) this.#recent.delete(oldest);
  }

  async #find({ key, unanswered = [] }: Work): Promise<Outcome | undefined> {
    for (const startedAt of unanswered) {
      const attempt = attemptId(key, startedAt);
      // A write that is still running here ends within its own timeouts.
      const outcome = await (this.#recent.get(attempt) ?? this.#read(blobName(attempt)));
      if (outcome?.kind !== 'attempted' || !isConclusive(outcome)) continue;
      // Another worker's activity may have ended since, and its own record knows.
      const { deferred, requestId } = outcome.attempt;
      if (deferred && requestId?.startsWith(ACTIVITY_WORKFLOW_ID) && deferred.handle === requestId) continue;
      const { secrets, ...answer } = outcome;
      return { kind: 'late', startedAt, answer, secrets };
    }
    return undefined;
  }

  async #read(name: string): Promise<Outcome | undefined> {
    try {
      const stored = await this.ports.store.read(name);
      return stored && ((await json(stored)) as Outcome);
    } catch (error) {
      this.ports.logger.warn({ reason: explain(error) }, 'the blob store could not be asked for a late answer');
      return undefined;
    }
  }
}
