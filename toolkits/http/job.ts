// A write that is answered 202 with an address: the step is deferred, and that address is read until the job ends.
import { type Duration, parseDuration } from '../../contract/common/duration.js';
import { isObject, type Json, jsonBytes } from '../../contract/common/json.js';
import { clip, oneLine } from '../../contract/common/text.js';
import { deferred, LONGEST_WAIT } from '../../contract/deferred.js';
import type { JobNews } from '../../contract/jobs.js';
import { Refused, Unavailable } from '../../contract/errors.js';
import type { HookContext, Tool } from '../../contract/tool.js';
import { retryAfterOf } from '../../platform/http/rate-limit.js';
import { jobStateOf } from './job-status.js';
import type { Answer, Origin } from './origin.js';

const WAIT = { usual: 3_600_000, least: 10_000 };
const HANDLE_BYTES = 2000;

interface Handle {
  /** The path and query of the status resource. */
  at: string;
  method: string;
  /** It is an item of the collection that the write went to, so its `id` is no job's. */
  isItem?: boolean;
  /** What the call kept of the 202. */
  first?: Json;
}

/** What a call keeps of an answer. Nothing if it cannot be kept. */
export type Keep = (answer: Answer) => Json | undefined;

/** Where the job's status is, if that is on the origin and is not the resource itself, whose `status` is no job's. */
export function statusAddress(origin: Origin, answer: Answer, own?: URL): URL | undefined {
  if (answer.status !== 202) return undefined;
  const url = origin.within(answer.headers.get('operation-location') ?? answer.headers.get('location'), answer.url);
  if (!url || url.href.length > HANDLE_BYTES / 2 || answer.credentials.areIn(url.href)) return undefined;
  const isSame = (other?: URL): boolean => other?.pathname === url.pathname && [other.search, ''].includes(url.search);
  return [answer.url, own].some(isSame) ? undefined : url;
}

export function deferJob(url: URL, answer: Answer, method: string, settleWithin?: Duration, first?: Json): unknown {
  const retryAfter = retryAfterOf(answer.headers);
  const wanted = parseDuration(settleWithin) ?? WAIT.usual + (retryAfter ?? 0);
  const isItem = url.pathname.replace(/\/[^/]+\/?$/, '') === answer.url.pathname.replace(/\/$/, '');
  const bare = { at: url.pathname + url.search, method, isItem };
  const short = Object.entries(isObject(first) ? first : {}).filter(([, value]) => jsonBytes(value) < 100);
  const handle = [first, Object.fromEntries(short), isObject(first) ? { id: first.id } : undefined]
    .map((each) => ({ ...bare, first: each }))
    .find((each) => jsonBytes(each) <= HANDLE_BYTES);
  const within = Math.min(Math.max(wanted, WAIT.least), LONGEST_WAIT);
  return deferred({ within, handle: handle ?? bare, retryAfter });
}

/** Reads the status resource once. It throws `Unavailable` while the job runs. */
export async function readJob(
  origin: Origin,
  context: HookContext & { handle: Json },
  keep: Keep,
  onError: Tool['onError'],
): Promise<JobNews> {
  const { at, method, isItem, first = null } = context.handle as unknown as Handle;
  const answer = await read(origin, origin.within(at), context);
  if (!answer) return { unclear: first };
  const { status, body, headers, credentials, seeOther } = answer;
  const state = status === 202 ? 'running' : jobStateOf(body);
  if (state === 'running') throw new Unavailable('its job is still running', { retryAfter: retryAfterOf(headers) });
  if (state === 'failed') {
    const message = `its job failed: ${clip(oneLine(credentials.hide(answer.text ?? '')), 300)}`;
    // A job can fail halfway, so only the tool can say that nothing happened.
    const isRefusal = onError?.(Object.assign(new Error(message), { job: body })) instanceof Refused;
    return isRefusal ? { refused: message } : { failed: message };
  }
  // A redirect to a page may lead to a login form.
  const isResult = status === 201 || (seeOther && !/html/i.test(headers.get('content-type') ?? ''));
  if (isResult) return { result: keep((status === 201 && (await linked(origin, answer, context))) || answer) ?? null };
  if (status === 204 && method === 'DELETE') return { result: first };
  if (state !== 'done')
    return { unclear: first, item: isItem && isObject(body) ? merged(first, keep(answer)) : undefined };

  const inner = isObject(body) ? [body.result, body.response].find(isObject) : undefined;
  const named = inner ? { ...answer, body: inner } : await linked(origin, answer, context);
  if (named) return { result: keep(named) ?? null };
  return { result: merged(first, keep(isItem ? answer : withoutJobId(answer))) };
}

/** Nothing if the provider will not show it. */
async function read(origin: Origin, at: URL | undefined, context: HookContext): Promise<Answer | undefined> {
  try {
    const answer = at && (await origin.send({ method: 'GET', path: '' }, context, { at }));
    // `statuses` may call another status "ok", but that is about the calls.
    return answer && answer.status < 300 ? answer : undefined;
  } catch (error) {
    if (error instanceof Unavailable) throw error;
    return undefined;
  }
}

/** The resource that a finished job points to. */
function linked(origin: Origin, { body, headers, url }: Answer, context: HookContext): Promise<Answer | undefined> {
  const link = isObject(body) && typeof body.resourceLocation === 'string' ? body.resourceLocation : undefined;
  const at = origin.within(link ?? headers.get('location'), url);
  return read(origin, at?.href === url.href ? undefined : at, context);
}

/** An undo that took the job's own id for that of a resource would address the wrong one. */
function withoutJobId(answer: Answer): Answer {
  const { id, ...rest } = answer.body as Record<string, unknown>;
  const parts = [...answer.url.pathname.split('/'), ...answer.url.searchParams.values()];
  return parts.includes(String(id)) ? { ...answer, body: rest } : answer;
}

/** The job's fields are the newer ones, but an undo may be written for the `id` of the 202. */
function merged(first: Json, last: Json | undefined): Json {
  if (!isObject(first) || !isObject(last)) return first === null || first === '' ? (last ?? null) : first;
  return { ...first, ...last, ...(first.id != null && { id: first.id }) };
}
