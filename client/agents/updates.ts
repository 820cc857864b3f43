// What becomes of an action after the model was told that it waits: that it is stuck, and how it ends.
import { setTimeout as sleep } from 'node:timers/promises';
import { hasEnded } from '../../contract/ledger/ledger.js';
import type { UndoReply } from '../../contract/ledger/live.js';
import { answerTo, replyFor } from '../../workflows/machine/index.js';
import { hasCode, type Link } from '../link.js';
import { type LiveSaga, originOf } from '../live.js';
import { watch } from '../watch.js';
import { type AgentResult, callResult, planResult } from './results.js';
import { undoResult } from './undo-results.js';

const RETRY_AFTER = 3000;

/** Yields one action's updates until it has ended. Called again after a lost connection, it repeats none. */
export type UpdateSource = (signal: AbortSignal) => AsyncIterable<AgentResult>;

/** In these three, `told` is the result that the model already has. */
export function callUpdates(live: LiveSaga, step: string, told: AgentResult): UpdateSource {
  let toldStuck = told.status === 'unknown';
  return async function* (signal) {
    if (told.status === 'submitted' && (await live.step(step)).undo) {
      yield* undoOfCallUpdates(live, step, signal);
      return;
    }
    if (!toldStuck) {
      const reply = await live.wait(step, { signal });
      yield callResult(reply);
      if (!reply.live?.stuck) return;
      toldStuck = true;
    }
    yield callResult(await live.wait(step, { until: 'end', signal }));
  };
}

/** A call has settled long before its undo, so `live.wait` does not wait for that. */
async function* undoOfCallUpdates(live: LiveSaga, step: string, signal: AbortSignal): AsyncIterable<AgentResult> {
  let told: string | undefined;
  for await (const ledger of watch(originOf(live).link, live.id, { until: 'end', signal })) {
    const reply = replyFor(ledger, step);
    if (!reply) return;
    if (reply.state !== 'undoing' || hasEnded(ledger.status)) {
      yield callResult(reply);
      return;
    }
    const stuck = reply.live?.stuck?.since;
    if (stuck !== undefined && stuck !== told) yield callResult(reply);
    told = stuck;
  }
}

export function planUpdates(link: Link, id: string, told: AgentResult): UpdateSource {
  let toldStuck: string | undefined;
  return async function* (signal) {
    for await (const ledger of watch(link, id, { until: 'end', signal })) {
      const update = planResult(ledger);
      const stuck = ledger.stuck ? `${ledger.stuck.cause} ${ledger.stuck.step}` : '';
      toldStuck ??= update.status === told.status ? stuck : '';
      if (hasEnded(ledger.status) || (stuck && stuck !== toldStuck)) yield update;
      toldStuck = stuck || toldStuck;
    }
  };
}

const outcomeOf = ({ status, undone = [], kept = [] }: AgentResult): string =>
  JSON.stringify([status, undone.map(({ step }) => step), kept.map(({ step, certain }) => [step, certain])]);

/** An undo that waits for an operator or a provider goes on by itself once they have acted. */
export function undoUpdates(live: LiveSaga, digest: string, told: AgentResult): UpdateSource {
  let hasWaited = false;
  let isDeferred = told.status === 'submitted';
  return async function* (signal) {
    for await (const ledger of watch(originOf(live).link, live.id, { until: 'end', signal })) {
      const undo = ledger.live?.undos.find((each) => each.digest === digest);
      const update = undo?.done && undo.reply && undoResult(answerTo(ledger, digest) as UndoReply);
      if (update && (hasWaited || outcomeOf(update) !== outcomeOf(told))) yield update;
      if (!undo || undo.done) return;
      // The model was told that the undo goes on by itself. It now needs a person.
      if (isDeferred && undo.reply && !undo.reply.waitsUntil) {
        isDeferred = false;
        yield undoResult(undo.reply);
      }
      hasWaited = true;
    }
  };
}

/** Watches the actions that are waiting, and keeps their updates until the model's next result can carry them. */
export class Updates {
  readonly #watched = new Map<string, AbortController>();
  #undelivered: AgentResult[] = [];

  constructor(readonly onUpdate: ((update: AgentResult) => void) | undefined) {}

  watch(action: string, source: UpdateSource): void {
    if (this.#watched.has(action)) return;
    const controller = new AbortController();
    this.#watched.set(action, controller);
    // The outcome is in the ledger whatever happens here, and `action_status` reads it from there.
    this.#follow(action, source, controller.signal).catch(() => this.#watched.delete(action));
  }

  async #follow(action: string, source: UpdateSource, signal: AbortSignal): Promise<void> {
    for (;;) {
      try {
        for await (const update of source(signal)) {
          signal.throwIfAborted();
          this.#undelivered = [...this.#undelivered.filter((older) => older.action !== action), update];
          this.onUpdate?.(update);
        }
        return void this.#watched.delete(action);
      } catch (error) {
        if (!hasCode(error, 'no-server', 'no-worker', 'stalled')) throw error;
        await sleep(RETRY_AFTER, undefined, { signal, ref: false });
      }
    }
  }

  /** The model has got its outcome some other way. */
  forget(action: string): void {
    this.#watched.get(action)?.abort();
    this.#watched.delete(action);
    this.#undelivered = this.#undelivered.filter((update) => update.action !== action);
  }

  take(): AgentResult[] {
    return this.#undelivered.splice(0);
  }

  stop(): void {
    for (const action of [...this.#watched.keys()]) this.forget(action);
  }
}
