// The provider's client, the same for both engines: a plain `fetch`, which follows redirects.
import { TIMEOUT } from './terms.js';

/** The provider reads each request from the query, so that a GET, a POST and a DELETE can all carry one. */
export const queryOf = (request) => ({ request: JSON.stringify({ ...request, notAfter: Number(request.notAfter) }) });

const blockEventLoop = (millis) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, millis);

export function providerAt(url, worker) {
  return async (request, { signal = AbortSignal.timeout(TIMEOUT), notAfter = Date.now() + TIMEOUT } = {}) => {
    const query = new URLSearchParams(queryOf({ ...request, worker, notAfter }));
    const response = await fetch(`${url}?${query}`, { method: 'POST', signal });
    const { ok, status, headers } = response;
    const answer = await response.json();
    if (!ok) throw Object.assign(new Error(`HTTP ${status}`), { status, headers });
    // Stands for a tool that does slow synchronous work on an answer.
    if (headers.has('block-for')) blockEventLoop(Number(headers.get('block-for')));
    return answer;
  };
}
