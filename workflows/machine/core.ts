// The saga state machine. Each function returns the next ledger and leaves its input alone; none reads a clock or does I/O.
//
//   advance.ts     the main loop: what the saga does next
//   plan/, live/   the two schedulers: which step goes next
//   tree/          a live saga's turns, plans, children and nested sagas, and redo
//   step/          one step: run.ts (prepare, gate, run), settle.ts, undo.ts, stuck.ts
//   unwind.ts      a stopped saga undoes its steps
//   command.ts     what people ask for: approvals, repairs, undo, cancel, pause
//
// The machine decides by codes and facts. The English is in contract/wording/.

// Changing a ledger.
export { advance } from './advance.js';
export { applyCommand, noteIgnoredSignal } from './command.js';
export { createLedger, emptyLedger } from './create.js';
export { acceptRequest, scratchLedger } from './live/requests.js';
export { mayGoAhead, workAhead } from './plan/ahead.js';
export { markReset, markTerminated } from './recover.js';
export { isCompletionNews, isNoted, noteCompletion } from './step/completion.js';
export { editWork } from './step/edit.js';
export type { Env, Move } from './step/move.js';
export { applyOutcome, noAnswer, noteLateAnswer } from './step/outcome.js';

// Commands and their signatures.
export { readCommand } from '../../contract/protocol/read-command.js';
export { authorizationRequest, needsSignature, statementFor } from './signatures.js';

// Questions about a ledger.
export { listSteps } from '../../contract/wording/phrases.js';
export { blockingStep, isWaitingToRun } from './live/blocking.js';
export { type Correctable, correctable } from './correctable.js';
export { previewUnwind, type UndoPreview } from './preview.js';
export { shareResources } from './step/conflicts.js';
export {
  effectsOf,
  isUndoable,
  mayHaveEffect,
  pointOfNoReturn,
  stepsToUndo,
  surelyHasEffect,
  wasTakenBackByOthers,
} from './step/effects.js';
export { isPastNoted, recordOf, withEarlier } from './step/earlier.js';
export { isHeldByPause } from './step/pause.js';
export { remainingEffects, withLiveRemaining } from './step/remaining.js';
export { agrees, type Standing, standingOf } from './step/standing.js';
export { undoWindowHasClosed } from './step/undo.js';
export { workFor } from './step/work.js';

// A live saga's replies.
export { offerCandidate } from './live/choose.js';
export { whyKept } from './live/obstacles.js';
export { checkReply, replyFor } from './live/replies.js';
export { answerTo, hasRequest } from './live/requests.js';
export { isOfSession, senderOf } from './live/sessions.js';
export { undoDryRun, undoReply } from './live/undo-replies.js';

// A live saga's tree.
export { agentsOf, agentsOfStep, branchWithId, identityOf, isIn, isQueued } from './tree/branches.js';
export { entriesOf, type Entry, undoable } from './tree/entries.js';
export { narrow } from './tree/narrow.js';
export { mayBeRedone } from './tree/redo.js';
export { type AddressedAnswer, answerForWorkflow } from './tree/replies.js';
export { parkedBranch } from './tree/waiting.js';

// A long live saga, between two runs.
export { carryOver } from './live/carry-over.js';
export { KEPT_IN_FULL } from './live/compact.js';
export { unarchive, withAllOwed, withoutArchive } from './live/unarchive.js';
