// A declared call as a tool.
import { AlreadyDone, Conflict, messageOf, Unavailable } from '../../contract/errors.js';
import { isObject, type Json } from '../../contract/common/json.js';
import { storable } from '../../contract/common/storable.js';
import { READ_JOB, type ReadsJobs } from '../../contract/jobs.js';
import { clip, oneLine } from '../../contract/common/text.js';
import type { HookContext, Tool } from '../../contract/tool.js';
import { withDefaults } from '../shared/options.js';
import { deferJob, readJob, statusAddress } from './job.js';
import type { Address, AnyCall } from './options.js';
import type { Answer, Origin } from './origin.js';
import { fillPath, placeholders } from './path.js';
import { resourceParts } from './parts.js';
import { get, sameResource, SnapshotResource } from './resource.js';

const KNOWN_LATER = ['before', 'after', 'result', 'forwardKey'];

/** A result that cannot be stored: the step is confirmed, the ledger says why, and no undo is built on a guess. */
class LostResult {
  readonly #why: string;

  constructor(why: string) {
    this.#why = why;
  }

  toJSON(): never {
    throw new Error(this.#why);
  }
}

function resultOf({ result = (body: unknown) => body }: AnyCall, answer: Answer): unknown {
  const { body, status, headers, credentials, unreadable } = answer;
  if (unreadable) return new LostResult(unreadable);
  try {
    return credentials.hideIn(result(body, { status, headers })) ?? null;
  } catch (error) {
    return new LostResult(`\`result\` failed: ${credentials.hide(messageOf(error))}`);
  }
}

function keptOf(call: AnyCall, answer: Answer): Json | undefined {
  try {
    return storable('its result', resultOf(call, answer));
  } catch {
    return undefined;
  }
}

/** "Open a ticket, with title Printer on fire". */
function sentence(action: string, args: unknown): string {
  const fields = Object.entries(isObject(args) ? args : {})
    .filter(([, value]) => ['string', 'number', 'boolean'].includes(typeof value))
    .map(([field, value]) => `${field} ${clip(String(value), 40)}`);
  return clip(oneLine(fields.length > 0 ? `${action}, with ${fields.join(', ')}` : action), 180);
}

export function callTool(origin: Origin, name: string, call: AnyCall): Tool & ReadsJobs {
  const { method, path, query, headers, body, statuses, snapshot, undo, lookup, verifyUndo, ...rest } = call;
  const { result: _result, ...overlay } = rest;
  const { name: prefix, defaults } = origin.options;
  const request = { method, path, query, headers, body, statuses };
  const watched = snapshot && new SnapshotResource(origin, snapshot);
  const [action = name] = (call.description ?? name.replace(/[_.-]+/g, ' ')).split(/\.(?:\s|$)|\n/);
  const reading = <Context extends HookContext>(context: Context): Context & { get: typeof read } => {
    async function read(address: Address<Context>): Promise<unknown> {
      const { body, credentials } = await get(origin, address, context);
      return credentials.hideIn(body);
    }
    return { ...context, get: read };
  };
  const fields = withDefaults(defaults, overlay);
  const mayBeNatural = fields.idempotency === 'natural' || typeof fields.idempotency === 'function';
  const intended: Tool['intended'] = fields.intended ?? (watched && ((context) => watched.intended(request, context)));
  /** What the hook returns if the provider has begun a job that can be followed. */
  async function ifJob(
    sent: string,
    answer: Answer,
    context: HookContext & { result?: unknown },
    first?: Json,
  ): Promise<unknown> {
    const url = sent === 'GET' ? undefined : statusAddress(origin, answer, watched?.url(context));
    if (!url) return undefined;
    const { settleWithin } = fields;
    const within = typeof settleWithin === 'function' ? await settleWithin(context) : settleWithin;
    return deferJob(url, answer, sent, within, first);
  }

  return {
    name: prefix ? `${prefix}.${name}` : name,
    description: `${method} ${path}`,
    reversibility: undo ? 'compensable' : method === 'GET' ? 'read' : 'irreversible',
    resources(context) {
      const target = fillPath(watched && !watched.created ? watched.snapshot.path : path, context, KNOWN_LATER);
      // Each POST to a collection makes a resource of its own.
      const adds = method === 'POST' && placeholders(path).length === 0 && (!watched || watched.created);
      return adds ? [] : [origin.options.origin.replace(/\/$/, '') + target];
    },
    snapshot: watched && ((context) => watched.read(context)),
    same: watched && sameResource,
    intended,
    stateParts: watched && resourceParts,
    async run(context) {
      // No call is made whose undo could not be addressed.
      if (undo) fillPath(undo.path, context, ['after', 'result', 'forwardKey']);
      const conditions = watched?.forCall(request, context);
      const answer = await origin.send(request, context, { record: true, conditions }).catch(async (error: unknown) => {
        // A resend still has the old ETag, so it fails where the first attempt has worked.
        const shown =
          error instanceof Conflict && mayBeNatural && (await watched?.showing(await intended?.(context), context));
        if (!shown) throw error;
        const message = `${messageOf(error)}, and the resource is as the call would leave it`;
        throw new AlreadyDone(message, { result: keptOf(call, shown) });
      });
      if (method === 'GET' && answer.unreadable) throw new Unavailable(answer.unreadable);
      const result = resultOf(call, answer);
      const after = await watched?.left(request, { ...context, result }, answer);
      if (after) context.wrote(after, { shown: !watched?.snapshot.inResponse });
      if (answer.status !== 202) return result;
      return (await ifJob(method, answer, { ...context, result }, keptOf(call, answer))) ?? result;
    },
    undo:
      undo &&
      (async (context) => {
        // An earlier DELETE of this undo may have removed it.
        const goneCounts = context.interrupted && undo.method === 'DELETE';
        const request = goneCounts ? { ...undo, statuses: { 404: 'ok', 410: 'ok', ...undo.statuses } as const } : undo;
        const conditions = await watched?.forUndo(undo, context);
        const answer = await origin.send(request, context, { record: true, conditions });
        return ifJob(undo.method, answer, context);
      }),
    [READ_JOB]: (context, of) =>
      readJob(origin, context, (answer) => (of === 'call' ? keptOf(call, answer) : null), fields.onError),
    lookup: lookup && ((context) => lookup(reading(context))),
    verifyUndo: verifyUndo && ((context) => verifyUndo(reading(context))),
    // Every error that is known to mean "nothing happened" is already marked so.
    onError: () => undefined,
    preview(context) {
      const given = origin.body(request, context);
      const shown = given instanceof URLSearchParams ? given.toString() : given;
      return { method, url: origin.url(request, context).href, body: shown };
    },
    describe: ({ args }) =>
      sentence(
        action.replace(/^./, (first) => first.toUpperCase()),
        args,
      ),
    describeUndo:
      undo &&
      (({ args }) =>
        sentence(`Take back the request to ${action.replace(/^./, (first) => first.toLowerCase())}`, args)),
    ...fields,
  };
}
