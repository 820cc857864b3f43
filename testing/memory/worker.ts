// One worker process: the real activities, over ports that stop when the process is frozen or has crashed.
import { Readable } from 'node:stream';
import { createActivities } from '../../activities/index.js';
import type { Activities, Ports } from '../../activities/ports.js';
import type { BlobStore, StoreEntry } from '../../contract/blobs.js';
import type { Catalog, CatalogEntry } from '../../contract/catalog/catalog.js';
import type { Timer, VirtualClock } from './clock.js';
import type { RuntimeOptions, WorkerProcess } from './options.js';

/** The ports that all workers share. */
export type ServerPorts = Omit<Ports, 'catalog' | 'clock'>;

type Hook = (...args: unknown[]) => unknown;

/** These two must answer at once. */
const SYNCHRONOUS = ['same', 'onError'];
const HOOK_GROUPS = ['guards', 'undoGuards', 'postconditions'];
const isThenable = (value: unknown): value is PromiseLike<unknown> =>
  typeof (value as PromiseLike<unknown> | undefined)?.then === 'function';

/** Virtual time would pass while a stream is still being read from a disk. */
async function inMemory(stream: Readable): Promise<Readable> {
  return Readable.from(await stream.toArray(), { objectMode: false });
}

export class MemoryWorker implements WorkerProcess {
  readonly activities: Activities;
  /** Told for how long the process stops: `Infinity` for a crash. */
  readonly onStop = new Set<(time: number) => void>();
  /** When it runs again: in the past for a running worker, and `Infinity` after a crash. */
  stoppedUntil = 0;

  constructor(
    catalog: Catalog,
    readonly queues: string[],
    server: ServerPorts,
    private readonly clock: VirtualClock,
    private readonly options: RuntimeOptions,
  ) {
    const tools = new Map([...catalog.tools].map(([name, entry]) => [name, this.#ownEntry(entry)]));
    const [gates, waivers] = [catalog.gates, catalog.waivers].map((rules) => this.#own(rules, Infinity));
    const { lockStore, workflows, store, otherWorkers } = server;
    this.activities = createActivities({
      ...server,
      catalog: { ...catalog, tools, gates: gates ?? {}, waivers: waivers ?? {} },
      clock: {
        now: () => clock.now(),
        monotonic: () => clock.now(),
        behind: () => 0,
        setTimeout: (callback, delay) => this.#setTimeout(callback, delay),
        clearTimeout: (timer) => (timer as (() => void) | undefined)?.(),
      },
      store: this.#storeOver(store),
      workflows: {
        describe: (run) => this.request('describe', () => workflows.describe(run)),
        terminate: (id, reason) => this.request('terminate', () => workflows.terminate(id, reason)),
        readLedger: (run) => this.request('read ledger', () => workflows.readLedger(run)),
        signalLateAnswer: (saga, step) => this.request('signal', () => workflows.signalLateAnswer(saga, step)),
      },
      otherWorkers: otherWorkers && {
        start: (request) => this.request('start activity', () => otherWorkers.start(request)),
        read: (id, wait) => otherWorkers.read(id, wait),
      },
      lockStore: {
        log: (name) => ({
          append: (change) => this.request(`lock ${change.kind}`, () => lockStore.log(name).append(change)),
          read: (from, signal) => this.request('lock read', () => lockStore.log(name).read(from, signal)),
        }),
      },
    });
  }

  get isRunning(): boolean {
    return this.stoppedUntil <= this.clock.now();
  }

  crash(): void {
    this.freeze(Infinity);
  }

  freeze(time: number): void {
    if (this.clock.now() + time <= this.stoppedUntil) return;
    this.stoppedUntil = this.clock.now() + time;
    for (const listener of [...this.onStop]) listener(time);
  }

  /** Calls `next` now, or when the process runs again. */
  whenRunning(next: () => void): void {
    if (this.isRunning) next();
    else this.clock.setTimeout(() => this.whenRunning(next), this.stoppedUntil - this.clock.now());
  }

  /** Sends a request to the server or the store. */
  request<T>(step: string, send: () => Promise<T>): Promise<T> {
    if (this.stoppedUntil === Infinity) return new Promise(() => undefined);
    const delay = this.options.latency?.('request') ?? 0;
    const arrived = delay > 0 && new Promise<void>((resolve) => this.clock.setTimeout(resolve, delay));
    return this.#answerOf(step, arrived ? arrived.then(send) : send());
  }

  /** Settles as `answer` does, once the process is running. */
  #answerOf<T>(step: string, answer: PromiseLike<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const resume = (settle: () => void): void => {
        if (this.isRunning) this.options.afterStep?.(this, step);
        this.whenRunning(settle);
      };
      answer.then(
        (value) => resume(() => resolve(value)),
        (error: Error) => resume(() => reject(error)),
      );
    });
  }

  /** Returns the function that clears it. */
  #setTimeout(callback: () => void, delay: number): () => void {
    let cleared = false;
    const timer: Timer = this.clock.setTimeout(() => this.whenRunning(() => cleared || callback()), delay);
    return () => {
      cleared = true;
      this.clock.clearTimeout(timer);
    };
  }

  #ownEntry(entry: CatalogEntry): CatalogEntry {
    const { tool, terms, input } = entry;
    const parse: typeof input.parse = (...args) => this.#held(() => input.parse(...args), terms.timeout);
    return { ...entry, tool: this.#own(tool, terms.timeout), input: { ...input, parse } };
  }

  /** A copy of a tool, or of a group of hooks, whose hooks run in this process. */
  #own<Hooks extends object>(hooks: Hooks, timeout: number): Hooks {
    const copy = { ...hooks } as Record<string, unknown>;
    for (const [name, value] of Object.entries(copy)) {
      if (typeof value === 'function' && !SYNCHRONOUS.includes(name))
        copy[name] = (...args: unknown[]) => this.#call(name, timeout, () => (value as Hook).apply(hooks, args));
      else if (value && HOOK_GROUPS.includes(name)) copy[name] = this.#own(value, timeout);
    }
    return copy as Hooks;
  }

  #call(name: string, timeout: number, hook: () => unknown): unknown {
    if (this.stoppedUntil === Infinity) return new Promise(() => undefined);
    const answer = this.#held(hook, timeout);
    // A hook that answers at once stays synchronous, which lets a plan prepare its steps in one batch.
    return this.isRunning && !isThenable(answer) ? answer : this.#answerOf(name, Promise.resolve(answer));
  }

  #held<T>(task: () => T, timeout: number): T {
    return this.options.realIo ? this.clock.holdWhile(task, timeout) : task();
  }

  #storeOver(store: BlobStore): BlobStore {
    const use = <T>(step: string, operation: () => Promise<T>): Promise<T> =>
      this.request(step, () => this.#held(operation, Infinity));
    return {
      location: store.location,
      write: (name, content) => use('store write', () => store.write(name, content)),
      read: (name) => use('store read', () => store.read(name).then((stream) => stream && inMemory(stream))),
      sizes: (names) => use('store read', () => store.sizes(names)),
      async *list(folder) {
        yield* (await use('store read', () => Readable.from(store.list(folder)).toArray())) as StoreEntry[];
      },
      move: (from, to) => use('store write', () => store.move(from, to)),
      remove: (name) => use('store write', () => store.remove(name)),
    };
  }
}
