// Adds a request to a live saga: once, however often it is sent.
import { hasEnded, type Ledger } from '../../../contract/ledger/ledger.js';
import type { CallReply, Live, LiveRequest, Note, UndoReply } from '../../../contract/ledger/live.js';
import type { CheckedPlan } from '../../../contract/protocol/messages.js';
import { type Refusal, refusalText } from '../../../contract/wording/refusals.js';
import { edit } from '../step/draft.js';
import { timeOf } from '../step/move.js';
import {
  addPlan,
  addStep,
  addTurn,
  type Asked,
  endNestedSaga,
  newStep,
  openBranch,
  originOf,
  placeIn,
  senderIn,
} from '../tree/add.js';
import { branchWithId, isActive, isUnfinished } from '../tree/branches.js';
import { addRedo } from '../tree/redo-add.js';
import { whyNotInTree } from '../tree/refusals.js';
import { treeAnswerTo, type TreeReply } from '../tree/replies.js';
import { plainAnswerTo } from './replies.js';
import { keepForUser } from './set-aside.js';

const MAX_WAITING = 200;
/** How many notes of each kind are kept. */
const MAX_NOTES = 100;
const NOTE_LENGTH = 500;

export function hasRequest({ steps, live }: Ledger, digest: string): boolean {
  const isIt = (request: { digest: string }): boolean => request.digest === digest;
  return (
    steps.some(({ state, live }) => live?.digest === digest || (state === 'kept' && live?.keptBy === digest)) ||
    [live?.undos, live?.notes, live?.turns, live?.redos].some((list) => list?.some(isIt)) ||
    // The same request opens a closed child again.
    live?.branches?.some((branch) => isIt(branch) && !(branch.kind === 'child' && branch.closed)) === true ||
    live?.retired?.digests.some(([retired]) => retired === digest) === true
  );
}

/** The answer to the request with this digest, once it has finished or waits for a person. */
export function answerTo(
  saga: Ledger,
  digest: string,
  now?: number,
): CallReply | UndoReply | Note | TreeReply | { retired: string } | undefined {
  return treeAnswerTo(saga, digest, now) ?? plainAnswerTo(saga, digest, now);
}

/** The ledger with the request in it, or why the saga will not take it. A check adds nothing, nor does a plan until it is `checked`. */
export function acceptRequest(
  ledger: Ledger,
  request: LiveRequest,
  now: number,
  checked?: CheckedPlan,
): { ledger: Ledger } | { refusal: string } {
  const refusal = whyRefused(ledger, request);
  if (refusal) return { refusal: refusalText(refusal) };
  if (request.ask === 'check' || hasRequest(ledger, request.digest)) return { ledger };
  if (request.ask === 'plan' && !checked) return { ledger };
  return { ledger: edit(ledger, (saga) => add(saga, request, now, checked)) };
}

function add(saga: Ledger, request: LiveRequest, now: number, checked: CheckedPlan | undefined): void {
  const live = saga.live as Live;
  live.lastActiveAt = timeOf(now);
  switch (request.ask) {
    case 'call':
    case 'check':
      return void addStep(saga, live, callOf(saga, request, now));
    case 'undo':
      return addUndo(live, request);
    case 'redo':
      return addRedo(saga, live, request, now);
    case 'keep':
      return keepForUser(saga, request, now);
    case 'turn':
      return addTurn(live, request, now);
    case 'plan':
      return addPlan(saga, live, request, checked as CheckedPlan, now);
    case 'branch':
      return openBranch(saga, live, request, now);
    case 'end':
      return endNestedSaga(saga, request);
    case 'note':
      return addNote(live, request);
  }
}

function whyRefused(ledger: Ledger, request: LiveRequest): Refusal | undefined {
  const { live, stop, status, steps } = ledger;
  if (!live) return { code: 'not-live' };
  if (request.agent !== ledger.agent || request.user !== ledger.user) return { code: 'other-owner' };
  if (hasRequest(ledger, request.digest)) return undefined;
  // Whatever has happened to it, a nested saga is told how it ended.
  if (request.ask === 'end')
    return branchWithId(ledger, request.branch)?.kind === 'saga'
      ? undefined
      : { code: 'no-such-branch', id: request.branch ?? '' };
  if (stop) return { code: 'stopped', stop };
  // A conflict keeps a closing saga open, so its user can still give that undo up.
  if (request.ask === 'keep') return whyNotInTree(ledger, request);
  if (live.closing ?? hasEnded(status)) return { code: live.closing === 'idle' ? 'closed-idle' : 'closed' };
  const waiting =
    steps.filter(isActive).length +
    live.undos.filter(({ done }) => !done).length +
    (live.branches?.filter(isUnfinished).length ?? 0);
  if (waiting >= MAX_WAITING) return { code: 'too-many-waiting', count: MAX_WAITING };
  const texts = request.ask === 'note' ? [request.kind, request.key, request.value, request.digest] : [];
  return texts.some((text) => text.length > NOTE_LENGTH) ? { code: 'note-too-long' } : whyNotInTree(ledger, request);
}

function addUndo(live: Live, request: Asked<'undo'>): void {
  const { digest, select, branch, asker } = request;
  // A client cannot name itself an operator.
  const ofUser = asker === 'user' && { asker, afterTurns: live.turnCount };
  live.undos.push({
    digest,
    select,
    afterCalls: live.calls,
    ...senderIn(request),
    ...(branch && { branch }),
    ...ofUser,
  });
}

function addNote(live: Live, { kind, key, value, digest, branch }: Note): void {
  const all = [...(live.notes ?? []), { kind, key, value, digest, ...(branch && { branch }) }];
  const old = all.filter((note) => note.kind === kind).slice(0, -MAX_NOTES);
  live.notes = all.filter((note) => !old.includes(note));
}

function callOf(saga: Ledger, request: Asked<'call' | 'check'>, now: number): Parameters<typeof newStep>[1] {
  const { tool, args, callId, digest, likeness, branch } = request;
  return {
    tool,
    args,
    live: { callId, digest, likeness, askedAt: timeOf(now), ...originOf(request, tool), ...placeIn(saga, branch) },
  };
}

/** A scratch ledger that holds this call alone, to be advanced until it is prepared and then thrown away. */
export function scratchLedger(ledger: Ledger, request: Asked<'call' | 'check'>, now: number): Ledger {
  const live = ledger.live && { ...ledger.live, undos: [], branches: undefined };
  return { ...ledger, live, gates: [], steps: [{ ...newStep(ledger, callOf(ledger, request, now)), id: 'check' }] };
}
