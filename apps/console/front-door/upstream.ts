// Requests to the Temporal UI's own server.
import { randomUUID } from 'node:crypto';
import { proxy } from 'hono/proxy';
import { excerpt } from '../../../contract/common/text.js';
import { TakebackError } from '../../../contract/errors.js';
import { readBytes } from '../../api/request.js';
import { MAX_BODY_BYTES } from '../requests.js';

/** The rest stay here. Above all, the console's token must not travel on. */
const PASSED_HEADERS = ['accept', 'content-type', 'caller-type'];

export function originOf(flag: string, given: string): string {
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (url && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/`) return url.origin;
  throw new TakebackError(
    'usage',
    `${flag}: expected an address such as http://temporal-ui:8080, with no path or password, got ${excerpt(given.replace(/\/\/.*@/, '//…@'))}.`,
  );
}

/** Returns a function that sends a request on, to its own path or to `path`. */
export function upstream(origin: string, closing: AbortSignal): (request: Request, path?: string) => Promise<Response> {
  // The UI's server wants one value in both a cookie and a header. The console has its own defence against other sites.
  const csrf = randomUUID();
  const via = `1.1 takeback-${randomUUID()}`;
  // The UI keeps a long poll open, which must not hold up the console's end.
  const open = new Set<AbortController>();
  closing.addEventListener('abort', () => open.forEach((each) => each.abort()));

  return async (request, path) => {
    if (request.headers.get('via') === via)
      throw new TakebackError('usage', "--temporal-ui names this console. Give the address of Temporal's own UI.");
    const { pathname, search } = new URL(request.url);
    const passed = [...request.headers].filter(([name]) => PASSED_HEADERS.includes(name));
    const body = request.method === 'POST' ? await readBytes(request, MAX_BODY_BYTES) : undefined;
    const stop = new AbortController();
    request.signal.addEventListener('abort', () => stop.abort());
    open.add(stop);
    try {
      closing.throwIfAborted();
      const response = await proxy(`${origin}${path ?? pathname + search}`, {
        method: request.method,
        headers: { ...Object.fromEntries(passed), cookie: `_csrf=${csrf}`, 'x-csrf-token': csrf, via },
        body,
        redirect: 'manual',
        signal: stop.signal,
      });
      for (const name of [...response.headers.keys()])
        if (name === 'set-cookie' || name.startsWith('access-control-')) response.headers.delete(name);
      return response;
    } catch (cause) {
      const problem = `The Temporal UI at ${origin} does not answer. Check that it is running, and --temporal-ui.`;
      throw new TakebackError('no-server', problem, { cause });
    } finally {
      open.delete(stop);
    }
  };
}
