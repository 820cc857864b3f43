// The workflows of a saga. The machine decides; this file stores each decision and carries it out.
import { allHandlersFinished, CancellationScope, condition, workflowInfo } from '@temporalio/workflow';
import { jsonBytes } from '../contract/json.js';
import { hasEnded, type Ledger } from '../contract/ledger.js';
import type { ResumeRequest } from '../contract/messages.js';
import { shortLine } from '../contract/text.js';
import { checkPlan, loadLedger, perform } from './activities.js';
import { Desk } from './desk.js';
import { Display } from './display.js';
import { Journal } from './journal.js';
import { advance, begin, record } from './machine/index.js';
import { continueFrom, env, HistoryGauge, wasReset } from './run.js';

/** The ledger. One too large for a payload comes without its lists, which the SDK reads from history. */
export type SagaResult = Ledger | Pick<Ledger, 'format' | 'id' | 'status' | 'reason'> | { continuedIn: string };

const RESULT_BYTES = 500_000;

export function takebackPlan(plan: unknown, identity?: unknown): Promise<SagaResult> {
  const desk = new Desk();
  // A cancel reaches the desk as a command. It never interrupts a call, whose undo could then overtake it.
  return CancellationScope.nonCancellable(async () => {
    const { workflowId, attempt, continuedFromExecutionRunId } = workflowInfo();
    // A retry policy on the workflow would run the plan again from its start.
    if (attempt > 1) return continueFrom(continuedFromExecutionRunId);
    const checked = await checkPlan(plan, identity);
    desk.open(begin(workflowId, checked, Date.now()));
    return drive(desk, new Journal(undefined));
  });
}

export function takebackResume({ from, command }: ResumeRequest): Promise<SagaResult> {
  const desk = new Desk();
  return CancellationScope.nonCancellable(async () => {
    const loaded = await loadLedger(from);
    if ('continuedIn' in loaded) return loaded;
    desk.open(loaded, command);
    return drive(desk, new Journal(loaded));
  });
}

async function drive(desk: Desk, journal: Journal): Promise<SagaResult> {
  const display = new Display(desk);
  const history = new HistoryGauge(desk.ledger);
  let working = 0;

  for (;;) {
    if (wasReset()) return continueFrom();
    desk.seen();
    if (working === 0 && history.isLong()) {
      await journal.store(desk);
      if (!desk.changed && allHandlersFinished()) return continueFrom();
      if (desk.changed) continue;
    }

    const { ledger, move } = advance(desk.ledger, env());
    desk.ledger = ledger;
    if (move.kind === 'work') {
      working++;
      void perform(move.work, desk, journal).then((outcome) => {
        working--;
        desk.update(record(desk.ledger, move.work, outcome, Date.now()));
      });
    } else {
      await journal.store(desk);
      if (desk.changed) continue;
    }
    display.show();

    if (hasEnded(ledger.status)) return wasReset() ? continueFrom() : resultOf(desk.ledger);
    if (move.kind !== 'wait') await condition(() => desk.changed);
    else await condition(() => desk.changed, Math.max(move.until - Date.now(), 1), { summary: shortLine(move.why) });
  }
}

function resultOf(ledger: Ledger): SagaResult {
  const { format, id, status, reason } = ledger;
  return jsonBytes(ledger) <= RESULT_BYTES ? ledger : { format, id, status, reason };
}
