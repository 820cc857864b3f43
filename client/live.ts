import { randomUUID } from 'node:crypto';
import { callerFor } from '../contract/protocol/caller.js';
import { TakebackError } from '../contract/errors.js';
import { requestDigest as digestOf, sha256 } from '../contract/common/hash.js';
import { hasEnded, type Identity, type Ledger } from '../contract/ledger/ledger.js';
import type { CallReply, LiveCall, Note, RedoReply, UndoReply, UndoSelector } from '../contract/ledger/live.js';
import { branchId } from '../contract/ledger/tree.js';
import { LIMITS } from '../contract/limits.js';
import { readAndHashPlan } from '../contract/plan/plan.js';
import { normalize } from '../contract/plan/shapes.js';
import { readIdentity } from '../contract/protocol/identity.js';
import {
  readBranchName,
  readCallArguments,
  readName,
  readRedoSelector,
  readSelector,
  readTitle,
} from '../contract/protocol/live-input.js';
import { excerpt } from '../contract/common/text.js';
import { withoutCredentials } from '../platform/environment/credentials.js';
import { answerTo, narrow, replyFor, undoable, undoDryRun } from '../workflows/machine/index.js';
import { packArguments, packPlan, unpack } from './blobs.js';
import { ledgerOfBranch } from './branches.js';
import { refusal, sendTo } from './command.js';
import { refuseIfSaga } from './free-id.js';
import type { Link } from './link.js';
import type { LiveRequests } from './live-requests.js';
import type { LiveSaga } from './live-saga.js';
import { wholeLedger, withArchive } from './read.js';
import { sagaHandle } from './saga.js';
import { withSeparatePlans } from './separate-plans.js';
import { chooseTrace } from './trace.js';
import { type WaitOptions, watch } from './watch.js';

export type { LiveSaga };

const ORIGIN = Symbol.for('takeback.origin');

/** What the agent integrations need of a handle, beyond its public API. */
interface Origin {
  link: Link;
  identity: Identity;
  /** Set on a child's handle. */
  branch?: string;
  /** Adds a note to the saga. If one has this digest already, it answers with that one. */
  note: (note: Note) => Promise<Note>;
}

export function originOf(live: LiveSaga): Origin {
  const origin = Reflect.get(Object(live) as object, ORIGIN) as Origin | undefined;
  if (origin) return origin;
  throw new TakebackError('usage', 'Expected a live saga: pass what `await takeback.open(id)` gave.');
}

/** The same call id in two branches names two requests. */
const digestIn = (branch: string | undefined, ...parts: unknown[]): string =>
  digestOf(...parts, ...(branch ? [branch] : []));

export const undoDigest = (callId: string, select: UndoSelector = {}, branch?: string): string =>
  digestIn(branch, 'undo', readName('callId', callId), select);

/** The digest of a plan's request, and the name of its branch. */
export function planKeys(callId: string, hash: string, branch?: string): { digest: string; name: string } {
  const digest = digestIn(branch, 'plan', readName('callId', callId), hash);
  return { digest, name: `plan-${sha256(digest).slice(0, 12)}` };
}

