// The one transition. The Temporal workflow and the in-memory runtime both call it, and decide nothing themselves.
import { checkedPlanIn } from '../../../contract/check-result.js';
import { jsonBytes } from '../../../contract/common/json.js';
import { FORMAT } from '../../../contract/ledger/ledger.js';
import type { LiveRequest } from '../../../contract/ledger/live.js';
import type { CheckRequest } from '../../../contract/protocol/messages.js';
import { LATE_ANSWER_SIGNAL, LIVE_UPDATE, PARENT_SIGNALS, RUN_CLOSING } from '../../../contract/protocol/names.js';
import {
  createLedger,
  isCompletionNews,
  noteCompletion,
  noteLateAnswer,
  applyOutcome,
  acceptRequest,
} from '../core.js';
import { advance, needsAdvance } from './advance.js';
import { nextCommand, onEditPrepared, onVerdict, queueCommand, refused, whyRefused } from './commands.js';
import { plannedIn } from './copies.js';
import { onPersisted, writeNext } from './journal.js';
import { isLiveRequest } from './read-request.js';
import { answerRequests, CLOSING, continueDryRun, onPlanChecked, onRequest } from './requests.js';
import { addTask, ledgerOf, removeTask, type SagaState, type Turn, setLedger } from './state.js';
import type { Refusal, RunEnv, RunInfo, SagaAction, SagaEvent, UpdateEvent } from './types.js';
import { finishWork, type Ended, onBatch, outcomeOf } from './work.js';
import { onWorkflowRequest } from './workflow-requests.js';

export interface Ready {
  state: SagaState;
  /** To be taken in this order, which a replay depends on. */
  actions: SagaAction[];
  /** The driver must send an `advance` event. */
  advance: boolean;
}

/** Pure: it leaves `state` as it was, and reads the time and random numbers from `env`. */
export function step(state: SagaState, event: SagaEvent, env: RunEnv): Ready {
  if (state.phase.is === 'closed') return { state, actions: [], advance: false };
  const turn: Turn = { state: { ...state }, env, actions: [] };
  handle(turn, event);
  if (!state.ledger && turn.state.ledger) handleBuffered(turn);
  writeNext(turn);
  if (!needsAdvance(turn.state)) answerRequests(turn);
  return { state: turn.state, actions: turn.actions, advance: needsAdvance(turn.state) };
}

/** Why an Update is refused before Temporal accepts it, so that it leaves nothing in history. */
export function validate({ ledger, closing }: SagaState, event: UpdateEvent, env: RunEnv): Refusal | undefined {
  const { name, data } = event;
  const known = env.reset ? undefined : ledger;
  if (name !== LIVE_UPDATE) {
    const refusal = known && whyRefused(known, data, env.now);
    return refusal === undefined ? undefined : refused(refusal);
  }
  if (!isLiveRequest(data)) return refused('that is not a request of the SDK');
  if (closing) return CLOSING;
  const taken = known && acceptRequest(known, data, env.now);
  return taken && 'refusal' in taken ? refused(taken.refusal) : undefined;
}

/** The input of the activity that checks a new saga's plan. An undefined `format` asks for format 1. */
export function checkRequest(
  { workflowId, runId }: RunInfo,
  given: Pick<CheckRequest, 'plan' | 'identity' | 'limits' | 'caller' | 'format'>,
): CheckRequest {
  return { format: FORMAT, ...given, workflowId, runId };
}

