import type { Logger } from 'pino';
import { inline, packValue, type PackOptions } from '../../platform/blobs/values.js';
import { CALL_ACTIVITY, type CallsActivities } from '../../contract/activity-hooks.js';
import type { Blobs } from '../../contract/blobs.js';
import type { CatalogEntry } from '../../contract/catalog/catalog.js';
import { formatDuration } from '../../contract/common/duration.js';
import { type AlreadyDone, messageOf } from '../../contract/errors.js';
import { type Json, jsonBytes, sameJson } from '../../contract/common/json.js';
import type { ToolSettings } from '../../contract/ledger/ledger.js';
import { LIMITS } from '../../contract/limits.js';
import type { AttemptReport, Outcome, Work } from '../../contract/protocol/messages.js';
import { clip } from '../../contract/common/text.js';
import type { HookContext, Tool } from '../../contract/tool.js';
import { traceIdOf } from '../../contract/protocol/trace.js';
import { asksToStayOpen, deferOpen, deferralOf } from '../later/deferral.js';
import { classifyWrite, NotStored, TimedOut } from './failure.js';
import type { Host } from '../host.js';
import { callActivity } from '../other-workers/call.js';
import type { Task } from '../ports.js';
import type { Secrets } from './secrets.js';
import { withTimeout } from '../timers.js';
import { followedRedirect, onlyAccepted } from '../../platform/http/evidence.js';
import { RequestWatch } from '../../platform/http/watch-requests.js';
import { storable } from '../../contract/common/storable.js';

/** The least time that the store gets for one value, however short the tool's timeout. */
const STORE_TIME = 10_000;

/** One piece of work on one worker. */
export interface Job {
  /** As history holds it, with references in place of large values. Approvers sign this form. */
  stored: Work;
  host: Host;
  task: Task;
  secrets: Secrets;
  /** It hides the secrets. */
  log: Logger;
  blobs: Blobs;
}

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
  /** Set, in place of `returned`, if the provider said that an earlier attempt had done it. */
  already?: AlreadyDone;
  /** After a timeout: its answer, if the hook still returns. */
  late?: Promise<Sent | undefined>;
}

/** Takes the outcome of a write that timed out, if its hook still returns. */
export type OnLate = (outcome: Outcome) => unknown;

/** Passes on the answer of a write that timed out, if one still comes. If that fails, the step settles without it. */
export function forwardLate({ late }: Sent, outcomeOf: (answer: Sent) => Promise<Outcome>, onLate: OnLate): void {
  late?.then(async (answer) => answer && onLate(await outcomeOf(answer))).catch(() => undefined);
}

const isThenable = <T>(value: T | Promise<T>): value is Promise<T> =>
  typeof (value as Partial<Promise<T>> | undefined)?.then === 'function';

/** Calls a tool's hooks for one job, each with a timeout, and keeps what they `record`. */
export class Invocation {
  readonly tool: Tool;
  readonly terms: ToolSettings;
  readonly host: Host;
  readonly secrets: Secrets;
  /** How far this worker's clock is known to be behind the server's: work cannot arrive before it was scheduled. */
  readonly #clockBehind: number;
  #recorded: Partial<AttemptReport> = {};
  /** Set if the read after the call still showed the old state. */
  sawOldState = false;

  /** `work` holds whole values, and `args` are its arguments as the tool's schema gave them. */
  constructor(
    readonly job: Job,
    readonly work: Work,
    readonly entry: CatalogEntry,
    readonly args: unknown,
  ) {
    [this.tool, this.terms, this.host, this.secrets] = [entry.tool, entry.terms, job.host, job.secrets];
    this.secrets.learn('args', args);
    const { clock } = this.host;
    this.#clockBehind = Math.max(Date.parse(work.scheduledAt) - clock.now(), clock.behind());
  }

  /** The server's time, as far as this worker knows it. */
  now(): number {
    return this.host.clock.now() + this.#clockBehind;
  }

  /** Runs `task`, and throws `TimedOut` if it has not settled by the deadline. */
  async within<T>(task: () => T | Promise<T>, deadline = this.host.clock.now() + this.terms.timeout): Promise<T> {
    const { clock } = this.host;
    const allowed = deadline - clock.now();
    const result = task();
    if (!isThenable(result)) return result;
    return withTimeout(clock, result, deadline - clock.now(), () => {
      throw new TimedOut(`no answer within ${formatDuration(allowed)}`);
    });
  }

