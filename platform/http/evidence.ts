// What a hook's requests show about whether it changed anything.
import { isObject } from '../../contract/common/json.js';
import { clip } from '../../contract/common/text.js';
import type { Exchange, RequestWatch } from './watch-requests.js';

/** The statuses that mean, with any provider, that it did nothing and that asking again will not help. */
export const REFUSALS = new Set([400, 401, 402, 403, 404, 422]);
/** These also mean that it did nothing: ask at another address, or later. */
const ASK_AGAIN = new Set([307, 308, 429]);
/** A client follows these with a GET. The write may be done. */
const SEE_OTHER = new Set([301, 302, 303]);
const READS = new Set(['GET', 'HEAD', 'OPTIONS', 'TRACE', 'CONNECT']);
const UNREACHED = new Set(['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN', 'UND_ERR_CONNECT_TIMEOUT']);

/** Whether the error came before the first byte of its request. */
export function neverConnected(error: unknown, depth = 0): boolean {
  if (!isObject(error) || depth > 5) return false;
  return UNREACHED.has(String(error.code)) || neverConnected(error.cause, depth + 1);
}

const isWrite = ({ method }: Exchange): boolean => !READS.has(method.toUpperCase());

function mayHaveActed(request: Exchange): boolean {
  const { status, error } = request;
  if (!isWrite(request)) return false;
  return status === undefined ? !neverConnected(error) : !REFUSALS.has(status) && !ASK_AGAIN.has(status);
}

/** The path is left out, since it may hold a credential. */
function describe({ method, origin, status }: Exchange): string {
  return `${method} to ${clip(origin.replace(/\/\/.*@/, '//'), 80)} ${status ? `was answered ${status}` : 'got no answer'}`;
}

/** For the default `onError`: anything that the hook did which may have had an effect. */
export function possibleWrite(watch: RequestWatch): string | undefined {
  const write = watch.requests.find(mayHaveActed);
  if (write) return `its earlier ${describe(write)}, and may have taken effect`;
  const pooled = watch.unowned.find(mayHaveActed);
  if (pooled) return `a ${describe(pooled)} on a shared connection pool, and may have been its own`;
  if (!watch.startedProcess && !watch.usedOtherProtocol) return undefined;
  const other = watch.startedProcess ? 'started a process' : 'used a connection that is not HTTP, such as a database';
  return `the tool also ${other}, which may have changed something. If that only reads, give the tool an \`onError\``;
}

/**
 * For a tool that gives its own classification of an error. Its author knows which of its requests only read, even as a POST, but does
 * not see a request that the HTTP client adds: a retry, or a followed redirect. Its classification is about that one alone.
 */
export function hiddenWrite({ requests }: RequestWatch): string | undefined {
  const last = requests.at(-1);
  if (!last || (last.status !== undefined && last.status < 400)) return undefined;
  const hidden = requests.slice(0, -1).find((request) => {
    if (!mayHaveActed(request)) return false;
    const { method, origin, path, status } = request;
    if (status !== undefined && status < 400) return SEE_OTHER.has(status);
    const repeated = method === last.method && origin === last.origin && path === last.path;
    // The same answer twice has the same meaning twice.
    return repeated && (status === undefined || status !== last.status);
  });
  return hidden && `its earlier ${describe(hidden)}, and may have taken effect`;
}

/** Whether the hook's last write was answered 202: taken on, and perhaps not yet done. */
export function onlyAccepted({ requests }: RequestWatch): boolean {
  return requests.findLast(isWrite)?.status === 202;
}

/**
 * The status of the hook's last write, if it was a redirect that the client followed with a GET. That page may be a
 * receipt or a login form, so its 200 says nothing about the write. A 303 is left out: it names the write's own result.
 */
export function followedRedirect({ requests }: RequestWatch): number | undefined {
  const write = requests.findLast(isWrite);
  return write !== requests.at(-1) && (write?.status === 301 || write?.status === 302) ? write.status : undefined;
}
