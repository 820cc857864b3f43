// The workflows of a saga. Start reading here.
//
// A saga's state is its ledger. A pure state machine decides each move, and activities make them:
//
//   1. Check     An activity checks the whole plan before anything runs.                activities/check.ts
//   2. Gate      A step is prepared: its guards, and a snapshot of what it will change.  machine/step/run.ts
//                If it needs approval, the saga waits for a signal or an Update.         machine/step/gate.ts
//   3. Register  The attempt, the snapshot and the undo's key go in the input of the     machine/step/work.ts
//                activity that makes the call. So history holds all that the undo needs before the call.
//   4. Run       That activity calls the tool once. Temporal never retries it.           activities/run.ts
//   5. Settle    If no answer comes, the call may have happened. The saga sends it       machine/step/settle.ts
//                again under the same key, looks it up, or is stuck until a person says.
//   6. Unwind    When a step fails, or a person rejects or cancels, the steps that       machine/unwind.ts
//                happened are undone in reverse order, and each undo is verified.        machine/step/undo.ts
//
// A live saga has no plan. It takes each call and undo as an Update, and runs 2 to 5 for it: machine/live/schedule.ts.
// Its plans, children and nested sagas are branches of its one ledger, and not workflows. machine/tree/ has them, turns and redo.
// machine/transition/step.ts turns each event into actions, and runtime/driver.ts carries them out on Temporal.
// A signal from the Temporal UI comes through the front door, which signs it and sends it as an Update: apps/console/front-door/.
import { allHandlersFinished, CancellationScope, condition, workflowInfo } from '@temporalio/workflow';
import type { Caller } from '../contract/protocol/caller.js';
import { FORMAT } from '../contract/ledger/ledger.js';
import type { UndoLimits } from '../contract/ledger/live.js';
import { checkRequest, type SagaResult } from './machine/index.js';
import { checkPlan, loadLedger } from './runtime/activities.js';
import { Driver } from './runtime/driver.js';
import { startPointer } from './runtime/pointer.js';
import { markRunAfterReset } from './runtime/resets.js';
import { continueAsNew, isResetRun, type Resume, runInfo } from './runtime/run.js';
import { noteStart } from './runtime/senders.js';

/** Runs a plan to its end, or unwinds it. */
export function takebackPlan(
  plan: unknown,
  identity?: unknown,
  caller?: Caller,
  format?: number,
  ...extra: unknown[]
): Promise<SagaResult> {
  noteStart(extra);
  return start({ plan, identity, caller, format: formatFor(format) });
}

/** Takes an agent's calls as they come, until it is closed or has been idle for long. */
export function takebackLive(
  identity?: unknown,
  limits?: Partial<UndoLimits>,
  format?: number,
  ...extra: unknown[]
): Promise<SagaResult> {
  noteStart(extra);
  return start({ plan: null, identity, limits: limits ?? {}, format: formatFor(format) });
}

/** A client names the newest ledger format that it can read. One that names none gets format 1. */
const formatFor = (readable = 1): typeof FORMAT | undefined => (readable >= FORMAT ? FORMAT : undefined);

function start(given: Parameters<typeof checkRequest>[1]): Promise<SagaResult> {
  return withDriver([], async (saga) => {
    saga.send({ type: 'checked', checked: await checkPlan(checkRequest(runInfo(), given)) });
    return runToEnd(saga);
  });
}

/** Carries a saga on from an earlier run's history: after continue-as-new, or as a follow-up that undoes or reopens it. */
export function takebackResume(
  { from, command, news, awaited = [], afterReset }: Resume,
  ...extra: unknown[]
): Promise<SagaResult> {
  noteStart(extra);
  return withDriver(awaited, async (saga) => {
    if (afterReset) await markRunAfterReset();
    const ledger = await loadLedger(from);
    if ('continuedIn' in ledger) return ledger;
    await startPointer();
    saga.send({ type: 'loaded', ledger, command, news });
    return runToEnd(saga);
  });
}

async function runToEnd(saga: Driver): Promise<SagaResult> {
  saga.watchForReset();
  saga.advance();
  while (!saga.ending) {
    // Something has happened: an activity has ended, a timer has fired, or a signal or an Update has come.
    await saga.canAdvance();
    // Take each step as far as it can go, persist the ledger, and answer whoever waits.
    saga.advance();
  }
  // The Updates that a reset has copied from the old history never finish.
  if (!isResetRun()) await condition(allHandlersFinished);
  return saga.ending.type === 'complete' ? saga.ending.result : continueAsNew(saga.ending.awaited);
}

function withDriver(awaited: string[], run: (saga: Driver) => Promise<SagaResult>): Promise<SagaResult> {
  const { attempt, continuedFromExecutionRunId } = workflowInfo();
  // A retry policy on the workflow would start it again from its input, and forget what it has done since.
  if (attempt > 1) return CancellationScope.nonCancellable(() => continueAsNew(awaited, continuedFromExecutionRunId));
  const saga = new Driver(awaited);
  return saga.scope.run(() => run(saga));
}
