// Takes a call or an undo into a live saga, once, however often it is sent.
import { produce } from 'immer';
import { callerFor } from '../../../contract/caller.js';
import { hasEnded, type Ledger, type Step, type Terms } from '../../../contract/ledger.js';
import type { Live, LiveCall, LiveRequest } from '../../../contract/live.js';
import { readTraceparent } from '../../../contract/trace.js';
import { setupOf, timeOf } from '../step/move.js';
import { keyOf } from '../step/work.js';
import { addNote, isTooLong } from './notes.js';

const MAX_WAITING = 200;

export const CLOSED_IDLE = 'it closed for being idle; open it again first';

/** What a call goes by until a worker has said what its tool's terms are. */
const PROVISIONAL: Terms = {
  idempotency: 'none',
  timeout: 60_000,
  retry: { attempts: 5, initial: 500, max: 30_000 },
  onUnknown: 'ask',
  hooks: [],
};

export function isKnown({ steps, live }: Ledger, digest: string): boolean {
  return (
    steps.some((step) => step.live?.digest === digest) ||
    live?.undos.some((undo) => undo.digest === digest) === true ||
    live?.notes?.some((note) => note.digest === digest) === true ||
    live?.retired?.digests.some(([retired]) => retired === digest) === true
  );
}

/** The ledger with the request in it, or why the saga will not take it. A check adds nothing. */
export function take(ledger: Ledger, request: LiveRequest, now: number): { ledger: Ledger } | { refusal: string } {
  const { live, stop, status, steps } = ledger;
  if (!live) return { refusal: 'it is not a live saga' };
  if (request.agent !== ledger.agent || request.user !== ledger.user)
    return { refusal: 'it belongs to another agent or user' };
  if (isKnown(ledger, request.digest)) return { ledger };
  if (stop) return { refusal: `it has been stopped (${stop.reason})` };
  if (live.closing === 'idle') return { refusal: CLOSED_IDLE };
  if (live.closing ?? hasEnded(status)) return { refusal: 'it is closed; open it again first' };
  const waiting = steps.filter((step) => !step.live?.settledAt).length + live.undos.filter(({ done }) => !done).length;
  if (waiting >= MAX_WAITING)
    return { refusal: `${MAX_WAITING} of its calls are still waiting; let some finish first` };
  if (request.ask === 'check') return { ledger };
  if (request.ask === 'note' && isTooLong(request)) return { refusal: 'the note is too long' };

  const add = (saga: Ledger & { live: Live }): void => {
    saga.live.lastActiveAt = timeOf(now);
    if (request.ask === 'note') addNote(saga.live, request);
    else if (request.ask === 'undo')
      saga.live.undos.push({
        digest: request.digest,
        select: request.select,
        afterCalls: live.calls,
        ...senderIn(request),
      });
    else saga.steps.push(newStep(ledger, `step-${++saga.live.calls}`, live.calls, request, now));
  };
  return { ledger: produce({ ...ledger, live }, add) };
}

const senderIn = ({ sender }: { sender?: unknown }): { sender?: string } =>
  typeof sender === 'string' ? { sender } : {};

function newStep(saga: Ledger, id: string, index: number, request: LiveCall & { digest: string }, now: number): Step {
  const { tool, args, callId, digest, likeness } = request;
  const key = keyOf(setupOf(saga).keySeed, index);
  const traceparent = readTraceparent(request.traceparent);
  const caller = callerFor(request.caller, [tool]);
  const live = {
    callId,
    digest,
    likeness,
    askedAt: timeOf(now),
    ...senderIn(request),
    ...(traceparent && { traceparent }),
    ...(caller && { caller }),
  };
  return { id, tool, args, state: 'pending', key, attempts: [], checks: [], terms: PROVISIONAL, live, engine: {} };
}

/** A scratch ledger that holds this call alone, to be driven until it is prepared and then thrown away. */
export function trialOf(ledger: Ledger, request: LiveCall & { digest: string }, now: number): Ledger {
  const live = ledger.live && { ...ledger.live, undos: [] };
  return { ...ledger, live, gates: [], steps: [newStep(ledger, 'check', live?.calls ?? 0, request, now)] };
}
