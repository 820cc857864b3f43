// Everything before a call, and all of it read-only: arguments, snapshot, guards, policy and preview.
import { PREVIEW_BYTES } from '../platform/blobs/values.js';
import { isStored } from '../contract/blobs.js';
import type { CatalogEntry } from '../contract/catalog/catalog.js';
import { formatFault, Refused } from '../contract/errors.js';
import { requestDigest, shortHash } from '../contract/common/hash.js';
import { canonical, isObject, type Json, jsonBytes, sameJson } from '../contract/common/json.js';
import { type Call, preparesLocally, type ToolSettings } from '../contract/ledger/ledger.js';
import type { Outcome, Work } from '../contract/protocol/messages.js';
import { outOfScope } from '../contract/catalog/scopes.js';
import { misnamedSecrets } from '../contract/secrets/checks.js';
import { clip, excerpt } from '../contract/common/text.js';
import type { Tool } from '../contract/tool.js';
import { reasonText } from '../contract/wording/reasons.js';
import { termsOfCall } from './call-terms.js';
import { argumentsOf } from './hooks/arguments.js';
import { classify, explain, notSent, objectionIn } from './hooks/failure.js';
import { Invocation, type Job } from './hooks/invocation.js';
import { approvalsFor, resourcesOf, ruleContextOf } from './authorisation/policy.js';
import { storable, Unstorable } from '../contract/common/storable.js';

const AHEAD = 'ahead:';

export async function prepare(job: Job, work: Work, entry: CatalogEntry): Promise<Outcome> {
  const { secrets, stored, host } = job;
  try {
    const parsed = await argumentsOf(work, entry);
    if ('faults' in parsed) {
      secrets.add(misnamedSecrets(work.edit?.args ?? work.args, entry));
      throw new Refused(parsed.faults.map(formatFault).join('; '));
    }
    const args = storable('its arguments', parsed.args);
    secrets.learnPersisted('args', args);

    const invocation = new Invocation(job, work, entry, parsed.value);
    // The saga sends a call's earlier calls only once it knows that the tool has an `approval` rule.
    const isQuick = preparesLocally(entry.terms, host.catalog.taskQueue) && !entry.terms.approval;
    if (work.first === 'scope' || (work.first === 'all' && !isQuick)) {
      return { kind: 'scoped', terms: entry.terms, resources: await resourcesOf(invocation) };
    }
    const terms = await termsOfCall(invocation);
    const before = (await invocation.snapshot(undefined))?.state;
    secrets.learnPersisted('snapshot', before);
    const call = await describeCall(invocation, args, before);
    secrets.learnPersisted('context', call.resources);
    if (hasChangedSinceUndo(invocation, call, before)) throw new Refused(reasonText({ code: 'redo-changed' }));
    if (call.preview !== undefined)
      call.preview = await invocation.pack('its preview', secrets.hide('preview', call.preview));
    // A long plan keeps even small arguments in the store, and its ledger has no room for them.
    const over = isStored(stored.args) && stored.args.$value !== null ? PREVIEW_BYTES : undefined;
    const kept = {
      args: await invocation.pack('its arguments', args, { over }),
      before: before === undefined ? undefined : await invocation.pack('the snapshot', before),
    };
    // Whoever reads a gate's arguments from the store gets them as the gate shows them.
    if (isStored(kept.args) && (call.fingerprint ?? terms.undoNeedsApproval)) {
      const shown = secrets.hide('args', args);
      if (!sameJson(shown, args)) call.shownArgs = await invocation.pack('its arguments', shown, { over });
    }
    if (work.ahead) call.fingerprint ??= aheadFingerprint(args, call, terms);
    const edited = work.edit && { edited: { argsHash: requestDigest(work.tool, args) } };
    return { kind: 'prepared', ...kept, call, terms, ...edited, bytes: jsonBytes([kept.args, kept.before, call]) };
  } catch (error) {
    const { outcome, message, retryAfter, status } = classify(error, entry.tool);
    if (outcome === 'refused' || error instanceof Unstorable) return { kind: 'objected', reason: message ?? 'refused' };
    const attempt = { outcome: 'not-sent', cause: 'unreadable', retryAfter, status } as const;
    return { kind: 'attempted', attempt: { ...attempt, message: `it could not be prepared: ${message}` } };
  }
}

