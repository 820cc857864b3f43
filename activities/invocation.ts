import type { Logger } from 'pino';
import { packValue, type PackOptions } from '../platform/blobs/values.js';
import type { Blobs } from '../contract/blobs.js';
import type { CatalogEntry } from '../contract/catalog.js';
import { formatDuration, LONGEST_TIMER } from '../contract/duration.js';
import { messageOf } from '../contract/errors.js';
import { type Json, sameJson } from '../contract/json.js';
import type { Terms } from '../contract/ledger.js';
import type { AttemptReport, Outcome, Work } from '../contract/messages.js';
import { clip } from '../contract/text.js';
import type { HookContext, Tool } from '../contract/tool.js';
import { traceIdOf } from '../contract/trace.js';
import { clockBehind } from '../platform/temporal/clock.js';
import { classify, NotStored, TimedOut } from './failure.js';
import { Secrets } from './secrets.js';
import { followedRedirect, onlyAccepted } from '../platform/http/evidence.js';
import { Traffic, unwatched } from '../platform/http/watch-requests.js';
import { storable } from '../contract/storable.js';

/** The least time that the store gets for one value, however short the tool's timeout. */
const STORE_TIME = 10_000;

export interface Snapshot {
  state: Json;
  /** The hook asked for a result that is not known, so it may have looked in the wrong place. */
  blind: boolean;
  /** The hook says that the resource may only be hidden from it. */
  maybeHidden: boolean;
}

export interface Sent {
  attempt: AttemptReport;
  returned?: unknown;
  /** After a timeout: its answer, if the hook still returns. */
  late?: Promise<Sent | undefined>;
}

/** One piece of work and its tool: calls the hooks, each on a timer, and keeps what they `record`. */
export class Invocation {
  readonly tool: Tool;
  readonly terms: Terms;
  /** The last word on whether the write may be sent. */
  clear?: () => Promise<AttemptReport | undefined>;
  /** Takes the outcome of a write that timed out, if its hook still returns. */
  onLate?: (outcome: Outcome) => unknown;
  /** How far this worker's clock is known to be behind the server's: work cannot arrive before it was scheduled. */
  readonly #clockBehind: number;
  #recorded: Pick<AttemptReport, 'requestId' | 'status'> = {};

  constructor(
    readonly work: Work,
    readonly entry: CatalogEntry,
    readonly args: unknown,
    readonly log: Logger,
    readonly blobs: Blobs,
    readonly secrets = new Secrets(work, entry.tool.secrets),
  ) {
    secrets.learn('args', args);
    this.tool = entry.tool;
    this.terms = entry.terms;
    this.#clockBehind = Math.max(Date.parse(work.scheduledAt) - Date.now(), clockBehind());
  }

  /** Calls a hook, and gives up on it at its deadline, whether or not it heeds the signal. */
  async call<T>(
    hook: (context: HookContext) => T | Promise<T>,
    deadline = Date.now() + this.terms.timeout,
  ): Promise<T> {
    const { saga, step, key, agent, user, context, startedAt } = this.work;
    const controller = new AbortController();
    const record: HookContext['record'] = ({ requestId, status }) => {
      if (requestId) this.#recorded.requestId = clip(String(requestId), 200);
      if (status !== undefined) this.#recorded.status = typeof status === 'number' ? status : clip(String(status), 100);
    };
    const times = { startedAt: new Date(startedAt), notAfter: new Date(deadline) };
    const given = {
      args: this.args,
      key,
      signal: controller.signal,
      saga,
      step,
      agent,
      user,
      context,
      traceId: traceIdOf(context),
      log: this.log,
      blobs: unwatched(this.blobs),
      record,
      ...times,
    };

    const allowed = deadline - Date.now();
    let timer: NodeJS.Timeout | undefined;
    const timedOut = new Promise<never>((_resolve, reject) => {
      timer = setTimeout(
        () => reject(new TimedOut(`no answer within ${formatDuration(allowed)}`)),
        Math.min(allowed, LONGEST_TIMER),
      );
    });
    try {
      return await Promise.race([Promise.resolve(given).then(hook), timedOut]);
    } catch (error) {
      controller.abort(error);
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  /** Sends the one write of this attempt, unless too little of its time is left. */
  async send(write: (context: HookContext) => unknown): Promise<Sent> {
    const barred = await this.clear?.();
    if (barred) return { attempt: barred };
    const [now, notAfter] = [Date.now() + this.#clockBehind, Date.parse(this.work.notAfter)];
    // A timeout in Temporal does not stop a worker, so a slow or frozen one stops itself here.
    if (notAfter - now < Math.min(this.terms.timeout, notAfter - Date.parse(this.work.scheduledAt)) / 2) {
      return {
        attempt: {
          outcome: 'not-sent',
          cause: 'no-worker',
          message: "its time ran out before it was sent; is this worker's clock right?",
        },
      };
    }
    const deadline = Math.min(now + this.terms.timeout, notAfter);
    const sent = { notAfter: new Date(deadline).toISOString() };
    this.#recorded = {};
    const traffic = this.tool.reversibility === 'read' ? undefined : new Traffic();
    const answered = (returned: unknown): Sent => {
      this.secrets.learn('result', returned);
      if (traffic && onlyAccepted(traffic)) this.#recorded.status ??= 202;
      const redirect = traffic && followedRedirect(traffic);
      if (redirect) this.#recorded.status = redirect;
      const accepted = (redirect !== undefined || this.#recorded.status === 202) && { accepted: true as const };
      return { attempt: { outcome: 'ok', ...sent, ...this.#recorded, ...accepted }, returned };
    };
    let writing: unknown;
    const send = (): Promise<unknown> =>
      this.call((context) => (writing = write(context)), deadline - this.#clockBehind);
    try {
      return answered(await (traffic?.watch(send) ?? send()));
    } catch (error) {
      // An error that follows the abort says nothing about the provider.
      const late = error instanceof TimedOut ? Promise.resolve(writing).then(answered, () => undefined) : undefined;
      return { attempt: { ...classify(error, this.tool, traffic), ...sent, ...this.#recorded }, late };
    }
  }

  /** Reads the state. A snapshot always sees the key of the call, also during the undo. */
  async snapshot(result: Json | undefined): Promise<Snapshot | undefined> {
    const { snapshot } = this.tool;
    if (!snapshot) return undefined;
    const { kind, key, otherKey = key } = this.work;
    let [blind, maybeHidden] = [false, false];
    const state = await this.call((context): unknown =>
      snapshot({
        ...context,
        key: kind === 'undo' || kind === 'verify' ? otherKey : key,
        maybeHidden: () => void (maybeHidden = true),
        get result() {
          blind = result === undefined;
          return structuredClone(result);
        },
      }),
    );
    this.secrets.learn('snapshot', state);
    return { state: storable('the snapshot', state), blind, maybeHidden };
  }

  /** The value as the ledger holds it. A large one is durable in the store before this resolves. */
  async pack(what: string, value: Json, options?: PackOptions): Promise<Json> {
    const deadline = Date.now() + Math.max(this.terms.timeout, STORE_TIME);
    try {
      return await this.call(() => packValue(this.blobs, value, options), deadline);
    } catch (error) {
      throw new NotStored(`${what} could not be put in the blob store: ${messageOf(error)}`);
    }
  }

  same(a: Json, b: Json | undefined): boolean {
    return b !== undefined && (this.tool.same ? this.tool.same(a, b) === true : sameJson(a, b));
  }
}
