import { randomUUID } from 'node:crypto';
import { callerFor } from '../contract/protocol/caller.js';
import { TakebackError } from '../contract/errors.js';
import { requestDigest as digestOf } from '../contract/common/hash.js';
import { hasEnded, type Identity, type Ledger } from '../contract/ledger/ledger.js';
import type {
  Action,
  CallReply,
  CheckReply,
  LiveCall,
  Note,
  UndoReply,
  UndoSelector,
} from '../contract/ledger/live.js';
import { readCallArguments, readName, readSelector } from '../contract/protocol/live-input.js';
import { excerpt } from '../contract/common/text.js';
import { answerTo, replyFor, undoable, undoDryRun } from '../workflows/machine/index.js';
import { packArguments, unpack } from './blobs.js';
import { send } from './command.js';
import type { Link } from './link.js';
import type { LiveRequests } from './live-requests.js';
import { withArchive } from './read.js';
import { type Saga, sagaHandle } from './saga.js';
import { chooseTrace, type Traced } from './trace.js';
import { type WaitOptions, watch } from './watch.js';

interface Sending {
  callId?: string;
  /** @internal */
  sender?: string;
}

export interface LiveSaga extends Pick<Saga, 'id' | 'url' | 'ledger'> {
  /**
   * Makes one call, and answers once it has finished or waits for a person. Sent again with the same `callId`, tool
   * and arguments, it returns the same entry and runs nothing.
   */
  call(tool: string, args?: object | string, options?: Sending & Traced): Promise<CallReply>;
  /** What the call would need. It changes nothing, and leaves no step. */
  check(tool: string, args?: object | string): Promise<CheckReply>;
  /** With no selector, undoes the latest effect. Sent again with the same `callId`, it takes effect once. */
  undo(options?: UndoSelector & { dryRun?: boolean } & Sending): Promise<UndoReply>;
  /** What can be undone and until when, the latest first. */
  undoable(): Promise<Action[]>;
  /** A step's entry now. */
  step(id: string): Promise<CallReply>;
  /** A step's entry once it is past its gates: finished, or stuck. With `until: 'end'`, only once it has finished. */
  wait(step: string, options?: WaitOptions): Promise<CallReply>;
  /** The end user's answer to a `confirm` gate. It resolves as `call` does. Never give these to a model. */
  confirm(code: string, options?: { by?: string }): Promise<CallReply>;
  decline(code: string, options?: { by?: string; reason?: string }): Promise<CallReply>;
  /** Takes no more calls, and drops those that still wait. What was done stays. */
  close(): Promise<Ledger>;
}

const ORIGIN = Symbol.for('takeback.origin');

/** What the agent integrations need of a handle, beyond its public API. */
interface Origin {
  link: Link;
  identity: Identity;
  /** Adds a note to the saga. If one has this digest already, it answers with that one. */
  note: (note: Note) => Promise<Note>;
}

export function originOf(live: LiveSaga): Origin {
  const origin = Reflect.get(Object(live) as object, ORIGIN) as Origin | undefined;
  if (origin) return origin;
  throw new TakebackError('usage', 'Expected a live saga: pass what `await takeback.open(id)` gave.');
}

export const undoDigest = (callId: string, select: UndoSelector = {}): string =>
  digestOf('undo', readName('callId', callId), select);

export function liveHandle(requests: LiveRequests, identity: Identity): LiveSaga {
  const who = { agent: identity.agent, user: identity.user };
  const { link, id } = requests;
  const saga = sagaHandle(link, id);

  async function callOf(
    tool: string,
    given: unknown,
    callId: string = randomUUID(),
    trace?: string,
  ): Promise<LiveCall & { digest: string }> {
    const args = readCallArguments(given);
    const traceparent = chooseTrace(trace);
    const argsHash = digestOf(readName('tool', tool), args);
    const digest = digestOf(readName('callId', callId), argsHash);
    const caller = callerFor(link.caller, [tool]);
    return { tool, args: await packArguments(link, id, args), likeness: argsHash, callId, digest, traceparent, caller };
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
    for await (const ledger of watch(link, id, { ...options, until: 'end' })) {
      last = entry(replyFor(ledger, step) ? ledger : await withArchive(link, ledger), step);
      if (isReady(last, ledger)) break;
    }
    return whole(last as CallReply);
  }

  async function answerGate(
    action: 'confirm' | 'decline',
    gate: string,
    options: { by?: string; reason?: string } = {},
  ): Promise<CallReply> {
    const { decisions } = await send(link, id, { by: who.user, ...options, action, gate });
    const step = decisions.findLast((decision) => decision.gate === gate.trim().toUpperCase())?.step ?? '';
    return entryWhen(step, (reply, ledger) => answerTo(ledger, reply.live?.digest ?? ''));
  }

  return {
    ...{
      [ORIGIN]: { link, identity, note: (note) => requests.send({ ask: 'note', ...who, ...note }) } satisfies Origin,
    },
    id,
    url: saga.url,
    ledger: () => saga.ledger(),
    call: async (tool, args, { callId, traceparent, sender } = {}) =>
      whole(await requests.send({ ask: 'call', ...who, sender, ...(await callOf(tool, args, callId, traceparent)) })),
    check: async (tool, args) => requests.send({ ask: 'check', ...who, ...(await callOf(tool, args)) }),
    async undo({ dryRun, callId = randomUUID(), sender, session, ...selector } = {}) {
      const given = readSelector(selector);
      // Neither is in the digest, so a resend from another session or release is still the same request.
      const select: UndoSelector = {
        ...given,
        ...(given.matching !== undefined && { strict: true }),
        ...(session !== undefined && { session }),
      };
      if (dryRun) return undoDryRun(await saga.ledger(), select, link.backend.now());
      return requests.send({ ask: 'undo', ...who, select, sender, digest: undoDigest(callId, given) });
    },
    undoable: async () => undoable(await saga.ledger(), link.backend.now()),
    step: async (step) => whole(entry(await saga.ledger(), step)),
    wait: (step, options) =>
      entryWhen(step, ({ live }) => live?.settledAt ?? (options?.until !== 'end' && live?.stuck), options),
    confirm: (code, options) => answerGate('confirm', code, options),
    decline: (code, options) => answerGate('decline', code, options),
    async close() {
      const ledger = await send(link, id, { action: 'close' });
      return hasEnded(ledger.status) ? ledger : saga.wait();
    },
  };
}