function hasChangedSinceUndo(invocation: Invocation, { resources }: Call, now: Json | undefined): boolean {
  const { firstResources, firstBefore, lastAfter } = invocation.work;
  if (now === undefined || firstBefore === undefined || !sameJson(resources, firstResources)) return false;
  return !invocation.same(now, firstBefore) && !invocation.same(now, lastAfter);
}

/**
 * A call may have waited since it was prepared, for a worker or for its lock. If its guards or its gate would now say
 * something else, it is not sent, and is prepared again.
 */
export async function refuseIfStale(invocation: Invocation): Promise<Outcome | undefined> {
  const { work, tool } = invocation;
  if (work.again ?? !(work.fingerprint ?? tool.guards ?? tool.approval ?? (work.done !== undefined && tool.confirm)))
    return undefined;
  try {
    const call = await describeCall(invocation, work.args, work.before);
    const ahead = work.fingerprint?.startsWith(AHEAD);
    if (work.done !== undefined) {
      // The rest of a batch has another preview, so it is not compared. A gate that the whole call passed covers it.
      const wasGated = work.fingerprint !== undefined && !ahead;
      if (wasGated || !call.fingerprint) return undefined;
      return notSent('changed', `the rest would now need ${call.needs ? 'approval' : "the user's confirmation"}`);
    }
    if ((ahead ? aheadFingerprint(work.args, call, invocation.terms) : call.fingerprint) === work.fingerprint)
      return undefined;
    return notSent('changed', `what it would do is no longer what was ${ahead ? 'prepared' : 'approved'}`);
  } catch (error) {
    return notSent(error instanceof Refused ? 'changed' : 'unreadable', explain(error));
  }
}

async function describeCall(invocation: Invocation, args: Json, before: Json | undefined): Promise<Call> {
  const { tool, work } = invocation;
  const { catalog, clock } = invocation.host;
  const withBefore = <T>(hook: (context: never) => T | Promise<T>): Promise<T> =>
    invocation.call((context) => hook({ ...context, before: structuredClone(before) } as never));

  const ruleContext = await ruleContextOf(invocation);
  const { reversibility, tier, resources } = ruleContext;
  const outside = outOfScope(catalog.scopes, { agent: work.agent, tool, resources }, clock.now());
  if (outside) throw new Refused(outside);

  const objections: string[] = [];
  for (const [name, guard] of Object.entries(tool.guards ?? {})) {
    const objection = objectionIn(await withBefore(guard));
    if (objection) objections.push(`guard "${name}": ${objection}`);
  }
  if (objections.length > 0) throw new Refused(objections.join('; '));

  const summary = tool.describe
    ? String(await withBefore(tool.describe))
    : defaultSummary(tool, invocation.secrets.hide('args', args));
  const call: Call = {
    reversibility,
    tier,
    summary: clip(summary, 500),
    resources,
    guards: Object.keys(tool.guards ?? {}),
  };
  Object.assign(call, await approvalsFor(invocation, ruleContext));
  if (typeof tool.confirm === 'function' ? await withBefore(tool.confirm) : tool.confirm) call.confirm = true;
  if (!call.needs && !call.confirm) return call;

  if (tool.preview) call.preview = storable('its preview', await withBefore(tool.preview));
  // An approver is shown the rule's reason, and not the calls that it read.
  const { earlierSeen: _seen, ...shown } = call;
  return { ...call, fingerprint: digestOf(tool.name, args, shown) };
}

function digestOf(...parts: unknown[]): string {
  return shortHash(canonical(parts));
}

/** The terms count too: a worker deployed since may have given the tool a snapshot. */
function aheadFingerprint(args: Json, call: Call, terms: ToolSettings): string {
  return `${AHEAD}${digestOf(args, call, terms)}`;
}

/** The summary for a tool that has no `describe`: "Charge a customer (customer acme, cents 4200)". */
function defaultSummary({ name, description }: Tool, args: Json): string {
  const [what] = (description ?? name).split(/\.(?:\s|$)|\n/);
  const fields = Object.entries(isObject(args) ? args : {}).map(
    ([field, value]) => `${field} ${typeof value === 'string' ? clip(value, 60) : excerpt(value, 60)}`,
  );
  return fields.length > 0 ? `${what} (${clip(fields.join(', '), 160)})` : (what ?? name);
}
