// The one place that sends a request, and it sends only to the configured origin.
import { setTimeout as sleep } from 'node:timers/promises';
import { AlreadyDone, Conflict, messageOf, Refused, Unavailable } from '../../contract/errors.js';
import { isObject } from '../../contract/common/json.js';
import { withheldFaults } from '../../contract/secrets/masks.js';
import { clip, oneLine } from '../../contract/common/text.js';
import type { HookContext } from '../../contract/tool.js';
import { readTraceparent } from '../../contract/protocol/trace.js';
import { retryAfterOf } from '../../platform/http/rate-limit.js';
import { storable } from '../../contract/common/storable.js';
import { timeLeft } from '../shared/deadline.js';
import { Credentials } from './credentials.js';
import type { Address, AnyOptions, Request } from './options.js';
import { fillPath } from './path.js';
import { meaningOf, parseBody, readText, requestIdOf } from './response.js';

export interface Answer {
  status: number;
  headers: Headers;
  credentials: Credentials;
  /** Where it came from, after any redirects. */
  url: URL;
  /** One of those redirects was a 303. */
  seeOther: boolean;
  body?: unknown;
  text?: string;
  /** The charset of a body that is not Unicode and does not name one. */
  guessedCharset?: string;
  /** Why there is no body. */
  unreadable?: string;
}

interface SendOptions {
  conditions?: Record<string, string>;
  record?: boolean;
  signal?: AbortSignal;
  /** An address from `within`, in place of the request's path. */
  at?: URL;
}

/** Failures that come before the first byte of a request. */
const NOT_CONNECTED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT|UNABLE_TO_\w+)$|CERT/;
const MAX_REDIRECTS = 5;

function neverConnected(error: unknown): boolean {
  const cause = isObject(error) ? error.cause : undefined;
  return isObject(cause) && (NOT_CONNECTED.test(String(cause.code)) || cause.syscall === 'connect');
}

function setHeader(headers: Headers, name: string, value: string): void {
  try {
    headers.set(name, value);
  } catch {
    // The error would quote the value.
    throw new Refused(`the header ${oneLine(name)} holds a character that no header can`);
  }
}

/** A request that cannot be built was not sent. */
function building<T>(build: () => T): T {
  try {
    return build();
  } catch (error) {
    throw error instanceof Refused ? error : new Refused(`the request could not be built: ${messageOf(error)}`);
  }
}

export class Origin {
  readonly #base: URL;

  constructor(readonly options: AnyOptions) {
    this.#base = new URL(options.origin);
  }

  url<Context extends HookContext>({ path, query }: Address<Context>, context: Context): URL {
    return building(() => {
      const url = new URL(this.#base);
      url.pathname = this.#base.pathname.replace(/\/$/, '') + fillPath(path, context);
      for (const [name, values] of Object.entries(query?.(context) ?? {})) {
        for (const value of [values].flat()) if (value != null) url.searchParams.append(name, String(value));
      }
      return url;
    });
  }

  /** The address that the provider gave, unless it is on another origin. */
  within(address: string | null | undefined, from = this.#base): URL | undefined {
    const url = address && URL.canParse(address, from.href) ? new URL(address, from) : undefined;
    // A path that begins with two slashes would name a host, once it is stored without its origin.
    const isOwn = url?.origin === this.#base.origin && url.protocol === this.#base.protocol;
    return isOwn && !url.username && !url.password && !url.pathname.startsWith('//') ? url : undefined;
  }

  body<Context>(request: Request<Context>, context: Context): unknown {
    return building(() => {
      const body = request.body?.(context);
      if (body !== undefined && request.method === 'GET') throw new Error('a GET has no body');
      return body === undefined || body instanceof URLSearchParams ? body : storable('its body', body, Infinity);
    });
  }

  /** Returns only an answer that means "done". Whatever it throws says what is known of the outcome. */
  async send<Context extends HookContext>(
    request: Request<Context>,
    context: Context,
    { conditions = {}, record = false, signal = context.signal, at }: SendOptions = {},
  ): Promise<Answer> {
    const { method } = request;
    const url = at ?? this.url(request, context);
    const given = this.body(request, context);
    const body = given === undefined || given instanceof URLSearchParams ? given : JSON.stringify(given);
    // An undo builds its request from the call's result, in which a credential may have been withheld.
    const [withheld] = method === 'GET' ? [] : withheldFaults([url.href, String(body ?? '')]);
    if (withheld) throw new Refused(`the request was not sent: ${withheld.message}`);
    const common = await this.#commonHeaders(context);
    const credentials = new Credentials(common);

    // A proxy that compresses an answer weakens its ETag.
    const headers = new Headers({ accept: 'application/json, */*;q=0.5', 'accept-encoding': 'identity' });
    if (typeof body === 'string') headers.set('content-type', 'application/json');
    const own = building(() => request.headers?.(context));
    const key = method === 'GET' ? {} : { [this.options.keyHeader ?? 'idempotency-key']: context.key };
    const trace = { traceparent: readTraceparent(context.context?.traceparent) };
    const layers: (typeof own)[] = [trace, own, common, conditions, key];
    for (const [name, value] of layers.flatMap((layer) => Object.entries(layer ?? {}))) {
      if (value != null) setHeader(headers, name, String(value));
    }

    const what = `${method} ${clip(url.pathname, 120)}`;
    const redirects: number[] = [];
    const response = await this.#fetch(url, { method, headers, body, signal }, redirects).catch((error: unknown) => {
      const message = `${what} got no answer: ${credentials.hide(messageOf(error))}`;
      throw method === 'GET' || neverConnected(error) ? new Unavailable(message) : new Error(message);
    });
    const { status } = response;
    if (record) context.record({ status, requestId: requestIdOf(response.headers) });

