import { randomUUID } from 'node:crypto';
import { callerFor } from '../contract/protocol/caller.js';
import { TakebackError } from '../contract/errors.js';
import { requestDigest as digestOf } from '../contract/common/hash.js';
import { hasEnded, type Identity } from '../contract/ledger/ledger.js';
import type { LiveCall, Note } from '../contract/ledger/live.js';
import { branchId } from '../contract/ledger/tree.js';
import { readAndHashPlan } from '../contract/plan/plan.js';
import { normalize } from '../contract/plan/shapes.js';
import { readIdentity } from '../contract/protocol/identity.js';
import { readBranchName, readCallArguments, readName, readTitle } from '../contract/protocol/live-input.js';
import { narrow } from '../workflows/machine/index.js';
import { packArguments, packPlan } from './blobs.js';
import { refusal, sendTo } from './command.js';
import { refuseIfSaga } from './free-id.js';
import type { Link } from './link.js';
import { digestIn, planKeys } from './live-digests.js';
import type { LiveRequests } from './live-requests.js';
import type { LiveSaga } from './live-saga.js';
import { scopeOf } from './live-scope.js';
import { stepMethods } from './live-steps.js';
import { undoMethods } from './live-undo.js';
import { wholeLedger } from './read.js';
import { sagaHandle } from './saga.js';
import { chooseTrace } from './trace.js';

export type { LiveSaga };
export { planKeys, undoDigest } from './live-digests.js';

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
  const scope = scopeOf(requests, who);
  const { ledger, whole } = scope;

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
    ...undoMethods(scope),
    ...stepMethods(scope),
    async close() {
      const closing = await sendTo(link, { root, branch }, { action: 'close' });
      return hasEnded(closing.status) ? closing : saga.wait();
    },
  };
}