  /** Calls a hook, and gives up on it at the deadline, whether or not it heeds the signal. */
  async call<T>(
    hook: (context: HookContext) => T | Promise<T>,
    deadline = this.host.clock.now() + this.terms.timeout,
  ): Promise<T> {
    const { saga, step, key, agent, user, context, startedAt } = this.work;
    const controller = new AbortController();
    const given: HookContext & CallsActivities = {
      args: this.args,
      key,
      signal: controller.signal,
      saga,
      step,
      agent,
      user,
      context,
      traceId: traceIdOf(context),
      log: this.job.log,
      blobs: this.job.blobs,
      record: this.#record,
      startedAt: new Date(startedAt),
      notAfter: new Date(deadline),
      [CALL_ACTIVITY]: (spec, context) =>
        callActivity(this, spec, context, (facts) => Object.assign(this.#recorded, facts)),
    };
    try {
      return await this.within(() => hook(given), deadline);
    } catch (error) {
      controller.abort(error);
      throw error;
    }
  }

  readonly #record: HookContext['record'] = ({ requestId, status }) => {
    if (requestId) this.#recorded.requestId = clip(String(requestId), 200);
    if (status !== undefined) this.#recorded.status = typeof status === 'number' ? status : clip(String(status), 100);
  };

  /** Sends the one write of this attempt, unless too little of its time is left. Authorise it first. */
  async send(write: (context: HookContext) => unknown): Promise<Sent> {
    const [now, notAfter] = [this.now(), Date.parse(this.work.notAfter)];
    // A timeout in Temporal does not stop a worker, so a slow or frozen one stops itself here.
    if (notAfter - now < Math.min(this.terms.timeout, notAfter - Date.parse(this.work.scheduledAt)) / 2) {
      const message = "its time ran out before it was sent; is this worker's clock right?";
      return { attempt: { outcome: 'not-sent', cause: 'no-worker', message } };
    }
    const deadline = Math.min(now + this.terms.timeout, notAfter);
    const sent = { notAfter: new Date(deadline).toISOString() };
    this.#recorded = {};
    const requests = this.tool.reversibility === 'read' ? undefined : new RequestWatch();
    const answered = (returned: unknown): Sent => {
      const deferral = deferralOf(returned, this.now(), this.secrets);
      if (deferral) return { attempt: { outcome: 'unknown', ...sent, ...this.#recorded, accepted: true, ...deferral } };
      this.secrets.learn('result', returned);
      if (requests && onlyAccepted(requests)) this.#recorded.status ??= 202;
      const redirect = requests && followedRedirect(requests);
      if (redirect) this.#recorded.status = redirect;
      const accepted = (redirect !== undefined || this.#recorded.status === 202) && { accepted: true as const };
      return { attempt: { outcome: 'ok', ...sent, ...this.#recorded, ...accepted }, returned };
    };
    let writing: unknown;
    const send = (): Promise<unknown> =>
      this.call((context) => (writing = write(context)), deadline - this.#clockBehind);
    try {
      return answered(await (requests?.watch(send) ?? send()));
    } catch (error) {
      if (asksToStayOpen(error)) return answered(deferOpen(this.job.task, this.work, this.terms));
      // An error that follows the abort says nothing about the provider.
      const late = error instanceof TimedOut ? Promise.resolve(writing).then(answered, () => undefined) : undefined;
      const { attempt, already } = classifyWrite(error, this, requests);
      return { attempt: { ...attempt, ...sent, ...this.#recorded }, already, late };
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
    return { state: this.secrets.withoutOwnTokens(storable('the snapshot', state)), blind, maybeHidden };
  }

  /** The value as the ledger holds it. A large one is durable in the store before this resolves. */
  async pack(what: string, value: Json, options?: PackOptions): Promise<Json> {
    if (jsonBytes(value) <= (options?.over ?? LIMITS.ledgerValueBytes)) return inline(value);
    const deadline = this.host.clock.now() + Math.max(this.terms.timeout, STORE_TIME);
    try {
      return await this.within(() => packValue(this.job.blobs, value, options), deadline);
    } catch (error) {
      throw new NotStored(`${what} could not be put in the blob store: ${messageOf(error)}`);
    }
  }

  lockHasLapsed(): boolean {
    const { lock } = this.work;
    return lock !== undefined && this.now() >= Date.parse(lock.until);
  }

  same(a: Json, b: Json | undefined): boolean {
    return b !== undefined && (this.tool.same ? this.tool.same(a, b) === true : sameJson(a, b));
  }
}