/** `owner` is the root's identity. With `child`, the handle is that branch's, and reaches nothing outside it. */
export function liveHandle(
  requests: LiveRequests,
  owner: Identity,
  child?: { id: string; identity: Identity },
): LiveSaga {
  const { link, id: root } = requests;
  const [branch, id, identity] = [child?.id, child?.id ?? root, child?.identity ?? owner];
  const who = { agent: owner.agent, user: owner.user, branch };
  const saga = sagaHandle(link, id);
  const ledger = async (): Promise<Ledger> => ledgerOfBranch(await wholeLedger(link, root), branch);

  async function callOf(
    tool: string,
    given: unknown,
    callId: string = randomUUID(),
    trace?: string,
  ): Promise<LiveCall & { digest: string }> {
    const args = readCallArguments(given);
    const traceparent = chooseTrace(trace);
    const argsHash = digestOf(readName('tool', tool), args);
    const digest = digestIn(branch, readName('callId', callId), argsHash);
    const caller = callerFor(link.caller, [tool]);
    return {
      tool,
      args: await packArguments(link, root, args),
      likeness: argsHash,
      callId,
      digest,
      traceparent,
      caller,
    };
  }

  /** The ledger holds a large result as a reference. Its caller gets all of it. */
  async function whole(reply: CallReply): Promise<CallReply> {
    return reply.result === undefined ? reply : { ...reply, result: await unpack(link, reply.result) };
  }

  function entry(ledger: Ledger, step: string): CallReply {
    const found = replyFor(ledger, step, link.backend.now());
    if (found) return found;
    throw new TakebackError('not-found', `Saga ${id} has no step ${excerpt(step)}, or no longer holds it.`);
  }

  async function entryWhen(
    step: string,
    isReady: (reply: CallReply, ledger: Ledger) => unknown,
    options?: WaitOptions,
  ): Promise<CallReply> {
    let last: CallReply | undefined;
    for await (const latest of watch(link, root, { ...options, until: 'end' })) {
      last = entry(ledgerOfBranch(replyFor(latest, step) ? latest : await withArchive(link, latest), branch), step);
      if (isReady(last, latest)) break;
    }
    return whole(last as CallReply);
  }

  async function answerGate(
    action: 'confirm' | 'decline',
    gate: string,
    options: { by?: string; reason?: string } = {},
  ): Promise<CallReply> {
    const { decisions } = await sendTo(link, { root, branch }, { by: who.user, ...options, action, gate });
    const step = decisions.findLast((decision) => decision.gate === gate.trim().toUpperCase())?.step ?? '';
    return entryWhen(step, (reply, ledger) => answerTo(ledger, reply.live?.digest ?? ''));
  }

  return {
    ...{
      [ORIGIN]: {
        link,
        identity,
        branch,
        note: (note) =>
          requests.send({ ask: 'note', ...who, ...note, digest: branch ? digestIn(branch, note.digest) : note.digest }),
      } satisfies Origin,
    },
    id,
    url: saga.url,
    events: (options) => saga.events(options),
    ledger,
    call: async (tool, args, { callId, traceparent, sender } = {}) =>
      whole(await requests.send({ ask: 'call', ...who, sender, ...(await callOf(tool, args, callId, traceparent)) })),
    check: async (tool, args) => requests.send({ ask: 'check', ...who, ...(await callOf(tool, args)) }),
    turn: async (title, { callId = randomUUID() } = {}) =>
      requests.send({
        ask: 'turn',
        ...who,
        title: readTitle(title),
        digest: digestIn(branch, 'turn', readName('callId', callId)),
      }),
    async plan(given, { callId, traceparent, sender } = {}) {
      const { plan, id: own, hash } = readAndHashPlan(given);
      const { digest, name } = planKeys(own ?? callId ?? randomUUID(), hash, branch);
      const caller = callerFor(
        link.caller,
        normalize(plan).steps.map(({ tool }) => tool),
      );
      const sent = {
        name,
        plan: await packPlan(link, root, plan, hash),
        traceparent: chooseTrace(traceparent),
        caller,
        sender,
      };
      // A plan that has left the ledger's latest steps is still in its archive, so a resend can be answered.
      const { retired } = await requests.answer<{ retired?: string }>({ ask: 'plan', ...who, ...sent, digest });
      const ledger = narrow(await wholeLedger(link, root), branchId(id, name));
      if (!ledger) throw refusal(id, 'plan', retired ?? 'its ledger is no longer held');
      return ledger;
    },
    async child(name, options = {}) {
      const { identity: as, faults } = readIdentity(options);
      if (as.user !== undefined) faults.push({ path: 'options.user', message: "a child has its parent's user" });
      if (faults.length > 0) throw new TakebackError('usage', 'The options of child are not usable.', { faults });
      const own = {
        ...identity,
        ...as,
        context: as.context ? { ...identity.context, ...as.context } : identity.context,
      };
      const digest = digestIn(branch, 'child', readBranchName(name), own.agent ?? null);
      await refuseIfSaga(link, branchId(id, name));
      await requests.send({ ask: 'branch', ...who, kind: 'child', name, as, digest });
      return liveHandle(requests, owner, { id: branchId(id, name), identity: own });
    },
    async undo({ dryRun, callId = randomUUID(), sender, session, ...selector } = {}) {
      const given = readSelector(selector);
      // Neither is in the digest, so a resend from another session or release is still the same request.
      const select: UndoSelector = {
        ...given,
        ...(given.matching !== undefined && { strict: true }),
        ...(session !== undefined && { session }),
      };
      const reply: UndoReply = dryRun
        ? undoDryRun(await wholeLedger(link, root), select, link.backend.now(), { branch })
        : await requests.send({
            ask: 'undo',
            ...who,
            select,
            sender,
            asker: 'user',
            digest: undoDigest(callId, given, branch),
          });
      return given.all && !branch ? withSeparatePlans(link, root, reply) : reply;
    },
    async redo({ callId = randomUUID(), sender, session, ...selector } = {}) {
      const given = readRedoSelector(selector);
      const digest = digestIn(branch, 'redo', readName('callId', callId), given);
      const reply = await requests.send<RedoReply>({
        ask: 'redo',
        ...who,
        select: { ...given, session },
        sender,
        digest,
      });
      return { ...reply, steps: await Promise.all(reply.steps.map(whole)) };
    },
    async keep(step, { by = who.user, reason } = {}) {
      const said = {
        by: by && readName('by', by),
        reason: reason && withoutCredentials(readName('reason', reason, LIMITS.textLength)),
      };
      return whole(
        await requests.send({
          ask: 'keep',
          ...who,
          step,
          ...said,
          digest: digestIn(branch, 'keep', readName('step', step)),
        }),
      );
    },
    undoable: async () => undoable(await ledger(), link.backend.now()),
    step: async (step) => whole(entry(await ledger(), step)),
    wait: (step, options) =>
      entryWhen(step, ({ live }) => live?.settledAt ?? (options?.until !== 'end' && live?.stuck), options),
    confirm: (code, options) => answerGate('confirm', code, options),
    decline: (code, options) => answerGate('decline', code, options),
    async close() {
      const closing = await sendTo(link, { root, branch }, { action: 'close' });
      return hasEnded(closing.status) ? closing : saga.wait();
    },
  };
}