function handle(turn: Turn, event: SagaEvent): void {
  const { state, env } = turn;
  switch (event.type) {
    case 'checked': {
      // The activity's result names the format, so a replay of an older history finds none and stays in format 1.
      const checked = checkedPlanIn(event.checked);
      state.ledger = createLedger(state.run.workflowId, checked, env.now);
      state.planned = plannedIn(checked);
      state.historyAtOpen = env.history;
      state.batch = checked.ahead && { at: env.now, steps: checked.ahead.tried, result: checked.ahead };
      // It is in this workflow task twice: as a marker, and in the journal.
      state.taskBytes = 2 * jsonBytes(checked);
      return;
    }
    case 'loaded':
      state.journaled = event.ledger;
      state.historyAtOpen = env.history;
      if (event.news) return void (state.ledger = noteCompletion(event.ledger, event.news, env.now));
      if (!event.command) return void (state.ledger = event.ledger);
      state.unopened = event.ledger;
      return queueCommand(turn, { name: event.command.action, data: event.command, via: 'follow-up' });
    case 'advance':
      if (!state.ledger) return;
      // The live requests that came early are taken once the saga has made its first move.
      if (state.phase.is === 'opening' && state.buffered.length > 0)
        turn.actions.push({ type: 'yield', id: addTask(state, { kind: 'early-requests' }), callbacks: 'all' });
      return advance(turn, event.handlersRunning);
    case 'signal':
    case 'update': {
      const isLive = event.type === 'update' && event.name === LIVE_UPDATE;
      const mustWait = isLive ? state.phase.is === 'opening' || state.buffered.length > 0 : !state.ledger;
      if (mustWait) return void (state.buffered = [...state.buffered, event]);
      return event.type === 'signal' ? onSignal(turn, event.name, event.data) : onUpdate(turn, event);
    }
    case 'completed':
    case 'failed':
      return onEnded(turn, event);
    case 'reset':
      state.changed = true;
  }
}

function handleBuffered(turn: Turn): void {
  const { buffered } = turn.state;
  if (buffered.length > 0) turn.state.buffered = [];
  for (const event of buffered) handle(turn, event);
}

function onSignal(turn: Turn, name: string, data: unknown): void {
  const { state } = turn;
  if (name === LATE_ANSWER_SIGNAL && isCompletionNews(data))
    setLedger(state, noteCompletion(ledgerOf(state), data, turn.env.now));
  else if (name === LATE_ANSWER_SIGNAL) setLedger(state, noteLateAnswer(ledgerOf(state), data));
  else if (name === PARENT_SIGNALS.ask && state.run.hasParent) onWorkflowRequest(turn, data);
  else queueCommand(turn, { name, data, via: 'signal' });
}

function onUpdate(turn: Turn, { name, update, data }: UpdateEvent): void {
  // Before the reset point, the run replays the old history's Updates as they went.
  const wasReset = turn.env.reset?.();
  if (wasReset) turn.state.changed = true;
  if (!wasReset && name === LIVE_UPDATE) return onRequest(turn, update, data as LiveRequest);
  if (!wasReset) return queueCommand(turn, { name, data, via: 'update', update });
  const refusal = { type: RUN_CLOSING, message: 'The run was reset, and is closing.' };
  turn.actions.push({ type: 'refuse', update, refusal });
}

function onEnded(turn: Turn, event: Ended): void {
  const { state, env } = turn;
  const task = removeTask(state, event.id);
  switch (task?.kind) {
    case 'work': {
      const { work, local, dryRun } = task;
      const outcome = outcomeOf(turn, task, event);
      if (!dryRun) return finishWork(turn, work, local, outcome);
      if ('command' in dryRun) return onEditPrepared(turn, dryRun.command, outcome);
      return continueDryRun(turn, { ...dryRun, ledger: applyOutcome(dryRun.ledger, work, outcome, env.now) });
    }
    case 'check-plan':
      return onPlanChecked(turn, task, event);
    case 'batch':
      return onBatch(turn, task, event);
    case 'authorise':
      return onVerdict(turn, task, event);
    case 'early-requests':
      return handleBuffered(turn);
    case 'next-command':
      return nextCommand(turn);
    case 'persist':
      if (event.type === 'failed') throw new Error(`The ledger could not be persisted: ${event.failure.message}`);
      return onPersisted(state);
    case 'signal-parent':
      // Until now, a next run would have sent the answer again.
      return void (state.awaited = state.awaited.filter((digest) => digest !== task.digest));
    case 'timer':
      state.timer = undefined;
      break;
    case 'next-task':
      state.taskBytes = 0;
      break;
    // A timer that fired as it was being cancelled.
    case undefined:
  }
  state.changed = true;
}
