// The drill's own requests about one call. The saga does not see them.
import { setTimeout as sleep } from 'node:timers/promises';
import { explain } from '../../activities/hooks/failure.js';
import type { Host } from '../../activities/host.js';
import { isIntended } from '../../activities/intended.js';
import { unpackValue } from '../../platform/blobs/values.js';
import type { Json } from '../../contract/common/json.js';
import type { ToolSettings } from '../../contract/ledger/ledger.js';
import type { CheckReport, Effect, Work } from '../../contract/protocol/messages.js';
import type { Completions } from './completions.js';
import { invoke, type RealTime } from './host.js';
import type { Change } from './report.js';
import { readUntil } from './wait.js';
import { changesBetween, readWorld } from './world.js';

export interface DrillContext {
  host: Host;
  time: RealTime;
  observe?: () => unknown;
  lag: number;
  /** For a deferred answer, and for a tool with no `settleWithin`. */
  longLag: number;
  completions: Completions;
  hasWebhooks: boolean;
  /** The same host, as it would be if every completion were lost. */
  deafHost: Host;
  /** The steps at which an earlier scenario found a difference. */
  wrong: Set<string>;
  /** The steps whose deferred work `observe` has been found not to see. */
  unseen: Set<string>;
  /** For each step, how much its call changed the world when it met no fault. */
  sizes: Map<string, Json>;
}

/** What `observe` and `snapshot` gave at one moment. A part is absent if it could not be read. */
export interface Reading {
  world?: Json;
  state?: Json;
}

export class Probe {
  /** Why a read failed, if one did. No read throws, since the unwind must go on. */
  failure: string | undefined;
  /** What the call and the undo were deferred with. */
  deferred: Work['deferred'];
  undoDeferred: Work['deferred'];

  constructor(
    private readonly context: DrillContext,
    readonly terms: ToolSettings,
    /** The work of the step's call. */
    public work: Work,
  ) {}

  world(): Promise<Json | undefined> {
    const { observe } = this.context;
    return this.#try('observe', async () => observe && readWorld(observe));
  }

  async read(result: Json | undefined): Promise<Reading> {
    const { host, time } = this.context;
    const now = await this.#try('snapshot', async () =>
      (await invoke(time.rebase(this.work), host)).snapshot(result && (await unpackValue(host.store, result))),
    );
    return { world: await this.world(), state: now?.blind ? undefined : now?.state };
  }

  /** The snapshot that the call was prepared with. */
  before(): Promise<Json | undefined> {
    return this.#try('snapshot', async () => (await invoke(this.work, this.context.host)).work.before);
  }

  /** Snapshots are compared by the tool's own `same`. */
  async changes(from: Reading, to: Reading): Promise<Change[]> {
    const inWorld = changesBetween('observe()', from.world, to.world);
    const { state } = to;
    if (inWorld.length > 0 || state === undefined || from.state === undefined) return inWorld;
    const same = await this.#try('same', async () =>
      (await invoke(this.work, this.context.host)).same(state, from.state),
    );
    return same === false ? changesBetween('snapshot', from.state, state) : [];
  }

  /** For how long the provider may take to show a write. A tool that has been found wrong is not waited for again. */
  get patience(): number {
    const { lag, longLag, wrong } = this.context;
    const { settleWithin } = this.terms;
    if (wrong.has(this.work.step)) return 0;
    return settleWithin === undefined ? longLag : Math.min(settleWithin, lag);
  }

  /** Whether the state is the one that the tool's `intended` names. */
  isIntended(state: Json): Promise<boolean | undefined> {
    const { host, time } = this.context;
    return this.#try('intended', async () =>
      isIntended(await invoke(time.rebase(this.work), host), { state, blind: false, maybeHidden: false }),
    );
  }

  /** Asks `lookup` as the engine does after a lost answer, or with `withHandle`, after a lost completion. */
  lookUp(withHandle = false): Promise<CheckReport> {
    return this.askUnanswered({
      ...this.work,
      kind: 'lookup',
      deferred: withHandle ? this.deferred : undefined,
    } as Work);
  }

  /** Looks for a call that has happened, or a part of it, for as long as the provider may take to show it. */
  async find(withHandle: boolean, wanted: 'found' | 'partly'): Promise<CheckReport & { waited: number }> {
    const { lag, longLag } = this.context;
    const waited = this.terms.settleWithin === undefined ? longLag : Math.min(this.terms.settleWithin, lag);
    const isSeen = ({ answer }: CheckReport): boolean => answer === 'found' || answer === wanted;
    return { ...(await readUntil(() => this.lookUp(withHandle), isSeen, waited)), waited };
  }

  /** Verifies the undo as the engine does: `verifyUndo`, or else the snapshot against `before`. */
  verify({ result, after }: Partial<Effect>, key = this.work.otherKey ?? ''): Promise<CheckReport> {
    const call = { ...this.work, done: undefined, restKey: undefined };
    return this.askUnanswered({
      ...call,
      kind: 'verify',
      key,
      otherKey: this.work.key,
      result,
      after,
      deferred: this.undoDeferred,
    } as Work);
  }

  /** Waits for a pending undo, within the tool's `retry`. */
  async verifyWithRetries(effect: Partial<Effect>, key?: string): Promise<CheckReport> {
    const { attempts, initial, max } = this.terms.retry;
    for (let count = 1; ; count++) {
      const check = await this.verify(effect, key);
      if (count >= attempts || (check.answer !== 'pending' && check.answer !== 'error')) return check;
      await sleep(Math.max(Math.min(initial * 2 ** (count - 1), max), check.retryAfter ?? 0));
    }
  }

  /** What the tool's own read says of a request that has had no answer. */
  async askUnanswered(work: Work): Promise<CheckReport> {
    const unanswered = work.deferred ? undefined : [work.scheduledAt];
    return (await this.ask({ ...work, unanswered } as Work, this.context.deafHost)).check;
  }

  async ask(work: Work, host: Host): Promise<{ check: CheckReport; effect?: Effect }> {
    const outcome = await this.#try(work.kind, () => this.context.time.perform(work, host));
    return outcome?.kind === 'checked' ? outcome : { check: { answer: 'error', message: this.failure } };
  }

  async #try<T>(hook: string, read: () => Promise<T>): Promise<T | undefined> {
    try {
      return await read();
    } catch (error) {
      this.failure ??= `${hook} failed: ${explain(error)}`;
      return undefined;
    }
  }
}
