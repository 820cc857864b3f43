// The workflows of a saga. The machine decides; this file stores each decision and carries it out.
import { allHandlersFinished, CancellationScope, condition, workflowInfo } from '@temporalio/workflow';
import type { Caller } from '../contract/caller.js';
import { jsonBytes } from '../contract/json.js';
import { hasEnded, type Ledger, type Step } from '../contract/ledger.js';
import type { UndoLimits } from '../contract/live.js';
import type { CheckedPlan, Outcome, Work } from '../contract/messages.js';
import { check, loadLedger, perform, runsLocally } from './activities.js';
import { Batch } from './ahead.js';
import { Alarm } from './alarm.js';
import { openCounter } from './counter.js';
import { Desk } from './desk.js';
import { Display } from './display.js';
import { Journal } from './journal.js';
import { advance, begin, type Move, record } from './machine/index.js';
import { Outbox } from './outbox.js';
import { serveParent } from './parent.js';
import { leavePointer } from './pointer.js';
import { markRunAfterReset } from './resets.js';
import { awaited, continueFrom, env, HistoryGauge, isResetRun, type Resume, wasReset } from './run.js';

/** The ledger. One too large for a payload comes without its lists, which the SDK reads from history. */
export type SagaResult = Ledger | Pick<Ledger, 'format' | 'id' | 'status' | 'reason'> | { continuedIn: string };

const RESULT_BYTES = 500_000;

export function takebackPlan(plan: unknown, identity?: unknown, caller?: Caller): Promise<SagaResult> {
  return start({ plan, identity, caller });
}

export function takebackLive(identity?: unknown, limits?: Partial<UndoLimits>): Promise<SagaResult> {
  return start({ plan: null, identity, limits: limits ?? {} });
}

function start(given: Parameters<typeof check>[0]): Promise<SagaResult> {
  return atDesk(async (desk) => {
    const checked = await check(given);
    desk.open(begin(workflowInfo().workflowId, checked, Date.now()));
    return drive(desk, new Journal(desk, undefined), checked);
  });
}

export function takebackResume({ from, command, awaited: digests = [], afterReset }: Resume): Promise<SagaResult> {
  for (const digest of digests) awaited.add(digest);
  return atDesk(async (desk) => {
    if (afterReset) await markRunAfterReset();
    const loaded = await loadLedger(from);
    if ('continuedIn' in loaded) return loaded;
    await leavePointer();
    if (command) await desk.openWith(loaded, command);
    else desk.open(loaded);
    return drive(desk, new Journal(desk, loaded));
  });
}

function atDesk(run: (desk: Desk) => Promise<SagaResult>): Promise<SagaResult> {
  const { attempt, continuedFromExecutionRunId } = workflowInfo();
  // A retry policy on the workflow would start it again from its input, and forget what it has done since.
  if (attempt > 1) return CancellationScope.nonCancellable(() => continueFrom(continuedFromExecutionRunId));
  const desk = new Desk();
  openCounter(desk);
  serveParent(desk);
  // A cancel reaches the desk as a command. It never interrupts a call, whose undo could then overtake it.
  return CancellationScope.nonCancellable(() => run(desk));
}

async function drive(desk: Desk, journal: Journal, checked?: CheckedPlan): Promise<SagaResult> {
  const batch = new Batch(checked?.ahead);
  const display = new Display(desk);
  const history = new HistoryGauge(desk.ledger);
  const alarm = new Alarm(() => desk.wake());
  const working = { local: 0, remote: 0 };
  // What a local activity gives goes into history twice: as its result, and as a change of the ledger.
  const outbox = new Outbox(() => desk.wake());
  outbox.add(checked && 2 * jsonBytes(checked));

  function launch(work: Work): void {
    const step = desk.ledger.steps.find(({ id }) => id === work.step) as Step;
    const where = runsLocally(work, step) ? 'local' : 'remote';
    const early = where === 'local' ? batch.take(step, desk.ledger) : undefined;
    if (early && !(early instanceof Promise)) return void (desk.ledger = record(desk.ledger, work, early, Date.now()));
    working[where]++;
    if (where === 'remote') outbox.add(work.kind === 'prepare' ? jsonBytes(work) : step.engine.bytes);
    const inTurn = (): Promise<Outcome> => perform(work, step, journal.carry);
    void (early?.then((outcome) => outcome ?? inTurn()) ?? inTurn()).then((outcome) => {
      working[where]--;
      if (where === 'remote') outbox.sent();
      else if (outcome.kind === 'prepared') outbox.add(2 * outcome.bytes);
      desk.update(record(desk.ledger, work, outcome, Date.now()));
    });
  }

  void condition(wasReset).then(() => desk.wake());
  for (;;) {
    if (wasReset()) return continueFrom();
    desk.seen();
    const idle = working.local + working.remote === 0;
    desk.closing ||= history.fullness() > (idle ? 1 : 2);

    let move: Move = { kind: 'busy' };
    while (!desk.closing && outbox.hasRoom(working.local)) {
      ({ ledger: desk.ledger, move } = advance(desk.ledger, env()));
      if (move.kind !== 'work') break;
      launch(move.work);
    }
    // Archived steps are loaded between two runs.
    if (desk.ledger.live?.archive?.wanted && working.local + working.remote === 0) desk.closing = true;
    // A plan's result is its last ledger, which history then holds with no further write.
    const last = endsAlone(desk) ? journal.last() : undefined;
    if (last && jsonBytes(last) <= RESULT_BYTES) {
      desk.ledger = last;
      display.show();
      return last;
    }
    // A local activity ends within this workflow task, and whatever follows it stores the ledger.
    if (working.local === 0 && journal.isBehind) await journal.store();
    if (desk.changed) continue;
    display.show();
    alarm.follow(move);

    const ended = hasEnded(desk.ledger.status);
    if (ended || (desk.closing && idle)) {
      desk.closing = true;
      await condition(() => allHandlersFinished() && desk.isClear);
      if (!desk.changed) return ended && !wasReset() ? resultOf(desk.ledger) : continueFrom();
    }
    await desk.nextChange();
  }
}

/** A live saga, and any that owes an answer, stores its ledger first. */
function endsAlone(desk: Desk): boolean {
  const { live, status } = desk.ledger;
  return !live && hasEnded(status) && desk.isClear && allHandlersFinished() && !isResetRun();
}

function resultOf(ledger: Ledger): SagaResult {
  const { format, id, status, reason } = ledger;
  return jsonBytes(ledger) <= RESULT_BYTES ? ledger : { format, id, status, reason };
}
