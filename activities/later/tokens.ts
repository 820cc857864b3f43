// Gives hooks their completion tokens.
import { messageOf, Unavailable } from '../../contract/errors.js';
import { type Address, keepSecret, signingSecret, tokenFor, type TokenSecret } from '../../platform/blobs/tokens.js';
import type { Ports } from '../ports.js';
import { withTimeout } from '../timers.js';

const STORE_WAIT = 2000;

/** One worker's tokens. Most tools use none, so a blob store that fails stops only those that do. */
class Tokens {
  #secret: TokenSecret | undefined;
  #loading: Promise<void> | undefined;
  #problem: string | undefined;

  constructor(private readonly ports: Pick<Ports, 'store' | 'clock' | 'logger'>) {}

  /** Reads the secret, once. After a failure it tries again, but no call waits for that. */
  async load(): Promise<void> {
    if (this.#secret) return;
    const { store, clock } = this.ports;
    this.#loading ??= signingSecret(store, clock.now())
      .then((secret) => void (this.#secret = secret))
      .catch((error: unknown) => void (this.#problem = messageOf(error)))
      .finally(() => (this.#loading = undefined));
    if (this.#problem === undefined)
      await withTimeout(clock, this.#loading, STORE_WAIT, () => (this.#problem = 'it has not answered'));
  }

  of(address: Address): string | undefined {
    return this.#secret && tokenFor(this.#secret, address);
  }

  /** Adds `completionToken` to a hook's context. Without the secret, reading it throws. */
  addTo<Context extends Address & { restKey: string }>(context: Context): Context & { completionToken: string } {
    // The rest of a batch has a token of its own, or an answer to its first request would pass for its own.
    const value = this.of({ ...context, key: context.restKey });
    const get = (): never => {
      const { location } = this.ports.store;
      throw new Unavailable(`a completion token needs the blob store ${location}, which failed: ${this.#problem}`);
    };
    // A wrapper that copies the context must not set that off.
    const field = value === undefined ? { get } : { value, enumerable: true };
    return Object.defineProperty(context, 'completionToken', field) as Context & { completionToken: string };
  }

  /** A token has been handed out, so the store must be able to check it. */
  async keep(): Promise<void> {
    const { store, clock, logger } = this.ports;
    if (!this.#secret) return;
    const kept = keepSecret(store, this.#secret).catch((error: unknown) =>
      logger.warn({ reason: messageOf(error) }, 'the blob store failed, so a completion may be turned away'),
    );
    await withTimeout(clock, kept, STORE_WAIT, () => undefined);
  }
}

const byWorker = new WeakMap<Ports, Tokens>();

export function tokensOf(worker: Ports): Tokens {
  const tokens = byWorker.get(worker) ?? new Tokens(worker);
  byWorker.set(worker, tokens);
  return tokens;
}