    const answer: Answer = {
      status,
      headers: response.headers,
      credentials,
      url: new URL(response.url || url),
      seeOther: redirects.includes(303),
    };
    let text = '';
    try {
      const limit = this.options.maxResponseBytes ?? 2 ** 20;
      const decoded = await readText(response, limit, AbortSignal.timeout(timeLeft(context)));
      text = decoded.text;
      if (decoded.guessed) answer.guessedCharset = decoded.charset;
      answer.body = parseBody(text, response.headers);
      answer.text = text;
    } catch (error) {
      answer.unreadable = `${what} answered ${status}, but its body could not be read: ${messageOf(error)}`;
    }

    const meaning = request.statuses?.[status] ?? this.options.statuses?.[status] ?? meaningOf(response);
    if (meaning === 'ok') return answer;
    const message = `${what} answered ${status}${text && `: ${clip(oneLine(credentials.hide(text)), 300)}`}`;
    const retryAfter = retryAfterOf(response.headers);
    if (meaning === 'conflict') throw new Conflict(message);
    if (meaning === 'already-done' && method !== 'GET') throw new AlreadyDone(message);
    if (meaning === 'refused' || (method === 'GET' && status >= 300 && status < 400)) throw new Refused(message);
    if (meaning === 'unavailable' || method === 'GET') throw new Unavailable(message, { retryAfter });
    // Only `Unavailable` can pass Retry-After to the engine, so for an unknown outcome the wait happens here.
    if (retryAfter) await sleep(Math.min(retryAfter, timeLeft(context)));
    throw Object.assign(new Error(message), { status, body: answer.body });
  }

  async #commonHeaders(context: HookContext): Promise<Record<string, string>> {
    const { headers = {} } = this.options;
    try {
      return typeof headers === 'function' ? await headers(context) : headers;
    } catch (error) {
      if (error instanceof Refused || error instanceof Unavailable) throw error;
      throw new Unavailable(`the headers could not be made: ${messageOf(error)}`);
    }
  }

  /** Only a read follows a redirect, and only within the origin. `redirects` gets the status of each. */
  async #fetch(url: URL, init: RequestInit, redirects: number[]): Promise<Response> {
    const response = await fetch(url, { ...init, redirect: 'manual' });
    const location = [301, 302, 303, 307, 308].includes(response.status) && response.headers.get('location');
    if (init.method !== 'GET' || !location || redirects.length === MAX_REDIRECTS) return response;
    const next = new URL(location, url);
    if (next.origin !== this.#base.origin) return response;
    await response.body?.cancel();
    redirects.push(response.status);
    return this.#fetch(next, init, redirects);
  }
}
