import type { Duration } from './common/duration.js';

/** One thing wrong with a plan or a config. `path` is its place, such as `steps[2].args.cents` or `line 4, column 7`. */
export interface Fault {
  path: string;
  message: string;
}

export function formatFault({ path, message }: Fault): string {
  return path ? `${path}: ${message}` : message;
}

export type ErrorCode =
  /** The call's arguments or options are wrong. */
  | 'usage'
  /** The config or a setting is wrong. */
  | 'invalid-config'
  /** The plan cannot be read, or is over a limit. Any other fault gives an `invalid` ledger. */
  | 'invalid-plan'
  /** A different saga has this id. */
  | 'id-in-use'
  /** No saga has this id. */
  | 'not-found'
  /** The saga did not accept the decision. The message says why. */
  | 'refused'
  /** Temporal cannot be reached. A saga that was started is intact. */
  | 'no-server'
  /** No worker serves the task queue. A saga that was started is intact. */
  | 'no-worker'
  /** A large value needs a blob store that this client cannot reach. */
  | 'no-store'
  /** An encryption key is missing or wrong. */
  | 'no-key'
  /** The workflow's code fails on every task. */
  | 'stalled'
  /** The wait ended. The saga goes on. */
  | 'timeout'
  /** A later release wrote the ledger. Upgrade this client. */
  | 'unknown-format'
  /** An unexpected error, which is in `cause`. The request may have been carried out: see `takeback show`. */
  | 'internal';

// A registered symbol, so that `instanceof` holds when a tool and its worker load different copies of the package.
const BRAND = Symbol.for('takeback.error');

class BrandedError extends Error {
  static readonly brand: string;

  constructor(message: string, options?: ErrorOptions) {
    super(message, options);
    this.name = new.target.brand;
    Object.defineProperty(this, BRAND, { value: new.target.brand });
  }

  static override [Symbol.hasInstance](value: unknown): boolean {
    // A user's subclass inherits the brand, and must not match its siblings.
    if (!Object.hasOwn(this, 'brand')) return Function.prototype[Symbol.hasInstance].call(this, value);
    return typeof value === 'object' && value !== null && Reflect.get(value, BRAND) === this.brand;
  }
}

/** A failure of takeback itself, or of how it was called. `code` is stable; the message names the next step. */
export class TakebackError extends BrandedError {
  static override readonly brand: string = 'TakebackError';
  readonly code: ErrorCode;
  readonly faults: Fault[];

  constructor(code: ErrorCode, message: string, options: ErrorOptions & { faults?: Fault[] } = {}) {
    const faults = options.faults ?? [];
    super([message, ...faults.map((fault) => `  ${formatFault(fault)}`)].join('\n'), options);
    this.code = code;
    this.faults = faults;
  }
}

/** The provider did nothing, and asking again will not help. */
export class Refused extends BrandedError {
  static override readonly brand: string = 'Refused';
}

/** The provider did nothing; try again later. */
export class Unavailable extends BrandedError {
  static override readonly brand: string = 'Unavailable';
  readonly retryAfter: Duration | undefined;

  constructor(message = 'the provider is unavailable', options: ErrorOptions & { retryAfter?: Duration } = {}) {
    super(message, options);
    this.retryAfter = options.retryAfter;
  }
}

/** A conditional write found the state changed, and wrote nothing. */
export class Conflict extends BrandedError {
  static override readonly brand: string = 'Conflict';
}

/**
 * The provider did nothing, because this was done before, as in "409, already refunded". On a resend it means that an
 * earlier attempt succeeded. On a first attempt it means that someone else did it.
 */
export class AlreadyDone extends BrandedError {
  static override readonly brand: string = 'AlreadyDone';
  /** What `run` would have returned, if the provider's answer tells. */
  readonly result: unknown;

  constructor(message = 'it was already done', options: ErrorOptions & { result?: unknown } = {}) {
    super(message, options);
    this.result = options.result;
  }
}

/** The message of anything that can be thrown, with its causes. */
export function messageOf(error: unknown, depth = 0): string {
  try {
    const { message, cause } = Object(error) as { message?: unknown; cause?: unknown };
    const own = typeof message === 'string' && message ? message : String(error);
    const inner = cause === undefined || depth >= 3 ? '' : messageOf(cause, depth + 1);
    return own.includes(inner) ? own : `${own}: ${inner}`;
  } catch {
    return 'an error that cannot be printed';
  }
}
