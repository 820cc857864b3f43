// The resource that a call changes: reading it, and making a write conditional on it.
import { Conflict, Refused, Unavailable } from '../../contract/errors.js';
import { isObject, sameJson } from '../../contract/common/json.js';
import type { HookContext, UndoContext } from '../../contract/tool.js';
import { timeLeft } from '../shared/deadline.js';
import type { Address, Request, Resource, Snapshot } from './options.js';
import type { Answer, Origin } from './origin.js';
import { placeholders, rootOf } from './path.js';
import { inexactNumber } from './response.js';

type Looking = HookContext & { result?: unknown; maybeHidden?: () => void };
type Conditions = Record<string, string>;

const isGone = ({ status }: Answer): boolean => status === 404 || status === 410;
const opaque = (etag: string): string => etag.replace(/^W\//, '');

const shared = (fields: object, other: object): object =>
  Object.fromEntries(Object.entries(fields).filter(([name]) => Object.hasOwn(other, name)));

/** An ETag is left out: it moves on when a later step is made and undone. */
export function sameResource(a: Resource, b: Resource): boolean {
  if (b.partial) return isObject(a.body) && sameJson(shared(a.body, b.body as object), b.body);
  if (a.partial) return sameJson({ ...a.rest, ...(a.body as object) }, b.body);
  return !a.overtaken && !b.overtaken && sameJson(a.body, b.body);
}

export async function get<Context extends HookContext>(
  origin: Origin,
  address: Address<Context>,
  context: Context,
  signal?: AbortSignal,
): Promise<Answer> {
  const answer = await origin.send({ ...address, method: 'GET', statuses: { 404: 'ok', 410: 'ok' } }, context, {
    signal,
  });
  if (isGone(answer)) return { ...answer, body: null };
  if (answer.unreadable) throw new Unavailable(answer.unreadable);
  return answer;
}

export class SnapshotResource {
  /** The call creates the resource, so only its result can say where that is. */
  readonly created: boolean;

  constructor(
    readonly origin: Origin,
    readonly snapshot: Snapshot<Looking>,
  ) {
    this.created = placeholders(snapshot.path).some((name) => rootOf(name) === 'result');
  }

  async read(context: Looking, signal?: AbortSignal): Promise<Resource> {
    if (this.created && context.result === undefined) return { body: null };
    const answer = await get(this.origin, this.snapshot, context, signal);
    // Many providers answer 404 for what the caller may no longer see.
    if (answer.status === 404) context.maybeHidden?.();
    return this.#resourceIn(answer);
  }

  /** Nothing if the result does not say where it is. */
  url(context: Looking): URL | undefined {
    try {
      return this.origin.url(this.snapshot, context);
    } catch {
      return undefined;
    }
  }

  forCall<Context extends Looking>(request: Request<Context>, context: Context & { before: Resource }): Conditions {
    return !this.created && this.#isTarget(request, context) ? conditionsOn(context.before, request) : {};
  }

  /** The ETag is read afresh, and counts only with the state that the call left. */
  async forUndo(request: Request<UndoContext>, context: UndoContext): Promise<Conditions> {
    if (!this.#isTarget(request, context)) return {};
    const now = await this.read(context);
    const after = context.after as Resource | undefined;
    // What the call made cannot be read. The provider's answer to the undo tells whether it is gone.
    if (now.body === null && (context.before as Resource).body === null) return {};
    if (after && !context.force && !sameResource(now, after))
      throw new Conflict('the resource is not as the call left it');
    return conditionsOn(now, request);
  }

  /** The state that the call left, if its answer proves one. The call has happened, so this never throws. */
  async left<Context extends Looking>(
    request: Request<Context>,
    context: Context,
    answer: Answer,
  ): Promise<Resource | undefined> {
    try {
      if (answer.status === 202) return this.#awaited(request, context);
      if (this.snapshot.inResponse && answer.body != null) return this.#resourceIn(answer);
      const etag = answer.headers.get('etag');
      const aboutIt = this.created ? answer.status === 201 : this.#isTarget(request, context);
      if (!aboutIt || (!etag && request.method !== 'DELETE')) return undefined;
      const now = await this.read(context, AbortSignal.timeout(timeLeft(context)));
      if (request.method === 'DELETE') return now.body === null ? now : undefined;
      if (!etag || !now.etag) return undefined;
      return opaque(now.etag) === opaque(etag) ? now : { body: null, etag, overtaken: true };
    } catch {
      return undefined;
    }
  }

  /** The whole state that a write to the resource's own path leaves, if its request says so. */
  intended<Context extends Looking & { before: Resource }>(
    request: Request<Context>,
    context: Context,
  ): Resource | undefined {
    if (this.created || request.method === 'POST' || !this.#isTarget(request, context)) return undefined;
    if (request.method === 'DELETE') return { body: null };
    const [sent, old] = [this.origin.body(request, context), context.before.body as unknown];
    if (!isObject(sent) || sent instanceof URLSearchParams) return undefined;
    const { pick } = this.snapshot;
    // `old` has been through `pick`, so it has exactly the fields that count.
    if (isObject(old)) return { body: { ...old, ...(pick ? shared(sent, old) : sent) } };
    try {
      return { body: pick ? pick(sent) : sent };
    } catch {
      return undefined;
    }
  }

  /** The answer to a read, if it shows the resource in this state. A failed read shows nothing. */
  async showing(state: unknown, context: Looking): Promise<Answer | undefined> {
    if (!isObject(state) || state.body === null) return undefined;
    try {
      const answer = await get(this.origin, this.snapshot, context);
      return sameJson(this.#resourceIn(answer).body, state.body) ? answer : undefined;
    } catch {
      return undefined;
    }
  }

  /** What an accepted write should leave, as far as its request says, so that another's edit is not taken for it. */
  #awaited<Context extends Looking>(request: Request<Context>, context: Context): Resource | undefined {
    if (this.created || !this.#isTarget(request, context)) return undefined;
    if (request.method === 'DELETE') return { body: null };
    const [sent, old] = [
      this.origin.body(request, context),
      (context as { before?: Resource }).before?.body as unknown,
    ];
    const body = isObject(sent) && isObject(old) ? shared(sent, old) : {};
    return isObject(old) && Object.keys(body).length > 0 ? { body, partial: true, rest: old } : undefined;
  }

  #isTarget<Context extends Looking>(request: Address<Context>, context: Context): boolean {
    return this.origin.url(request, context).pathname === this.origin.url(this.snapshot, context).pathname;
  }

  #resourceIn(answer: Answer): Resource {
    if (isGone(answer)) return { body: null };
    const body = this.snapshot.pick ? this.snapshot.pick(answer.body) : answer.body;
    // With the credential hidden, the undo would write the mask back.
    if (answer.credentials.areIn(body))
      throw new Refused('the resource holds a credential, which the ledger must not; leave it out with `pick`');
    if (answer.guessedCharset && /\P{ASCII}/u.test(JSON.stringify(body ?? null)))
      throw new Refused(
        'the resource is not UTF-8 and its Content-Type names no charset, so an undo could write back the wrong text; leave that text out with `pick`',
      );
    // A number that JavaScript cannot hold would come back as text, or rounded.
    const inexact = typeof answer.body === 'string' ? undefined : inexactNumber(answer.text ?? '', body);
    if (inexact)
      throw new Refused(
        `the resource holds ${inexact}, which an undo could not write back exactly; leave it out with \`pick\``,
      );
    return { body: body ?? null, etag: answer.headers.get('etag') ?? undefined };
  }
}

/** `If-Match` compares strongly, so a weak ETag would never match. */
function conditionsOn({ body, etag }: Resource, { method }: { method: string }): Conditions {
  if (etag) return etag.startsWith('W/') ? {} : { 'if-match': etag };
  return body === null && method === 'PUT' ? { 'if-none-match': '*' } : {};
}
