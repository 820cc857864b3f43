// The provider's client, the same for both engines.
import { TIMEOUT } from './terms.js';

export function providerAt(url, worker) {
  return async (request, { signal = AbortSignal.timeout(TIMEOUT), notAfter = Date.now() + TIMEOUT } = {}) => {
    const body = JSON.stringify({ ...request, worker, notAfter: Number(notAfter) });
    const response = await fetch(url, { method: 'POST', body, signal });
    const { ok, status, headers } = response;
    const answer = await response.json();
    if (!ok) throw Object.assign(new Error(`HTTP ${status}`), { status, headers });
    return answer;
  };
}
