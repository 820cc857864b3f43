// The drill's own requests about one call. The saga does not see them.
import { setTimeout as sleep } from 'node:timers/promises';
import { explain } from '../../activities/hooks/failure.js';
import type { Host } from '../../activities/host.js';
import { unpackValue } from '../../platform/blobs/values.js';
import type { Json } from '../../contract/common/json.js';
import type { ToolSettings } from '../../contract/ledger/ledger.js';
import type { CheckReport, Effect, Work } from '../../contract/protocol/messages.js';
import { invoke, type RealTime } from './host.js';
import type { Change } from './report.js';
import { changesBetween, readWorld } from './world.js';

export interface DrillContext {
  host: Host;
  time: RealTime;
  observe?: () => unknown;
  lag: number;
}

/** What `observe` and `snapshot` gave at one moment. A part is absent if it could not be read. */
export interface Reading {
  world?: Json;
  state?: Json;
}

export class Probe {
  /** Why a read failed, if one did. No read throws, since the unwind must go on. */
  failure: string | undefined;

  constructor(
    private readonly context: DrillContext,
    private readonly terms: ToolSettings,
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

  lookUp(): Promise<CheckReport> {
    return this.#ask({ ...this.work, kind: 'lookup' } as Work);
  }

  /** Looks for a call that has happened, for as long as the provider may take to show it. */
  async find(): Promise<CheckReport & { waited: number }> {
    const waited = Math.min(this.terms.settleWithin ?? Infinity, this.context.lag);
    const deadline = Date.now() + waited;
    for (let pause = 50; ; pause *= 2) {
      const left = deadline - Date.now();
      const check = await this.lookUp();
      if (check.answer === 'found' || left <= 0) return { ...check, waited };
      await sleep(Math.min(pause, left));
    }
  }

  /** Verifies the undo as the engine does: `verifyUndo`, or else the snapshot against `before`. */
  verify({ result, after }: Partial<Effect>, key = this.work.otherKey ?? ''): Promise<CheckReport> {
    return this.#ask({ ...this.work, kind: 'verify', key, otherKey: this.work.key, result, after } as Work);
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

  async #ask(work: Work): Promise<CheckReport> {
    const { host, time } = this.context;
    const outcome = await this.#try(work.kind, () => time.perform(work, host));
    return outcome?.kind === 'checked' ? outcome.check : { answer: 'error', message: this.failure };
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
