// Adds a call, an undo or a note to a live saga: once, however often it is sent.
import { callerFor } from '../../../contract/protocol/caller.js';
import { hasEnded, type Ledger, type Step, type ToolSettings } from '../../../contract/ledger/ledger.js';
import type { Live, LiveCall, LiveRequest, Note } from '../../../contract/ledger/live.js';
import { readTraceparent } from '../../../contract/protocol/trace.js';
import { type Refusal, refusalText } from '../../../contract/wording/refusals.js';
import { edit } from '../step/draft.js';
import { setupOf, timeOf } from '../step/move.js';
import { keyOf } from '../step/work.js';

const MAX_WAITING = 200;
/** How many notes of each kind are kept. */
const MAX_NOTES = 100;
const NOTE_LENGTH = 500;

/** A call's settings until a worker has reported those of its tool. */
const PROVISIONAL: ToolSettings = {
  idempotency: 'none',
  timeout: 60_000,
  retry: { attempts: 5, initial: 500, max: 30_000 },
  onUnknown: 'ask',
  hooks: [],
};

export function hasRequest({ steps, live }: Ledger, digest: string): boolean {
  return (
    steps.some((step) => step.live?.digest === digest) ||
    live?.undos.some((undo) => undo.digest === digest) === true ||
    live?.notes?.some((note) => note.digest === digest) === true ||
    live?.retired?.digests.some(([retired]) => retired === digest) === true
  );
}

/** The ledger with the request in it, or why the saga will not take it. A check adds nothing. */
export function acceptRequest(
  ledger: Ledger,
  request: LiveRequest,
  now: number,
): { ledger: Ledger } | { refusal: string } {
  const refusal = whyRefused(ledger, request);
  if (refusal) return { refusal: refusalText(refusal) };
  if (request.ask === 'check' || hasRequest(ledger, request.digest)) return { ledger };
  const add = (saga: Ledger): void => {
    const live = saga.live as Live;
    live.lastActiveAt = timeOf(now);
    if (request.ask === 'note') addNote(live, request);
    else if (request.ask === 'undo')
      live.undos.push({ digest: request.digest, select: request.select, afterCalls: live.calls, ...senderIn(request) });
    else saga.steps.push(newStep(ledger, `step-${++live.calls}`, request, now));
  };
  return { ledger: edit(ledger, add) };
}

function whyRefused(ledger: Ledger, request: LiveRequest): Refusal | undefined {
  const { live, stop, status, steps } = ledger;
  if (!live) return { code: 'not-live' };
  if (request.agent !== ledger.agent || request.user !== ledger.user) return { code: 'other-owner' };
  if (hasRequest(ledger, request.digest)) return undefined;
  if (stop) return { code: 'stopped', stop };
  if (live.closing ?? hasEnded(status)) return { code: live.closing === 'idle' ? 'closed-idle' : 'closed' };
  const waiting = steps.filter((step) => !step.live?.settledAt).length + live.undos.filter(({ done }) => !done).length;
  if (waiting >= MAX_WAITING) return { code: 'too-many-waiting', count: MAX_WAITING };
  const texts = request.ask === 'note' ? [request.kind, request.key, request.value, request.digest] : [];
  return texts.some((text) => text.length > NOTE_LENGTH) ? { code: 'note-too-long' } : undefined;
}

function addNote(live: Live, { kind, key, value, digest }: Note): void {
  const all = [...(live.notes ?? []), { kind, key, value, digest }];
  const old = all.filter((note) => note.kind === kind).slice(0, -MAX_NOTES);
  live.notes = all.filter((note) => !old.includes(note));
}

const senderIn = ({ sender }: { sender?: unknown }): { sender?: string } =>
  typeof sender === 'string' ? { sender } : {};

function newStep(saga: Ledger, id: string, request: LiveCall & { digest: string }, now: number): Step {
  const { tool, args, callId, digest, likeness } = request;
  const key = keyOf(setupOf(saga).keySeed, saga.live?.calls ?? 0);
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

/** A scratch ledger that holds this call alone, to be advanced until it is prepared and then thrown away. */
export function scratchLedger(ledger: Ledger, request: LiveCall & { digest: string }, now: number): Ledger {
  const live = ledger.live && { ...ledger.live, undos: [] };
  return { ...ledger, live, gates: [], steps: [newStep(ledger, 'check', request, now)] };
}
